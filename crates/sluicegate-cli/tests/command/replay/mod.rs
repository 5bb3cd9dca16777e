//! `replay`.

mod deciding;
mod formats;
mod inputs;
mod reporting;

use std::fs;

use jiff::Timestamp;
use serde_json::Value;

use crate::process::{Place, Ran};

/// 2026-03-05 10:00:00 UTC.
const START: u64 = 1_772_704_800;

/// A folder with those files, and a store that can't be opened: a replay must not need one.
fn place_with(files: &[(&str, &[u8])]) -> Place {
    let place = Place::at("nonsense://");
    files.iter().for_each(|(name, content)| fs::write(place.folder.path().join(name), content).unwrap());
    place
}

fn replay(log: impl AsRef<[u8]>, options: &[&str]) -> Ran {
    place_with(&[("log", log.as_ref())]).run_with(["replay", "log"].iter().chain(options))
}

/// The report under `1/minute`, and any further options.
#[track_caller]
fn report(log: impl AsRef<[u8]>, options: &[&str]) -> Value {
    replay(log, &[&["--json", "--rules", "1/minute"], options].concat()).json(0)
}

/// A combined log's line, so many seconds after the start.
fn line(client: &str, second: u64) -> String {
    let time = Timestamp::from_second((START + second) as i64).unwrap().strftime("%d/%b/%Y:%H:%M:%S");
    format!("{client} - - [{time} +0000] \"GET / HTTP/1.1\" 200 5 \"-\" \"curl/8\"\n")
}
