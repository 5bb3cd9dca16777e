//! `consume` and `peek`.

use std::time::{Duration, Instant};

use serde_json::json;
use sluicegate_servers::{Port, Server, eventually};

use crate::process::{Place, on_each_store};

#[test]
fn the_exit_status_is_the_decision_and_applications_share_the_count() {
    on_each_store(|place| {
        assert_eq!(place.run("peek api a 3/hour").ending(0), "allowed: 3 of 3 left under 3/hour\n");
        assert_eq!(
            place.run("consume api a 3/hour --cost 2").ending(0),
            "allowed: 1 of 3 left under 3/hour\n"
        );
        assert!(place.limiter("api", "3/hour").consume("a", 1).unwrap().allowed());
        for command in ["peek", "consume"] {
            let words = place.run(&format!("{command} api a 3/hour")).ending(1);
            assert!(words.starts_with("refused: over 3/hour; try again in "), "{words}");
        }
        assert_eq!(
            place.run("consume api b 3/hour --cost 4").ending(1),
            "refused: 3/hour can't admit that cost\n"
        );
        assert_eq!(place.run("consume api a unlimited").ending(0), "allowed: unlimited\n");
    });
}

#[test]
fn json_has_the_whole_decision() {
    on_each_store(|place| {
        let mut decision = place.run("consume api a 5/minute --json").json(0);
        assert!(decision["at"].take().as_u64().unwrap() > 1 << 50);
        let expected = json!({
            "allowed": true, "reason": "ok", "rule": 0, "limit": 5, "remaining": 4, "retry_after": 0.0,
            "reset_after": 60.0, "delay": 0.0, "cost": 1, "at": null, "degraded": false,
        });
        assert_eq!(decision, expected);
        assert_eq!(place.run("--json peek api a 5/minute --cost 6").json(1)["retry_after"], json!(null));
    });
}

#[test]
fn a_queued_call_returns_when_its_turn_comes() {
    on_each_store(|place| {
        let start = Instant::now();
        (0..2).for_each(|_| drop(place.run_with(["consume", "api", "a", "1/500ms queue=1"]).ending(0)));
        assert!(start.elapsed() >= Duration::from_millis(500));
    });
}

#[test]
fn the_option_wins_over_the_variable() {
    let (place, other) = (Place::shared("1MB"), Place::shared("1MB"));
    place.run(&format!("consume api a 1/hour --store {}", other.url)).ending(0);
    assert!(other.has_file("limits") && !place.has_file("limits"));
}

#[test]
fn bad_input_is_an_error_that_names_it_and_makes_no_file() {
    let place = Place::shared("1MB");
    for (line, cause) in [
        ("consume api a 1/fortnight", "\"fortnight\" is not a unit"),
        ("consume api a 1/s --cost 1.5", "1.5"),
        ("peek api a", "<RULES>"),
        ("consume api a 1/s --store mongo://a", "is not a kind of store"),
        ("consume api a \u{1b}[2J\u{9b}", "expected a whole number"),
        ("block api a soon", "\"soon\""),
        ("\u{1b}]0;title\u{7}\u{9b}2J", "unrecognized subcommand"),
    ] {
        place.run(line).fails_with(cause);
    }
    assert!(!place.has_file("limits"));
    place.run("consume api a nonsense --json").fails_with("{\"error\":\"in the rule");
}

#[test]
fn a_failed_store_follows_its_policy_and_shows_no_password() {
    let nobody = Port::reserve();
    let place =
        |policy| Place::at(&format!("redis://:hunter2@127.0.0.1:{}?on_error={policy}", nobody.number()));
    assert!(place("allow").run("consume api a 1/s").ending(0).contains("the store failed"));
    assert_eq!(place("deny").run("consume api a 1/s").ending(1), "refused: the store failed\n");
    for line in ["consume api a 1/s", "--help", "doctor", "stats"] {
        let ran = place("raise").run(line);
        assert!(
            !format!("{ran:?}").contains("hunter2") && (ran.status == Some(0)) == (line == "--help"),
            "{ran:?}"
        );
    }
}

#[test]
fn without_a_policy_a_failed_store_is_an_error_and_one_in_memory_a_warning() {
    let nobody = Port::reserve();
    let dead = Place::at(&format!("redis://127.0.0.1:{}", nobody.number()));
    dead.run("consume api a 1/s").fails_with("Connection refused");
    dead.run("run api a 1/s -- true").fails_with("Connection refused");
    let ran = Place::at("memory://").run("consume api a 1/s --json");
    assert!(ran.status == Some(0) && ran.err.starts_with(r#"{"warning":"a memory://"#), "{ran:?}");
    let ran = dead.run("inspect api a redis://user:hunter2@host");
    assert!(ran.status == Some(2) && !ran.err.contains("hunter2"), "{ran:?}");
}

#[test]
fn a_key_that_looks_like_an_option_is_counted_or_an_error_and_never_waved_through() {
    let place = Place::shared("1MB");
    for (key, statuses) in [
        ("-k", [0, 1]),
        ("-1", [0, 1]),
        ("--key", [0, 1]),
        ("-h", [2, 2]),
        ("--help", [2, 2]),
        ("--json", [2, 2]),
    ] {
        let status = |line: String| place.run(&line).status.unwrap();
        assert_eq!(
            [format!("consume api {key} 1/h"), format!("run api {key} 1/h -- true")].map(status),
            statuses,
            "{key}"
        );
    }
    place.run("consume -- api -h 1/h").ending(0);
}

#[test]
fn commands_send_what_earlier_ones_counted_in_an_outage_for_other_keys() {
    let mut redis = Server::redis("");
    for line in ["consume api other 9/hour", "peek api other 9/hour", "run api other 9/hour -- true"] {
        let prefix = format!("{}:", fastrand::u64(..));
        let place = Place::at(&format!("{}?timeout=30s&on_error=local&prefix={prefix}", redis.url()));
        redis.kill();
        for key in ["a", "b", "c"] {
            assert!(place.run(&format!("consume mail {key} 9/hour --cost 4")).ending(0).contains("on_error"));
        }
        redis.start();
        // A command leaves the sending to any other process that has just begun it.
        eventually(line, || {
            place.run(line);
            redis.query::<Vec<String>>(&format!("KEYS {prefix}mail:*")).len() == 3
        });
        assert_eq!(place.run("peek mail b 9/hour --json").json(0)["remaining"], 5);
        assert!(
            place.run("metrics").ending(0).contains(&format!("unsent_keys{{store=\"{}\"}} 0", redis.url()))
        );
    }
}
