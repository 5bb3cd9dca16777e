//! Reading all the logs.

use std::collections::BTreeSet;
use std::fmt;
use std::io;

use sluicegate_core::bounds::SECOND;

use super::clients::{Clients, Key};
use super::format::{Options, Parser, Sink};
use super::input::{Input, unreadable};
use super::lines::{Line, each_line};
use super::progress::Progress;
use super::sort::{Request, Sorted, Sorter};
use super::timeline::Days;
use crate::failure::Failure;
use crate::text;

/// How many bytes of a skipped line are shown.
const EXCERPT: usize = 200;

pub struct Skip {
    pub file: String,
    pub line: u64,
    pub reason: String,
    pub excerpt: String,
}

impl fmt::Display for Skip {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { file, line, reason, excerpt } = self;
        write!(formatter, "line {line} of {} ({}): {excerpt}", text::harmless(file), text::harmless(reason))
    }
}

/// What the logs hold, whatever the rules.
#[derive(Default)]
pub struct Traffic {
    pub requests: u64,
    pub skipped: u64,
    pub first_skipped: Option<Skip>,
    /// The files of which every line was skipped.
    pub unread_files: Vec<String>,
    /// Each client's key, by its number.
    pub keys: Vec<Key>,
    pub key_fields: BTreeSet<String>,
    pub days: Days,
    pub has_fractions: bool,
}

impl Traffic {
    pub fn read(
        inputs: &[Input],
        options: &Options,
        mut clients: Clients,
        progress: &mut Progress,
    ) -> Result<(Self, Sorted), Failure> {
        let (mut traffic, mut sorter) = (Self::default(), Sorter::default());
        for (input, position) in inputs.iter().zip(1..) {
            let (requests, skipped) = (traffic.requests, traffic.skipped);
            let mut intake = Intake {
                file: &input.name,
                traffic: &mut traffic,
                clients: &mut clients,
                sorter: &mut sorter,
            };
            let mut parser = Parser::new(options);
            let visit = |line: Line| {
                progress.step(|| format!("reading log {position} of {}: line {}", inputs.len(), line.number));
                parser.read(line, &mut intake)
            };
            let read = input.open().and_then(|source| each_line(source, visit));
            read.map_err(|error| unreadable(&input.name, error))?;
            parser.finish(&mut intake);
            if traffic.requests == requests && traffic.skipped > skipped {
                traffic.unread_files.push(input.name.clone());
            }
        }
        if traffic.requests == 0 {
            return Err(Failure::Other(match traffic.first_skipped {
                Some(skip) => format!("no line could be read; the first is {skip}"),
                None => "there is no request to replay: the logs are empty".to_owned(),
            }));
        }
        traffic.keys = clients.into_keys();
        Ok((traffic, sorter.finish()?))
    }
}

/// Takes what is found in one file.
struct Intake<'a> {
    file: &'a str,
    traffic: &'a mut Traffic,
    clients: &'a mut Clients,
    sorter: &'a mut Sorter,
}

impl Sink for Intake<'_> {
    fn request(&mut self, time: u64, key: &[u8], key_field: &str) -> io::Result<()> {
        let traffic = &mut *self.traffic;
        traffic.requests += 1;
        traffic.days.add(time);
        traffic.has_fractions |= !time.is_multiple_of(SECOND);
        if !traffic.key_fields.contains(key_field) {
            traffic.key_fields.insert(key_field.to_owned());
        }
        self.sorter.push(Request { client: self.clients.number(key), time })
    }

    fn skip(&mut self, line: Line, reason: &str) {
        self.traffic.skipped += 1;
        self.traffic.first_skipped.get_or_insert_with(|| Skip {
            file: self.file.to_owned(),
            line: line.number,
            reason: reason.to_owned(),
            excerpt: excerpt(line.text, EXCERPT),
        });
    }
}

/// The start of some log text, made safe.
pub fn excerpt(bytes: &[u8], most: usize) -> String {
    if bytes.len() > most { text::key(&bytes[..most]) + "..." } else { text::key(bytes) }
}
