//! `top`.

use std::cmp::Reverse;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sluicegate::operator::{self, Entry};
use sluicegate::{Section, Store, host};

use crate::failure::{Failure, Outcome};
use crate::output::{Output, table};
use crate::store::StoreUrl;
use crate::{record, text};

const HOME_AND_CLEAR: &str = "\x1b[H\x1b[2J";
/// Of a key, so that a row fits a line.
const LONGEST_SHOWN: usize = 60;

#[derive(clap::Args)]
#[command(
    after_help = "On a terminal it refreshes until Ctrl-C. Elsewhere, and with --json, it prints once."
)]
pub struct Arguments {
    /// Only this limiter's keys
    name: Option<String>,
    /// How many keys to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    rows: u16,
    /// The least pause between refreshes
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = host::duration_from_text)]
    interval: Duration,
    /// Print this many times, then stop
    #[arg(long, value_name = "N")]
    times: Option<u64>,
}

pub fn top(arguments: &Arguments, store: &StoreUrl, output: &mut Output) -> Outcome {
    let store = store.open_existing()?;
    let is_live = io::stdout().is_terminal() && !output.is_json;
    let mut pause = Duration::ZERO;
    for _ in 0..arguments.times.unwrap_or(if is_live { u64::MAX } else { 1 }) {
        std::thread::sleep(pause);
        let start = Instant::now();
        let found = arguments.heaviest(&store);
        // A store with many keys is left alone for most of the time.
        pause = arguments.interval.max(start.elapsed() * 4);
        if is_live && let Err(failure) = &found {
            writeln!(output, "{HOME_AND_CLEAR}{}", text::harmless(&failure.to_string()))?;
            output.flush()?;
            continue;
        }
        let (heaviest, keys) = found?;

        let rows = table([">USED", "PER", "BLOCKED", "NAME", "KEY"], heaviest.iter().map(row));
        let clear = if is_live { HOME_AND_CLEAR } else { "" };
        let page = format!("{clear}{}: {}\n{rows}", text::harmless(store.url()), text::count(keys, "key"));
        output.either(
            &json!({ "keys": keys, "top": Value::from_iter(heaviest.iter().map(record::as_json)) }),
            &page,
        )?;
        output.flush()?;
    }
    Ok(ExitCode::SUCCESS)
}

impl Arguments {
    /// The heaviest first, and how many keys there are.
    fn heaviest(&self, store: &Store) -> Result<(Vec<Entry>, u64), Failure> {
        let (mut heaviest, mut keys, rows) = (Vec::new(), 0, usize::from(self.rows));
        let cut = |entries: &mut Vec<Entry>| {
            entries.sort_by(|one, other| rank(one).cmp(&rank(other)));
            entries.truncate(rows);
        };
        for entry in operator::entries(store, self.name.as_deref())? {
            heaviest.push(entry?);
            keys += 1;
            if heaviest.len() > rows * 2 {
                cut(&mut heaviest);
            }
        }
        cut(&mut heaviest);
        Ok((heaviest, keys))
    }
}

fn rank(entry: &Entry) -> (Reverse<u64>, &str, &[u8]) {
    (Reverse(fullest(entry).map_or(0, |section| section.used)), &entry.name, &entry.key)
}

fn fullest(entry: &Entry) -> Option<&Section> {
    record::sections(entry).iter().max_by_key(|section| (section.used, Reverse(section.period)))
}

fn row(entry: &Entry) -> [String; 5] {
    let mut key = text::key(&entry.key);
    if let Some((cut, _)) = key.char_indices().nth(LONGEST_SHOWN) {
        key.replace_range(cut.., "...");
    }
    [
        fullest(entry).map_or(0, |section| section.used).to_string(),
        fullest(entry).map(|section| text::period(section.period)).unwrap_or_default(),
        record::blocked_for(entry).map(text::wait).unwrap_or_default(),
        entry.name.clone(),
        key,
    ]
}
