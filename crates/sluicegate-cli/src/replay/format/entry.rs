//! What a line yields: a request, or the reason to skip it.

use std::borrow::Cow;
use std::io;

use sluicegate::host::MAX_KEY;

use crate::replay::lines::Line;

/// Why a line is skipped.
pub type Flaw = Cow<'static, str>;

pub trait Sink {
    fn request(&mut self, entry: Entry) -> io::Result<()>;
    fn skip(&mut self, line: Line, reason: &str);
    /// Whether this header gives a client, when its sender has no address.
    fn believes(&self, header: &[u8]) -> bool;
}

pub fn deliver(entry: Result<Entry, Flaw>, line: Line, sink: &mut impl Sink) -> io::Result<()> {
    match entry.and_then(Entry::checked) {
        Ok(entry) if is_blank(&entry.key) && !sink.believes(&entry.forwarded) => {
            let field = entry.source.key_field;
            sink.skip(
                line,
                &format!("its {field} is empty: behind a Unix socket, give --trusted-proxies unix"),
            );
        }
        Ok(entry) => return sink.request(entry),
        Err(flaw) => sink.skip(line, &flaw),
    }
    Ok(())
}

fn is_blank(value: &[u8]) -> bool {
    matches!(value, b"" | b"-")
}

/// The format and the fields that a request was read from.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Source<'a> {
    pub format: &'static str,
    pub key_field: Cow<'a, str>,
    pub forwarded_field: Option<Cow<'a, str>>,
    pub time_field: Cow<'a, str>,
}

impl Source<'_> {
    pub fn into_owned(self) -> Source<'static> {
        Source {
            format: self.format,
            key_field: self.key_field.into_owned().into(),
            forwarded_field: self.forwarded_field.map(|field| field.into_owned().into()),
            time_field: self.time_field.into_owned().into(),
        }
    }
}

pub struct Entry<'a> {
    pub time: u64,
    pub key: Cow<'a, [u8]>,
    /// `X-Forwarded-For` or `Forwarded`, if the key is the address that sent it. Otherwise it is empty.
    pub forwarded: Cow<'a, [u8]>,
    /// The key's field was picked as the client's address, and not by the user.
    pub expects_address: bool,
    pub source: Source<'a>,
}

impl Entry<'_> {
    pub fn checked(mut self) -> Result<Self, Flaw> {
        if is_blank(&self.forwarded) {
            (self.forwarded, self.source.forwarded_field) = (Cow::default(), None);
        }
        let field = &self.source.key_field;
        match &*self.key {
            // The header may give the client.
            b"" | b"-" if !self.forwarded.is_empty() => Ok(self),
            b"" if field == "remote_addr" => Err(format!(
                "its {field} is empty: behind a Unix socket, log X-Forwarded-For and give --trusted-proxies unix"
            ).into()),
            b"" | b"-" => Err(format!("its {field} is empty").into()),
            key if key.len() > MAX_KEY => {
                Err(format!("its {field} is longer than 64 KiB, the most for a key").into())
            }
            _ => Ok(self),
        }
    }

    pub fn into_owned(self) -> Entry<'static> {
        Entry {
            time: self.time,
            key: self.key.into_owned().into(),
            forwarded: self.forwarded.into_owned().into(),
            expects_address: self.expects_address,
            source: self.source.into_owned(),
        }
    }
}
