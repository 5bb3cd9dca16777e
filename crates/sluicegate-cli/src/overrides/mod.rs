//! `override` and `overrides`.

mod mistakes;

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

use serde_json::{Value, json};
use sluicegate::operator::{self, Urgency};
use sluicegate::{InFlightLimiter, Limiter, NewOverride, Override, Target};

use crate::failure::{self, Failure, Outcome};
use crate::output::{Output, table};
use crate::store::StoreUrl;
use crate::text;

const EXAMPLES: &str = "\
Examples:
  sluicegate override api acme 500/minute --for 6h --note \"launch day\"
  sluicegate override api --network 10.0.0.0/8 unlimited
  sluicegate override api --prefix trial: 10/minute
  sluicegate override api --all 50/minute --for 30m
  sluicegate override downloads acme 8 --in-flight
  sluicegate override api acme --remove";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Change {
    /// The limiter's name
    name: String,
    /// The key, unless an option says which keys; then the rules, or `unlimited`
    #[arg(value_name = "[KEY] LIMIT")]
    words: Vec<OsString>,
    /// For the addresses in this network, such as 10.0.0.0/8
    #[arg(long, group = "keys")]
    network: Option<String>,
    /// For the keys that begin with this
    #[arg(long, group = "keys", allow_hyphen_values = true)]
    prefix: Option<OsString>,
    /// For every key that no other override is for
    #[arg(long, group = "keys")]
    all: bool,
    /// End it by itself after this long, such as 6h
    #[arg(long = "for", value_name = "DURATION", value_parser = text::parse_duration)]
    duration: Option<Duration>,
    /// Why, for whoever lists the overrides
    #[arg(long, allow_hyphen_values = true)]
    note: Option<String>,
    /// For the in-flight limiter of that name; the limit is then a number
    #[arg(long)]
    in_flight: bool,
    /// Remove the override
    #[arg(long, conflicts_with_all = ["duration", "note"])]
    remove: bool,
}

#[derive(clap::Args)]
pub struct Listing {
    /// Only this limiter's
    name: Option<String>,
}

impl Change {
    /// The target, and the limit unless the override is to be removed.
    fn read(&self) -> Result<(Target, Option<String>), Failure> {
        let misuse = |message: &str| Err(Failure::Other(message.to_owned()));
        let (target, rest) = match (&self.network, &self.prefix, &self.words[..]) {
            (Some(network), _, rest) => (Target::network(network), rest),
            (_, Some(prefix), rest) => (Target::prefix(prefix.as_encoded_bytes()), rest),
            (.., rest) if self.all => (Target::All, rest),
            (.., [key, rest @ ..]) => (Target::key(key.as_encoded_bytes()), rest),
            _ => return misuse("say which keys: give one, or use --network, --prefix or --all"),
        };
        match (rest, self.remove) {
            ([], true) => Ok((target, None)),
            (_, true) => misuse("--remove takes no limit: give only the name and which keys"),
            ([], false) => misuse(
                "give both the keys and their limit, as in `override api acme 500/minute` or `override api --all 500/minute`",
            ),
            _ => Ok((target, Some(Vec::from_iter(rest.iter().map(|word| word.to_string_lossy())).join(" ")))),
        }
    }

    fn with_options(&self, new: NewOverride) -> NewOverride {
        self.duration
            .into_iter()
            .fold(new.with_note(self.note.clone().unwrap_or_default()), NewOverride::lasting)
    }
}

pub fn change(change: &Change, url: &StoreUrl, output: &mut Output) -> Outcome {
    let (target, limit) = change.read()?;
    let store = if change.remove { url.open_existing() } else { url.open_or_begin() }?;
    let (rates, slots) =
        (Limiter::new(&change.name, "unlimited", &store)?, InFlightLimiter::new(&change.name, 0, &store)?);
    let whose = format!(
        "{} under {}{}",
        in_words(&target),
        change.name,
        if change.in_flight { " (in flight)" } else { "" }
    );
    let mut json = target_as_json(&change.name, change.in_flight, &target);
    let words = if let Some(limit) = limit {
        let new = change.with_options(NewOverride::new(target.clone(), &limit));
        if change.in_flight { slots.set_override(new) } else { rates.set_override(new) }?;
        if let Target::Key(key) = &target {
            let of_usage = || mistakes::about_usage(&rates, key).filter(|_| !change.in_flight);
            if let Some(advice) = mistakes::about_key(key).or_else(of_usage) {
                failure::warn(&advice, output.is_json);
            }
        }
        json["limit"] = limit.trim().into();
        json["lasts_for"] = change.duration.map(|it| it.as_secs_f64()).into();
        format!("{whose} is now {}, {}", text::harmless(limit.trim()), lasting(change.duration))
    } else {
        let found =
            if change.in_flight { slots.remove_override(&target) } else { rates.remove_override(&target) }?;
        json["found"] = found.into();
        format!("{whose} {}", if found { "has no override any more" } else { "had no override to remove" })
    };
    url.save(&store, Urgency::Now);
    output.either(&json, &words)?;
    Ok(ExitCode::SUCCESS)
}

pub fn list(Listing { name }: &Listing, url: &StoreUrl, output: &mut Output) -> Outcome {
    let store = url.open_existing()?;
    let mut overrides = operator::overrides(&store)?;
    overrides.retain(|it| name.as_ref().is_none_or(|name| *name == it.name));
    let now = operator::now(&store);
    let row = |it: &Override| {
        let limit = format!("{}{}", text::harmless(&it.limit), if it.in_flight { " in flight" } else { "" });
        let ends_in = time_left(it, now).map_or("never".to_owned(), text::wait);
        let (kind, pattern) = (it.target.kind().to_owned(), text::key(it.target.pattern()));
        [it.name.clone(), kind, pattern, limit, ends_in, text::harmless(&it.note)]
    };
    let words = match (&overrides[..], name) {
        ([], Some(name)) => format!("{} has no overrides", text::harmless(name)),
        ([], None) => "there are no overrides".to_owned(),
        _ => table(["NAME", "KIND", "FOR", "LIMIT", "ENDS IN", "NOTE"], overrides.iter().map(row)),
    };
    output.either(&Value::from_iter(overrides.iter().map(|it| as_json(it, now))), &words)?;
    Ok(ExitCode::SUCCESS)
}

/// A line about the override that a key is under.
pub fn describe(it: &Override, now: u64) -> String {
    let note = if it.note.is_empty() { String::new() } else { format!(": {}", text::harmless(&it.note)) };
    let (limit, kind) = (text::harmless(&it.limit), if it.in_flight { " in flight" } else { "" });
    format!(
        "limit {limit}{kind}, by the override for {}, {}{note}",
        in_words(&it.target),
        lasting(time_left(it, now))
    )
}

pub fn as_json(it: &Override, now: u64) -> Value {
    let mut json = target_as_json(&it.name, it.in_flight, &it.target);
    json["limit"] = it.limit.as_str().into();
    json["lasts_for"] = time_left(it, now).map(|left| left.as_secs_f64()).into();
    json["note"] = it.note.as_str().into();
    json["set_at"] = it.set_at.into();
    json
}

fn target_as_json(name: &str, in_flight: bool, target: &Target) -> Value {
    text::with_bytes(
        json!({ "name": name, "in_flight": in_flight, "kind": target.kind() }),
        "pattern",
        target.pattern(),
    )
}

fn in_words(target: &Target) -> String {
    let pattern = text::key(target.pattern());
    match target {
        Target::Key(_) => format!("\"{pattern}\""),
        Target::Network(_) => format!("each address in {pattern}"),
        Target::Prefix(_) => format!("each key that begins with \"{pattern}\""),
        _ => "every key".to_owned(),
    }
}

fn lasting(duration: Option<Duration>) -> String {
    duration.map_or("until it is removed".to_owned(), |duration| format!("for {}", text::wait(duration)))
}

fn time_left(it: &Override, now: u64) -> Option<Duration> {
    it.expires_at.map(|end| Duration::from_micros(end.saturating_sub(now)))
}
