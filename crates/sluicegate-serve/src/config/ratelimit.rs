//! The YAML files of envoyproxy/ratelimit.

use std::collections::HashMap;
use std::sync::Arc;

use sluicegate::host::gate::Gate;
use sluicegate::{Limiter, Store};

use super::node::{Node, Result, Table};
use super::{Config, MAX_ENTRIES};
use crate::error::quote;
use crate::matching::{Branch, DescriptorLimit, Domain, Unit, limiter_name};

const KEYS: &[&str] = &[
    "key",
    "value",
    "rate_limit",
    "descriptors",
    "shadow_mode",
    "share_threshold",
    "detailed_metric",
    "value_to_metric",
    "quota_mode",
];
const NO_LABELS: &str =
    "values never become metric labels, and `sluicegate top` shows whose calls are refused";
/// These may only be false.
const UNSUPPORTED: [(&str, &str); 3] = [
    ("detailed_metric", NO_LABELS),
    ("value_to_metric", NO_LABELS),
    ("quota_mode", "a request must fit all of its limits"),
];

/// Several files may add to one domain.
pub(super) fn read(root: &Node, store: &Store, gate: &Arc<Gate>, config: &mut Config) -> Result<()> {
    let file = root.table("the file", &["domain", "descriptors"])?;
    let node = file.required("domain")?;
    let name = node.text()?;
    let domain = config.domains.entry(name.into()).or_insert_with(|| Domain::new(true, gate.clone()));
    if !domain.is_yaml {
        return Err(node.mistake(format!("a TOML file has the domain {} too", quote(name))));
    }
    Reader { store, limiters: &mut config.limiters, path: vec![(name, "")] }
        .descriptors(&file, &mut domain.root)
}

struct Reader<'a> {
    store: &'a Store,
    limiters: &'a mut HashMap<String, Limiter>,
    /// The domain, and then the key and value of each descriptor down to the one that is being read.
    path: Vec<(&'a str, &'a str)>,
}

impl<'a> Reader<'a> {
    fn descriptors(&mut self, parent: &Table<'a>, branch: &mut Branch) -> Result<()> {
        parent.items("descriptors").iter().try_for_each(|node| self.descriptor(node, branch))
    }

    fn descriptor(&mut self, node: &'a Node, parent: &mut Branch) -> Result<()> {
        let table = node.table("a descriptor", KEYS)?;
        for (key, why) in UNSUPPORTED {
            if table.flag(key)? {
                return Err(table
                    .required(key)?
                    .mistake(format!("{key:?} is not supported, so remove it: {why}")));
            }
        }
        let (key, value) = (table.required("key")?.text()?, table.text("value")?);
        if key.contains('*') {
            return Err(node.mistake("a * is supported in \"value\", but not in \"key\""));
        }
        if self.path.len() > MAX_ENTRIES {
            return Err(node.mistake(format!("descriptors can be nested at most {MAX_ENTRIES} deep")));
        }
        self.path.push((key, value));
        let (branch, is_new) = parent.below(key, value);
        if !is_new {
            return Err(node.mistake(format!("the descriptor {} is there twice", limiter_name(&self.path))));
        }
        branch.is_shared = table.flag("share_threshold")?;
        if branch.is_shared && !value.contains('*') {
            return Err(node.mistake("\"share_threshold\" needs a value with a * in it"));
        }
        let is_shadow = table.flag("shadow_mode")?;
        branch.limit = table.get("rate_limit").map(|node| self.limit(node, is_shadow)).transpose()?;
        self.descriptors(&table, branch)?;
        self.path.pop();
        Ok(())
    }

    fn limit(&mut self, node: &Node, is_shadow: bool) -> Result<DescriptorLimit> {
        let table =
            node.table("a rate_limit", &["unit", "requests_per_unit", "unlimited", "name", "replaces"])?;
        let limiter_name = limiter_name(&self.path);
        let limiter =
            node.blame(Limiter::new(&limiter_name, &rules(&table)?, self.store))?.with_shadow(is_shadow);
        if self.limiters.insert(limiter_name, limiter.clone()).is_some() {
            return Err(node.mistake(format!("a TOML file has the limiter {} too", quote(limiter.name()))));
        }
        let name = table.text("name")?;
        let replaced =
            |node: &Node| match node.table("an item of replaces", &["name"])?.required("name")?.text()? {
                other if other == name => Err(node.mistake("a limit can't replace itself")),
                other => Ok(other.to_owned()),
            };
        let replaces = table.items("replaces").iter().map(replaced).collect::<Result<_>>()?;
        Ok(DescriptorLimit { name: name.into(), replaces, ..DescriptorLimit::new(limiter) })
    }
}

/// With no `requests_per_unit`, envoyproxy/ratelimit allows nothing.
fn rules(table: &Table) -> Result<String> {
    let text = table.text("unit")?;
    let unit = Unit::ALL.into_iter().find(|unit| text.trim().eq_ignore_ascii_case(unit.name));
    let count = table.get("requests_per_unit").map_or(Ok(0), |node| node.number(u32::MAX.into()))?;
    match (table.flag("unlimited")?, unit) {
        (true, None) => Ok("unlimited".into()),
        (false, Some(unit)) => Ok(unit.rule(count as u32)),
        (true, Some(_)) => Err(table.required("unit")?.mistake("an unlimited rate_limit has no unit")),
        (false, None) => {
            let units = Unit::ALL.map(|unit| unit.name).join(", ");
            Err(table
                .required("unit")?
                .mistake(format!("{} is not a unit: write one of {units}", quote(text))))
        }
    }
}
