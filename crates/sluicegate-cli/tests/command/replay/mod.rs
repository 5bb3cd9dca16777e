//! `replay`.

mod clients;
mod deciding;
mod formats;
mod inputs;
mod reporting;
mod servers;
mod wrappers;

use std::fs;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::process::{Place, Ran};

/// 2026-03-05 10:00:00 UTC.
const START: u64 = 1_772_704_800;
const TIME: &str = "2026-03-05T10:00:00Z";
const CLIENT: &str = "203.0.113.7";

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

#[track_caller]
fn assert_one_request(log: impl AsRef<[u8]>, options: &[&str], key: &str, time: &str) {
    let found = report(&log, &[&["--rules", "0/s"], options].concat());
    assert_eq!(
        json!([
            found["requests"],
            found["skipped"],
            found["results"][1]["hardest_hit"][0]["key"],
            found["from"]
        ]),
        json!([1, 0, key, time]),
        "{}",
        log.as_ref().escape_ascii()
    );
}

/// A combined log's line, so many seconds after the start.
fn line(client: &str, second: u64) -> String {
    let time = Timestamp::from_second((START + second) as i64).unwrap().strftime("%d/%b/%Y:%H:%M:%S");
    format!("{client} - - [{time} +0000] \"GET / HTTP/1.1\" 200 5 \"-\" \"curl/8\"\n")
}
