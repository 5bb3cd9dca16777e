//! `keys` and `stats`.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::ExitCode;

use serde_json::{Value, json};
use sluicegate::Store;
use sluicegate::operator::{self, Location};

use crate::doctor::Room;
use crate::failure::{Failure, Outcome};
use crate::output::{Output, table};
use crate::store::StoreUrl;
use crate::{record, text};

#[derive(clap::Args)]
#[command(
    after_help = "Prints a key a line, in no order; with no NAME, each after its limiter's name and a tab."
)]
pub struct Arguments {
    /// Only this limiter's
    name: Option<String>,
    /// Only those that are blocked
    #[arg(long)]
    blocked: bool,
}

/// Prints as it goes, so that a large store needs little memory here.
pub fn keys(Arguments { name, blocked }: &Arguments, store: &StoreUrl, output: &mut Output) -> Outcome {
    let mut separator = "[";
    for entry in operator::entries(&store.open_existing()?, name.as_deref())? {
        let entry = entry?;
        match name {
            _ if *blocked && record::blocked_for(&entry).is_none() => continue,
            _ if output.is_json => write!(output, "{separator}{}", text::json(&record::as_json(&entry)))?,
            Some(_) => writeln!(output, "{}", text::key(&entry.key))?,
            None => writeln!(output, "{}\t{}", entry.name, text::key(&entry.key))?,
        }
        separator = ",\n";
    }
    if output.is_json {
        writeln!(output, "{}]", if separator == "[" { "[" } else { "" })?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn stats(url: &StoreUrl, output: &mut Output) -> Outcome {
    let store = url.open_existing()?;
    let rooms = Room::of(&store)?;
    let limiters = (url.locate()? != Location::Memcached).then(|| count_keys(&store)).transpose()?;

    let mut lines: Vec<_> =
        rooms.iter().map(|room| format!("{}: {room}", text::harmless(&room.place))).collect();
    let row =
        |(name, [keys, blocked]): (&String, &[u64; 2])| [name.clone(), keys.to_string(), blocked.to_string()];
    lines.push(match &limiters {
        None => "Memcached can't list its keys".to_owned(),
        Some(limiters) if limiters.is_empty() => "no key has usage or a block".to_owned(),
        Some(limiters) => table(["NAME", ">KEYS", ">BLOCKED"], limiters.iter().map(row)),
    });
    let limiter = |(name, [keys, blocked]): (String, [u64; 2])| json!({ "name": name, "keys": keys, "blocked": blocked });
    let room = |room: &Room| json!({ "place": room.place, "bytes_used": room.used, "size": room.size });
    let json = json!({
        "store": store.url(),
        "memory": Value::from_iter(rooms.iter().map(room)),
        "limiters": limiters.map(|limiters| Value::from_iter(limiters.into_iter().map(limiter))),
    });
    output.either(&json, &lines.join("\n"))?;
    Ok(ExitCode::SUCCESS)
}

/// For each name, its live keys and its blocked ones.
fn count_keys(store: &Store) -> Result<BTreeMap<String, [u64; 2]>, Failure> {
    let mut counts = BTreeMap::<_, [u64; 2]>::new();
    for entry in operator::entries(store, None)? {
        let entry = entry?;
        let is_blocked = record::blocked_for(&entry).is_some();
        let [keys, blocked] = counts.entry(entry.name).or_default();
        (*keys, *blocked) = (*keys + 1, *blocked + u64::from(is_blocked));
    }
    Ok(counts)
}
