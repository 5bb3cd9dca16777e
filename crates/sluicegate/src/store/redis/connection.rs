//! A connection to Redis that has logged in, and its commands and replies.

use std::io;
use std::time::Instant;

use redis::{Cmd, FromRedisValue, Parser, RedisError, ServerError, Value, cmd};
use sluicegate_core::bounds::SECOND;

use crate::store::remote::{Address, Answer, Stream, Tls};
use crate::store::url::User;

#[derive(Clone)]
pub(super) struct Login {
    pub(super) tls: Option<Tls>,
    pub(super) user: User,
    pub(super) database: u32,
    pub(super) is_sentinel: bool,
}

pub(super) struct Connection {
    pub(super) address: Address,
    stream: Stream,
    parser: Parser,
    buffer: Vec<u8>,
}

impl Connection {
    /// Ends with a `PING`, so that no call is sent to a server that accepts connections but is frozen.
    pub(super) fn open(address: &Address, login: &Login, deadline: Instant) -> io::Result<Self> {
        let stream = Stream::open(address, login.tls.as_ref(), deadline)?;
        let mut connection =
            Self { address: address.clone(), stream, parser: Parser::new(), buffer: Vec::new() };
        let User { name, password } = &login.user;
        let mut greeting = Vec::new();
        if name.is_some() || password.is_some() {
            greeting.push(cmd("AUTH").arg(name).arg(password.as_deref().unwrap_or_default()).take());
        }
        if login.database != 0 {
            greeting.push(cmd("SELECT").arg(login.database).take());
        }
        let essential = greeting.len();
        greeting.push(cmd("PING"));
        connection.send(&greeting, deadline)?;
        for index in 0..greeting.len() {
            match connection.receive().map_err(|error| hint_at_tls(error, login))? {
                // A user who may not `PING` has been answered all the same, and a server that can't save can read.
                Err(error) if index < essential || !matches!(error.code(), "NOPERM" | "MISCONF") => {
                    return Err(refusal(&error, login));
                }
                _ => {}
            }
        }
        Ok(connection)
    }

    pub(super) fn send<'a>(
        &mut self,
        commands: impl IntoIterator<Item = &'a Cmd>,
        deadline: Instant,
    ) -> io::Result<()> {
        self.buffer.clear();
        commands.into_iter().for_each(|command| command.write_packed_command(&mut self.buffer));
        self.stream.send(&self.buffer, deadline)
    }

    pub(super) fn receive(&mut self) -> io::Result<Result<Value, ServerError>> {
        match self.parser.parse_value(&mut self.stream).map_err(broken)? {
            Value::ServerError(error) => Ok(Err(error)),
            value => Ok(Ok(value)),
        }
    }

    pub(super) fn query<T: FromRedisValue>(
        &mut self,
        command: &Cmd,
        deadline: Instant,
    ) -> io::Result<Result<T, ServerError>> {
        self.send([command], deadline)?;
        match self.receive()? {
            Ok(value) => T::from_redis_value(value).map(Ok).map_err(|_| foreign()),
            Err(error) => Ok(Err(error)),
        }
    }

    /// The server's time, in Unix microseconds.
    pub(super) fn clock(&mut self, deadline: Instant) -> io::Result<Result<u64, ServerError>> {
        let join = |(seconds, micros): (u64, u64)| seconds.saturating_mul(SECOND).saturating_add(micros);
        Ok(self.query(&cmd("TIME"), deadline)?.map(join))
    }

    /// What the user may not ask for is left out.
    pub(super) fn describe(&mut self, deadline: Instant) -> io::Result<Answer> {
        let clock = self.clock(deadline)?.ok();
        let info: String = self.query(&cmd("INFO"), deadline)?.unwrap_or_default();
        let facts = info.lines().filter_map(|line| line.split_once(':'));
        Ok(Answer::Described {
            clock,
            facts: facts.map(|(name, value)| (name.into(), value.into())).collect(),
        })
    }

    pub(super) fn is_quiet(&self) -> bool {
        self.stream.is_quiet()
    }
}

/// An error reply as Redis wrote it, made safe for a log.
pub(super) fn words_of(error: &ServerError) -> String {
    let words = format!("{} {}", error.code(), error.details().unwrap_or_default());
    words.trim().chars().filter(|letter| !letter.is_control()).take(300).collect()
}

pub(super) fn foreign() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "its reply is not one of Redis's")
}

fn broken(error: RedisError) -> io::Error {
    match () {
        () if error.is_timeout() => io::ErrorKind::TimedOut.into(),
        () if error.is_connection_dropped() => io::ErrorKind::UnexpectedEof.into(),
        () if error.is_io_error() => io::Error::other(error.to_string()),
        () => foreign(),
    }
}

fn hint_at_tls(error: io::Error, login: &Login) -> io::Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof if login.tls.is_none() => {
            io::Error::other("it closed the connection at once: if it expects TLS, begin the URL with rediss")
        }
        _ => error,
    }
}

fn refusal(error: &ServerError, login: &Login) -> io::Error {
    let words = words_of(error);
    io::Error::other(match error.code() {
        "NOAUTH" if login.is_sentinel => {
            "this Sentinel needs a password: add sentinel_password= to the URL".to_owned()
        }
        "NOAUTH" => "it needs a password: put USER:PASSWORD@ or :PASSWORD@ before the host".to_owned(),
        "WRONGPASS" => "the password is wrong, or the user is unknown or disabled".to_owned(),
        // Such a reply repeats the command's arguments.
        _ if words.contains("unknown command") => "it doesn't know AUTH, SELECT or PING".to_owned(),
        _ => format!("it says {words}"),
    })
}
