//! Making room in a record for a limiter's rules, or for a lease.

use crate::algorithm::{Gauge, Meter, with_meter};
use crate::blocking::{HISTORY_LEN, History, needs_history};
use crate::bounds::MAX_SECTIONS;
use crate::lease;
use crate::record::{
    BLOCK_HISTORY, LEASES, Label, PACKED_LOGS, Record, SECTION_HEADER, Section, Unreadable, stamp,
};
use crate::rule::{Kind, Rule};

/// What a record needs room for.
#[derive(Clone, Copy)]
pub enum Shape<'a> {
    /// A hit of this cost on each of these rules.
    Hit(&'a [Rule], u64),
    /// This many leases, which is no fewer than are live.
    Leases(usize),
}

/// Where a record is kept. Older releases may share a server's, so that keeps to version 1 if it can.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Home {
    Table,
    Server,
}

impl Shape<'_> {
    /// The number of words that [`copy`](Self::copy) writes.
    pub fn len_of(self, record: Record, now: u64) -> Result<usize, Unreadable> {
        self.len_in(Home::Table, record, now)
    }

    /// Copies a table's `record` to `out` with that room, and without its expired sections.
    pub fn copy(self, record: Record, now: u64, out: &mut [u64]) -> Result<(), Unreadable> {
        self.copy_in(Home::Table, record, now, out)
    }

    /// Does the same to a record that is in no table.
    pub fn refit(self, words: &mut Vec<u64>, now: u64) -> Result<(), Unreadable> {
        let record = Record::new(words)?;
        let mut roomier = vec![0; self.len_in(Home::Server, record, now)?];
        self.copy_in(Home::Server, record, now, &mut roomier)?;
        *words = roomier;
        Ok(())
    }

    fn len_in(self, home: Home, record: Record, now: u64) -> Result<usize, Unreadable> {
        let mut len = 1 + if self.has_history() { HISTORY_LEN } else { 0 };
        if let Self::Leases(slots) = self {
            len +=
                SECTION_HEADER + slots * lease::SLOT + Label::default().short_if(home == Home::Table).len();
        }
        for rule in self.rules() {
            len += SECTION_HEADER
                + with_meter!(rule, M => Gauge::<M>::read(rule, record, now)?.body_len(self.cost()))
                + label_for(home, rule, record, now)?.map_or(0, Label::len);
        }
        Ok(len + self.kept(record, now)?.map(|section| section.labelled_span().len()).sum::<usize>())
    }

    fn copy_in(self, home: Home, record: Record, now: u64, out: &mut [u64]) -> Result<(), Unreadable> {
        out.fill(0);
        let has_log = self.rules().any(|rule| rule.kind == Kind::Log);
        out[0] =
            if has_log || home == Home::Table { stamp(PACKED_LOGS, record.block_end()) } else { record.0[0] };
        let mut at = 1;
        if let Self::Leases(slots) = self {
            let len = slots * lease::SLOT;
            let (header, body) = out[at..][..SECTION_HEADER + len].split_at_mut(SECTION_HEADER);
            header.copy_from_slice(&Section::header(LEASES, 0, lease::copy(record, now, body)?, len));
            at += SECTION_HEADER + len;
            at += put(Label::of_limit(lease::limit(record)?).short_if(home == Home::Table), &mut out[at..]);
        }
        for rule in self.rules() {
            with_meter!(rule, M => {
                let gauge = Gauge::<M>::read(rule, record, now)?;
                let len = gauge.body_len(self.cost());
                let (header, body) = out[at..][..SECTION_HEADER + len].split_at_mut(SECTION_HEADER);
                let live = record.section(rule)?.filter(|section| section.is_live(now));
                let expiry = live.map_or(0, |section| section.expiry);
                header.copy_from_slice(&Section::header(rule.kind as u8, rule.period, expiry, len));
                gauge.meter.copy(rule, live.map_or(&[], |section| section.body), self.cost(), body);
                at += SECTION_HEADER + len;
            });
            at += label_for(home, rule, record, now)?.map_or(0, |label| put(label, &mut out[at..]));
        }
        if self.has_history() {
            out[at..][..HISTORY_LEN].copy_from_slice(&History::of(record, now)?.words());
            at += HISTORY_LEN;
        }
        for section in self.kept(record, now)? {
            let words = &record.0[section.labelled_span()];
            out[at..][..words.len()].copy_from_slice(words);
            at += words.len();
        }
        Ok(())
    }

    fn cost(&self) -> u64 {
        if let Self::Hit(_, cost) = self { *cost } else { 0 }
    }

    fn has_history(&self) -> bool {
        matches!(self, Self::Hit(rules, _) if needs_history(rules))
    }

    fn rules(&self) -> impl Iterator<Item = &Rule> {
        let rules: &[Rule] = if let Self::Hit(rules, _) = self { rules } else { &[] };
        rules.iter().filter(|rule| rule.keeps_state())
    }

    /// The live sections of other limiters, less the first to expire if there are too many.
    fn kept<'r>(
        &self,
        record: Record<'r>,
        now: u64,
    ) -> Result<impl Iterator<Item = Section<'r>>, Unreadable> {
        record.expiry()?;
        let is_own = move |section: &Section| match self {
            Self::Hit(..) if section.tag == BLOCK_HISTORY => self.has_history(),
            Self::Hit(..) => self.rules().any(|rule| section.serves(rule)),
            Self::Leases(_) => section.tag == LEASES,
        };
        let others = move || record.sections().flatten().filter(move |it| it.is_live(now) && !is_own(it));
        let places = MAX_SECTIONS - self.rules().count() - usize::from(self.has_history());
        Ok(others().filter(move |section| {
            let outliving = others().filter(|other| (other.expiry, other.at) > (section.expiry, section.at));
            outliving.take(places).count() < places
        }))
    }
}

/// A live section keeps its label, unless a hit under `rule` needs another.
fn label_for<'a>(
    home: Home,
    rule: &'a Rule,
    record: Record<'a>,
    now: u64,
) -> Result<Option<Label<'a>>, Unreadable> {
    let section = record.section(rule)?.filter(|it| it.is_live(now) && it.has_room_for_label(rule));
    let label = section.map_or(rule.label(), |section| section.label());
    Ok(label.map(|label| label.short_if(home == Home::Table || rule.kind == Kind::Log)))
}

/// Says how many words it wrote.
fn put(label: Label, out: &mut [u64]) -> usize {
    out.iter_mut().zip(label.words()).map(|(place, word)| *place = word).count()
}
