//! What a replay found, in the words and tables that the terminal and the page share.

mod chart;
mod json;
mod page;

use std::time::Duration;

use jiff::Timestamp;

pub use self::page::PageFile;
use super::format::Source;
use super::suggest::Advice;
use super::timeline::Timeline;
use super::traffic::{Traffic, excerpt};
use super::trial::Trial;
use crate::output;
use crate::text::{self, count};

/// How many bytes of a key a table shows.
const KEY_WIDTH: usize = 100;

pub struct Report<'a> {
    pub traffic: &'a Traffic,
    pub trials: Vec<Trial<'a>>,
    pub advice: Option<Advice>,
    pub timeline: Timeline,
}

/// A heading that begins with `>` has its column on the right. The cells are safe on a terminal.
struct Table<const N: usize> {
    headings: [&'static str; N],
    rows: Vec<[String; N]>,
}

impl<const N: usize> Table<N> {
    fn text(self) -> String {
        output::table(self.headings, self.rows)
    }
}

impl Report<'_> {
    pub fn text(&self) -> String {
        let mut parts = vec![self.summary().join("\n")];
        parts.extend(self.comparison().map(Table::text));
        for trial in &self.trials {
            let titled = |table: Table<4>| format!("Hit hardest by {}:\n{}", title(trial), table.text());
            parts.extend(hardest_hit(trial).map(titled));
        }
        parts.extend(self.suggestions().map(|(lead, table)| format!("{lead}:\n{}", table.text())));
        parts.join("\n\n")
    }

    fn summary(&self) -> Vec<String> {
        let traffic = self.traffic;
        let fields: Vec<_> = traffic.key_fields().into_iter().map(text::harmless).collect();
        let [first, last] = [traffic.days.whole().first, traffic.days.whole().last].map(date_and_time);
        let (requests, clients) = (count(traffic.requests, "request"), count(self.clients(), "client"));
        let mut lines =
            vec![format!("{requests} from {clients} (by {}), {first} to {last} UTC.", fields.join(", "))];
        lines.extend(traffic.sources.iter().map(|(source, requests)| reading(source, *requests)));
        lines.extend(traffic.warnings.iter().cloned());
        if let Some(skip) = &traffic.first_skipped {
            lines.push(format!("Skipped {}. The first is {skip}", count(traffic.skipped, "line")));
        }
        if !traffic.unread_files.is_empty() {
            lines.push(format!(
                "No line could be read in {}.",
                text::harmless(&traffic.unread_files.join(", "))
            ));
        }
        if !traffic.has_fractions {
            lines.push(
                "Times are whole seconds, so the requests of one second count as simultaneous.".to_owned(),
            );
        }
        lines
    }

    fn comparison(&self) -> Option<Table<7>> {
        let row = |trial: &Trial| {
            let delayed = match trial.delayed {
                0 => "0".to_owned(),
                calls => format!("{calls}, up to {}", text::wait(Duration::from_micros(trial.longest_delay))),
            };
            [
                title(trial),
                trial.total.allowed.to_string(),
                delayed,
                trial.total.refused.to_string(),
                percent(trial.total.refused, self.traffic.requests),
                trial.clients_refused.to_string(),
                percent(trial.clients_refused, self.clients()),
            ]
        };
        let headings = ["RULES", ">ALLOWED", ">DELAYED", ">REFUSED", ">SHARE", ">CLIENTS REFUSED", ">SHARE"];
        (!self.trials.is_empty()).then(|| Table { headings, rows: self.trials.iter().map(row).collect() })
    }

    /// With the words that lead up to them.
    fn suggestions(&self) -> Option<(String, Table<3>)> {
        let advice = self.advice.as_ref()?;
        let each = advice.suggestions.iter().map(|it| (it.rules(), it.clients_refused));
        let row =
            |(rules, refused): (String, u64)| [rules, refused.to_string(), percent(refused, self.clients())];
        let rows = each.chain([(advice.rules(), advice.clients_refused)]).map(row).collect();
        let lead =
            format!("The tightest limits that each leave {}% of clients untouched", advice.share.percent());
        Some((lead, Table { headings: ["RULES", ">CLIENTS REFUSED", ">SHARE"], rows }))
    }

    fn clients(&self) -> u64 {
        self.traffic.keys.len() as u64
    }
}

fn reading(source: &Source, requests: u64) -> String {
    let Source { format, key_field, forwarded_field, time_field } = source;
    let header = forwarded_field.as_ref().map(|field| format!(" and {field}")).unwrap_or_default();
    let requests = count(requests, "request");
    text::harmless(&format!(
        "Read {requests} as {format}, with the client from {key_field}{header} and the time from {time_field}."
    ))
}

fn title(trial: &Trial) -> String {
    text::harmless(&trial.rules)
}

fn hardest_hit(trial: &Trial) -> Option<Table<4>> {
    let rows = trial.hardest_hit.iter().map(|victim| {
        let (requests, refused) = (victim.requests, victim.refused.0);
        [
            excerpt(victim.key, KEY_WIDTH),
            requests.to_string(),
            refused.to_string(),
            percent(refused, requests),
        ]
    });
    let headings = ["CLIENT", ">REQUESTS", ">REFUSED", ">SHARE"];
    (!trial.hardest_hit.is_empty()).then(|| Table { headings, rows: rows.collect() })
}

/// Never rounded to none or all.
fn percent(part: u64, whole: u64) -> String {
    match 100.0 * part as f64 / whole as f64 {
        share if part > 0 && share < 0.01 => "<0.01%".to_owned(),
        share if part < whole && share > 99.99 => ">99.99%".to_owned(),
        share => format!("{share:.2}%"),
    }
}

fn instant(time: u64) -> Timestamp {
    Timestamp::from_microsecond(time as i64).expect("times are checked as they are read")
}

fn date_and_time(time: u64) -> String {
    instant(time).strftime("%Y-%m-%d %H:%M:%S").to_string()
}
