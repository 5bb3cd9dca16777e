//! Getting at what the server wrote, inside what a terminal, a container or a log shipper has put around it.
//!
//! A container runtime splits a line at 16 KB. The pieces are not joined again.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::{memchr, memchr_iter, memmem};
use regex::bytes::Regex;

use super::entry::{Entry, Flaw};
use super::fields::Fields;
use super::json::{self, Object};
use super::text::TextReader;
use super::time::Clock;

/// The fields in which Docker, shippers, journald, Google Cloud, Splunk, CloudWatch and Loki keep the line.
const ENVELOPES: [&str; 8] = ["log", "message", "msg", "MESSAGE", "textPayload", "_raw", "@message", "line"];
const MAX_LAYERS: u8 = 4;

/// The lines that grep, tail and journalctl put between a log's own.
pub fn is_separator(line: &[u8]) -> bool {
    line == b"--" || line.starts_with(b"-- ") || line.starts_with(b"==> ") && line.ends_with(b" <==")
}

/// Reads the lines that need no header.
pub struct LineReader<'a> {
    pub fields: Fields<'a>,
    pub text: TextReader,
    pub clock: Clock<'a>,
}

impl LineReader<'_> {
    /// `None` if the line has no known format.
    pub fn read<'a>(&mut self, line: &'a [u8]) -> Option<Result<Entry<'a>, Flaw>> {
        self.unwrap(line, MAX_LAYERS)
    }

    fn unwrap<'a>(&mut self, line: &'a [u8], layers: u8) -> Option<Result<Entry<'a>, Flaw>> {
        if let Cow::Owned(inner) = without_colours(line) {
            return self.unwrap_inner(&inner, layers);
        }
        if is_folded(line) {
            return Some(Err("syslog has folded several requests into it".into()));
        }
        // An object that follows a request is its body.
        if let Some((prefix, rest)) = split_at_object(line) {
            let is_bare = matches!(prefix, b"" | b"[");
            if is_bare || self.text.split(prefix).is_none() {
                match json::parse(rest) {
                    Some(object) => return Some(self.read_object(&object, layers)),
                    None if is_bare => return Some(Err(json::NOT_ONE_OBJECT.into())),
                    None => {}
                }
            }
        }
        self.text.read(line, &mut self.clock)
    }

    fn unwrap_inner(&mut self, inner: &[u8], layers: u8) -> Option<Result<Entry<'static>, Flaw>> {
        let entry = self.unwrap(inner.trim_ascii(), layers.checked_sub(1)?)?;
        Some(entry.and_then(Entry::checked).map(Entry::into_owned))
    }

    fn read_object(&mut self, object: &Object, layers: u8) -> Result<Entry<'static>, Flaw> {
        // Vector's `source_ip` is the machine that sent it the line.
        let is_shippers =
            |it: &Entry| it.source.time_field.starts_with('@') || it.source.key_field == "source_ip";
        let outer = json::entry(object, &self.fields, &mut self.clock);
        if outer.as_ref().is_ok_and(|entry| !is_shippers(entry)) {
            return outer;
        }
        let lines = ENVELOPES.iter().filter_map(|&name| object.get(name)?.as_str());
        let mut lines = lines.filter(|line| !line.trim().contains('\n'));
        match lines.find_map(|line| self.unwrap_inner(line.as_bytes(), layers)) {
            Some(inner) => inner.or_else(|flaw| outer.or(Err(flaw))),
            None => outer,
        }
    }
}

fn without_colours(line: &[u8]) -> Cow<'_, [u8]> {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*[mK]").expect("it is valid"));
    if memchr(0x1b, line).is_some() { COLOUR.replace_all(line, &b""[..]) } else { line.into() }
}

fn is_folded(line: &[u8]) -> bool {
    let prefix = || &line[..memchr(b'"', line).unwrap_or(line.len())];
    line.ends_with(b"]") && memmem::find(prefix(), b"message repeated ").is_some()
}

fn split_at_object(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let start = memchr_iter(b'{', line).find(|&at| line[at + 1..].trim_ascii_start().starts_with(b"\""))?;
    Some((line[..start].trim_ascii_end(), &line[start..]))
}
