//! What the logs hold, whatever the rules.

use std::collections::BTreeSet;
use std::fmt;

use super::clients::Key;
use super::format::Source;
use super::timeline::Days;
use crate::text;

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

#[derive(Default)]
pub struct Traffic {
    pub requests: u64,
    pub skipped: u64,
    pub first_skipped: Option<Skip>,
    /// The files of which every line was skipped.
    pub unread_files: Vec<String>,
    /// Each client's key, by its number.
    pub keys: Vec<Key>,
    /// How many requests were read in each way.
    pub sources: Vec<(Source<'static>, u64)>,
    /// Signs that the keys aren't the clients'.
    pub warnings: Vec<String>,
    pub days: Days,
    pub has_fractions: bool,
}

impl Traffic {
    pub fn key_fields(&self) -> BTreeSet<&str> {
        self.sources.iter().map(|(source, _)| &*source.key_field).collect()
    }
}

/// The start of some log text, made safe.
pub fn excerpt(bytes: &[u8], most: usize) -> String {
    if bytes.len() > most { text::key(&bytes[..most]) + "..." } else { text::key(bytes) }
}
