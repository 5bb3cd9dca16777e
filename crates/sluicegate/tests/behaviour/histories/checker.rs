//! Whether a history is one that a correct store could give. It shares no code with the algorithms.

use std::collections::BTreeMap;

pub const QUOTA: u64 = 1_000_000_000;
pub const LOG: Rate = Rate { count: 12, period: 100_000 };
pub const BUCKET: Rate = Rate { count: 10, period: 80_000 };
/// How far a store's reading of this machine's clock may be from the caller's, in microseconds.
const SKEW: u64 = 100;

pub struct Rate {
    pub count: u64,
    pub period: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// On a key of its own, which so shows how often it was charged.
    Single,
    /// On everyone's key, under a quota that never runs out. `remaining` gives its place in their order.
    Tally,
    /// On everyone's key, under [`LOG`].
    Log,
    /// On everyone's key, under [`BUCKET`].
    Bucket,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Granted {
        at: u64,
        remaining: u64,
    },
    Refused,
    /// The store failed, perhaps after counting it.
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub id: u64,
    pub kind: Kind,
    pub cost: u64,
    pub start: u64,
    pub end: u64,
    pub answer: Answer,
}

pub struct History {
    pub calls: Vec<Call>,
    /// What the store holds at the end: for each single call by its id, and for the tally.
    pub singles: BTreeMap<u64, u64>,
    pub tally: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breach {
    ChargedTwice,
    /// It was granted, and the store doesn't count it.
    Lost,
    /// Its place in the tally overlaps another's, or is before that of a call that had ended.
    OutOfOrder,
    OverTheLimit,
    /// It was refused under a quota that never runs out, or dated outside the call.
    Wrong,
}

/// A granted call, its time, and what was left.
type Grant = (Call, u64, u64);

impl History {
    /// Each with a call that shows it.
    pub fn breaches(&self) -> Vec<(Breach, Call)> {
        let mut found = Vec::new();
        self.check_each(&mut found);
        self.check_tally(&mut found);
        // From one hit to a later one, a log admits its count if they are within a period. A bucket adds its rate.
        self.check_pace(Kind::Log, |span| if span < LOG.period { LOG.count } else { u64::MAX }, &mut found);
        self.check_pace(Kind::Bucket, |span| BUCKET.count + span * BUCKET.count / BUCKET.period, &mut found);
        found
    }

    pub fn count(&self, is_wanted: impl Fn(&Call) -> bool) -> usize {
        self.calls.iter().filter(|call| is_wanted(call)).count()
    }

    fn grants(&self, kind: Kind) -> Vec<Grant> {
        let grant = |&call: &Call| match call.answer {
            Answer::Granted { at, remaining } if call.kind == kind => Some((call, at, remaining)),
            _ => None,
        };
        self.calls.iter().filter_map(grant).collect()
    }

    fn check_each(&self, found: &mut Vec<(Breach, Call)>) {
        for &call in &self.calls {
            let breach = match (call.answer, self.singles.get(&call.id)) {
                (_, Some(&used)) if used > call.cost => Breach::ChargedTwice,
                (Answer::Granted { .. }, Some(&used)) if used < call.cost => Breach::Lost,
                (Answer::Granted { at, .. }, _) if at + SKEW < call.start || at > call.end + SKEW => {
                    Breach::Wrong
                }
                (Answer::Refused, _) if matches!(call.kind, Kind::Single | Kind::Tally) => Breach::Wrong,
                _ => continue,
            };
            found.push((breach, call));
        }
    }

    fn check_tally(&self, found: &mut Vec<(Breach, Call)>) {
        let mut grants = self.grants(Kind::Tally);
        grants.sort_by_key(|&(_, _, remaining)| QUOTA - remaining);
        let (mut reached, mut latest_start) = (0, 0);
        for &(call, _, remaining) in &grants {
            if QUOTA - remaining < reached + call.cost || call.end < latest_start {
                found.push((Breach::OutOfOrder, call));
            }
            (reached, latest_start) = (QUOTA - remaining, latest_start.max(call.start));
        }
        let sent: u64 = self.calls.iter().filter(|call| call.kind == Kind::Tally).map(|call| call.cost).sum();
        let &(last, ..) = grants.last().expect("some were granted");
        found.extend((self.tally > sent).then_some((Breach::ChargedTwice, last)));
        found.extend((self.tally < reached).then_some((Breach::Lost, last)));
    }

    fn check_pace(&self, kind: Kind, most_in: impl Fn(u64) -> u64, found: &mut Vec<(Breach, Call)>) {
        let mut grants = self.grants(kind);
        grants.sort_by_key(|&(_, at, _)| at);
        for (last, &(call, end, _)) in grants.iter().enumerate() {
            let mut sum = 0;
            let is_over = |&(earlier, start, _): &Grant| {
                sum += earlier.cost;
                sum > most_in(end - start)
            };
            found.extend(grants[..=last].iter().rev().any(is_over).then_some((Breach::OverTheLimit, call)));
        }
    }
}
