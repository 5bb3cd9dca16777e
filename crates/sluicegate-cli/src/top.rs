//! `top`.

use std::cmp::Reverse;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sluicegate::operator::Entry;
use sluicegate::{Store, host};

use crate::failure::{Failure, Outcome};
use crate::output::{Output, table};
use crate::selection::{Selection, Shortfall};
use crate::store::StoreUrl;
use crate::{entry, text};

const HEADINGS: [&str; 8] = [">USED", ">LIMIT", "PER", ">REFUSED", "ROOM IN", "NAME", "KEY", "NOTES"];
const HOME_AND_CLEAR: &str = "\x1b[H\x1b[2J";
/// Of a key, so that a row fits a line.
const LONGEST_SHOWN: usize = 60;

#[derive(clap::Args)]
#[command(
    after_help = "The keys that are being refused come first, and then those that are nearest to their limit. REFUSED is \
        counted on this machine, and starts afresh after a minute with no refusal.\n\nOn a terminal it refreshes until Ctrl-C. Elsewhere, and with --json, it prints once."
)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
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
        let found = arguments.look(&store);
        // A store with many keys is left alone for most of the time.
        pause = arguments.interval.max(start.elapsed() * 4);
        if is_live && let Err(failure) = &found {
            writeln!(output, "{HOME_AND_CLEAR}{}", text::harmless(&failure.to_string()))?;
            output.flush()?;
            continue;
        }
        let Top { first, keys, limited, shortfall } = found?;

        let clear = if is_live { HOME_AND_CLEAR } else { "" };
        let title =
            format!("{}: {}, {limited} limited", text::harmless(store.url()), text::count(keys, "key"));
        output.either(
            &json!({ "keys": keys, "limited": limited, "top": Value::from_iter(first.iter().map(entry::as_json)) }),
            &format!("{clear}{title}\n{}", table(HEADINGS, first.iter().map(row))),
        )?;
        match shortfall {
            Some(failure) if is_live => writeln!(output, "\n{}", text::harmless(&failure.to_string()))?,
            Some(failure) => return Err(failure),
            None => {}
        }
        output.flush()?;
    }
    Ok(ExitCode::SUCCESS)
}

#[derive(Default)]
struct Top {
    first: Vec<Entry>,
    keys: u64,
    limited: u64,
    shortfall: Shortfall,
}

impl Arguments {
    fn look(&self, store: &Store) -> Result<Top, Failure> {
        let (mut top, rows) = (Top::default(), usize::from(self.rows));
        let cut = |entries: &mut Vec<Entry>| {
            entries.sort_by(|one, other| rank(one).cmp(&rank(other)));
            entries.truncate(rows);
        };
        top.shortfall = self.selection.each(store, |entry| {
            (top.keys, top.limited) = (top.keys + 1, top.limited + u64::from(entry.is_limited()));
            top.first.push(entry);
            if top.first.len() > rows * 2 {
                cut(&mut top.first);
            }
            Ok(())
        })?;
        cut(&mut top.first);
        Ok(top)
    }
}

/// Refusals come before room, because a bucket that refuses most calls still has room at many instants.
fn rank(entry: &Entry) -> impl Ord {
    let fullness = entry::fullest(entry).map(|count| (entry::share(count), count.used));
    (
        Reverse((entry.refusals, entry.is_limited() && !is_shadow(entry), entry.shadow_refusals, fullness)),
        &entry.name,
        &entry.key,
    )
}

/// Whether only a limiter in shadow mode has refused it, so that its calls are going through.
fn is_shadow(entry: &Entry) -> bool {
    entry.refusals == 0 && entry.shadow_refusals > 0
}

fn row(entry: &Entry) -> [String; 8] {
    let (fullest, mut key) = (entry::fullest(entry), text::key(&entry.key));
    if let Some((cut, _)) = key.char_indices().nth(LONGEST_SHOWN) {
        key.replace_range(cut.., "...");
    }
    let per = match fullest.and_then(|count| count.period) {
        _ if entry.in_flight => "in flight".to_owned(),
        period => period.map(text::period).unwrap_or_default(),
    };
    let room_in = match entry.room_after() {
        _ if !entry.is_limited() => String::new(),
        Some(wait) => text::wait(wait),
        None if entry.is_shut_out => "never".to_owned(),
        None => "full".to_owned(),
    };
    let refusals = if is_shadow(entry) { entry.shadow_refusals } else { entry.refusals };
    let marks = [
        (entry.blocked_for().is_some(), "blocked"),
        (entry.overridden_by.is_some(), "override"),
        (is_shadow(entry), "shadow"),
        (entry.is_from_copy, "local copy"),
    ];
    let marks = marks.into_iter().filter(|mark| mark.0).map(|mark| mark.1.to_owned());
    [
        fullest.map_or(0, |count| count.used).to_string(),
        entry::limit(if entry.is_shut_out { Some(0) } else { fullest.and_then(|count| count.limit) }),
        per,
        if refusals > 0 { refusals.to_string() } else { String::new() },
        room_in,
        entry.name.clone(),
        key,
        Vec::from_iter(entry.alias.as_deref().map(text::key).into_iter().chain(marks)).join(", "),
    ]
}
