//! The W3C extended format of IIS and CloudFront: rows under a `#Fields:` line.

use std::borrow::Cow;
use std::io;

use super::entry::{Flaw, Sink, deliver};
use super::fields::{Columns, Fields};
use super::time::{Clock, Zone};
use crate::replay::lines::Line;

/// Such as `#Version: 1.0`.
pub fn is_directive(line: &[u8]) -> bool {
    let is_name = |byte: &&u8| byte.is_ascii_alphabetic() || b"- ".contains(byte);
    line.strip_prefix(b"#").is_some_and(|rest| rest.iter().find(|byte| !is_name(byte)) == Some(&b':'))
}

pub struct Header {
    names: Vec<String>,
    columns: Result<Columns, Flaw>,
}

impl Header {
    /// `None` unless the line is a `#Fields:` directive.
    pub fn new(line: &[u8], fields: &Fields) -> Option<Self> {
        let line = String::from_utf8_lossy(line);
        let (directive, names) = line.strip_prefix('#')?.split_once(':')?;
        directive.trim().eq_ignore_ascii_case("fields").then(|| {
            let names: Vec<_> = names.split_whitespace().map(str::to_owned).collect();
            Self { columns: fields.columns("W3C", &names, Zone::Utc), names }
        })
    }

    /// Returns the flaw of a line that has no time in its column, and so may be of another format.
    pub fn read(&self, line: Line, clock: &mut Clock, sink: &mut impl Sink) -> io::Result<Option<Flaw>> {
        let text = line.text.trim_ascii();
        let columns = match &self.columns {
            Ok(_) if is_directive(text) => return Ok(Some("it is a directive".into())),
            Ok(columns) => columns,
            Err(flaw) => return Ok(Some(flaw.clone())),
        };
        let mut cells: Vec<_> = text.split(|&byte| byte == b'\t').map(unquoted).collect();
        if cells.len() != self.names.len() {
            cells = words(text);
        }
        let cell = |at: usize| Cow::from(cells.get(at).copied().unwrap_or_default());
        let entry = match columns.entry(&self.names, cell, clock) {
            Err(flaw) => return Ok(Some(flaw)),
            Ok(_) if cells.len() != self.names.len() => {
                Err(format!("it has {} fields, but #Fields names {}", cells.len(), self.names.len()).into())
            }
            entry => entry,
        };
        deliver(entry, line, sink).map(|()| None)
    }
}

/// A word in quotes may have spaces.
fn words(mut text: &[u8]) -> Vec<&[u8]> {
    let mut words = Vec::new();
    while let Some(&first) = text.first() {
        let is_end =
            |&at: &usize| text[at].is_ascii_whitespace() && (first != b'"' || at > 1 && text[at - 1] == b'"');
        let (word, rest) = text.split_at((1..text.len()).find(is_end).unwrap_or(text.len()));
        words.push(unquoted(word));
        text = rest.trim_ascii_start();
    }
    words
}

fn unquoted(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        [b'"', inner @ .., b'"'] => inner,
        cell => cell,
    }
}
