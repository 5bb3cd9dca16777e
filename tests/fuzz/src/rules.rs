//! Rule text is refused in one line, or gives a limiter that keeps its word.

use sluicegate::{ErrorKind, Limiter, Reason, Store};

use crate::{NOW, assert_one_line};

pub fn check(input: &[u8]) {
    let store = Store::open("memory://?size=256KB&clock=manual&on_error=raise").unwrap();
    store.set_time(NOW).unwrap();
    let limiter = match Limiter::new("api", &String::from_utf8_lossy(input), &store) {
        Ok(limiter) => limiter,
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::Config);
            return assert_one_line(&error);
        }
    };
    for rule in limiter.rules() {
        assert_eq!(Limiter::new("again", &rule.text, &store).unwrap().rules(), [rule]);
    }

    let whole = limiter.peek("a", 0).unwrap().remaining();
    if whole > 0 {
        assert!(limiter.consume("a", whole).unwrap().allowed());
    }
    let next = limiter.peek("a", 1).unwrap();
    assert!(!next.allowed() || limiter.rules().is_empty());
    if let Some(wait) = next.retry_after().filter(|_| next.reason() == Reason::Limited) {
        store.set_time(NOW + wait.as_micros() as u64 - 1).unwrap();
        assert!(!limiter.peek("a", 1).unwrap().allowed());
        store.set_time(NOW + wait.as_micros() as u64).unwrap();
        assert!(limiter.consume("a", 1).unwrap().allowed());
    }
}
