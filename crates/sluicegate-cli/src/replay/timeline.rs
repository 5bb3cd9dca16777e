//! When the requests came.

use std::collections::BTreeMap;

use sluicegate_core::bounds::SECOND;

pub const MAX_BARS: usize = 180;
pub const DAY: u64 = 86_400 * SECOND;
/// Seconds that make round labels. Beyond them a step is whole days.
const STEPS: [u64; 15] = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 10_800, 21_600, 43_200];
/// A silence that sets the requests beyond it apart from the rest.
const GAP: u64 = 7 * DAY;

#[derive(Clone, Copy)]
pub struct Stretch {
    pub first: u64,
    pub last: u64,
    requests: u64,
}

impl Stretch {
    fn join(self, other: Self) -> Self {
        let (first, last) = (self.first.min(other.first), self.last.max(other.last));
        Self { first, last, requests: self.requests + other.requests }
    }
}

/// The requests of each day. There is at least one by the time that it is read.
#[derive(Default)]
pub struct Days(BTreeMap<u64, Stretch>);

impl Days {
    pub fn add(&mut self, time: u64) {
        let one = Stretch { first: time, last: time, requests: 1 };
        self.0.entry(time / DAY).and_modify(|day| *day = day.join(one)).or_insert(one);
    }

    pub fn whole(&self) -> Stretch {
        self.0.values().copied().reduce(Stretch::join).expect("logs with no request are refused")
    }

    /// Leaves out stray times at the ends, one of which would squeeze all the rest into a single bar.
    pub fn timeline(&self) -> Timeline {
        let (days, whole): (Vec<_>, _) = (self.0.values().copied().collect(), self.whole());
        let Stretch { first, last, .. } = days
            .chunk_by(|earlier, later| later.first - earlier.last < GAP)
            .filter_map(|days| days.iter().copied().reduce(Stretch::join))
            .filter(|stretch| stretch.requests > (whole.requests / 100).max(1))
            .reduce(Stretch::join)
            .unwrap_or(whole);
        let width = round_step((last - first) / (MAX_BARS as u64 - 1) + 1);
        let start = first - first % width;
        Timeline { start, width, bars: vec![0; ((last - start) / width) as usize + 1], strays: 0 }
    }
}

/// The shortest round duration that is at least that long.
pub fn round_step(least: u64) -> u64 {
    let mut steps = STEPS.iter().map(|seconds| seconds * SECOND);
    steps.find(|&step| step >= least).unwrap_or(least.next_multiple_of(DAY))
}

/// The requests in each of a row of equal spans.
pub struct Timeline {
    pub start: u64,
    pub width: u64,
    pub bars: Vec<u64>,
    /// The requests that fall in no bar.
    pub strays: u64,
}

impl Timeline {
    /// Counts a request, and says in which bar.
    pub fn add(&mut self, time: u64) -> Option<usize> {
        let bar = time.checked_sub(self.start).map(|since| (since / self.width) as usize);
        let bar = bar.filter(|&bar| bar < self.bars.len());
        *bar.map_or(&mut self.strays, |bar| &mut self.bars[bar]) += 1;
        bar
    }
}
