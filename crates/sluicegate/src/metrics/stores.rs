//! The metrics that are not counted, but read from the machine's stores when they are asked for.

use std::collections::BTreeMap;

use super::families::{Families, SIZE, UNSENT, USED};
use crate::runtime::counters::{Kind, Total};
use crate::store::url::Settings;
use crate::store::{CopyReader, Store, registry};

/// Adds each store's unsent usage and, for a shared file, its fullness.
pub(super) fn add_state(families: &mut Families, totals: &[Total]) {
    let mut unsent = BTreeMap::<&str, u64>::new();
    for store in totals.iter().filter(|total| total.kind == Kind::Store && !total.text.starts_with("memory:"))
    {
        *unsent.entry(&store.text).or_default() +=
            CopyReader::open(store.digest).map_or(0, |copy| copy.count_unsent());
    }
    for (url, keys) in unsent {
        families.add(UNSENT, vec![("store", url.to_owned())], keys as f64);
        if let Some((used, size)) = shared_file(url).as_ref().and_then(Store::fullness) {
            add_memory(families, url, Some(used), Some(size));
        }
    }
}

pub(super) fn add_memory(families: &mut Families, store: &str, used: Option<u64>, size: Option<u64>) {
    for (metric, bytes) in [(USED, used), (SIZE, size)] {
        bytes.inspect(|&bytes| families.add(metric, vec![("store", store.to_owned())], bytes as f64));
    }
}

/// This makes no file.
fn shared_file(url: &str) -> Option<Store> {
    let settings = Settings::parse(url).ok()?.of_existing_file()?;
    registry::find(url).or_else(|| registry::open(settings).ok())
}
