//! `override`, `overrides` and `refund`.

use std::time::Duration;

use serde_json::json;
use sluicegate::InFlightLimiter;

use crate::process::{Place, on_each_store};

#[test]
fn an_override_that_is_probably_a_mistake_is_set_with_advice() {
    on_each_store(|place| {
        assert!(place.limiter("api", "10/day align=UTC").consume("acme", 7).unwrap().allowed());
        for (words, advice) in [
            ("10.0.0.0/8 unlimited", "--network 10.0.0.0/8"),
            ("trial:* 1/minute", "--prefix trial:"),
            ("* 1/minute", "--all"),
            ("2001:db8::1 0/minute", "--network 2001:db8::1/56"),
            ("acme 20/day", "has used 7"),
            ("acme 20/day align=UTC", ""),
            ("acme unlimited", ""),
            ("acme 0/minute", ""),
            ("2001:db8::/56 0/minute", ""),
        ] {
            let ran = place.run(&format!("override api {words}"));
            assert_eq!(
                (ran.status, ran.err.is_empty()),
                (Some(0), advice.is_empty()),
                "{words}: {}",
                ran.err
            );
            assert!(ran.err.contains(advice), "{words}: {}", ran.err);
        }
    });
}

#[test]
fn an_override_is_set_shown_obeyed_and_removed() {
    on_each_store(|place| {
        let api = place.limiter("api", "1/hour");
        let set = place.run_with([
            "override",
            "api",
            "acme",
            "500/minute",
            "--for",
            "6h",
            "--note",
            "launch\u{1b}day",
        ]);
        assert_eq!(set.ending(0), "\"acme\" under api is now 500/minute, for 6h\n");
        for line in [
            "api --network 10.0.0.0/8 unlimited",
            "api --prefix trial: 10/minute block=1m",
            "api --all 0/s",
            "slots acme 8 --in-flight",
        ] {
            place.run(&format!("override {line}")).ending(0);
        }
        let expected = "\
NAME   KIND     FOR         LIMIT               ENDS IN  NOTE
api    key      acme        500/minute          6h       launch\\x1bday
api    network  10.0.0.0/8  unlimited           never
api    prefix   trial:      10/minute block=1m  never
api    all                  0/s                 never
slots  key      acme        8 in flight         never
";
        assert_eq!(place.run("overrides").ending(0), expected);
        let listed = place.run("overrides slots --json").json(0);
        assert_eq!(
            [&listed[0]["in_flight"], &listed[0]["pattern"], &listed[1]],
            [&json!(true), &json!("acme"), &json!(null)]
        );

        assert_eq!(api.consume("acme", 1).unwrap().limit(), 500);
        assert_eq!(
            InFlightLimiter::new("slots", 1, api.store())
                .unwrap()
                .acquire("acme", Duration::ZERO)
                .unwrap()
                .limit(),
            8
        );
        assert_eq!(
            place.run("consume api acme 1/hour").ending(0),
            "allowed: 498 of 500 left under 500/minute\n"
        );
        assert_eq!(place.run("consume api b 1/hour").ending(1), "refused: 0/s allows no calls\n");
        assert!(
            place
                .run("inspect api acme")
                .ending(0)
                .contains("\nlimit 500/minute, by the override for \"acme\", for 6h: launch")
        );
        assert_eq!(place.run("inspect slots acme --json").json(0)["overrides"][0]["limit"], "8");
        assert_eq!(place.run("reset api b").ending(0), "\"b\" under api had no usage or block to reset\n");

        assert_eq!(
            place.run("override api --all --remove").ending(0),
            "every key under api has no override any more\n"
        );
        assert_eq!(place.run("override api --all --remove --json").json(0)["found"], false);
        assert_eq!(place.run("overrides other").ending(0), "other has no overrides\n");
    });
}

#[test]
fn a_slip_in_an_override_is_refused_with_its_cause() {
    let place = Place::shared("1MB");
    place.run("override api acme 1/s").fails_with("there is no store");
    drop(place.limiter("api", "1/s"));
    for (line, cause) in [
        ("api", "say which keys"),
        ("api 500/minute", "give both the keys and their limit"),
        ("api acme 500", "the period is missing"),
        ("api acme 500/minute --in-flight", "not an in-flight limit"),
        ("api acme --all 500/minute", "\"acme 500/minute\""),
        ("api --all --prefix a 1/s", "cannot be used with"),
        ("api acme 1/s --remove", "takes no limit"),
        ("api acme 1/s --for 0", "at least 1 ms"),
    ] {
        place.run(&format!("override {line}")).fails_with(cause);
    }
    assert_eq!(place.run("overrides").ending(0), "there are no overrides\n");
}

#[test]
fn a_refund_needs_no_rules_and_keeps_the_rest_of_the_usage() {
    on_each_store(|place| {
        let rules = "900/day; 99/week; 900/day fixed_window; 900/month align=UTC from=2030-01-31; 900/day sliding_window; \
                     900/year token_bucket; 900/day refill=step";
        let api = place.limiter("api", rules);
        assert!([1; 20].into_iter().chain([50]).all(|cost| api.consume("acme", cost).unwrap().allowed()));
        assert_eq!(
            place.run("refund api acme 55").ending(0),
            "\"acme\" under api got back 55, and now has 15 in use\n"
        );
        assert_eq!(Vec::from_iter(api.usage("acme").unwrap().iter().map(|usage| usage.used)), [15; 7]);
        assert_eq!(place.run("refund api acme 99 --json").json(0)["refunded"], 15);
        assert_eq!(place.run("refund api acme 1").ending(0), "\"acme\" under api had no usage to refund\n");
    });
}

#[test]
fn a_block_holds_under_unlimited_and_inspect_shows_that_blocks_grow() {
    on_each_store(|place| {
        let rules = "1/hour block=1m block_max=1d";
        [0, 1]
            .into_iter()
            .for_each(|status| drop(place.run_with(["consume", "api", "a", rules]).ending(status)));
        assert!(place.run("consume api a unlimited").ending(1).starts_with("refused: the key is blocked"));
        assert!(
            place.run("inspect api a").ending(0).contains("its last block was 1m, and the next will grow")
        );
    });
}
