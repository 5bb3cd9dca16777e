//! Metrics: what is counted, and how a machine's processes share the counts.

use std::ffi::CString;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use futures_executor::block_on;
use serde_json::Value;
use sluicegate::host::gate::{AnyLimiter, Gate, Part, RequestInfo};
use sluicegate::{InFlightLimiter, Limiter, Reason, consume_all, host, metrics, operator, wait_all};
use sluicegate_servers::{Server, eventually};
use tempfile::TempDir;

use crate::child::Child;
use crate::stores::{EXACT, Fresh, REDIS, open, remote};

/// Runs `test` in a process that has a metrics file of its own, at the path that it is given.
pub fn alone(test: impl FnOnce(&Path)) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("metrics");
    in_child(|| {
        let value = CString::new(path.to_str().unwrap()).unwrap();
        // SAFETY: both are C strings, and the child has one thread.
        assert_eq!(unsafe { libc::setenv(c"SLUICEGATE_METRICS".as_ptr(), value.as_ptr(), 1) }, 0);
        test(&path);
    });
}

fn in_child(work: impl FnOnce()) {
    let child = Child::fork(|| {
        work();
        0
    });
    assert_eq!(child.exit_status(), 0);
}

/// The sum of the machine's samples that have all of these words.
fn sum(words: &str) -> f64 {
    let has_all = |line: &&str| !line.starts_with('#') && words.split(' ').all(|word| line.contains(word));
    metrics()
        .lines()
        .filter(has_all)
        .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
        .sum()
}

fn decisions(limiter: &str, reason: &str) -> f64 {
    sum(&format!(r#"decisions_total{{limiter="{limiter}" reason="{reason}""#))
}

fn own_decisions() -> f64 {
    let instruments: Value = serde_json::from_str(&host::process_metrics_json()).unwrap();
    assert_eq!(instruments[0]["name"], "sluicegate.decisions");
    instruments[0]["samples"].as_array().unwrap().iter().map(|sample| sample["value"].as_f64().unwrap()).sum()
}

fn call(limiter: &Limiter, times: usize) {
    (0..times).for_each(|_| drop(limiter.consume("a", 1).unwrap()));
}

#[test]
fn each_answer_to_whether_work_may_go_ahead_counts_once_on_every_store() {
    let redis = REDIS.url();
    alone(|_| {
        let shared = Fresh::shared(EXACT);
        for (name, store) in [
            ("memory", &open("memory://?clock=manual")),
            ("shared", &shared.store),
            ("redis", &remote(&redis, EXACT)),
        ] {
            let api = Limiter::new(name, "3/minute", store).unwrap();
            call(&api, 5);
            drop((api.peek("a", 1), api.charge("b", 1), api.consume("a", 9), api.usage("a")));
            assert_eq!(api.wait("a", 1, Duration::from_secs(90)).unwrap().limiter(), name);
            api.attempt("c").unwrap().succeed();
            api.block("c", Duration::from_secs(1)).unwrap();
            assert!(!block_on(api.consume_async("c", 1)).unwrap().allowed());
            let counts = ["ok", "limited", "too_large", "blocked"].map(|reason| decisions(name, reason));
            assert_eq!(counts, [5.0, 2.0, 1.0, 1.0], "{name}");
        }
        assert_eq!((sum("decisions degraded=\"true\""), sum("decisions shadow=\"true\"")), (0.0, 0.0));
        assert!(sum("latency_seconds_count") >= 10.0 && sum("latency_seconds_count") == sum("bucket +Inf"));
        assert!(0.0 < sum("used_bytes") && sum("used_bytes") < sum("size_bytes"));
    });
}

#[test]
fn a_shadow_limit_beside_a_real_one_tells_what_it_would_have_done() {
    alone(|_| {
        let store = open("memory://?clock=manual");
        let limiter = |name, rules| Limiter::new(name, rules, &store).unwrap();
        let (real, roomy, trial) = (
            limiter("real", "3/hour"),
            limiter("roomy", "9/hour"),
            limiter("trial", "1/hour").with_shadow(true),
        );
        let items = [(&trial, "a", 1), (&roomy, "a", 1), (&real, "a", 1)];
        assert!(
            consume_all(&items).unwrap().allowed() && wait_all(&items, Duration::ZERO).unwrap().allowed()
        );

        let slots = InFlightLimiter::new("slots", 0, &store).unwrap().with_shadow(true);
        let part = |limiter: AnyLimiter| Part { limiter, key: Some("a".into()), cost: 1, per_route: false };
        let parts = vec![part(trial.clone().into()), part(real.clone().into()), part(slots.into())];
        let admission =
            block_on(Arc::<Gate>::default().admit_async(RequestInfo { parts, ..RequestInfo::default() }))
                .unwrap();
        let shadows = Vec::from_iter(admission.shadows.iter().map(|it| (&*it.limiter, it.reason)));
        assert_eq!(shadows, [("trial", Reason::Limited), ("slots", Reason::TooLarge)]);
        assert_eq!(admission.decision.unwrap().limiter(), "real");

        assert_eq!(consume_all(&items).unwrap().limiter(), "real");
        let both = |name| [decisions(name, "ok"), decisions(name, "limited")];
        assert_eq!([both("trial"), both("real"), both("roomy")], [[1.0, 3.0], [3.0, 1.0], [2.0, 0.0]]);
        assert_eq!(sum("decisions shadow=\"true\""), 5.0);
    });
}

#[test]
fn a_request_that_is_refused_counts_only_under_the_limit_that_refuses_it() {
    alone(|_| {
        let store = open("memory://?clock=manual");
        let (rate, roomy) =
            (Limiter::new("rate", "9/hour", &store).unwrap(), InFlightLimiter::new("roomy", 9, &store));
        let limiters =
            [rate.into(), roomy.unwrap().into(), InFlightLimiter::new("tight", 1, &store).unwrap().into()];
        let part = |limiter: AnyLimiter| Part { limiter, key: Some("a".into()), cost: 1, per_route: false };
        let request = || RequestInfo { parts: limiters.clone().map(part).into(), ..RequestInfo::default() };
        let _admissions = [(); 3].map(|()| block_on(Arc::<Gate>::default().admit_async(request())).unwrap());
        let both = |name| [decisions(name, "ok"), decisions(name, "limited")];
        assert_eq!(["rate", "roomy", "tight"].map(both), [[1.0, 0.0], [1.0, 0.0], [1.0, 2.0]]);
    });
}

#[test]
fn a_shadow_limits_refusals_of_a_key_are_told_apart() {
    alone(|_| {
        let shared = Fresh::shared(EXACT);
        let api = Limiter::new("api", "1/hour", &shared.store).unwrap();
        call(&api, 2);
        call(&api.with_shadow(true), 3);
        let entry = operator::entry(&shared.store, "api", b"a", false).unwrap();
        assert_eq!((entry.refusals, entry.shadow_refusals), (1, 3));

        // Short keys that differ in a bit or two must not be taken for each other's shadows.
        for name in ('b'..='u').map(String::from) {
            let (limiter, keys) =
                (Limiter::new(&name, "1/hour", &shared.store).unwrap(), ["k10", "k11", "k12", "k13"]);
            keys.iter().for_each(|key| assert!(!limiter.consume(key, 2).unwrap().allowed()));
            for key in keys {
                let entry = operator::entry(&shared.store, &name, key.as_bytes(), false).unwrap();
                assert_eq!((entry.refusals, entry.shadow_refusals), (1, 0), "{name} {key}");
            }
        }
    });
}

#[test]
fn counts_add_up_across_threads_and_processes_and_outlive_them_in_little_room() {
    alone(|path| {
        let api = Limiter::new("api", "1/hour", &open("memory://")).unwrap();
        call(&api, 7);
        let work = || {
            thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(|| call(&api, 10_000)))));
            u8::from(own_decisions() != 30_000.0)
        };
        [(); 4].map(|()| Child::fork(work)).into_iter().for_each(|child| assert_eq!(child.exit_status(), 0));
        assert_eq!((sum("decisions_total"), own_decisions()), (120_007.0, 7.0));

        let cells = || u64::from_le_bytes(std::fs::read(path).unwrap()[8..16].try_into().unwrap());
        let before = cells();
        (0..50).for_each(|_| in_child(|| call(&api, 1)));
        (0..50).for_each(|_| thread::scope(|scope| scope.spawn(|| call(&api, 1)).join().unwrap()));
        assert!(sum("decisions_total") == 120_107.0 && cells() <= before + 1, "{before}, {}", cells());
    });
}

#[test]
fn slots_and_waiters_are_counted_while_they_last_and_end_with_their_process() {
    alone(|_| {
        let shared = Fresh::shared("timeout=30s");
        let jobs = InFlightLimiter::new("jobs", 2, &shared.store).unwrap();
        let acquire = |seconds| jobs.acquire("a", Duration::from_secs(seconds)).unwrap();
        let own = acquire(0);
        let child = Child::fork(|| [acquire(0), acquire(100)].len() as u8);
        eventually("it waits", || sum("sluicegate_waiters") == 1.0);
        assert_eq!((sum("slots_in_use"), acquire(0).allowed()), (2.0, false));
        drop(child);
        assert_eq!([sum("slots_in_use"), sum("sluicegate_waiters")], [1.0, 0.0]);
        thread::spawn(|| drop(own)).join().unwrap();
        assert_eq!(
            [sum("slots_in_use"), decisions("jobs", "ok"), decisions("jobs", "limited")],
            [0.0, 2.0, 1.0]
        );

        let api = Limiter::new("api", "1/300ms", &shared.store).unwrap();
        (0..2).for_each(|_| assert!(api.wait("a", 1, Duration::from_secs(60)).unwrap().allowed()));
        assert_eq!(
            [sum("waits_total api"), sum("sluicegate_waiters"), decisions("api", "ok")],
            [1.0, 0.0, 2.0]
        );
        assert!(sum("wait_seconds_total") > 0.0 && decisions("api", "limited") == 0.0);
    });
}

#[test]
fn an_outage_shows_while_it_lasts_and_is_remembered() {
    let redis = Server::redis("");
    alone(|_| {
        let url = format!("{}?prefix={}", redis.url(), crate::stores::new_prefix());
        let api = Limiter::new("api", "3/hour", &open(&format!("{url}&timeout=30s"))).unwrap();
        call(&api, 1);
        assert!(
            metrics()
                .contains(&format!("sluicegate_store_breakers_open{{server=\"{}\"}} 0", redis.address()))
        );
        let mut operator = redis.connect().unwrap();
        let mut run = |line: &str| {
            line.split(' ')
                .fold(redis::Cmd::new(), |mut all, word| all.arg(word).take())
                .exec(&mut operator)
                .unwrap()
        };
        run("CONFIG SET requirepass secret");
        run("CLIENT KILL TYPE normal");
        call(&api, 5);
        eventually("the breaker is open", || sum("breakers_open") == 1.0);
        let degraded =
            ["ok", "limited"].map(|reason| sum(&format!("decisions degraded=\"true\" reason=\"{reason}\"")));
        assert_eq!((degraded, sum("failures_total"), sum("unsent_keys")), ([2.0, 3.0], 5.0, 1.0));
        run("ACL SETUSER default nopass");
        eventually("all is well", || sum("breakers_open") + sum("unsent_keys") == 0.0);
        let outages = operator::outages(&url).unwrap();
        assert!(
            matches!(&outages[..], [it] if it.failures == 5 && it.cause.contains(&redis.address())),
            "{outages:?}"
        );
    });
}

#[test]
fn names_are_bounded_and_stay_text_and_keys_never_appear() {
    alone(|_| {
        let store = open("memory://");
        for name in [r#"a"b\c} 7"#.to_owned()].into_iter().chain((0..600).map(|number| format!("n{number}")))
        {
            assert!(Limiter::new(&name, "1/hour", &store).unwrap().consume("secret", 1).unwrap().allowed());
        }
        assert!(metrics().contains(r#"{limiter="a\"b\\c} 7","#) && !metrics().contains("secret"));
        assert_eq!((sum("decisions_total"), decisions("(other)", "ok")), (601.0, 90.0));
    });
}

#[test]
fn counting_goes_on_in_a_new_file_after_one_is_deleted_or_emptied() {
    alone(|path| {
        let api = Limiter::new("api", "1/hour", &open("memory://")).unwrap();
        let harms: [fn(&Path); 2] =
            [|path| std::fs::remove_file(path).unwrap(), |path| std::fs::write(path, "").unwrap()];
        for harm in harms {
            call(&api, 1000);
            harm(path);
            eventually("the file is back", || {
                call(&api, 1);
                path.metadata().is_ok_and(|it| it.len() > 8)
            });
            in_child(|| assert!((1.0..1000.0).contains(&sum("decisions_total"))));
        }
    });
}

#[test]
fn another_programs_file_is_left_alone_and_the_process_counts_by_itself() {
    alone(|path| {
        std::fs::write(path, "precious").unwrap();
        call(&Limiter::new("api", "1/hour", &open("memory://")).unwrap(), 3);
        assert_eq!(
            (sum("decisions_total"), std::fs::read_to_string(path).unwrap()),
            (3.0, "precious".into())
        );
        assert!(operator::check_metrics_file().unwrap().contains("not a metrics file"));
    });
}
