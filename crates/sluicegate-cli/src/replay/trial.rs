//! What one rule set does to the traffic.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use sluicegate_core::{ParseError, Reason};

use super::meter::Meter;
use super::timeline::MAX_BARS;

/// A client that was refused. The hardest hit sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Victim<'a> {
    pub refused: Reverse<u64>,
    pub key: &'a [u8],
    pub requests: u64,
}

#[derive(Default)]
pub struct Counts {
    pub allowed: u64,
    pub refused: u64,
}

pub struct Trial<'a> {
    pub rules: String,
    pub total: Counts,
    /// The allowed calls that a bucket would have held back.
    pub delayed: u64,
    pub longest_delay: u64,
    pub clients_refused: u64,
    pub hardest_hit: BTreeSet<Victim<'a>>,
    pub refused_by_bar: [u64; MAX_BARS],
    top: usize,
    meter: Meter,
    client: Counts,
}

impl<'a> Trial<'a> {
    pub fn new(rules: &str, top: usize) -> Result<Self, ParseError> {
        Ok(Self {
            rules: rules.to_owned(),
            total: Counts::default(),
            delayed: 0,
            longest_delay: 0,
            clients_refused: 0,
            hardest_hit: BTreeSet::new(),
            refused_by_bar: [0; MAX_BARS],
            top,
            meter: Meter::new(rules)?,
            client: Counts::default(),
        })
    }

    /// Decides the current client's next call, which falls in that bar of the timeline.
    pub fn decide(&mut self, time: u64, bar: Option<usize>) {
        let outcome = self.meter.consume(time);
        if outcome.reason == Reason::Ok {
            self.client.allowed += 1;
            self.delayed += u64::from(outcome.delay > 0);
            self.longest_delay = self.longest_delay.max(outcome.delay);
        } else {
            self.client.refused += 1;
            if let Some(bar) = bar {
                self.refused_by_bar[bar] += 1;
            }
        }
    }

    pub fn end_client(&mut self, key: &'a [u8]) {
        let Counts { allowed, refused } = std::mem::take(&mut self.client);
        self.meter.reset();
        self.total.allowed += allowed;
        self.total.refused += refused;
        if refused > 0 {
            self.clients_refused += 1;
            self.hardest_hit.insert(Victim { refused: Reverse(refused), key, requests: allowed + refused });
            if self.hardest_hit.len() > self.top {
                self.hardest_hit.pop_last();
            }
        }
    }
}
