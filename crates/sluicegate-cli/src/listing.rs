//! `keys` and `stats`.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::ExitCode;

use serde_json::{Value, json};
use sluicegate::operator::{Entry, Location};

use crate::doctor::Room;
use crate::failure::Outcome;
use crate::output::{Output, table};
use crate::selection::Selection;
use crate::store::StoreUrl;
use crate::{entry, text};

#[derive(clap::Args)]
#[command(
    after_help = "Prints a key a line, in no order; with no NAME, each after its limiter's name and a tab."
)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// Only those that are out of room or blocked
    #[arg(long)]
    limited: bool,
    /// Only those that are blocked
    #[arg(long)]
    blocked: bool,
}

/// Prints as it goes, so that a large store needs little memory here.
pub fn keys(
    Arguments { selection, limited, blocked }: &Arguments,
    store: &StoreUrl,
    output: &mut Output,
) -> Outcome {
    let mut separator = "[";
    let shortfall = selection.each(&store.open_existing()?, |entry| {
        match selection.name {
            _ if *blocked && entry.blocked_for().is_none() || *limited && !entry.is_limited() => {
                return Ok(());
            }
            _ if output.is_json => write!(output, "{separator}{}", text::json(&entry::as_json(&entry)))?,
            Some(_) => writeln!(output, "{}", text::key(&entry.key))?,
            None => writeln!(output, "{}\t{}", entry.name, text::key(&entry.key))?,
        }
        separator = ",\n";
        Ok(())
    })?;
    if output.is_json {
        writeln!(output, "{}]", if separator == "[" { "[" } else { "" })?;
    }
    shortfall.map_or(Ok(ExitCode::SUCCESS), Err)
}

/// What `stats` adds up for each name: its member in JSON, its heading, and one key's part in it.
type Column = (&'static str, &'static str, fn(&Entry) -> u64);

const COLUMNS: [Column; 6] = [
    ("keys", ">KEYS", |_| 1),
    ("limited", ">LIMITED", |entry| entry.is_limited().into()),
    ("blocked", ">BLOCKED", |entry| entry.blocked_for().is_some().into()),
    ("in_flight", ">IN FLIGHT", |entry| {
        entry.counts.first().filter(|_| entry.in_flight).map_or(0, |it| it.used)
    }),
    ("overridden", ">OVERRIDDEN", |entry| entry.overridden_by.is_some().into()),
    ("from_local_copy", ">LOCAL COPY", |entry| entry.is_from_copy.into()),
];

pub fn stats(url: &StoreUrl, output: &mut Output) -> Outcome {
    let (store, can_list) = (url.open_existing()?, url.locate()? != Location::Memcached);
    let mut limiters = BTreeMap::<String, [u64; COLUMNS.len()]>::new();
    let add = |entry: Entry| {
        let parts = COLUMNS.map(|(.., part)| part(&entry));
        limiters.entry(entry.name).or_default().iter_mut().zip(parts).for_each(|(sum, part)| *sum += part);
        Ok(())
    };
    let shortfall = if can_list { Selection::default().each(&store, add)? } else { None };
    let rooms = if shortfall.is_none() { Room::of(&store)? } else { Vec::new() };

    let mut lines: Vec<_> =
        rooms.iter().map(|room| format!("{}: {room}", text::harmless(&room.place))).collect();
    let headings: [_; COLUMNS.len() + 1] =
        std::array::from_fn(|at| at.checked_sub(1).map_or("NAME", |at| COLUMNS[at].1));
    let row = |(name, sums): (&String, &[u64; COLUMNS.len()])| {
        std::array::from_fn(|at| at.checked_sub(1).map_or_else(|| name.clone(), |at| sums[at].to_string()))
    };
    lines.push(match () {
        () if !can_list => "Memcached can't list its keys".to_owned(),
        () if limiters.is_empty() => "no key has usage, a block or a lease".to_owned(),
        () => table(headings, limiters.iter().map(row)),
    });
    let limiter = |(name, sums): (String, [u64; COLUMNS.len()])| {
        let members = COLUMNS.iter().zip(sums).map(|((member, ..), sum)| (*member, Value::from(sum)));
        Value::from_iter(members.chain([("name", name.into())]))
    };
    let room = |room: &Room| json!({ "place": room.place, "bytes_used": room.used, "size": room.size });
    let json = json!({
        "store": store.url(),
        "memory": Value::from_iter(rooms.iter().map(room)),
        "limiters": can_list.then(|| Value::from_iter(limiters.into_iter().map(limiter))),
    });
    output.either(&json, &lines.join("\n"))?;
    shortfall.map_or(Ok(ExitCode::SUCCESS), Err)
}
