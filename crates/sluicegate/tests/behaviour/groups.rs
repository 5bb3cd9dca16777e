//! `consume_all`, beyond the conformance cases.

use std::time::Duration;

use sluicegate::{ErrorKind, Limiter, Reason, Store, consume_all};

use crate::stores::on_each_store;

fn used(limiter: &Limiter, key: &str) -> u64 {
    limiter.usage(key).unwrap()[0].used
}

#[test]
fn a_shadow_item_never_refuses_or_delays_the_others() {
    on_each_store(|store| {
        let shadow = Limiter::new("trial", "1/s queue=1", store).unwrap().with_shadow(true);
        let enforced = Limiter::new("real", "3/minute", store).unwrap();
        for _ in 0..3 {
            let decision = consume_all(&[(&shadow, "a", 1), (&enforced, "a", 1)]).unwrap();
            assert_eq!(
                (decision.reason(), decision.index(), decision.delay()),
                (Reason::Ok, 1, Duration::ZERO)
            );
        }
        assert!(!consume_all(&[(&shadow, "b", 1), (&enforced, "a", 1)]).unwrap().allowed());
        assert_eq!([used(&shadow, "a"), used(&shadow, "b"), used(&enforced, "a")], [2, 1, 3]);
    });
}

#[test]
fn an_unlimited_item_leaves_the_decision_to_the_others() {
    on_each_store(|store| {
        let free = Limiter::new("free", "unlimited", store).unwrap();
        let paid = Limiter::new("paid", "1/minute", store).unwrap();
        let call = || consume_all(&[(&free, "a", 1), (&paid, "a", 1)]).unwrap();
        assert_eq!(
            [call(), call()].map(|decision| (decision.allowed(), decision.index())),
            [(true, 1), (false, 1)]
        );
    });
}

#[test]
fn the_decisions_time_refunds_any_item() {
    on_each_store(|store| {
        let limiter = Limiter::new("all", "5/minute", store).unwrap();
        let items: Vec<_> = (0..16).map(|key| (&limiter, key.to_string(), 2)).collect();
        let at = consume_all(&items).unwrap().at();
        store.advance(Duration::from_secs(1)).unwrap();
        for (_, key, _) in &items {
            limiter.refund(key, 1, Some(at)).unwrap();
            assert_eq!(used(&limiter, key), 1);
        }
    });
}

#[test]
fn a_call_that_cannot_be_made_takes_nothing() {
    on_each_store(|store| {
        let limiter = Limiter::new("bad", "5/minute", store).unwrap();
        let elsewhere = Limiter::new("bad", "5/minute", &Store::open("memory://").unwrap()).unwrap();
        let good = (&limiter, "a", 1);
        for (items, cause) in [
            (vec![], "1 to 16 items, not 0"),
            (vec![good; 17], "1 to 16 items, not 17"),
            (vec![good, good], "items 0 and 1 have the same key"),
            (vec![good, (&elsewhere, "b", 1)], "one store"),
            (vec![good, (&limiter, "b", u64::MAX)], "the cost must be"),
        ] {
            let error = consume_all(&items).unwrap_err();
            assert!(error.kind() == ErrorKind::Config && error.to_string().contains(cause), "{error}");
        }
        assert_eq!(used(&limiter, "a"), 0);
    });
}
