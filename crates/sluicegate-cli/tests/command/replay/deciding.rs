//! The counts and the suggestions are those of a real limiter.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sluicegate::{Limiter, Store};

use super::{CLIENT, START, line, replay, report};

const CLIENTS: u64 = 20;

/// Times in microseconds and keys, in order. Some clients are far busier than others.
fn traffic() -> Vec<(u64, String)> {
    let (mut random, mut now) = (fastrand::Rng::with_seed(6), START * 1_000_000);
    let request = |_| {
        now += if random.u32(..400) == 0 { random.u64(..900_000_000) } else { random.u64(..60_000) };
        (now, format!("user{}", random.u64(..CLIENTS) * random.u64(1..=CLIENTS) / CLIENTS))
    };
    (0..8000).map(request).collect()
}

fn shuffled_log(traffic: &[(u64, String)]) -> String {
    let mut rows: Vec<_> = traffic.iter().map(|(time, key)| format!("{time},{key}\n")).collect();
    fastrand::Rng::with_seed(7).shuffle(&mut rows);
    format!("time,user\n{}", rows.concat())
}

#[test]
fn the_counts_are_a_limiters() {
    let traffic = traffic();
    let rule_sets = [
        "20/minute",
        "150/10m",
        "20/minute fixed_window",
        "100/hour align=Asia/Kolkata",
        "20/minute sliding_window",
        "1/s burst=5",
        "2/s queue=3",
        "10/minute burst=30 refill=step",
        "5/s block=2m; 200/hour",
        "0/s",
        "unlimited",
    ];
    let options: Vec<_> =
        rule_sets.iter().flat_map(|rules| ["--rules", rules]).chain(["--json", "--top=3"]).collect();
    let report = replay(shuffled_log(&traffic), &options).json(0);
    assert_eq!([&report["requests"], &report["skipped"]], [traffic.len(), 0]);
    for (index, rules) in rule_sets.iter().enumerate() {
        assert_eq!(report["results"][index], by_a_limiter(rules, &traffic));
    }
}

fn by_a_limiter(rules: &str, traffic: &[(u64, String)]) -> Value {
    let limiter = Limiter::new("api", rules, &Store::open("memory://?clock=manual").unwrap()).unwrap();
    let (mut refusals, mut delays) = (BTreeMap::<&str, usize>::new(), Vec::new());
    for (time, key) in traffic {
        limiter.store().set_time(*time).unwrap();
        match limiter.consume(key.as_str(), 1).unwrap() {
            decision if decision.allowed() => delays.push(decision.delay()),
            _ => *refusals.entry(key).or_default() += 1,
        }
    }
    let mut hardest_hit = Vec::from_iter(refusals);
    hardest_hit.sort_by_key(|&(_, refused)| std::cmp::Reverse(refused));
    let describe = |&(key, refused): &(&str, usize)| json!({ "key": key, "refused": refused, "requests": traffic.iter().filter(|it| it.1 == key).count() });
    json!({
        "rules": rules,
        "allowed": delays.len(),
        "refused": traffic.len() - delays.len(),
        "delayed": delays.iter().filter(|delay| !delay.is_zero()).count(),
        "longest_delay": delays.iter().max().map_or(0.0, |delay| delay.as_secs_f64()),
        "clients_refused": hardest_hit.len(),
        "hardest_hit": Value::from_iter(hardest_hit.iter().take(3).map(describe)),
    })
}

#[test]
fn a_suggestion_spares_the_share_and_one_less_does_not() {
    let log = shuffled_log(&traffic());
    let mut limits = Vec::new();
    for (percent, may_refuse) in [("100", 0), ("99.9", 0), ("90%", 2), ("50", 10), ("1", 19)] {
        let found = replay(&log, &["--json", "--suggest", percent]).json(0);
        assert_eq!(found["clients"], CLIENTS);
        let refused_by =
            |rules: &str| report(&log, &["--rules", rules])["results"][1]["clients_refused"].clone();
        let suggested = &found["suggested"];
        assert_eq!(refused_by(suggested["rules"].as_str().unwrap()), suggested["clients_refused"]);
        for each in suggested["limits"].as_array().unwrap() {
            let (limit, period) = (each["limit"].as_u64().unwrap(), each["period"].as_str().unwrap());
            let [enough, too_few] = [limit, limit - 1].map(|count| refused_by(&format!("{count}/{period}")));
            assert_eq!(enough, each["clients_refused"]);
            assert!(
                enough.as_u64() <= Some(may_refuse) && too_few.as_u64() > Some(may_refuse),
                "{percent} {each}"
            );
            limits.push(limit);
        }
    }
    assert!(limits.iter().any(|&limit| limit < 128) && limits.iter().any(|&limit| limit > 128));
}

#[test]
fn a_suggestion_allows_for_the_cells_of_a_large_log() {
    // No hour has more than 201, but the first burst shares a cell with the request after it.
    let log = [line(CLIENT, 0).repeat(200), line(CLIENT, 1), line(CLIENT, 3600).repeat(200)].concat();
    let found = report(log, &["--suggest", "100", "--rules", "400/hour"]);
    assert_eq!(found["suggested"]["limits"][2]["rules"], "401/hour");
    assert_eq!(found["results"][1]["refused"], 1);
}

#[test]
fn addresses_are_keyed_as_the_middleware_does() {
    let spellings = [
        ["203.0.113.7", "::ffff:203.0.113.7", "203.0.113.7:4711", "198.51.100.1, 203.0.113.7, 10.0.0.1"],
        ["2001:db8:0:100::1", "2001:DB8:0:1ff::2", "[2001:db8:0:100::3]:443", "2001:db8:0:100:0:0:0:1"],
        ["Host.example", "Host.example", "host.example", "2001:db8:0:200::1"],
    ];
    let log: String = spellings.as_flattened().iter().map(|client| line(client, 0)).collect();
    let found = report(log, &["--trusted-proxies", "10.0.0.0/8"]);
    let expected = json!([
        { "key": "2001:db8:0:100::/56", "requests": 4, "refused": 3 },
        { "key": "203.0.113.7", "requests": 4, "refused": 3 },
        { "key": "Host.example", "requests": 2, "refused": 1 },
    ]);
    assert_eq!([&found["results"][0]["hardest_hit"], &found["clients"]], [&expected, &json!(5)]);
}

#[test]
fn a_bad_question_is_explained() {
    let log = line(CLIENT, 0);
    replay(&log, &[]).fails_with("--rules");
    replay(&log, &["--rules", "0.5/s"]).fails_with("1/2s");
    replay(&log, &["--rules", "1/s", "--time-zone", "Mars"]).fails_with("Europe/Berlin");
    for percent in ["0.999", "101", "NaN", "most"] {
        replay(&log, &["--suggest", percent]).fails_with("such as 99.9");
    }
}
