//! `reset`, `refund` and `block`.

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

use serde_json::{Value, json};
use sluicegate::operator::{self, Entry, Urgency};
use sluicegate::{Store, TrustedProxies, client_key};

use crate::entry::{as_json, sections};
use crate::failure::{self, Outcome};
use crate::output::Output;
use crate::store::StoreUrl;
use crate::text;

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

    pub fn in_words(&self) -> String {
        format!("\"{}\" under {}", text::key(self.key()), self.name)
    }

    /// For a key that has nothing stored.
    pub fn suggest_client_key(&self, output: &Output) {
        let as_client = |address| client_key(address, None, &TrustedProxies::default()).ok();
        if let Some(key) = self.key.to_str().and_then(as_client).filter(|key| key.as_bytes() != self.key()) {
            failure::warn(
                &format!("middleware counts that address under the key {key}: try that key"),
                output.is_json,
            );
        }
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

pub fn reset(address: &Address, url: &StoreUrl, output: &mut Output) -> Outcome {
    let store = url.open_existing()?;
    let found = has_record(&store, address, output);
    operator::reset(&store, &address.name, address.key())?;
    url.save(&store, Urgency::Now);
    let words = if found { "is reset" } else { "had no usage or block to reset" };
    output.either(&address.with(json!({ "found": found })), &format!("{} {words}", address.in_words()))?;
    Ok(ExitCode::SUCCESS)
}

pub fn refund(Refund { address, cost }: &Refund, url: &StoreUrl, output: &mut Output) -> Outcome {
    let store = url.open_existing()?;
    let before = operator::entry(&store, &address.name, address.key(), false)?;
    operator::refund(&store, &address.name, address.key(), *cost)?;
    url.save(&store, Urgency::Now);
    let after = operator::entry(&store, &address.name, address.key(), false)?;
    let most = |entry: &Entry| sections(entry).iter().map(|section| section.used).max().unwrap_or(0);
    let words = match most(&before) {
        0 => {
            address.suggest_client_key(output);
            "had no usage to refund".to_owned()
        }
        used => format!("got back {}, and now has {} in use", used.min(*cost), most(&after)),
    };
    let mut json = as_json(&after);
    json["refunded"] = most(&before).min(*cost).into();
    output.either(&json, &format!("{} {words}", address.in_words()))?;
    Ok(ExitCode::SUCCESS)
}

/// A record that can't be read is one too, and resetting is the way to be rid of it.
fn has_record(store: &Store, address: &Address, output: &Output) -> bool {
    let found = operator::entry(store, &address.name, address.key(), false)
        .map_or(true, |entry| entry.record.is_some());
    if !found {
        address.suggest_client_key(output);
    }
    found
}

pub fn block(Block { address, duration }: &Block, url: &StoreUrl, output: &mut Output) -> Outcome {
    let store = url.open_existing()?;
    let found = has_record(&store, address, output);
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
