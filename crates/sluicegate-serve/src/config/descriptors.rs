//! `[[descriptors]]`.

use super::node::{Result, Table};
use super::{Config, MAX_ENTRIES};
use crate::error::quote;
use crate::matching::{DescriptorLimit, Domain};

pub(super) fn read(file: &Table, config: &mut Config) -> Result<()> {
    for node in file.items("descriptors") {
        let table = node.table("a descriptor", &["domain", "entries", "limiter"])?;
        let (limiter, entries) = (config.limiter_of(&table)?, table.required("entries")?);
        if !(1..=MAX_ENTRIES).contains(&entries.items().len()) {
            return Err(entries.mistake(format!("a descriptor has 1 to {MAX_ENTRIES} entries")));
        }
        let domain = config.domains.entry(table.required("domain")?.text()?.trim().into());
        let mut branch = &mut domain.or_insert_with(|| Domain::new(false, config.gate.clone())).root;
        for entry in entries.items() {
            let text = entry.text()?;
            let (key, value) = text.split_once('=').unwrap_or((text, ""));
            if key.trim().is_empty() || key.contains(['*', ',']) {
                let advice = "write a list such as [\"plan=free\", \"user\"]";
                return Err(entry.mistake(format!("{} is not an entry: {advice}", quote(text))));
            }
            branch = branch.below(key.trim(), value.trim()).0;
        }
        if branch.limit.replace(DescriptorLimit::new(limiter)).is_some() {
            return Err(entries
                .mistake("an earlier descriptor has these entries: put all their rules in one limiter"));
        }
    }
    Ok(())
}
