//! `clear`.

use std::process::ExitCode;

use serde_json::json;
use sluicegate::operator::{self, Urgency};

use crate::failure::{self, Outcome};
use crate::output::Output;
use crate::store::StoreUrl;
use crate::text;

#[derive(clap::Args)]
#[command(
    after_help = "Overrides stay, and so do leases, since their work may still be running. Memcached can't be cleared this way."
)]
pub struct Arguments {
    /// Only this limiter's
    name: Option<String>,
}

pub fn clear(Arguments { name }: &Arguments, url: &StoreUrl, output: &mut Output) -> Outcome {
    // A script that starts afresh before each run must also work before the first.
    if let Some(missing) = url.missing()? {
        failure::warn(&missing, output.is_json);
        output.either(&json!({ "name": name, "cleared": 0 }), "cleared 0 keys")?;
        return Ok(ExitCode::SUCCESS);
    }
    let store = url.open_existing()?;
    let cleared = operator::clear(&store, name.as_deref())?;
    url.save(&store, Urgency::Now);
    let under = name.as_ref().map_or(String::new(), |name| format!(" under {name}"));
    let words = format!("cleared {}{under} in {}", text::count(cleared, "key"), text::harmless(store.url()));
    output.either(&json!({ "name": name, "cleared": cleared }), &words)?;
    Ok(ExitCode::SUCCESS)
}
