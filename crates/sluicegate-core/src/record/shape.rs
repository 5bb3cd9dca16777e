//! Making room in a record for a limiter's rules.

use super::{Record, SECTION_HEADER, Section, Unreadable};
use crate::algorithm::{Gauge, Meter, with_meter};
use crate::bounds::MAX_SECTIONS;
use crate::rule::Rule;

/// Whether each of `rules` can take a hit at `now` in place.
pub fn has_room(rules: &[Rule], record: Record, now: u64) -> Result<bool, Unreadable> {
    for rule in stateful(rules) {
        if with_meter!(rule, M => Gauge::<M>::read(rule, record, now)?.room()).is_none() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The number of words that [`reshape`] writes.
pub fn reshaped_len(rules: &[Rule], record: Record, now: u64) -> Result<usize, Unreadable> {
    let mut len = 1;
    for rule in stateful(rules) {
        len += SECTION_HEADER
            + with_meter!(rule, M => Gauge::<M>::read(rule, record, now)?.meter.body_len(rule));
    }
    Ok(len + kept(rules, record, now)?.map(|section| section.end() - section.at).sum::<usize>())
}

/// Copies `record` to `out` without its expired sections, and with room for a hit on each of `rules`.
pub fn reshape(rules: &[Rule], record: Record, now: u64, out: &mut [u64]) -> Result<(), Unreadable> {
    out[0] = record.0[0];
    let mut at = 1;
    for rule in stateful(rules) {
        with_meter!(rule, M => {
            let gauge = Gauge::<M>::read(rule, record, now)?;
            let len = gauge.meter.body_len(rule);
            let (header, body) = out[at..][..SECTION_HEADER + len].split_at_mut(SECTION_HEADER);
            let live = record.section(rule)?.filter(|section| section.is_live(now));
            header.copy_from_slice(&Section::header(rule, live.map_or(0, |section| section.expiry), len));
            body.fill(0);
            if let Some(section) = live {
                gauge.meter.copy(section.body, body);
            }
            at += SECTION_HEADER + len;
        });
    }
    for section in kept(rules, record, now)? {
        let words = &record.0[section.at..section.end()];
        out[at..][..words.len()].copy_from_slice(words);
        at += words.len();
    }
    Ok(())
}

fn stateful(rules: &[Rule]) -> impl Iterator<Item = &Rule> {
    rules.iter().filter(|rule| rule.keeps_state())
}

/// The live sections of other limiters, less the first to expire if there are too many.
fn kept<'a>(
    rules: &'a [Rule],
    record: Record<'a>,
    now: u64,
) -> Result<impl Iterator<Item = Section<'a>>, Unreadable> {
    record.expiry()?;
    let others = move || {
        let is_other = move |section: &Section| !stateful(rules).any(|rule| section.serves(rule));
        record.sections().flatten().filter(move |section| section.is_live(now) && is_other(section))
    };
    let places = MAX_SECTIONS - stateful(rules).count();
    Ok(others().filter(move |section| {
        let outliving = others().filter(|other| (other.expiry, other.at) > (section.expiry, section.at));
        outliving.take(places).count() < places
    }))
}
