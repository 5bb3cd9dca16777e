//! `inspect`, `reset`, `refund` and `block`.

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

use serde_json::{Value, json};
use sluicegate::operator::{self, Entry, Urgency};
use sluicegate::{Section, Store};

use crate::failure::{self, Outcome};
use crate::output::{Output, table};
use crate::store::StoreUrl;
use crate::{overrides, text};

#[derive(clap::Args)]
pub struct Address {
    /// The limiter's name
    pub name: String,
    /// Whose limit: a user, an address, anything
    #[arg(allow_hyphen_values = true)]
    key: OsString,
}

impl Address {
    pub fn key(&self) -> &[u8] {
        self.key.as_encoded_bytes()
    }

    fn in_words(&self) -> String {
        format!("\"{}\" under {}", text::key(self.key()), self.name)
    }

    fn with(&self, mut object: Value) -> Value {
        object["name"] = self.name.as_str().into();
        text::with_key(object, self.key())
    }
}

#[derive(clap::Args)]
pub struct Block {
    #[command(flatten)]
    address: Address,
    /// Such as 15m or 2d; 0 lifts a block, and keeps the usage
    #[arg(value_parser = text::parse_duration)]
    duration: Duration,
}

#[derive(clap::Args)]
pub struct Refund {
    #[command(flatten)]
    address: Address,
    /// How much to give back under each rule, from the newest usage
    cost: u64,
}

pub fn inspect(address: &Address, store: &StoreUrl, output: &mut Output) -> Outcome {
    let store = store.open_existing()?;
    let entry = operator::entry(&store, &address.name, address.key())?;
    let in_flight = operator::leases(&store, &address.name, address.key())?;

    let of_rates = entry.record.as_ref().and_then(|record| record.overridden_by.clone());
    let of_slots = operator::override_of(&store, &address.name, address.key(), true)?;
    let overrides = Vec::from_iter(of_rates.into_iter().chain(of_slots));

    let mut lines = vec![address.in_words()];
    lines.extend(overrides.iter().map(|it| overrides::describe(it, entry.now)));
    lines.extend(blocked_for(&entry).map(|rest| format!("blocked for another {}", text::wait(rest))));
    lines
        .extend(last_block(&entry).map(|last| {
            format!("its last block was {}, and the next will grow from that", text::wait(last))
        }));
    lines.extend((in_flight > 0).then(|| format!("{in_flight} in flight")));
    let row = |section: &Section| {
        let rest = text::wait(until(section.expires_at, &entry));
        [section.used.to_string(), text::period(section.period), algorithm(section), rest]
    };
    let rows = sections(&entry).iter().map(row);
    lines.extend((rows.len() > 0).then(|| table([">USED", "PER", "ALGORITHM", "CLEAR IN"], rows)));
    if let [only] = &mut lines[..] {
        only.push_str(" has no usage, block or lease");
    }
    let mut json = as_json(&entry);
    json["in_flight"] = in_flight.into();
    json["overrides"] = overrides.iter().map(|it| overrides::as_json(it, entry.now)).collect();
    output.either(&json, &lines.join("\n"))?;
    Ok(ExitCode::SUCCESS)
}

pub fn reset(address: &Address, url: &StoreUrl, output: &mut Output) -> Outcome {
    let store = url.open_existing()?;
    let found = has_record(&store, address);
    operator::reset(&store, &address.name, address.key())?;
    url.save(&store, Urgency::Now);
    let words = if found { "is reset" } else { "had no usage or block to reset" };
    output.either(&address.with(json!({ "found": found })), &format!("{} {words}", address.in_words()))?;
    Ok(ExitCode::SUCCESS)
}

pub fn refund(Refund { address, cost }: &Refund, url: &StoreUrl, output: &mut Output) -> Outcome {
    let store = url.open_existing()?;
    let before = operator::entry(&store, &address.name, address.key())?;
    operator::refund(&store, &address.name, address.key(), *cost)?;
    url.save(&store, Urgency::Now);
    let after = operator::entry(&store, &address.name, address.key())?;
    let most = |entry: &Entry| sections(entry).iter().map(|section| section.used).max().unwrap_or(0);
    let words = match most(&before) {
        0 => "had no usage to refund".to_owned(),
        used => format!("got back {}, and now has {} in use", used.min(*cost), most(&after)),
    };
    let mut json = as_json(&after);
    json["refunded"] = most(&before).min(*cost).into();
    output.either(&json, &format!("{} {words}", address.in_words()))?;
    Ok(ExitCode::SUCCESS)
}

/// A record that can't be read is one too, and resetting is the way to be rid of it.
fn has_record(store: &Store, address: &Address) -> bool {
    operator::entry(store, &address.name, address.key()).map_or(true, |entry| {
        !sections(&entry).is_empty() || blocked_for(&entry).or(last_block(&entry)).is_some()
    })
}

pub fn block(Block { address, duration }: &Block, url: &StoreUrl, output: &mut Output) -> Outcome {
    let store = url.open_existing()?;
    let found = has_record(&store, address);
    operator::block(&store, &address.name, address.key(), *duration)?;
    url.save(&store, Urgency::Now);
    if !found && !duration.is_zero() {
        let advice = "the key had no usage under that name, so check how both are spelt. A limit that counts each \
            route apart has keys such as `/export|acme`: to stop a key on all of its routes, override it with 0/minute";
        failure::warn(advice, output.is_json);
    }
    let words = if duration.is_zero() {
        "not blocked".into()
    } else {
        format!("blocked for {}", text::wait(*duration))
    };
    let blocked_for = (!duration.is_zero()).then_some(duration.as_secs_f64());
    output.either(
        &address.with(json!({ "blocked_for": blocked_for })),
        &format!("{} is {words}", address.in_words()),
    )?;
    Ok(ExitCode::SUCCESS)
}

pub fn as_json(entry: &Entry) -> Value {
    let section = |section: &Section| {
        json!({
            "algorithm": section.algorithm.map(|algorithm| algorithm.as_str()),
            "aligned": section.aligned,
            "stepped": section.stepped,
            "period": section.period.as_secs_f64(),
            "used": section.used,
            "reset_after": until(section.expires_at, entry).as_secs_f64(),
        })
    };
    let object = json!({
        "name": entry.name,
        "blocked_for": blocked_for(entry).map(|rest| rest.as_secs_f64()),
        "last_block": last_block(entry).map(|length| length.as_secs_f64()),
        "sections": Value::from_iter(sections(entry).iter().map(section)),
    });
    text::with_key(object, &entry.key)
}

pub fn sections(entry: &Entry) -> &[Section] {
    entry.record.as_ref().map_or(&[], |record| &record.sections)
}

pub fn blocked_for(entry: &Entry) -> Option<Duration> {
    Some(until(entry.record.as_ref()?.blocked_until?, entry))
}

fn last_block(entry: &Entry) -> Option<Duration> {
    Some(entry.record.as_ref()?.last_block).filter(|length| !length.is_zero())
}

fn until(time: u64, entry: &Entry) -> Duration {
    Duration::from_micros(time.saturating_sub(entry.now))
}

fn algorithm(section: &Section) -> String {
    let option = match (section.aligned, section.stepped) {
        (true, _) => " (aligned)",
        (_, true) => " (stepped)",
        _ => "",
    };
    format!("{}{option}", section.algorithm.map_or("unknown", |algorithm| algorithm.as_str()))
}
