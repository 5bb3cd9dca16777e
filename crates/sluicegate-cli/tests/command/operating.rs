//! `inspect`, `reset`, `block`, `keys`, `top` and `stats`.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use sluicegate::InFlightLimiter;
use sluicegate_servers::{Cluster, Port, Server};

use crate::process::{Place, Ran, on_each_store, terminal};

const OPERATIONS: [&str; 6] = ["inspect api a", "reset api a", "block api a 1h", "keys", "top", "stats"];
const HOUR: Duration = Duration::from_secs(3600);

fn fill(place: &Place) {
    let (api, login) =
        (place.limiter("api", "100/hour; 500/day fixed_window"), place.limiter("log: in", "9/hour"));
    for (limiter, key, cost) in [(&api, "a", 5), (&api, "b", 70), (&api, "c", 1), (&login, "a", 8)] {
        assert!(limiter.consume(key, cost).unwrap().allowed());
    }
    login.block("z", HOUR * 2).unwrap();
}

fn sorted(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort();
    lines
}

#[test]
fn a_key_can_be_seen_blocked_and_pardoned() {
    on_each_store(|place| {
        let api = place.limiter("api", "5/hour; 9/day fixed_window");
        assert_eq!(place.run("inspect api a").ending(0), "\"a\" under api has no usage, block or lease\n");
        assert!(api.consume("a", 2).unwrap().allowed());
        let _lease =
            InFlightLimiter::new("api", 3, api.store()).unwrap().acquire("a", Duration::ZERO).unwrap();
        assert_eq!(place.run("block api a 30d").ending(0), "\"a\" under api is blocked for 30d\n");
        assert!(place.run("peek api a 5/hour").ending(1).contains("blocked; try again in 30d"));

        let page = place.run("inspect api a").ending(0);
        let start = "\"a\" under api\n1 of 3 in flight\nblocked for another 30d\nUSED  LIMIT  PER   ALGORITHM     CLEAR IN\n   2      5  hour  sliding_log ";
        assert!(page.starts_with(start) && page.contains("\n   2      9  day   fixed_window  "), "{page}");
        let record = place.run("inspect api a --json").json(0);
        let section = &record["sections"][1];
        assert_eq!(
            [&record["in_flight"], &section["used"], &section["period"]],
            [&json!(1), &json!(2), &json!(86400.0)]
        );
        assert!(record["blocked_for"].as_f64().unwrap() > 2_591_000.0);

        for zero in ["0", "0s", "00min"] {
            assert_eq!(
                place.run(&format!("block api a {zero}")).ending(0),
                "\"a\" under api is not blocked\n"
            );
        }
        assert_eq!(api.peek("a", 1).unwrap().remaining(), 3);
        assert_eq!(
            place.run("reset api a --json").json(0),
            json!({ "name": "api", "key": "a", "found": true })
        );
        assert_eq!(api.peek("a", 1).unwrap().remaining(), 5);
        assert_eq!(place.run("reset api a").ending(0), "\"a\" under api had no usage or block to reset\n");
    });
}

#[test]
fn keys_are_listed_by_name_and_by_block() {
    let check = |place: &Place| {
        fill(place);
        let slots = InFlightLimiter::new("api", 1, place.limiter("api", "1/s").store()).unwrap();
        let _lease = slots.acquire("leased", Duration::ZERO).unwrap();
        assert_eq!(sorted(&place.run("keys api").ending(0)), ["a", "b", "c", "leased"]);
        assert_eq!(
            sorted(&place.run("keys").ending(0)),
            ["api\ta", "api\tb", "api\tc", "api\tleased", "log: in\ta", "log: in\tz"]
        );
        assert_eq!(place.run("keys --blocked").ending(0), "log: in\tz\n");
        assert_eq!(place.run("keys api --blocked --json").json(0), json!([]));
        assert_eq!(place.run("keys --json").json(0).as_array().unwrap().len(), 6);
        assert_eq!(sorted(&place.run("keys --limited").ending(0)), ["api\tleased", "log: in\tz"]);
        let stats = place.run("stats --json").json(0);
        let limiters = json!([
            { "name": "api", "keys": 4, "limited": 1, "blocked": 0, "in_flight": 1, "overridden": 0, "from_local_copy": 0 },
            { "name": "log: in", "keys": 2, "limited": 1, "blocked": 1, "in_flight": 0, "overridden": 0, "from_local_copy": 0 },
        ]);
        assert!(
            stats["limiters"] == limiters && stats["memory"][0]["bytes_used"].as_u64() > Some(0),
            "{stats}"
        );
        let rows = "NAME     KEYS  LIMITED  BLOCKED  IN FLIGHT  OVERRIDDEN  LOCAL COPY\napi         4        1        0          1 ";
        assert!(place.run("stats").ending(0).contains(rows));
    };
    on_each_store(check);
    let cluster = Cluster::start();
    check(&Place::at(&format!("{}?timeout=30s", cluster.url())));
}

#[test]
fn redis_is_listed_with_scan_and_apart_from_other_prefixes() {
    let redis = Server::redis("rename-command KEYS \"\"");
    let place = |prefix| Place::at(&format!("{}?timeout=30s&prefix={prefix}", redis.url()));
    let api = place("app:").limiter("api", "9/hour");
    (0..3000).for_each(|key| assert!(api.consume(key.to_string(), 1).unwrap().allowed()));
    fill(&place("app:test:"));
    redis.query::<()>("SET app:api:{foreign} 17");
    assert_eq!(place("app:").run("keys").ending(0).lines().count(), 3000);

    let mut head = place("app:")
        .command(["keys", "--json"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    head.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let ran = Ran::from(head.wait_with_output().unwrap());
    assert_eq!((ran.status, &*ran.err), (Some(0), ""), "a closed pipe is no failure");
}

#[test]
fn top_has_as_many_rows_and_pages_as_are_asked_for() {
    on_each_store(|place| {
        fill(place);
        let page = place.run("top -n 2").ending(0);
        assert!(page.contains(": 5 keys, 1 limited\n") && page.lines().count() == 4, "{page}");
        let top = place.run("top api --json").json(0);
        assert_eq!(
            Value::from_iter(top["top"].as_array().unwrap().iter().map(|row| row["key"].clone())),
            json!(["b", "a", "c"])
        );
        assert_eq!(place.run("top --json --times 3 --interval 1ms").ending(0).lines().count(), 3);
    });
}

#[test]
fn on_a_terminal_top_keeps_refreshing_and_never_remakes_a_deleted_file() {
    let (place, (user, program)) = (Place::shared("1MB"), terminal());
    fill(&place);
    let mut top =
        place.command(["top", "--interval", "20ms"]).stdout(program).stderr(Stdio::piped()).spawn().unwrap();
    let mut screen = BufReader::new(user).lines().map_while(Result::ok);
    assert!(screen.next().unwrap().starts_with("\x1b[H\x1b[2J"));
    assert!(place.limiter("api", "100/hour").consume("newcomer", 99).unwrap().allowed());
    assert!(screen.any(|line| line.contains("newcomer")));

    std::fs::remove_file(place.folder.path().join("limits")).unwrap();
    assert_eq!(screen.filter(|line| line.contains("it doesn't exist")).take(2).count(), 2);
    top.kill().and_then(|()| top.wait()).unwrap();
    assert!(!place.has_file("limits"));
}

#[test]
fn any_key_stays_text_and_can_be_given_back() {
    on_each_store(|place| {
        let api = place.limiter("api", "9/hour");
        let odd = b"\x1b[2J\xc2\x9b\xff\n\\\xe2\x80\xae\xe4\xbd\xa0";
        assert!(api.consume(odd, 1).unwrap().allowed());
        assert_eq!(place.run("keys api").ending(0), "\\x1b[2J\\xc2\\x9b\\xff\\x0a\\\\\\xe2\\x80\\xae你\n");
        assert_eq!(place.run("keys --json").json(0)[0]["key_hex"], hex::encode(odd));
        assert!(place.run("top").ending(0).contains("\\x1b[2J"));
        for command in ["inspect", "reset"] {
            assert!(
                place
                    .run_with([command.as_ref(), "api".as_ref(), OsStr::from_bytes(odd)])
                    .ending(0)
                    .contains("\\x1b")
            );
        }

        assert!(api.consume("k".repeat(1000), 1).unwrap().allowed());
        let listed = place.run("keys api").ending(0);
        assert_eq!(place.run_with(["reset", "api", listed.trim(), "--json"]).json(0)["found"], true);
        assert_eq!(api.keys(false).count(), 0);
    });
}

#[test]
fn a_missing_file_is_named_with_its_user_and_not_made() {
    let place = Place::shared("1MB");
    std::fs::write(place.folder.path().join("sluicegate-33"), "").unwrap();
    let user = format!("({})", nix::unistd::geteuid());
    for line in OPERATIONS {
        for cause in ["/limits\", looking as user ", &user, "sluicegate-33\" is that of user"] {
            place.run(line).fails_with(cause);
        }
    }
    assert!(!place.has_file("limits"));
    std::fs::write(place.folder.path().join("limits"), "").unwrap();
    place.run("stats").fails_with("it is empty");
}

#[test]
fn a_store_that_cannot_be_seen_is_an_error_whatever_its_policy() {
    let nobody = Port::reserve();
    let dead = Place::at(&format!("redis://127.0.0.1:{}?on_error=allow", nobody.number()));
    for line in OPERATIONS {
        dead.run(line).fails_with("Connection refused");
        Place::at("memory://").run(line).fails_with("inside one process");
    }
}

#[test]
fn memcached_has_all_but_the_listings() {
    let memcached = Server::memcached(&[]);
    let place = Place::at(&format!("{}?timeout=30s", memcached.url()));
    fill(&place);
    assert_eq!(place.run("inspect api b --json").json(0)["sections"][0]["used"], 70);
    assert_eq!(place.run("reset api b --json").json(0)["found"], true);
    assert!(place.run("stats").ending(0).contains("of 64.0 MB in use"));
    let listed = place.run("keys api");
    assert!(
        listed.err.contains("only what this machine's local copy has")
            && listed.err.contains("Memcached can't list")
    );
    assert_eq!(sorted(&listed.ending(2)), ["a", "c"]);
}

#[test]
fn clear_starts_one_limiter_or_all_afresh_and_leaves_leases() {
    on_each_store(|place| {
        fill(place);
        let slots = InFlightLimiter::new("api", 1, place.limiter("api", "1/s").store()).unwrap();
        let _lease = slots.acquire("a", Duration::ZERO).unwrap();
        assert!(place.run("clear apj").ending(0).starts_with("cleared 0 keys under apj in "));
        assert!(place.run("clear api").ending(0).starts_with("cleared 3 keys under api in "));
        assert_eq!(sorted(&place.run("keys").ending(0)), ["api\ta", "log: in\ta", "log: in\tz"]);
        assert_eq!(place.run("clear --json").json(0)["cleared"], 2);
        assert_eq!(place.run("keys").ending(0), "api\ta\n");
        assert!(!slots.acquire("a", Duration::ZERO).unwrap().allowed());
    });
    let unmade = Place::shared("1MB").run("clear");
    assert!(unmade.status == Some(0) && unmade.err.contains("there is no store at"), "{unmade:?}");
    let memcached = Server::memcached(&[]);
    Place::at(&format!("{}?timeout=30s", memcached.url()))
        .run("clear")
        .fails_with("Memcached can't list its keys");
}
