//! What follows a rule's period: the algorithm and the options.

use super::quantity::Period;
use super::scanner::Scanner;
use super::{ParseError, fail, quantity, quote};
use crate::bounds::{MAX_COUNT, MAX_REFILL};
use crate::calendar::Calendar;
use crate::rule::Algorithm::{self, FixedWindow, LeakyBucket, SlidingLog, SlidingWindow, TokenBucket};
use crate::rule::{Kind, Rule};

const ALGORITHMS: [Algorithm; 5] = [SlidingLog, FixedWindow, SlidingWindow, TokenBucket, LeakyBucket];

#[derive(Default)]
pub(super) struct Options<'a> {
    algorithm: Option<Algorithm>,
    burst: Option<u64>,
    queue: Option<u64>,
    block: Option<u64>,
    block_max: Option<u64>,
    stepped: bool,
    calendar: Option<Calendar>,
    from: Option<&'a str>,
    /// Each option's name in lower case, and its text.
    given: Vec<(String, &'a str)>,
}

pub(super) fn parse<'a>(scanner: &mut Scanner<'a>) -> Result<Options<'a>, ParseError> {
    let mut options = Options::default();
    while !scanner.rest().is_empty() {
        let start = scanner.rest();
        let word = scanner.word();
        if word.is_empty() {
            fail!(
                "{} is not an algorithm or an option: put \";\" between rules, and write a duration as one number and unit",
                quote(start)
            );
        } else if scanner.eat('=') {
            let name = word.to_ascii_lowercase().replace('-', "_");
            options.read_value(&name, word, scanner)?;
            let text = scanner.since(start);
            if let Some((_, first)) = options.given.iter().find(|(other, _)| *other == name) {
                fail!("{} repeats {}: give each option once", quote(text), quote(first));
            }
            options.given.push((name, text));
        } else {
            options.name_algorithm(word)?;
        }
    }
    Ok(options)
}

impl<'a> Options<'a> {
    fn name_algorithm(&mut self, word: &str) -> Result<(), ParseError> {
        let name = word.to_ascii_lowercase().replace('-', "_");
        let Some(algorithm) = ALGORITHMS.into_iter().find(|a| a.as_str() == name) else {
            fail!(
                "{} is not an algorithm: write {}, or an option with its value, such as burst=50",
                quote(word),
                ALGORITHMS.map(Algorithm::as_str).join(", ")
            );
        };
        if self.algorithm.is_some() || !self.given.is_empty() {
            fail!("{} is out of place: name one algorithm, right after the period", quote(word));
        }
        self.algorithm = Some(algorithm);
        Ok(())
    }

    fn read_value(
        &mut self,
        name: &str,
        as_written: &str,
        scanner: &mut Scanner<'a>,
    ) -> Result<(), ParseError> {
        match name {
            "burst" => self.burst = Some(quantity::count(scanner)?),
            "queue" => self.queue = Some(quantity::count(scanner)?),
            "block" => self.block = Some(quantity::duration(scanner)?),
            "block_max" => self.block_max = Some(quantity::duration(scanner)?),
            "from" => {
                let start = scanner.rest();
                scanner.until_space();
                // A space may stand between the date and the time of day.
                if scanner.rest().starts_with(|next: char| next.is_ascii_digit()) {
                    scanner.until_space();
                }
                self.from = Some(scanner.since(start));
            }
            "refill" => match scanner.until_space() {
                value if value.eq_ignore_ascii_case("step") => self.stepped = true,
                value => fail!("{} is not a way to refill: write refill=step, or leave it out", quote(value)),
            },
            "align" => {
                let zone = scanner.until_space();
                self.calendar = Calendar::find(zone);
                if self.calendar.is_none() {
                    fail!(
                        "{} is not a time zone: write UTC or an IANA name such as Europe/Berlin",
                        quote(zone)
                    );
                }
            }
            _ => fail!(
                "{} is not an option: write block, block_max, burst, queue, refill, align or from",
                quote(as_written)
            ),
        }
        Ok(())
    }

    fn algorithm(&self) -> Algorithm {
        match self.algorithm {
            Some(named) => named,
            None if self.queue.is_some() => LeakyBucket,
            None if self.burst.is_some() || self.stepped => TokenBucket,
            None if self.calendar.is_some() || self.from.is_some() => FixedWindow,
            None => SlidingLog,
        }
    }

    fn check_each_applies(&self, algorithm: Algorithm, count: u64) -> Result<(), ParseError> {
        for (name, text) in &self.given {
            let owners: &[Algorithm] = match name.as_str() {
                "burst" | "queue" | "block_max" if count == 0 => {
                    fail!(
                        "{} can't go with a count of 0, which refuses everything: leave it out",
                        quote(text)
                    )
                }
                "burst" if self.burst == Some(0) => {
                    fail!("{} would admit nothing: write 1 or more", quote(text))
                }
                "block_max" if self.block.is_none() => {
                    fail!("{} needs the length of the first block: add one such as block=1m", quote(text))
                }
                "block_max" if self.block_max < self.block => {
                    fail!("{} is shorter than the first block: raise it, or lower block", quote(text))
                }
                "burst" | "queue" => &[TokenBucket, LeakyBucket],
                "refill" => &[TokenBucket],
                "align" | "from" => &[FixedWindow],
                _ => &ALGORITHMS,
            };
            if !owners.contains(&algorithm) {
                let owners: Vec<&str> = owners.iter().map(|owner| owner.as_str()).collect();
                fail!(
                    "{} is not an option of {algorithm}: leave it out, or use {}",
                    quote(text),
                    owners.join(" or ")
                );
            }
        }
        Ok(())
    }

    fn calendar(&self, period: &Period) -> Result<Option<Calendar>, ParseError> {
        match (self.calendar.clone(), self.from) {
            (None, Some(from)) => {
                fail!("from={} needs a time zone: add one such as align=UTC", quote(from))
            }
            (Some(calendar), Some(from)) => match calendar.anchored_at(from, period.months) {
                None => fail!(
                    "{} is not a date from 1900 to 2199: write from=2030-01-31 or from=2030-01-31T09:30",
                    quote(from)
                ),
                calendar => Ok(calendar),
            },
            (Some(_), None) if !Calendar::is_unit(period.length) => fail!(
                "align needs a period of one second, minute, hour, day, week, month or year, not {}; for any other, \
                 add the start of one window, as in from=2030-01-31",
                quote(period.text)
            ),
            (calendar, None) => Ok(calendar),
        }
    }

    pub(super) fn into_rule(self, count: u64, period: &Period) -> Result<Rule, ParseError> {
        let algorithm = self.algorithm();
        self.check_each_applies(algorithm, count)?;
        let calendar = self.calendar(period)?;
        let (kind, default_burst) = match algorithm {
            SlidingLog => (Kind::Log, 0),
            FixedWindow if calendar.is_some() => (Kind::AlignedWindow, 0),
            FixedWindow => (Kind::FixedWindow, 0),
            SlidingWindow => (Kind::SlidingWindow, 0),
            TokenBucket if self.stepped => (Kind::SteppedBucket, count),
            TokenBucket => (Kind::Bucket, count),
            LeakyBucket => (Kind::Bucket, 1),
        };
        let mut rule = Rule {
            burst: self.burst.unwrap_or(default_burst),
            queue: self.queue.unwrap_or(0),
            block: self.block.unwrap_or(0),
            block_max: self.block_max.unwrap_or(0),
            calendar,
            ..Rule::plain(algorithm, kind, count, period.length)
        };
        if rule.is_bucket() && count > 0 {
            rule.capacity = rule.burst + rule.queue;
            if rule.capacity > MAX_COUNT {
                fail!("burst + queue is {}: the most is {MAX_COUNT}", rule.capacity);
            }
            if rule.refill_time() > MAX_REFILL {
                fail!(
                    "burst + queue is {}, which takes more than 3650 days to refill: lower it, or raise the count",
                    rule.capacity
                );
            }
        }
        Ok(rule)
    }
}
