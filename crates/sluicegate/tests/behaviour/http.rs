//! Headers, and the client's key.

use std::time::Duration;

use sluicegate::{Decision, HeaderStyle, Limiter, Store, TrustedProxies, client_key, consume_all};

use crate::random::START;

fn limiter(name: &str, rules: &str) -> Limiter {
    let store = Store::open("memory://?clock=manual").unwrap();
    store.set_time(START).unwrap();
    Limiter::new(name, rules, &store).unwrap()
}

fn lines(decision: &Decision, style: &str) -> Vec<String> {
    decision.headers(style.parse().unwrap()).iter().map(|(name, value)| format!("{name}: {value}")).collect()
}

#[test]
fn a_refusal_has_every_rules_policy_and_rounds_seconds_up() {
    let api = limiter("api", "100/hour; 2/10s");
    assert!(api.consume("a", 2).unwrap().allowed());
    api.store().advance(Duration::from_millis(8999)).unwrap();
    let refusal = api.consume("a", 1).unwrap();
    let ietf =
        [r#"RateLimit-Policy: "api-0";q=100;w=3600, "api-1";q=2;w=10"#, r#"RateLimit: "api-1";r=0;t=2"#];
    let legacy = ["X-RateLimit-Limit: 2", "X-RateLimit-Remaining: 0", "X-RateLimit-Reset: 1800000011"];
    assert_eq!(lines(&refusal, "ietf"), [&ietf[..], &["Retry-After: 2"]].concat());
    assert_eq!(lines(&refusal, "legacy"), [&legacy[..], &["Retry-After: 2"]].concat());
    assert_eq!(lines(&refusal, " Both "), [&ietf[..], &legacy, &["Retry-After: 2"]].concat());
    assert!("draft-7".parse::<HeaderStyle>().unwrap_err().to_string().contains("ietf, legacy or both"));
}

#[test]
fn there_is_no_retry_after_where_no_wait_is_needed_or_none_helps() {
    let (api, shadow) = (limiter("api", "1/s burst=5"), limiter("api", "1/s").with_shadow(true));
    assert!(shadow.consume("a", 1).unwrap().allowed());
    for decision in [api.consume("a", 1), api.consume("a", 6), shadow.consume("a", 1)] {
        assert_eq!(lines(&decision.unwrap(), "ietf").len(), 2);
    }
    assert_eq!(lines(&api.peek("a", 1).unwrap(), "ietf")[0], r#"RateLimit-Policy: "api";q=5;w=5"#);
    assert!(lines(&limiter("api", "unlimited").consume("a", 1).unwrap(), "both").is_empty());
}

#[test]
fn t_is_the_time_until_more_quota_comes() {
    for (rules, seconds) in [
        ("10/100s", 70),
        ("10/100s fixed_window", 70),
        ("10/100s sliding_window", 71),
        ("1/20s burst=10", 10),
        ("2/40s burst=10 refill=step", 10),
    ] {
        let api = limiter("api", rules);
        assert!(api.consume("a", 5).unwrap().allowed());
        api.store().advance(Duration::from_secs(30)).unwrap();
        let decision = api.consume("a", 5).unwrap();
        let left = decision.remaining();
        assert_eq!(
            lines(&decision, "ietf")[1],
            format!(r#"RateLimit: "api";r={left};t={seconds}"#),
            "{rules}"
        );
        let wait = api.peek("a", left + 1).unwrap().retry_after().unwrap();
        assert_eq!(wait.as_micros().div_ceil(1_000_000), seconds, "{rules}");
    }
}

#[test]
fn headers_name_the_deciding_limiter_as_a_quoted_string() {
    let loose = limiter("loose", "100/s");
    let tight = Limiter::new(r#"a "b" \ c, with a long name"#, "1/500ms", loose.store()).unwrap();
    let decision = consume_all(&[(&loose, "a", 1), (&tight, "a", 1)]).unwrap();
    assert_eq!(lines(&decision, "ietf")[1], r#"RateLimit: "a \"b\" \\ c, with a long name";r=0;t=1"#);
}

#[test]
fn the_reset_is_never_before_the_wait_that_another_item_needs() {
    let api = limiter("api", "1/minute");
    api.block("banned", Duration::from_secs(5)).unwrap();
    assert!(api.consume("spent", 1).unwrap().allowed());
    let lines = lines(&consume_all(&[(&api, "banned", 1), (&api, "spent", 1)]).unwrap(), "legacy");
    assert_eq!(lines[2..], ["X-RateLimit-Reset: 1800000061", "Retry-After: 60"]);
}

#[test]
fn the_client_is_the_nearest_address_that_is_not_trusted() {
    let inside = "10.0.0.0/8,\n fd00::/8; 192.0.2.1";
    for (peer, forwarded_for, trusted, expected) in [
        ("203.0.113.7", None, "", "203.0.113.7"),
        ("203.0.113.7:443", Some("1.1.1.1"), "", "203.0.113.7"),
        ("203.0.113.7", Some("1.1.1.1"), inside, "203.0.113.7"),
        ("::ffff:203.0.113.7", None, "", "203.0.113.7"),
        ("[2001:DB8:0:1ff::1]:8080", None, "", "2001:db8:0:100::/56"),
        ("fe80::1%eth0", None, "", "fe80::/56"),
        ("10.0.0.1", Some("1.1.1.1, 203.0.113.7:99 ,192.0.2.1,"), inside, "203.0.113.7"),
        ("::ffff:10.0.0.1", Some("[2001:db8::1], fd00::2"), inside, "2001:db8::/56"),
        ("10.0.0.1", Some("1.1.1.1, unknown, 10.0.0.2"), inside, "10.0.0.2"),
        ("10.0.0.1", Some("10.0.0.3, 10.0.0.2"), inside, "10.0.0.3"),
        ("10.0.0.1", Some(""), inside, "10.0.0.1"),
        ("192.0.2.9", Some("1.1.1.1, 203.0.113.7, 192.0.2.8"), "2", "203.0.113.7"),
        ("192.0.2.9", Some("203.0.113.7"), "2", "203.0.113.7"),
        ("192.0.2.9", Some("203.0.113.7"), "0", "192.0.2.9"),
        ("", Some("1.1.1.1, 203.0.113.7"), "1", "203.0.113.7"),
        (
            "10.0.0.1",
            Some(r#"for=1.1.1.1, proto=https;For="[2001:db8::1]:_hidden";by=10.0.0.1"#),
            inside,
            "2001:db8::/56",
        ),
        ("10.0.0.1", Some(r#"for=203.0.113.7;host="a\",for=1.1.1.1;b""#), inside, "203.0.113.7"),
        ("10.0.0.1", Some(r#"for="1.1.1.1, for=203.0.113.7"#), inside, "203.0.113.7"),
        ("10.0.0.1", Some("for=1.1.1.1, for=_secret"), inside, "10.0.0.1"),
        ("64:ff9b::cb00:7107", None, "", "203.0.113.7"),
        ("64:ff9b:1::cb00:7107", None, "", "64:ff9b:1::cb00:7107"),
        ("2002:cb00:7107:12::1", None, "", "203.0.113.7"),
        ("2001:0:4136:e378:8000:63bf:3fff:fdd2", None, "", "192.0.2.45"),
        ("10.0.0.1", Some("1.1.1.1"), "::ffff:10.0.0.0/104", "1.1.1.1"),
    ] {
        assert_eq!(client_key(peer, forwarded_for, &trusted.parse().unwrap()).unwrap(), expected, "{peer}");
    }
}

#[test]
fn a_peer_or_a_proxy_that_is_no_address_is_quoted() {
    assert!(
        client_key("localhost", None, &TrustedProxies::default())
            .unwrap_err()
            .to_string()
            .contains("\"localhost\"")
    );
    for proxies in ["10.0.0.0/33", "10", "-1"] {
        assert!(proxies.parse::<TrustedProxies>().unwrap_err().to_string().contains(&format!("{proxies:?}")));
    }
}
