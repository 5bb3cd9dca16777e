//! A connection to Redis that has logged in, and its commands and replies.

use std::io;
use std::time::Duration;

use redis::{Cmd, FromRedisValue, Parser, RedisError, ServerError, Value, cmd};
use sluicegate_core::bounds::SECOND;

use crate::store::backend::misconfigured;
use crate::store::remote::transport::{Address, Answer, Facts, Greeting, Stream, Tls};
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

/// What a server's answers to the greeting have shown.
#[derive(Default)]
pub(super) struct Greeted {
    pub(super) facts: Facts,
    pub(super) runs_keyless_scripts: bool,
}

impl Connection {
    /// Sends a `PING`, so that no call is sent to a server that accepts connections but is frozen.
    pub(super) fn open(
        address: &Address,
        login: &Login,
        greeting: Greeting,
        tries_script: bool,
    ) -> io::Result<(Self, Greeted)> {
        let stream = Stream::open(address, login.tls.as_ref(), greeting.timeout)?;
        let mut connection =
            Self { address: address.clone(), stream, parser: Parser::new(), buffer: Vec::new() };
        let User { name, password } = &login.user;
        let mut commands = Vec::new();
        if name.is_some() || password.is_some() {
            commands.push(cmd("AUTH").arg(name).arg(password.as_deref().unwrap_or_default()).take());
        }
        if login.database != 0 {
            commands.push(cmd("SELECT").arg(login.database).take());
        }
        let essential = commands.len();
        commands.push(cmd("PING"));
        commands.extend(tries_script.then(|| cmd("EVAL").arg("return 1").arg(0).take()));
        commands.extend(greeting.asks_settings.then(|| cmd("INFO").arg("memory").take()));
        connection.send(&commands, greeting.timeout)?;
        let mut receive = || connection.receive().map_err(|error| ungreeted(error, login));
        for index in 0..=essential {
            // A user who may not `PING` has been answered all the same, and a server that can't save can read.
            if let Err(error) = receive()?
                && (index < essential || !matches!(error.code(), "NOPERM" | "MISCONF"))
            {
                return Err(refusal(&error, login));
            }
        }
        let mut greeted =
            Greeted { runs_keyless_scripts: tries_script && receive()?.is_ok(), ..Greeted::default() };
        if greeting.asks_settings {
            // The user may not be allowed to ask for them.
            greeted.facts = facts_in(receive()?.ok().and_then(|info| String::from_redis_value(info).ok()));
        }
        Ok((connection, greeted))
    }

    pub(super) fn send<'a>(
        &mut self,
        commands: impl IntoIterator<Item = &'a Cmd>,
        timeout: Duration,
    ) -> io::Result<()> {
        self.buffer.clear();
        commands.into_iter().for_each(|command| command.write_packed_command(&mut self.buffer));
        self.stream.send(&self.buffer, timeout)
    }

    /// Gives the replies that follow a new time-out.
    pub(super) fn wait_longer(&mut self, timeout: Duration) {
        self.stream.wait_longer(timeout);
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
        timeout: Duration,
    ) -> io::Result<Result<T, ServerError>> {
        self.send([command], timeout)?;
        match self.receive()? {
            Ok(value) => T::from_redis_value(value).map(Ok).map_err(|_| foreign()),
            Err(error) => Ok(Err(error)),
        }
    }

    /// The server's time, in Unix microseconds.
    pub(super) fn clock(&mut self, timeout: Duration) -> io::Result<Result<u64, ServerError>> {
        let join = |(seconds, micros): (u64, u64)| seconds.saturating_mul(SECOND).saturating_add(micros);
        Ok(self.query(&cmd("TIME"), timeout)?.map(join))
    }

    /// Any reply shows that the server is there.
    pub(super) fn ping(&mut self, timeout: Duration) -> io::Result<Answer> {
        self.query::<Value>(&cmd("PING"), timeout).map(|_| Answer::Pong)
    }

    /// What the user may not ask for is left out.
    pub(super) fn describe(&mut self, timeout: Duration) -> io::Result<Answer> {
        let clock = self.clock(timeout)?.ok();
        Ok(Answer::Described { clock, facts: facts_in(self.query(&cmd("INFO"), timeout)?.ok()) })
    }

    pub(super) fn is_quiet(&self) -> bool {
        self.stream.is_quiet()
    }
}

fn facts_in(info: Option<String>) -> Facts {
    let facts = info.iter().flat_map(|info| info.lines()).filter_map(|line| line.split_once(':'));
    facts.map(|(name, value)| (name.into(), value.into())).collect()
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
        // TLS 1.3 refuses a client's certificate after the handshake.
        () if error.is_io_error() && error.to_string().contains("fatal alert") => misconfigured(error),
        () if error.is_io_error() => io::Error::other(error.to_string()),
        () => foreign(),
    }
}

fn ungreeted(error: io::Error, login: &Login) -> io::Error {
    let hint = match login {
        Login { tls: None, database: 0, .. } => ": if it expects TLS, begin the URL with rediss",
        Login { tls: None, .. } => {
            ": if it expects TLS, begin the URL with rediss; if it is a proxy, name no database"
        }
        _ => "",
    };
    match error.kind() {
        io::ErrorKind::UnexpectedEof => io::Error::new(
            io::ErrorKind::ConnectionAborted,
            format!("it closed the connection at once{hint}"),
        ),
        io::ErrorKind::InvalidData => misconfigured(error),
        _ => error,
    }
}

fn refusal(error: &ServerError, login: &Login) -> io::Error {
    let words = words_of(error);
    match error.code() {
        "NOAUTH" if login.is_sentinel => {
            misconfigured("this Sentinel needs a password: add sentinel_password= to the URL")
        }
        "NOAUTH" => misconfigured("it needs a password: put USER:PASSWORD@ or :PASSWORD@ before the host"),
        "WRONGPASS" => misconfigured("the password is wrong, or the user is unknown or disabled"),
        // Such a reply repeats the command's arguments.
        _ if words.contains("unknown command") => misconfigured("it doesn't know AUTH, SELECT or PING"),
        "ERR" | "DENIED" | "NOPERM" if !words.contains("max number of clients") => {
            misconfigured(format_args!("it says {words}"))
        }
        _ => io::Error::other(format!("it says {words}")),
    }
}
