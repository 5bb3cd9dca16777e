//! The few commands that we need of Memcached's text protocol, several at a time.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::time::Duration;

use sluicegate_core::bounds::SECOND;

use crate::store::backend::misconfigured;
use crate::store::remote::MAX_VALUE;
use crate::store::remote::transport::{Address, Answer, Facts, Greeting, Stream};

const MAX_LINE: u64 = 1024;

pub(super) struct Connection {
    pub(super) address: Address,
    reader: BufReader<Stream>,
}

pub(super) struct Stored {
    pub(super) bytes: Vec<u8>,
    /// Changes with every write.
    pub(super) version: u64,
}

pub(super) enum Change<'a> {
    /// Only if the key still has this version or, for none, is still missing.
    Swap {
        key: &'a str,
        version: Option<u64>,
        bytes: Vec<u8>,
        expiry: u64,
    },
    Delete(&'a str),
}

pub(super) enum Effect {
    Made,
    /// The key was not as expected.
    Missed,
    /// With the server's words, such as that it is out of memory.
    Refused(String),
}

impl Connection {
    /// Ends with a round trip, so that no call is sent to a server that accepts connections but is frozen.
    pub(super) fn open(address: &Address, greeting: Greeting) -> io::Result<(Self, Facts)> {
        let reader = BufReader::new(Stream::open(address, None, greeting.timeout)?);
        let (mut connection, mut facts) = (Self { address: address.clone(), reader }, Facts::new());
        let commands = if greeting.asks_settings { "version\r\nstats settings\r\n" } else { "version\r\n" };
        connection.reader.get_mut().send(commands.as_bytes(), greeting.timeout)?;
        let greeted = connection.receive_version().and_then(|()| match greeting.asks_settings {
            true => connection.receive_facts("settings.", &mut facts),
            false => Ok(()),
        });
        greeted.map(|()| (connection, facts)).map_err(|error| match error.kind() {
            ErrorKind::InvalidData => misconfigured(error),
            ErrorKind::UnexpectedEof => {
                io::Error::new(ErrorKind::ConnectionAborted, "it closed the connection at once")
            }
            _ => error,
        })
    }

    pub(super) fn is_quiet(&self) -> bool {
        self.reader.buffer().is_empty() && self.reader.get_ref().is_quiet()
    }

    pub(super) fn ping(&mut self, timeout: Duration) -> io::Result<()> {
        self.reader.get_mut().send(b"version\r\n", timeout)?;
        self.receive_version()
    }

    fn receive_version(&mut self) -> io::Result<()> {
        let line = self.line()?;
        if line.starts_with("VERSION ") { Ok(()) } else { Err(unexpected(&line)) }
    }

    pub(super) fn describe(&mut self, timeout: Duration) -> io::Result<Answer> {
        let mut facts = Facts::new();
        for (command, prefix) in [("stats\r\n", ""), ("stats settings\r\n", "settings.")] {
            self.reader.get_mut().send(command.as_bytes(), timeout)?;
            self.receive_facts(prefix, &mut facts)?;
        }
        let seconds = facts.get("time").and_then(|time| time.parse::<u64>().ok());
        Ok(Answer::Described { clock: seconds.map(|seconds| seconds.saturating_mul(SECOND)), facts })
    }

    fn receive_facts(&mut self, prefix: &str, facts: &mut Facts) -> io::Result<()> {
        // The last line is `END`, or a refusal.
        while let Some(fact) = self.line()?.strip_prefix("STAT ") {
            facts.extend(fact.split_once(' ').map(|(name, value)| (format!("{prefix}{name}"), value.into())));
        }
        Ok(())
    }

    /// The values of those keys that exist.
    pub(super) fn get(&mut self, keys: &[&str], timeout: Duration) -> io::Result<BTreeMap<String, Stored>> {
        let mut values = BTreeMap::new();
        if keys.is_empty() {
            return Ok(values);
        }
        self.reader.get_mut().send(format!("gets {}\r\n", keys.join(" ")).as_bytes(), timeout)?;
        for _ in 0..=keys.len() {
            let line = self.line()?;
            let (key, length, version) = match line.split(' ').collect::<Vec<_>>()[..] {
                ["END"] => return Ok(values),
                ["VALUE", key, _flags, length, version] => (key, length.parse(), version.parse()),
                _ => return Err(unexpected(&line)),
            };
            let (Ok(length), Ok(version)) = (length, version) else { return Err(unexpected(&line)) };
            if version == 0 {
                return Err(misconfigured("it has compare-and-swap turned off: start it without -C"));
            }
            values.insert(key.to_owned(), Stored { bytes: self.block(length)?, version });
        }
        Err(unexpected("more values than there were keys"))
    }

    pub(super) fn send_changes(&mut self, changes: &[Change], timeout: Duration) -> io::Result<()> {
        let mut commands = Vec::new();
        for change in changes {
            match change {
                Change::Delete(key) => commands.extend(format!("delete {key}\r\n").bytes()),
                Change::Swap { key, version, bytes, expiry } => {
                    let line = match version {
                        Some(version) => format!("cas {key} 0 {expiry} {} {version}\r\n", bytes.len()),
                        None => format!("add {key} 0 {expiry} {}\r\n", bytes.len()),
                    };
                    commands.extend([line.as_bytes(), bytes, b"\r\n"].into_iter().flatten());
                }
            }
        }
        self.reader.get_mut().send(&commands, timeout)
    }

    /// What came of the next change.
    pub(super) fn receive_effect(&mut self, timeout: Duration) -> io::Result<Effect> {
        self.reader.get_mut().wait_longer(timeout);
        let line = self.line()?;
        match line.as_str() {
            "STORED" | "DELETED" => Ok(Effect::Made),
            "EXISTS" | "NOT_STORED" | "NOT_FOUND" => Ok(Effect::Missed),
            _ if line.starts_with("SERVER_ERROR") => Ok(Effect::Refused(line.escape_debug().to_string())),
            _ => Err(unexpected(&line)),
        }
    }

    fn line(&mut self) -> io::Result<String> {
        let mut line = Vec::new();
        self.reader.by_ref().take(MAX_LINE).read_until(b'\n', &mut line)?;
        match line.strip_suffix(b"\r\n") {
            Some(line) => Ok(String::from_utf8_lossy(line).into_owned()),
            None if line.is_empty() => Err(ErrorKind::UnexpectedEof.into()),
            None => Err(unexpected(&String::from_utf8_lossy(&line))),
        }
    }

    /// One that is too long is read past, and stands as an empty one.
    fn block(&mut self, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut block = self.reader.by_ref().take(length);
        if length <= MAX_VALUE {
            block.read_to_end(&mut bytes)?;
        } else {
            io::copy(&mut block, &mut io::sink())?;
        }
        let rest = self.line()?;
        if rest.is_empty() { Ok(bytes) } else { Err(unexpected(&rest)) }
    }
}

fn unexpected(reply: &str) -> io::Error {
    let reply = sluicegate_core::quote(reply);
    io::Error::new(ErrorKind::InvalidData, format!("its reply is not what Memcached gives: {reply}"))
}
