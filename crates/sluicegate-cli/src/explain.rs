//! `explain`.

use std::process::ExitCode;
use std::time::Duration;

use serde_json::{Value, json};
use sluicegate_core::{Algorithm, Rule, parse_rules};

use crate::failure::Outcome;
use crate::output::Output;
use crate::text::{self, count};

const SHORTER_MONTH: &str = " In a month that lacks that day, the count starts afresh on the last.";

#[derive(clap::Args)]
pub struct Arguments {
    /// Such as 100/minute, or '10/s burst=50; 1000/day'
    #[arg(required = true)]
    rules: Vec<String>,
}

pub fn explain(arguments: &Arguments, output: &mut Output) -> Outcome {
    let rules = parse_rules(&arguments.rules.join(" "))?;
    let worst_burst = rules.iter().map(|rule| rule.worst().at_once).min();
    let mut parts: Vec<_> =
        rules.iter().map(|rule| format!("{}\n  {}", rule.text, sentences(rule).join("\n  "))).collect();
    parts.extend(match worst_burst {
        None => Some(
            "unlimited\n  Every call is allowed unless its key is blocked, and nothing is counted."
                .to_owned(),
        ),
        Some(most) => (rules.len() > 1).then(|| {
            format!(
                "A call must fit every rule, and a refused one counts in none.\nNo burst is more than {}.",
                count(most, "call")
            )
        }),
    });
    let describe = |rule: &Rule| {
        json!({
            "text": rule.text,
            "algorithm": rule.algorithm.as_str(),
            "count": rule.count,
            "period": Duration::from_micros(rule.period).as_secs_f64(),
            "meaning": sentences(rule).join(" "),
            "worst_burst": rule.worst().at_once,
            "worst_period": rule.worst().in_a_period,
        })
    };
    let json = json!({ "rules": Value::from_iter(rules.iter().map(describe)), "worst_burst": worst_burst });
    output.either(&json, &parts.join("\n\n"))?;
    Ok(ExitCode::SUCCESS)
}

fn sentences(rule: &Rule) -> Vec<String> {
    let wait = |micros| text::wait(Duration::from_micros(micros));
    let period = text::period(Duration::from_micros(rule.period));
    let mut sentences = vec![meaning(rule, &period)];
    if rule.queue > 0 {
        let more = count(rule.queue, "more call");
        sentences
            .push(format!("Up to {more} can be queued, and each is told how long to wait for its turn."));
    }
    if rule.block > 0 && rule.count > 0 {
        sentences.push(format!("A refusal blocks the key for {}.", wait(rule.block)));
    }
    if rule.block_max > 0 {
        let most = wait(rule.block_max);
        sentences.push(format!(
            "Each further block is twice as long, up to {most}, until the key has gone {most} without one."
        ));
    }
    if rule.count > 0 {
        let (at_once, in_a_period) = (count(rule.worst().at_once, "call"), rule.worst().in_a_period);
        let span = if period.contains(' ') { period } else { format!("one {period}") };
        sentences.push(format!("At worst: {at_once} at once, and {in_a_period} within {span}."));
    }
    sentences
}

fn meaning(rule: &Rule, period: &str) -> String {
    let (calls, burst) = (count(rule.count, "call"), count(rule.burst, "call"));
    match (rule.algorithm, rule.zone()) {
        _ if rule.count == 0 => "Every call is refused.".to_owned(),
        (Algorithm::SlidingLog, _) => format!("Never more than {calls} in any {period}."),
        (Algorithm::FixedWindow, Some(zone)) if rule.anchor().is_some() => {
            let (window, shorter) = match rule.months() {
                0 => (period.to_owned(), ""),
                1 => ("month".to_owned(), SHORTER_MONTH),
                months => (format!("{months} months"), SHORTER_MONTH),
            };
            let start = rule.anchor().unwrap_or_default().replace('T', " at ");
            format!("Up to {calls} in each {window}, counted from {start} in {zone}.{shorter}")
        }
        (Algorithm::FixedWindow, Some(zone)) => {
            let unit = match period {
                "7 days" => "week (from Monday)",
                "30 days" => "month",
                "365 days" => "year",
                unit => unit,
            };
            format!("Up to {calls} in each calendar {unit} in {zone}. The count starts afresh with the next.")
        }
        (Algorithm::FixedWindow, None) => {
            format!("Up to {calls} in the {period} from a key's first call. The count then starts afresh.")
        }
        (Algorithm::SlidingWindow, _) => {
            format!(
                "About {calls} in any {period}: a window's calls count in full, and then fade over the next window."
            )
        }
        _ if rule.is_stepped() => {
            format!("A key can save up {burst}, and gets back {} after each whole {period}.", rule.count)
        }
        _ if rule.burst == 1 => format!("Calls are spaced evenly, {} to each {period}.", rule.count),
        _ => format!(
            "A key can save up {burst}, and gets back {} every {period}, a little at a time.",
            rule.count
        ),
    }
}
