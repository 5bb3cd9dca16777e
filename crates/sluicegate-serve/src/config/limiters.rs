//! `[limiters.NAME]` and `[in_flight.NAME]`.

use std::collections::HashMap;
use std::time::Duration;

use sluicegate::{InFlightLimiter, Limiter, OnError, Store, parse_duration};

use super::node::{Node, Result, Table};
use super::{Config, InFlight};
use crate::error::quote;

const DEFAULT_LEASE: Duration = Duration::from_secs(30);

pub(super) fn read(file: &Table, store: &Store, config: &mut Config) -> Result<()> {
    read_each(file, "limiters", store, rate, &mut config.limiters)?;
    read_each(file, "in_flight", store, in_flight, &mut config.in_flight)
}

fn read_each<T>(
    file: &Table,
    section: &str,
    store: &Store,
    read: fn(&str, &Node, &Store) -> Result<T>,
    limiters: &mut HashMap<String, T>,
) -> Result<()> {
    let Some(node) = file.get(section) else { return Ok(()) };
    for (key, node) in node.entries(&format!("[{section}]"))? {
        let name = key.text()?;
        // This checks the name alone, so that a mistake in it gets its own line.
        key.blame(Limiter::new(name, "unlimited", store))?;
        if limiters.insert(name.into(), read(name, node, store)?).is_some() {
            return Err(key.mistake(format!("another file has the limiter {} too", quote(name))));
        }
    }
    Ok(())
}

fn rate(name: &str, node: &Node, store: &Store) -> Result<Limiter> {
    let what = format!("the limiter {}", quote(name));
    let table = node.table(&what, &["rules", "shadow", "on_error"])?;
    let rules = table.required("rules")?;
    let text = rules.items().iter().map(Node::text).collect::<Result<Vec<_>>>()?.join(";");
    let limiter = rules.blame(Limiter::new(name, &text, store))?.with_shadow(table.flag("shadow")?);
    Ok(on_error(&table)?.into_iter().fold(limiter, Limiter::with_on_error))
}

fn in_flight(name: &str, node: &Node, store: &Store) -> Result<InFlight> {
    let what = format!("the in-flight limiter {}", quote(name));
    let table = node.table(&what, &["limit", "lease", "shadow", "on_error"])?;
    let limit = table.required("limit")?;
    let limiter = limit.blame(InFlightLimiter::new(name, limit.number(u32::MAX.into())?, store))?;
    let limiter = on_error(&table)?.into_iter().fold(limiter, InFlightLimiter::with_on_error);
    let lease = table.get("lease").map_or(Ok(DEFAULT_LEASE), |it| it.blame(parse_duration(it.text()?)))?;
    let limiter = table.get("lease").unwrap_or(node).blame(limiter.with_lease(lease))?;
    Ok(InFlight { limiter: limiter.with_shadow(table.flag("shadow")?), lease })
}

fn on_error(table: &Table) -> Result<Option<OnError>> {
    table.get("on_error").map(|node| node.blame(node.text()?.parse())).transpose()
}
