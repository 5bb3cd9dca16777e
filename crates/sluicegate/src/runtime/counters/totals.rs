//! Adding up the cells: of the whole machine, or of this process.

use std::collections::BTreeMap;

use super::claims::with_process;
use super::layout::WORDS;
use super::series::Kind;
use crate::os::Uncancellable;

/// All that has been counted in one series.
pub(crate) struct Total {
    pub(crate) kind: Kind,
    /// For a store, its identity.
    pub(crate) digest: u64,
    pub(crate) text: String,
    pub(crate) words: [u64; WORDS],
}

/// Where processes have no file to share, these are this process's.
pub(crate) fn machine_totals() -> Vec<Total> {
    let _uncancellable = Uncancellable::begin();
    let Some(file) = with_process(|process| process.file()) else { return Vec::new() };
    let (layout, is_alive, mut alive, mut sums) =
        (file.layout(), file.liveness(), BTreeMap::new(), BTreeMap::new());
    for (cell, owner) in layout.used_cells().iter().filter_map(|cell| Some((cell, cell.owner()?))) {
        let ((kind, ..), sum) =
            sums.entry(owner.series).or_insert_with(|| (layout.describe(owner.series), [0; WORDS]));
        let mut words = cell.read();
        for &gauge in kind.gauges() {
            if words[gauge] != 0 && !*alive.entry(owner.token).or_insert_with(|| is_alive(owner.token)) {
                words[gauge] = 0;
            }
        }
        add(sum, words);
    }
    sums.into_values().map(total).collect()
}

/// What this process has counted since it began or was forked.
pub(crate) fn process_totals() -> Vec<Total> {
    let mut sums = BTreeMap::new();
    with_process(|process| {
        for claim in &process.claims {
            let words = claim.cell.read();
            let own = std::array::from_fn(|word| words[word].saturating_sub(claim.inherited[word]));
            add(sums.entry(claim.series.clone()).or_insert([0; WORDS]), own);
        }
    });
    sums.into_iter().map(total).collect()
}

/// Why the machine's totals lack some counts, if they do.
pub(crate) fn why_private() -> Option<String> {
    with_process(|process| {
        process.file();
        process.trouble.clone()
    })
}

/// A gauge of a file that was emptied may have gone below zero.
fn add(sum: &mut [u64; WORDS], words: [u64; WORDS]) {
    let sound = words.map(|word| if word > i64::MAX as u64 { 0 } else { word });
    sum.iter_mut().zip(sound).for_each(|(sum, word)| *sum = sum.saturating_add(word));
}

fn total(((kind, digest, text), words): ((Kind, u64, String), [u64; WORDS])) -> Total {
    Total { kind, digest, text, words }
}
