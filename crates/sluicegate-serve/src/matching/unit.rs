//! Envoy's units of time.

use std::time::Duration;

const DAY: u64 = 86_400;

#[derive(Clone, Copy)]
pub(crate) struct Unit {
    pub(crate) name: &'static str,
    /// Its number in Envoy's protocol.
    pub(crate) number: i32,
    seconds: u64,
}

impl Unit {
    pub(crate) const ALL: [Self; 7] = [
        Self { name: "second", number: 1, seconds: 1 },
        Self { name: "minute", number: 2, seconds: 60 },
        Self { name: "hour", number: 3, seconds: 3600 },
        Self { name: "day", number: 4, seconds: DAY },
        Self { name: "week", number: 7, seconds: 7 * DAY },
        Self { name: "month", number: 5, seconds: 30 * DAY },
        Self { name: "year", number: 6, seconds: 365 * DAY },
    ];

    pub(crate) fn of_period(period: Duration) -> Option<Self> {
        Self::ALL.into_iter().find(|unit| Duration::from_secs(unit.seconds) == period)
    }

    /// The rule with envoyproxy/ratelimit's windows, which begin at each multiple of the unit in Unix time.
    pub(crate) fn rule(self, count: u32) -> String {
        match self.seconds / DAY {
            ..=1 => format!("{count}/{} align=UTC", self.name),
            days => format!("{count}/{days} days align=UTC from=1970-01-01"),
        }
    }
}
