//! A connection's bytes, over TCP, TLS or a Unix socket.

use std::fmt;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Instant;

use rustls::{ClientConnection, StreamOwned};

use super::Tls;
use crate::os::socket::Socket;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Address {
    /// A host in lower case, an IPv6 one without brackets; and a port.
    Tcp(String, u16),
    Unix(PathBuf),
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(host, port) if host.contains(':') => write!(f, "[{host}]:{port}"),
            Self::Tcp(host, port) => write!(f, "{host}:{port}"),
            Self::Unix(path) => write!(f, "{}", path.display()),
        }
    }
}

pub(crate) enum Stream {
    Plain(Socket),
    Tls(Box<StreamOwned<ClientConnection, Socket>>),
}

impl Stream {
    /// A TLS handshake waits for the first write.
    pub(crate) fn open(address: &Address, tls: Option<&Tls>, deadline: Instant) -> io::Result<Self> {
        let (host, port) = match address {
            Address::Unix(path) => return Socket::unix(path, deadline).map(Self::Plain),
            Address::Tcp(host, port) => (host.as_str(), *port),
        };
        let found = (host, port)
            .to_socket_addrs()
            .map_err(|error| io::Error::other(format!("its name can't be resolved ({error})")))?;
        let mut socket = first_to_answer(&found.collect::<Vec<_>>(), deadline)?;
        socket.deadline = deadline;
        Ok(match tls {
            Some(tls) => Self::Tls(Box::new(StreamOwned::new(tls.session(host)?, socket))),
            None => Self::Plain(socket),
        })
    }

    pub(crate) fn send(&mut self, bytes: &[u8], deadline: Instant) -> io::Result<()> {
        match self {
            Self::Plain(socket) => {
                socket.deadline = deadline;
                socket.write_all(bytes)
            }
            Self::Tls(stream) => {
                stream.sock.deadline = deadline;
                stream.write_all(bytes).and_then(|()| stream.flush())
            }
        }
    }

    /// Whether the server has neither closed it nor sent anything unasked.
    pub(crate) fn is_quiet(&self) -> bool {
        match self {
            Self::Plain(socket) => socket.is_quiet(),
            Self::Tls(stream) => stream.sock.is_quiet(),
        }
    }
}

/// Reads until the deadline of the last send.
impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(socket) => socket.read(buffer),
            Self::Tls(stream) => stream.read(buffer),
        }
    }
}

/// Each address gets its share of the time that is left.
fn first_to_answer(addresses: &[SocketAddr], deadline: Instant) -> io::Result<Socket> {
    let mut result = Err(ErrorKind::AddrNotAvailable.into());
    for (tried, &address) in addresses.iter().enumerate() {
        let share = deadline.saturating_duration_since(Instant::now()) / (addresses.len() - tried) as u32;
        result = result.or_else(|_| Socket::tcp(address, Instant::now() + share));
    }
    result
}
