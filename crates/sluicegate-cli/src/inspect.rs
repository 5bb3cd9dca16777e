//! `inspect`.

use std::process::ExitCode;

use serde_json::Value;
use sluicegate::operator::{self, Entry};
use sluicegate::{Error, Section, Store};

use crate::failure::{Failure, Outcome};
use crate::output::{Output, table};
use crate::record::Address;
use crate::store::StoreUrl;
use crate::{entry, overrides, text};

pub fn inspect(address: &Address, store: &StoreUrl, output: &mut Output) -> Outcome {
    let store = store.open_existing()?;
    let both = |read: fn(&Store, &str, &[u8], bool) -> Result<Entry, Error>| {
        Ok::<_, Error>([
            read(&store, &address.name, address.key(), false)?,
            read(&store, &address.name, address.key(), true)?,
        ])
    };
    let ([rates, slots], shortfall) = match both(operator::entry) {
        Ok(entries) => (entries, None),
        Err(error) => match both(operator::entry_in_copy) {
            Ok(copies) if copies.iter().any(|it| it.record.is_some() || !it.counts.is_empty()) => {
                (copies, Some(Failure::only_from_copy(&error)))
            }
            _ => return Err(error.into()),
        },
    };
    let mut lines =
        Vec::from_iter([address.in_words()].into_iter().chain(describe(&slots)).chain(describe(&rates)));
    if let [only] = &mut lines[..] {
        address.suggest_client_key(output);
        only.push_str(" has no usage, block or lease");
    }
    output.either(&as_json(&rates, &slots), &lines.join("\n"))?;
    shortfall.map_or(Ok(ExitCode::SUCCESS), Err)
}

fn describe(entry: &Entry) -> Vec<String> {
    let mut lines =
        Vec::from_iter(entry.alias.as_deref().map(|alias| format!("it stands for \"{}\"", text::key(alias))));
    lines.extend(entry.overridden_by.iter().map(|it| overrides::describe(it, entry.now)));
    lines.extend(entry.blocked_for().map(|rest| format!("blocked for another {}", text::wait(rest))));
    let grows = |last| format!("its last block was {}, and the next will grow from that", text::wait(last));
    lines.extend(entry::last_block(entry).map(grows));
    if let Some(slots) = entry.counts.first().filter(|_| entry.in_flight) {
        let limit = slots.limit.map(|limit| format!(" of {limit}")).unwrap_or_default();
        lines.push(format!("{}{limit} in flight", slots.used));
    } else if let Some(wait) =
        entry.counts.iter().map(|count| count.room_after).max().filter(|wait| !wait.is_zero())
    {
        lines.push(format!("out of room for another {}", text::wait(wait)));
    }
    for (words, count) in [("refused", entry.refusals), ("refused in shadow mode", entry.shadow_refusals)] {
        lines.extend((count > 0).then(|| format!("{words} {} on this machine", text::count(count, "time"))));
    }
    let row = |section: &Section| {
        let rest = text::wait(entry::clear_in(section, entry));
        [
            section.used.to_string(),
            entry::limit(section.limit),
            text::period(section.period),
            algorithm(section),
            rest,
        ]
    };
    let rows = entry::sections(entry).iter().map(row);
    lines.extend((rows.len() > 0).then(|| table([">USED", ">LIMIT", "PER", "ALGORITHM", "CLEAR IN"], rows)));
    lines
}

/// One object for the key, under both limiters of its name.
fn as_json(rates: &Entry, slots: &Entry) -> Value {
    let (mut json, of_slots) = (entry::as_json(rates), entry::as_json(slots));
    let both = [rates, slots];
    json["in_flight"] = of_slots["in_flight"].clone();
    json["in_flight_limit"] = of_slots["in_flight_limit"].clone();
    json["limited"] = both.iter().any(|entry| entry.is_limited()).into();
    json["room_after"] =
        slots.room_after().zip(rates.room_after()).map(|(one, other)| one.max(other).as_secs_f64()).into();
    json["refusals"] = (rates.refusals + slots.refusals).into();
    json["shadow_refusals"] = (rates.shadow_refusals + slots.shadow_refusals).into();
    json["overrides"] =
        both.iter().flat_map(|it| &it.overridden_by).map(|it| overrides::as_json(it, rates.now)).collect();
    json
}

fn algorithm(section: &Section) -> String {
    let option = match (section.aligned, section.stepped) {
        (true, _) => " (aligned)",
        (_, true) => " (stepped)",
        _ => "",
    };
    format!("{}{option}", section.algorithm.map_or("unknown", |algorithm| algorithm.as_str()))
}
