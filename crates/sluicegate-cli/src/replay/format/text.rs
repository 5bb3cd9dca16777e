//! Reading a line in one of the servers' own formats.

use super::combined;
use super::entry::{Entry, Flaw, Source};
use super::fields::plain;
use super::prefix::Prefix;
use super::servers::{Parts, SERVERS, Server};
use super::time::Clock;

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Client,
    User,
    Agent,
    Forwarded,
}

impl Field {
    const ALL: [Self; 4] = [Self::Client, Self::User, Self::Agent, Self::Forwarded];

    /// nginx's name, and then shorter ones.
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Client => &["remote_addr", "ip", "client_ip", "client", "c-ip"],
            Self::User => &["remote_user", "user"],
            Self::Agent => &["http_user_agent", "user_agent"],
            Self::Forwarded => &["http_x_forwarded_for", "x_forwarded_for"],
        }
    }

    fn named(wanted: &str) -> Result<Self, Flaw> {
        let is_wanted = |field: &Self| field.names().iter().any(|name| plain(name) == plain(wanted));
        Self::ALL.into_iter().find(is_wanted).ok_or_else(|| {
            let names = Self::ALL.map(|field| field.names()[0]).join(", ");
            format!("an access log has no field \"{wanted}\"; --key-field can be {names}").into()
        })
    }
}

pub struct TextReader {
    time_field: Option<String>,
    key: Result<Option<Field>, Flaw>,
    prefix: Prefix,
    /// The server that wrote the last line, unless that was a combined one.
    likely: Option<&'static Server>,
}

impl TextReader {
    pub fn new(time_field: Option<&str>, key_field: Option<&str>) -> Self {
        let key = key_field.map(Field::named).transpose();
        Self { time_field: time_field.map(plain), key, prefix: Prefix::default(), likely: None }
    }

    /// `None` if the line has none of the formats.
    pub fn read<'a>(&mut self, line: &'a [u8], clock: &mut Clock) -> Option<Result<Entry<'a>, Flaw>> {
        self.split(line).map(|parts| self.entry(&parts, clock))
    }

    pub fn split<'a>(&mut self, line: &'a [u8]) -> Option<Parts<'a>> {
        if let Some(parts) = self.likely.take().and_then(|server| self.split_as(server, line)) {
            return Some(parts);
        }
        match combined::split(line, &mut self.prefix) {
            Some((parts, true)) => Some(parts),
            doubtful => {
                let other = SERVERS.iter().find_map(|server| self.split_as(server, line));
                other.or(doubtful.map(|(parts, _)| parts))
            }
        }
    }

    fn split_as<'a>(&mut self, server: &'static Server, line: &'a [u8]) -> Option<Parts<'a>> {
        let parts = server.split(line)?;
        self.likely = Some(server);
        let client = parts.client.map(|word| &word[self.prefix.address_start(word).unwrap_or(0)..]);
        Some(Parts { client, ..parts })
    }

    fn entry<'a>(&self, parts: &Parts<'a>, clock: &mut Clock) -> Result<Entry<'a>, Flaw> {
        let format = parts.format;
        if self.time_field.as_ref().is_some_and(|wanted| *wanted != plain(format.time_field)) {
            return Err(format!("its only time is {}: leave --time-field out", format.time_field).into());
        }
        let chosen = self.key.clone()?;
        // Envoy logs no peer.
        let field = chosen.unwrap_or(if parts.client.is_some() { Field::Client } else { Field::Forwarded });
        let key = match field {
            Field::Client => parts.client,
            Field::User => parts.user,
            Field::Agent => parts.agent,
            Field::Forwarded => parts.forwarded,
        };
        let forwarded = parts.forwarded.filter(|_| field == Field::Client);
        Ok(Entry {
            time: clock.read(parts.time, format.zone)?,
            key: key.unwrap_or_default().trim_ascii().into(),
            forwarded: forwarded.unwrap_or_default().into(),
            expects_address: chosen.is_none(),
            source: Source {
                format: format.name,
                key_field: field.names()[0].into(),
                forwarded_field: Some(Field::Forwarded.names()[0].into()),
                time_field: format.time_field.into(),
            },
        })
    }
}
