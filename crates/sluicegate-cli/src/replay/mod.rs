//! `replay`. `docs/guides/replay.md` is its manual.
//!
//! No client's calls affect another's. So the requests are sorted by client and then by time, and
//! each client's are decided in one go. The order of the lines and the files then makes no difference.

mod addresses;
mod clients;
mod format;
mod input;
mod intake;
mod lines;
mod meter;
mod progress;
mod report;
mod sort;
mod suggest;
mod timeline;
mod traffic;
mod trial;

use std::path::PathBuf;
use std::process::ExitCode;

use self::input::Input;
use self::progress::Progress;
use self::report::{PageFile, Report};
use self::sort::Request;
use self::suggest::{Peaks, Share};
use self::trial::Trial;
use crate::failure::Outcome;
use crate::output::Output;

pub const EXAMPLES: &str = "\
Examples:
  sluicegate replay /var/log/nginx/access.log* --suggest 99.9
  sluicegate replay access.log --rules 100/minute --rules '10/s burst=50' --html report.html
  sluicegate replay calls.jsonl --key-field user.id --rules 1000/day";

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("question").args(["rules", "suggest"]).required(true).multiple(true)))]
pub struct Arguments {
    /// Servers' access logs, JSON lines or CSV, plain or gzipped, in any order; by default standard input
    #[arg(value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// Rules to try, such as '10/s; 1000/day'; repeat it to compare
    #[arg(long)]
    rules: Vec<String>,
    /// Find the tightest limits that refuse nothing of this percentage of clients
    #[arg(long, value_name = "PERCENT")]
    suggest: Option<Share>,
    /// Also write a page, with a chart of allowed and refused over time
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// How many of the clients hit hardest to list
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    #[command(flatten)]
    format: format::Options,
}

pub fn replay(arguments: &Arguments, output: &mut Output) -> Outcome {
    let trial = |rules: &String| Trial::new(rules, arguments.top);
    let mut trials = arguments.rules.iter().map(trial).collect::<Result<Vec<_>, _>>()?;
    let mut peaks = arguments.suggest.map(Peaks::new);
    let inputs = Input::all(&arguments.logs)?;
    let page = arguments.html.as_deref().map(|path| PageFile::new(path, &inputs)).transpose()?;

    let mut progress = Progress::new();
    let (traffic, mut sorted) = intake::read(&inputs, &arguments.format, &mut progress)?;
    let mut timeline = traffic.days.timeline();
    let (mut next, mut done) = (sorted.pop()?, 0);
    for (client, key) in (0..).zip(&traffic.keys) {
        while let Some(Request { time, .. }) = next.filter(|request| request.client == client) {
            let bar = timeline.add(time);
            trials.iter_mut().for_each(|trial| trial.decide(time, bar));
            peaks.iter_mut().for_each(|peaks| peaks.add(time));
            (next, done) = (sorted.pop()?, done + 1);
            progress.step(|| format!("replaying: {}%", done * 100 / traffic.requests));
        }
        trials.iter_mut().for_each(|trial| trial.end_client(key));
        peaks.iter_mut().for_each(Peaks::end_client);
    }
    drop(progress);

    let report = Report { traffic: &traffic, trials, advice: peaks.map(Peaks::advice), timeline };
    if let Some(page) = page {
        page.write(&report)?;
    }
    output.either(&report.json(), &report.text())?;
    Ok(ExitCode::SUCCESS)
}
