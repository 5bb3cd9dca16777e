//! What a gate does for every web adapter. The cases in `tests/http` have the rest.

use std::sync::Arc;
use std::thread;

use futures_executor::block_on;
use sluicegate::host::gate::{
    Addresses, Admission, AnyLimiter, Gate, Part, RequestInfo, RequestOutcome, is_preflight,
};
use sluicegate::{Count, InFlightLimiter, Limiter, Reason, Store};

use crate::logging;
use crate::stores::on_each_store;

fn part(limiter: &(impl Clone + Into<AnyLimiter>), cost: u64) -> Part {
    Part { limiter: limiter.clone().into(), key: Some("a".into()), cost, per_route: false }
}

fn admit(parts: Vec<Part>, after: Option<&Admission>) -> Admission {
    let applied = Some(after.and_then(|it| it.applied.clone()).unwrap_or_default());
    block_on(Arc::<Gate>::default().admit_async(RequestInfo { parts, applied, ..RequestInfo::default() }))
        .unwrap()
}

#[test]
fn the_client_is_the_frameworks_unless_the_gate_has_proxies_of_its_own() {
    logging::start();
    for (trusted, peer, client, expected) in [
        (None, "198.51.100.9", "", "198.51.100.9"),
        (None, "10.0.0.1", "203.0.113.7", "203.0.113.7"),
        (None, "10.0.0.1", "*", "192.0.2.8"),
        (None, "", "*", "192.0.2.8"),
        (Some(""), "10.0.0.2", "203.0.113.7", "10.0.0.2"),
        (Some("1"), "10.0.0.1", "1.1.1.1", "192.0.2.8"),
        (None, "10.0.0.3", "10.0.0.3", "10.0.0.3"),
        (None, "10.0.0.4", "rubbish", "10.0.0.4"),
    ] {
        let api = Limiter::new("api", "1/s", &Store::open("memory://?clock=manual").unwrap()).unwrap();
        let gate = Gate { trusted_proxies: trusted.map(|text| text.parse().unwrap()), ..Gate::default() };
        let forwarded_for = "1.1.1.1, 203.0.113.7, 192.0.2.8".into();
        let addresses =
            Addresses { peer: peer.into(), client: client.into(), forwarded_for, ..Addresses::default() };
        let parts = vec![Part { key: None, ..part(&api, 1) }];
        block_on(Arc::new(gate).admit_async(RequestInfo { addresses, parts, ..RequestInfo::default() }))
            .unwrap();
        assert_eq!(api.usage(expected).unwrap()[0].used, 1, "{peer}, {client}");
    }
    let warnings = logging::lines_about("is not a trusted proxy");
    assert!(matches!(&warnings[..], [only] if only.contains("10.0.0.3 forwards")), "{warnings:?}");
}

#[test]
fn a_limit_that_is_met_again_counts_only_a_higher_cost_and_all_are_in_the_policy() {
    let store = Store::open("memory://?clock=manual").unwrap();
    let limiter = |name| Limiter::new(name, "10/s", &store).unwrap();
    let first = admit(vec![part(&limiter("api"), 2)], None);
    let second = admit(vec![part(&limiter("api"), 1)], Some(&first));
    assert!(second.decision.is_none() && second.headers.is_empty());
    let third = admit(vec![part(&limiter("api"), 5), part(&limiter("search"), 1)], Some(&second));
    assert_eq!(third.headers[0].1, r#""api";q=10;w=1, "search";q=10;w=1"#);
    assert!(
        admit(vec![Part { key: Some("b".into()), ..part(&limiter("api"), 1) }], Some(&third))
            .decision
            .is_some()
    );
    assert_eq!(limiter("api").usage("a").unwrap()[0].used, 5);
}

#[test]
fn a_crowd_that_finds_no_slot_starts_no_block() {
    on_each_store(|store| {
        let api = Limiter::new("api", "2/hour block=1h", store).unwrap();
        let slots = InFlightLimiter::new("api", 1, store).unwrap();
        let request = || admit(vec![part(&api, 1), part(&slots, 1)], None);
        let held = request();
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..100).for_each(|_| assert_eq!(request().refusal.unwrap().index, 1)));
            }
        });
        assert_eq!(api.consume("a", 1).unwrap().reason(), Reason::Ok);
        assert_eq!(request().refusal.unwrap().reason, Reason::Blocked);
        drop(held);
    });
}

#[test]
fn a_request_with_a_body_or_credentials_is_no_preflight() {
    let headers = "origin: https://shop.example\r\nACCESS-CONTROL-REQUEST-METHOD:POST\r\n";
    for more in ["", "Content-Length: 0", "Content-Length: ", "Access-Control-Request-Headers: authorization"]
    {
        assert!(is_preflight(&format!("{headers}{more}")), "{more}");
    }
    for more in ["Content-Length: 5", "Transfer-Encoding: chunked", "Cookie: a=b", "Authorization: Bearer a"]
    {
        assert!(!is_preflight(&format!("{headers}{more}")), "{more}");
    }
    assert!(!is_preflight("Origin: https://shop.example"));
}

#[test]
fn the_headers_of_nested_gates_describe_the_limit_with_the_least_left() {
    let store = Store::open("memory://?clock=manual").unwrap();
    let (mut last, mut sent) = (None, Vec::new());
    for (name, rules) in [("a", "50/s"), ("b", "2/minute"), ("c", "100/s"), ("d", "unlimited"), ("e", "9/s")]
    {
        let admission =
            last.insert(admit(vec![part(&Limiter::new(name, rules, &store).unwrap(), 1)], last.as_ref()));
        sent.extend(admission.headers.get(1).map(|(_, value)| value.clone()));
    }
    assert_eq!(sent, [r#""a";r=49;t=1"#, r#""b";r=1;t=60"#, r#""b";r=1;t=60"#, r#""b";r=1;t=60"#]);
}

#[test]
fn a_gate_that_counts_failures_lifts_no_inner_limit_and_takes_an_inner_refusal_for_none() {
    let api =
        Limiter::new("api", "3/hour block=1h", &Store::open("memory://?clock=manual").unwrap()).unwrap();
    let outer = || {
        let request = RequestInfo {
            parts: vec![part(&api, 1)],
            applied: Some(String::new()),
            ..RequestInfo::default()
        };
        block_on(Arc::new(Gate { count: Count::Failed, ..Gate::default() }).admit_async(request)).unwrap()
    };
    (0..5).for_each(|_| block_on(outer().permit.unwrap().settle_async(RequestOutcome::Answered(429))));
    assert_eq!(api.usage("a").unwrap()[0].used, 0);
    let first = outer();
    assert!(admit(vec![part(&api, 1)], Some(&first)).refusal.is_none());
    block_on(first.permit.unwrap().settle_async(RequestOutcome::Answered(200)));
    assert_eq!(api.usage("a").unwrap()[0].used, 1);
}

#[test]
fn each_limit_can_give_its_own_decision_which_shows_nothing_taken_from_a_refused_request() {
    on_each_store(|store| {
        let [wide, narrow] =
            [("wide", "10/hour"), ("narrow", "3/hour")].map(|it| Limiter::new(it.0, it.1, store).unwrap());
        let each = |parts| {
            let request = RequestInfo { parts, ..RequestInfo::default() };
            let admission = block_on(Arc::<Gate>::default().admit_each_async(request)).unwrap();
            admission
                .each
                .iter()
                .map(|it| (it.index(), it.reason(), it.remaining(), it.cost()))
                .collect::<Vec<_>>()
        };
        let parts = || vec![part(&wide, 4), part(&wide, 1), part(&narrow, 2)];
        assert_eq!(each(parts()), [(0, Reason::Ok, 6, 4), (2, Reason::Ok, 1, 2)]);
        assert_eq!(each(parts()), [(0, Reason::Ok, 6, 0), (2, Reason::Limited, 1, 0)]);
        assert_eq!(each(vec![part(&wide, 1)]), [(0, Reason::Ok, 5, 1)]);
    });
}

#[test]
fn a_lone_limit_is_answered_alike_whether_or_not_other_gates_may_follow() {
    for (rules, shadow) in
        [("2/hour", false), ("2/hour", true), ("1/s queue=1; 3/hour block=1d", false), ("unlimited", false)]
    {
        // Only a request with no `applied` takes the short way.
        let [short, long] = [None, Some(String::new())].map(|applied| {
            let store = Store::open("memory://?clock=manual").unwrap();
            store.set_time(1_900_000_000_000_000).unwrap();
            let api = Limiter::new("api", rules, &store).unwrap().with_shadow(shadow);
            [1, 0, 1, 1, 1, 9].map(|cost| {
                let request = RequestInfo {
                    parts: vec![part(&api, cost)],
                    applied: applied.clone(),
                    ..RequestInfo::default()
                };
                let admission = block_on(Arc::<Gate>::default().admit_each_async(request)).unwrap();
                format!("{:?}", Admission { applied: None, ..admission })
            })
        });
        assert_eq!(short, long, "{rules}");
    }
}
