//! Deciding one call on one record.
//!
//! A store calls [`assess`], makes room if the verdict [`needs_room`](Verdict::needs_room), and then
//! calls [`apply`]. It may try [`FastPathRules`](crate::FastPathRules) first.

use crate::algorithm::{Fit, Gauge, Meter, Standing, with_meter};
use crate::blocking::{History, NewBlock};
use crate::bounds::MAX_COUNT;
use crate::outcome::{Ask, Mode, Outcome, Reason};
use crate::record::{Record, RecordMut, Section, SectionMut, Unreadable, set_limit};
use crate::rule::Rule;
use crate::shape::Shape;

/// What a call would be told, and what it would write.
#[derive(Clone, Copy, Debug, Default)]
pub struct Verdict {
    /// The answer, with the record as it is.
    pub outcome: Outcome,
    pub(crate) effect: Effect,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Effect {
    #[default]
    None,
    Take {
        has_room: bool,
    },
    Block {
        block: NewBlock,
        has_room: bool,
    },
    /// A refusal leaves its rules' labels too, which matters after a change of plan.
    Relabel {
        has_room: bool,
    },
}

impl Verdict {
    /// Whether there is anything to [`apply`]. If so, the record must exist.
    pub fn writes(&self) -> bool {
        self.effect != Effect::None
    }

    /// Takes nothing after all, because another record refuses. A block still starts.
    pub fn withhold(&mut self) {
        if matches!(self.effect, Effect::Take { .. }) {
            self.effect = Effect::None;
        }
    }

    /// Whether the record must be [reshaped](Shape) first.
    pub fn needs_room(&self) -> bool {
        match self.effect {
            Effect::None => false,
            Effect::Take { has_room } | Effect::Block { has_room, .. } | Effect::Relabel { has_room } => {
                !has_room
            }
        }
    }

    /// Whether it writes only labels, so that no count is wrong if it isn't applied.
    pub fn only_relabels(&self) -> bool {
        matches!(self.effect, Effect::Relabel { .. })
    }
}

/// [`apply`] for a record that is in no table, and so can be given whatever room it needs.
pub fn apply_growing(
    rules: &[Rule],
    words: &mut Vec<u64>,
    ask: Ask,
    verdict: &Verdict,
) -> Result<Outcome, Unreadable> {
    if verdict.needs_room() {
        Shape::Hit(rules, ask.cost).refit(words, ask.now)?;
    }
    apply(rules, words, ask, verdict)
}

/// Whether no wait helps a call. That doesn't depend on the record, or on the time.
pub fn is_too_large(rules: &[Rule], mode: Mode, cost: u64) -> bool {
    let fit =
        |rule: &Rule| with_meter!(rule, M => Gauge::<M>::unused(rule, 0).fit(Ask { mode, cost, now: 0 }));
    rules.iter().any(|rule| matches!(fit(rule), Fit::Never))
}

/// Works out the answer to `ask`, and changes nothing. With no rules the cost must be 0, and only a block refuses.
///
/// The deciding rule is the first that can never fit the cost, or else the refusing rule with the longest wait, or else the
/// rule with the least left. The earlier rule wins a tie, and the first rule decides if only a block refuses.
pub fn assess(rules: &[Rule], record: Record, ask: Ask) -> Result<Verdict, Unreadable> {
    weigh(rules, record, ask)
}

#[inline(always)]
pub(crate) fn weigh(rules: &[Rule], record: Record, ask: Ask) -> Result<Verdict, Unreadable> {
    let now = ask.now;
    let (mut first, mut tightest, mut slowest) = (None, None, None::<Outcome>);
    let (mut longest_delay, mut block, mut has_room, mut is_stale) = (0, NewBlock::default(), true, false);
    for (index, rule) in rules.iter().enumerate() {
        let (fit, standing) = with_meter!(rule, M => {
            let gauge = Gauge::<M>::read(rule, record, now)?;
            has_room &= gauge.room(ask.cost).is_some() || !rule.keeps_state();
            is_stale |= gauge.has_stale_label();
            (gauge.fit(ask), gauge.standing())
        });
        has_room &= rule.block_max == 0 || History::place(record)?.is_some();
        let outcome = describe(Reason::Ok, index, rule, standing, now);
        first.get_or_insert(outcome);
        keep_tighter(&mut tightest, outcome);
        match fit {
            Fit::Never => {
                return Ok(Verdict {
                    outcome: Outcome { reason: Reason::TooLarge, ..outcome },
                    effect: Effect::None,
                });
            }
            Fit::After(retry_after) if slowest.is_none_or(|other| retry_after > other.retry_after) => {
                slowest = Some(Outcome { reason: Reason::Limited, retry_after, ..outcome });
            }
            Fit::After(_) => {}
            Fit::Now { delay } => longest_delay = longest_delay.max(delay),
        }
        let starts_block = match ask.mode {
            Mode::Consume => matches!(fit, Fit::After(_)),
            Mode::Charge => outcome.remaining == 0,
            Mode::Peek | Mode::Reserve(_) => false,
        };
        if starts_block {
            block.add(rule, record, now)?;
        }
    }

    let running = record.block_end().saturating_sub(now);
    let (blocked_for, start) = if running == 0 && block.length > 0 {
        (block.length, Effect::Block { block, has_room: block.has_room(record)? })
    } else {
        (running, Effect::None)
    };
    let allowed = Outcome { delay: longest_delay, ..tightest.unwrap_or_else(|| unlimited(now)) };
    let (outcome, effect) = match (ask.mode, slowest) {
        (Mode::Charge, _) => (allowed, if ask.cost > 0 { Effect::Take { has_room } } else { start }),
        _ if blocked_for > 0 => (blocked(slowest.or(first).unwrap_or(allowed), blocked_for), start),
        (mode, Some(limited)) => (
            limited,
            if is_stale && mode != Mode::Peek { Effect::Relabel { has_room } } else { Effect::None },
        ),
        (mode, None) => (
            allowed,
            if mode != Mode::Peek && ask.cost > 0 { Effect::Take { has_room } } else { Effect::None },
        ),
    };
    Ok(Verdict { outcome, effect })
}

/// Carries out a verdict on a record that has room for it, and gives the final answer.
pub fn apply(
    rules: &[Rule],
    record: &mut impl RecordMut,
    ask: Ask,
    verdict: &Verdict,
) -> Result<Outcome, Unreadable> {
    match verdict.effect {
        Effect::None => {}
        Effect::Block { block, .. } => block.start(record, ask.now)?,
        Effect::Relabel { .. } => relabel(rules, record)?,
        Effect::Take { .. } => {
            return Ok(Outcome { delay: verdict.outcome.delay, ..take(rules, record, ask)? });
        }
    }
    Ok(verdict.outcome)
}

#[cold]
fn relabel(rules: &[Rule], record: &mut impl RecordMut) -> Result<(), Unreadable> {
    for rule in rules.iter().filter(|rule| rule.keeps_state()) {
        let section = Record::new(record.words())?.section(rule)?;
        if let Some(at) =
            section.filter(|it| !it.has_label_of(rule) && it.has_room_for_label(rule)).map(|it| it.end())
        {
            set_limit(record, at, rule.capacity);
        }
    }
    Ok(())
}

/// After a hit, the limits of sections that `rules` don't count in are those of a plan that the key has left.
#[inline(never)]
pub(crate) fn forget_other_limits(rules: &[Rule], record: &mut impl RecordMut) {
    let is_other = |it: &Section| {
        it.label().is_some_and(|label| label.limit > 0)
            && !rules.iter().any(|rule| rule.keeps_state() && it.serves(rule))
    };
    let next = |words: &[u64]| Some(Record(words).sections().flatten().find(is_other)?.end());
    while let Some(at) = next(record.words()) {
        set_limit(record, at, 0);
    }
}

#[inline(always)]
pub(crate) fn take(
    rules: &[Rule],
    record: &mut impl RecordMut,
    Ask { mode, cost, now }: Ask,
) -> Result<Outcome, Unreadable> {
    let (mut tightest, mut block, mut is_stale) = (None, NewBlock::default(), false);
    let mut own_words = 0;
    for (index, rule) in rules.iter().enumerate() {
        let standing = with_meter!(rule, M => {
            let gauge = Gauge::<M>::read(rule, Record::new(record.words())?, now)?;
            if rule.keeps_state() {
                let (meter, at) = (gauge.meter, gauge.room(cost).ok_or(Unreadable::Damaged)?);
                is_stale |= gauge.section.is_some_and(|section| !section.has_label_of(rule));
                own_words += gauge.section.map_or(0, |section| section.labelled_span().len());
                meter.take(rule, cost, now, &mut SectionMut::new(record, at))
            } else {
                gauge.standing()
            }
        });
        let outcome = describe(Reason::Ok, index, rule, standing, now);
        keep_tighter(&mut tightest, outcome);
        if mode == Mode::Charge && outcome.remaining == 0 {
            block.add(rule, Record::new(record.words())?, now)?;
        }
    }
    if is_stale {
        relabel(rules, record)?;
    }
    if (1..record.words().len() - 1).contains(&own_words) {
        forget_other_limits(rules, record);
    }
    if block.length > 0 && Record::new(record.words())?.block_end() <= now {
        block.start(record, now)?;
    }
    Ok(Outcome { cost, ..tightest.unwrap_or_default() })
}

#[inline(always)]
pub(crate) fn describe(reason: Reason, index: usize, rule: &Rule, standing: Standing, now: u64) -> Outcome {
    Outcome {
        reason,
        rule: index as u8,
        limit: rule.capacity,
        remaining: rule.capacity.saturating_sub(standing.used),
        reset_after: standing.zero_at.saturating_sub(now),
        more_after: standing.more_at.saturating_sub(now),
        at: now,
        ..Outcome::default()
    }
}

/// What a call is told where there are no rules.
pub fn unlimited(now: u64) -> Outcome {
    Outcome { limit: MAX_COUNT, remaining: MAX_COUNT, at: now, ..Outcome::default() }
}

#[inline(always)]
fn keep_tighter(tightest: &mut Option<Outcome>, outcome: Outcome) {
    if tightest.is_none_or(|other| outcome.remaining < other.remaining) {
        *tightest = Some(outcome);
    }
}

/// Under a block, `retry_after` and `reset_after` are both at least the rest of the block.
#[inline(always)]
pub(crate) fn blocked(deciding: Outcome, blocked_for: u64) -> Outcome {
    Outcome {
        reason: Reason::Blocked,
        remaining: 0,
        retry_after: deciding.retry_after.max(blocked_for),
        reset_after: deciding.reset_after.max(blocked_for),
        ..deciding
    }
}
