//! Input as people type it, and bad input.

use std::time::Duration;

use sluicegate::{Error, ErrorKind, Limiter, MAX_WAIT, Store};

use crate::stores::on_each_store;

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, cause: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == ErrorKind::Config && error.to_string().contains(cause), "{error}");
}

#[test]
fn a_bad_argument_names_its_cause_and_changes_no_count() {
    on_each_store(|store| {
        let limiter = Limiter::new("api", "5/minute", store).unwrap();
        let (huge_cost, huge_key, too_long) =
            (1_000_000_000_001, [0; 65537], MAX_WAIT + Duration::from_micros(1));
        assert!(limiter.consume("a", 1).unwrap().allowed());
        assert_refused(limiter.consume("a", huge_cost), "not 1000000000001");
        assert_refused(limiter.charge("a", huge_cost), "not 1000000000001");
        assert_refused(limiter.refund("a", huge_cost, None), "not 1000000000001");
        assert_refused(limiter.refund("a", 1, Some(u64::MAX)), "at must be");
        assert_refused(limiter.consume(huge_key, 1), "65537 bytes");
        assert_refused(limiter.reset(huge_key), "65537 bytes");
        assert_refused(limiter.reserve("a", 1, too_long), "max_wait must be at most 366 days");
        assert_refused(limiter.wait("a", 1, Duration::MAX), "timeout must be at most 366 days");
        assert_refused(limiter.block("a", too_long), "block must be at most 366 days");
        assert_refused(store.set_time(u64::MAX), "2200");
        assert_refused(store.advance(Duration::MAX), "2200");
        assert_eq!(limiter.peek("a", 1).unwrap().remaining(), 4);
    });
}

#[test]
fn a_name_is_short_printable_ascii() {
    let store = Store::open("memory://").unwrap();
    assert!(Limiter::new(&"n".repeat(128), "1/s", &store).is_ok());
    for name in ["", "a\nb", "größe", &"n".repeat(129)] {
        assert_refused(Limiter::new(name, "1/s", &store), "1 to 128 printable ASCII");
    }
}

#[test]
fn rule_text_means_the_same_however_it_was_saved() {
    let store = Store::open("memory://").unwrap();
    let meaning = |text: &str| {
        let rules =
            Limiter::new("api", text, &store).unwrap_or_else(|error| panic!("{text:?}: {error}")).rules();
        rules
            .into_iter()
            .map(|rule| (rule.algorithm, rule.count, rule.period, rule.burst, rule.align))
            .collect::<Vec<_>>()
    };
    for text in [
        "10/S BURST=20\r\n1000/Day ALIGN=europe/berlin\r\n",
        "\u{feff}10/s burst=20\r1000/day align=Europe/Berlin",
        "\n\n 10 / s\tburst = 20 ;; 1_000 requests per day align = Europe/Berlin ,",
        "10\u{a0}per\u{a0}second\u{3000}token-bucket burst=20 | 1000r/24h align=Europe/Berlin",
    ] {
        assert_eq!(meaning(text), meaning("10/s burst=20; 1000/day align=Europe/Berlin"), "{text:?}");
    }
}

#[test]
fn a_message_keeps_control_characters_and_long_input_out() {
    let store = Store::open("memory://").unwrap();
    for text in ["10/\u{1b}[2J", "10/s \0", &"x".repeat(4000), &"1/s;".repeat(1_000_000)] {
        let message = Limiter::new("api", text, &store).unwrap_err().to_string();
        assert!(message.len() < 500 && !message.contains(char::is_control), "{message:?}");
    }
}

#[test]
fn a_bad_url_says_what_to_write() {
    for (url, cause) in [
        ("", "is not a store URL"),
        ("memory", "is not a store URL"),
        ("/dev/shm/limits", "shared:///PATH"),
        ("shared://relative/path", "absolute path"),
        ("mongodb://localhost", "\"mongodb\" is not a kind of store"),
        ("memory://?sise=1MB", "write size, timeout, on_error or clock"),
        ("memory://?mode=600", "\"mode\" is not an option"),
        ("memory://?size=1.5MB", "whole number"),
        ("memory://?size=1KB", "from 64KB to 64GB"),
        ("memory://?size=1MB&size=2MB", "given twice"),
        ("memory://?timeout=soon", "timeout"),
        ("memory://?on_error=ignore", "local, allow, deny or raise"),
        ("memory://?clock=fast", "clock=manual"),
        ("shared:///nowhere/limits?mode=400", "mode"),
    ] {
        assert_refused(Store::open(url), cause);
    }
    for url in ["memory://user:hunter2@name", "mongodb://user:hunter2@host", "user:hunter2@host:99999"] {
        assert!(!Store::open(url).unwrap_err().to_string().contains("hunter2"));
    }
    assert_refused(Store::open("memory://").unwrap().advance(Duration::ZERO), "clock=manual");
}

#[test]
fn a_url_gives_the_same_store_again_unless_it_is_nameless_memory() {
    let consume = |url| {
        Limiter::new("api", "1/hour", &Store::open(url).unwrap()).unwrap().consume("a", 1).unwrap().allowed()
    };
    assert_eq!(["memory://", "memory://"].map(consume), [true, true]);
    assert_eq!(
        ["memory://again", " MEMORY://again/?Size=1 mb\n", "memory://other"].map(consume),
        [true, false, true]
    );
}
