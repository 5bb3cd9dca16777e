//! A fallback's records differ from a table's others only in their names. They live in this user's own
//! file and on real time, so the sample is of the names, and the test looks for them in that file.

use siphasher::sip::SipHasher13;
use sluicegate::{InFlightLimiter, Limiter};
use sluicegate_servers::Port;

use super::{rows, sample};
use crate::leases::NOW;
use crate::stores::{new_prefix, open};

#[test]
fn a_fallbacks_records_have_the_names_that_they_had_in_version_1() {
    let (nobody, mut names, mut leases) = (Port::reserve(), Vec::new(), Vec::new());
    for row in rows(&sample("fallback-names-1.txt")) {
        let row = row.replace("PORT", &nobody.number().to_string());
        let (url, identity) = row.split_once(' ').unwrap();
        let (store, name) = (open(url), new_prefix());
        assert!(Limiter::new(&name, "1/minute", &store).unwrap().consume("a", 1).unwrap().degraded());
        leases.push(InFlightLimiter::new(&name, 1, &store).unwrap().acquire("a", NOW).unwrap());
        let digits = SipHasher13::new().hash(identity.as_bytes());
        names.extend(["", "\x02"].map(|mark| (row.clone(), format!("\x01{digits:016x}{mark}{name}"))));
    }

    let machine = open("shared://");
    let bytes = std::fs::read(machine.url().strip_prefix("shared://").unwrap()).unwrap();
    let starts: Vec<_> = (0..bytes.len()).step_by(8).filter(|&at| bytes[at] == 1).collect();
    for (row, name) in names {
        assert!(starts.iter().any(|&at| bytes[at..].starts_with(name.as_bytes())), "{row}: {name:?}");
    }
}
