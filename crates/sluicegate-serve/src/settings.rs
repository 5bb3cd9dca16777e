//! What the command line says.

use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use sluicegate::Store;

/// Takes one line of the log. An error begins with `error: `, as in the library's log.
pub type Log = Arc<dyn Fn(&str) + Send + Sync>;

/// How to run a server. It has no `Debug`, because it may hold a token.
pub struct Settings {
    /// The files with the limits, or folders of them.
    pub configs: Vec<PathBuf>,
    /// Where the counts are kept.
    pub store: Store,
    /// Where to listen, and for what.
    pub listeners: Vec<(Protocol, Address)>,
    /// What callers must send.
    pub token: Option<Token>,
    /// For every listener.
    pub tls: Option<Tls>,
    /// Whether other machines may call with neither a token nor a certificate.
    pub allows_unauthenticated: bool,
    /// The operations that are turned on, of those that are off by default.
    pub permissions: Vec<Permission>,
    /// For each listener.
    pub max_connections: u32,
    /// How long to go on serving after the signal to stop, while the readiness check fails.
    pub drain_delay: Duration,
    /// Where the server's own log lines go.
    pub log: Log,
}

/// What a listener speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// HTTP/1.1: the JSON API, forward auth, health and metrics.
    Http,
    /// HTTP/2: Envoy's rate-limit service, and gRPC's health check.
    Grpc,
}

impl Protocol {
    /// The name of its flag.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Http => "http",
            Self::Grpc => "grpc",
        }
    }
}

/// Where a listener is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// An IP address and a port.
    Tcp(SocketAddr),
    /// A Unix socket.
    Unix(PathBuf),
}

impl Address {
    pub(crate) fn is_local(&self) -> bool {
        match self {
            Self::Tcp(address) => address.ip().to_canonical().is_loopback(),
            Self::Unix(_) => true,
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(address) => address.fmt(f),
            Self::Unix(path) => write!(f, "unix:{}", path.display()),
        }
    }
}

/// Where the tokens are, one to a line.
pub enum Token {
    /// In a file, which is read again when it changes.
    File(PathBuf),
    /// In this value of `SLUICEGATE_TOKEN`.
    Variable(String),
}

/// PEM files, which are read again when they change.
pub struct Tls {
    /// The server's certificate, and its chain.
    pub certificate: PathBuf,
    /// Its private key.
    pub key: PathBuf,
    /// The authorities that sign callers' certificates, if callers need one.
    pub client_ca: Option<PathBuf>,
}

/// Operations of the JSON API that are off by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    /// `refund`.
    Refund,
    /// `reset`.
    Reset,
    /// `block`, which also lifts blocks.
    Block,
    /// `set_override`, `remove_override` and `overrides`.
    Overrides,
    /// `keys`.
    Keys,
}

impl Permission {
    const ALL: [Self; 5] = [Self::Refund, Self::Reset, Self::Block, Self::Overrides, Self::Keys];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Refund => "refund",
            Self::Reset => "reset",
            Self::Block => "block",
            Self::Overrides => "overrides",
            Self::Keys => "keys",
        }
    }
}

impl FromStr for Permission {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|it| text.trim().eq_ignore_ascii_case(it.as_str()));
        known.ok_or_else(|| format!("write some of {}", Self::ALL.map(Self::as_str).join(", ")))
    }
}
