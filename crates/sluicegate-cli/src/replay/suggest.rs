//! The tightest sliding logs that leave a share of the clients untouched.

use std::str::FromStr;

use sluicegate_core::Reason;
use sluicegate_core::bounds::MAX_COUNT;

use super::meter::Meter;

const PERIODS: [&str; 3] = ["second", "minute", "hour"];
/// Above this count a log merges hits into cells, and so may hold one a little longer.
const EXACT: u64 = 128;
const MILLION: f64 = 1e6;

/// A percentage, in millionths so that the count of clients comes out exactly.
#[derive(Clone, Copy)]
pub struct Share(u64);

impl FromStr for Share {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // Below 1 it was surely meant as a fraction.
        let percent = text.trim_end_matches('%').trim().parse().ok().filter(|it| (1.0..=100.0).contains(it));
        let percent: f64 = percent.ok_or("write a percentage from 1 to 100, such as 99.9")?;
        Ok(Self((percent * MILLION).round() as u64))
    }
}

impl Share {
    pub fn percent(self) -> f64 {
        self.0 as f64 / MILLION
    }

    /// The fewest that make up the share.
    fn of(self, clients: usize) -> usize {
        (clients as u64 * self.0).div_ceil(100 * MILLION as u64) as usize
    }
}

/// The most that a client had in use at once, in each kind of log.
#[derive(Clone, Copy, Default)]
struct Peak {
    /// One more than [`EXACT`] stands for anything higher.
    exact: u64,
    in_cells: u64,
}

impl Peak {
    fn exceeds(self, limit: u64) -> bool {
        limit < if limit <= EXACT { self.exact } else { self.in_cells }
    }
}

/// Until it refuses, a log holds the same whatever its count. So two logs stand for all the counts.
struct Probe {
    exact: Meter,
    in_cells: Meter,
    peak: Peak,
}

impl Probe {
    fn new(period: &str) -> Self {
        let meter = |count| Meter::new(&format!("{count}/{period}")).expect("these rules are valid");
        Self { exact: meter(EXACT), in_cells: meter(MAX_COUNT), peak: Peak::default() }
    }

    fn add(&mut self, time: u64) {
        let used = |meter: &mut Meter| {
            let outcome = meter.consume(time);
            outcome.limit - outcome.remaining + u64::from(outcome.reason != Reason::Ok)
        };
        if self.peak.exact <= EXACT {
            self.peak.exact = self.peak.exact.max(used(&mut self.exact));
        }
        self.peak.in_cells = self.peak.in_cells.max(used(&mut self.in_cells));
    }

    fn end_client(&mut self) -> Peak {
        self.exact.reset();
        self.in_cells.reset();
        std::mem::take(&mut self.peak)
    }
}

pub struct Peaks {
    share: Share,
    probes: [Probe; PERIODS.len()],
    clients: Vec<[Peak; PERIODS.len()]>,
}

pub struct Suggestion {
    pub period: &'static str,
    pub limit: u64,
    pub clients_refused: u64,
}

impl Suggestion {
    pub fn rules(&self) -> String {
        format!("{}/{}", self.limit, self.period)
    }
}

pub struct Advice {
    pub share: Share,
    pub suggestions: [Suggestion; PERIODS.len()],
    /// With all of them in force.
    pub clients_refused: u64,
}

impl Advice {
    pub fn rules(&self) -> String {
        self.suggestions.each_ref().map(Suggestion::rules).join("; ")
    }
}

impl Peaks {
    pub fn new(share: Share) -> Self {
        Self { share, probes: PERIODS.map(Probe::new), clients: Vec::new() }
    }

    pub fn add(&mut self, time: u64) {
        self.probes.iter_mut().for_each(|probe| probe.add(time));
    }

    pub fn end_client(&mut self) {
        self.clients.push(self.probes.each_mut().map(Probe::end_client));
    }

    /// There has been at least one client.
    pub fn advice(self) -> Advice {
        let suggestions: [Suggestion; PERIODS.len()] = std::array::from_fn(|index| self.suggestion(index));
        let is_refused = |peaks: &&[Peak; PERIODS.len()]| {
            peaks.iter().zip(&suggestions).any(|(peak, suggestion)| peak.exceeds(suggestion.limit))
        };
        let clients_refused = self.clients.iter().filter(is_refused).count() as u64;
        Advice { share: self.share, suggestions, clients_refused }
    }

    fn suggestion(&self, index: usize) -> Suggestion {
        let peaks = self.clients.iter().map(|peaks| peaks[index]);
        let enough = |height: fn(Peak) -> u64| {
            let mut heights: Vec<_> = peaks.clone().map(height).collect();
            *heights.select_nth_unstable(self.share.of(self.clients.len()) - 1).1
        };
        let limit = match enough(|peak| peak.exact) {
            limit @ ..=EXACT => limit,
            _ => enough(|peak| peak.in_cells),
        };
        let clients_refused = peaks.filter(|peak| peak.exceeds(limit)).count() as u64;
        Suggestion { period: PERIODS[index], limit, clients_refused }
    }
}
