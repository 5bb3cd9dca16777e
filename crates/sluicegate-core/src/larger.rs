//! Making one record of two that a key has had in different places.

use crate::record::{DOCUMENT, Record, Section, Unreadable, stamp};
use crate::report;

/// The longer block and, for each section, the larger usage at `now`. Of two documents, the later revision.
///
/// The two usually share most of their history, so adding them would count that twice.
pub fn larger_of(first: &[u64], second: &[u64], now: u64) -> Result<Vec<u64>, Unreadable> {
    let records = [Record::new(first)?, Record::new(second)?];
    let weight = |section: Section| {
        let used = match section.tag {
            DOCUMENT => section.body.first().copied().unwrap_or(0),
            _ if section.is_live(now) => report::used(section, now)?,
            _ => 0,
        };
        Ok((used, section.expiry))
    };
    let mut kept: Vec<(Section, &[u64])> = Vec::new();
    for record in records {
        for section in record.sections() {
            let section = section?;
            let candidate = (section, &record.0[section.labelled_span()]);
            match kept
                .iter_mut()
                .find(|(other, _)| (other.tag, other.period) == (section.tag, section.period))
            {
                Some(rival) if weight(rival.0)? < weight(section)? => *rival = candidate,
                Some(_) => {}
                None => kept.push(candidate),
            }
        }
    }
    let head =
        stamp((first[0] as u8).max(second[0] as u8), records[0].block_end().max(records[1].block_end()));
    Ok([head].into_iter().chain(kept.iter().flat_map(|(_, words)| words.iter().copied())).collect())
}
