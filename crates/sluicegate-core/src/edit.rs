//! Changes that give no decision. All are made in place.

pub use crate::algorithm::Taken;
use crate::algorithm::{Gauge, Meter, SlidingLog, with_meter};
use crate::blocking::{History, needs_history};
use crate::record::{PACKED_LOGS, Record, RecordMut, SectionMut, Unreadable, set_block_end, stamp};
use crate::report;
use crate::rule::{Kind, Rule};

/// Gives `cost` back to each of `rules`.
pub fn refund(
    rules: &[Rule],
    record: &mut impl RecordMut,
    cost: u64,
    taken: Taken,
    now: u64,
) -> Result<(), Unreadable> {
    // Finds any damage before the first write.
    report::usage(rules, Record::new(record.words())?, now).try_for_each(|usage| usage.map(drop))?;
    for rule in rules.iter().filter(|rule| rule.keeps_state() && cost > 0) {
        let section = Record::new(record.words())?.section(rule)?;
        if let Some(section) = section.filter(|section| section.is_live(now)) {
            let at = section.at;
            with_meter!(rule, M => {
                M::read(rule, section, now)?.refund(rule, cost, taken, now, &mut SectionMut::new(record, at));
            });
            // Removing a log's entry may move all the others, and a journal holds that only once.
            record.checkpoint();
        }
    }
    Ok(())
}

/// Blocks the key for `duration`; 0 lifts a block.
pub fn block(record: &mut impl RecordMut, duration: u64, now: u64) -> Result<(), Unreadable> {
    Record::new(record.words())?;
    set_block_end(record, if duration == 0 { 0 } else { now + duration });
    Ok(())
}

/// Whether a hit of `cost` on each of `rules` can be made in the record as it is.
pub fn has_room(rules: &[Rule], record: Record, cost: u64, now: u64) -> Result<bool, Unreadable> {
    let has_history = !needs_history(rules) || History::place(record)?.is_some();
    rules.iter().filter(|rule| rule.keeps_state()).try_fold(has_history, |has_room, rule| {
        Ok(has_room && with_meter!(rule, M => Gauge::<M>::read(rule, record, now)?.room(cost).is_some()))
    })
}

/// Joins log entries in a record that can't grow, and says whether it then [`has_room`]. No usage is lost, but some
/// counts for longer.
pub fn squeeze(rules: &[Rule], record: &mut impl RecordMut, cost: u64, now: u64) -> Result<bool, Unreadable> {
    for rule in rules.iter().filter(|rule| rule.keeps_state() && rule.kind == Kind::Log) {
        let view = Record::new(record.words())?;
        let Some(section) = view.section(rule)? else { return Ok(false) };
        let log = Gauge::<SlidingLog>::of(rule, Some(section), now)?;
        if !log.meter.has_room(rule, section.body, cost, now)
            && let Some(body) = log.meter.squeezed(rule, section.body, cost)
        {
            let at = section.at;
            record.write(0, [stamp(PACKED_LOGS, view.block_end())]);
            SectionMut::new(record, at).set_all(&body);
            record.checkpoint();
        }
    }
    has_room(rules, Record::new(record.words())?, cost, now)
}
