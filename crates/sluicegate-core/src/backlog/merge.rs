//! Adding a backlog to the store's record. `merge.lua` does the same inside Redis.

use super::change::{Action, Change};
use super::{Backlog, Receipt};
use crate::algorithm::{Gauge, Meter, Taken, with_meter};
use crate::blocking::History;
use crate::record::{
    self, BLOCK_HISTORY, Label, Record, SECTION_HEADER, SectionMut, Unreadable, set_block_end,
};
use crate::rule::Kind;
use crate::shape::Shape;

impl Backlog {
    /// Makes the changes in a record, all or none.
    ///
    /// With a `receipt` it does so only once: the record keeps the receipt, and ignores a backlog that comes with it
    /// again.
    pub fn merge_into(
        &self,
        words: &mut Vec<u64>,
        receipt: Option<Receipt>,
        now: u64,
    ) -> Result<(), Unreadable> {
        let record = Record::new(words)?;
        record.expiry()?;
        if self.expiry() <= now || receipt.map_or(Ok(false), |receipt| receipt.is_in(record, now))? {
            return Ok(());
        }
        let mut merged = words.clone();
        if self.block_end > record.block_end().max(now) {
            set_block_end(&mut merged, self.block_end);
        }
        if self.history.expiry > History::of(record, now)?.expiry.max(now) {
            let old = record.tagged(BLOCK_HISTORY)?.map_or(words.len()..words.len(), |old| old.at..old.end());
            merged.splice(old, self.history.words());
        }
        for change in self.changes.iter().filter(|change| now < change.expiry) {
            change.merge_into(&mut merged, now)?;
        }
        if let Some(receipt) = receipt {
            receipt.add_to(&mut merged, self.expiry(), now)?;
        }
        *words = merged;
        Ok(())
    }
}

impl Change {
    fn merge_into(&self, words: &mut Vec<u64>, now: u64) -> Result<(), Unreadable> {
        let rule = &self.counter.rule();
        let is_live = Record::new(words)?.section(rule)?.is_some_and(|section| section.is_live(now));
        if !is_live && self.action != Action::Add {
            return Ok(());
        }
        Shape::Hit(std::slice::from_ref(rule), 0).refit(words, now)?;
        let record = Record::new(words)?;
        let old = record.section(rule)?.ok_or(Unreadable::Damaged)?;
        let (place, [at, cost]) = (old.at..old.at + SECTION_HEADER + old.body.len(), self.hits[0]);
        let mut section = words[place.clone()].to_vec();
        with_meter!(rule, M => {
            let meter = Gauge::<M>::read(rule, record, now)?.meter;
            let in_place = &mut SectionMut::new(&mut section, 0);
            match self.action {
                Action::Refund => meter.refund_late(rule, self.late(), now, in_place),
                Action::RefundNewest => meter.refund(rule, cost, Taken::Lately, now, in_place),
                Action::Withdraw => meter.withdraw(rule, cost, at, now, in_place),
                Action::Add => meter.add_late(rule, self.late(), now, &mut section),
            }
        });
        record::set_section_length(&mut section);
        if !is_live && self.limit > 0 {
            section.extend(Label::of_limit(self.limit).short_if(rule.kind == Kind::Log).words());
        }
        words.splice(place, section);
        Ok(())
    }
}
