//! Windows that follow a zone's calendar.

use sluicegate::Limiter;

use crate::stores::on_each_store;

/// Unix seconds, worked out with GNU `date`.
const CASES: &[(&str, &str, u64, u64)] = &[
    ("a 23-hour day", "1/day align=Europe/Berlin", 1_806_188_400, 1_806_271_200),
    ("a 25-hour day", "1/day align=Europe/Berlin", 1_824_933_600, 1_825_023_600),
    ("a day before one with no midnight", "1/day align=America/Santiago", 1_725_724_800, 1_725_768_000),
    ("an hour in a zone that is 45 minutes off", "1/hour align=Asia/Kathmandu", 1_799_123_700, 1_799_126_100),
    ("a repeated hour", "1/hour align=America/New_York", 1_825_564_200, 1_825_567_200),
    ("a week, from a Sunday", "1/week align=Asia/Tokyo", 1_798_984_800, 1_798_988_400),
    ("a week, from a Monday", "1/week align=Asia/Tokyo", 1_798_988_400, 1_799_593_200),
    ("a leap February", "1/month align=UTC", 1_832_976_000, 1_835_481_600),
    ("a leap year", "1/year align=Pacific/Auckland", 1_830_250_800, 1_861_873_200),
];

#[test]
fn a_window_ends_with_its_calendar_unit() {
    on_each_store(|store| {
        for &(case, rules, hit, end) in CASES {
            let limiter = Limiter::new(case, rules, store).unwrap();
            let consume_at = |time| store.set_time(time).and_then(|()| limiter.consume("a", 1)).unwrap();
            assert_eq!(consume_at(hit * 1_000_000).reset_after().as_secs(), end - hit, "{case}");
            assert!(!consume_at(end * 1_000_000 - 1).allowed(), "{case}");
            assert!(consume_at(end * 1_000_000).allowed(), "{case}");
        }
    });
}
