//! A connection's bytes, over TCP, TLS or a Unix socket.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use rustls::{ClientConnection, StreamOwned};

use super::{Address, Tls};
use crate::os::socket::Socket;

/// Far more than any batch of records.
const MAX_REPLY_MB: usize = 64;

pub(crate) struct Stream {
    transport: Transport,
    /// How much has been read since the last send.
    received: usize,
}

enum Transport {
    Plain(Socket),
    Tls(Box<StreamOwned<ClientConnection, Socket>>),
}

impl Stream {
    pub(crate) fn open(address: &Address, tls: Option<&Tls>, timeout: Duration) -> io::Result<Self> {
        Ok(Self { transport: Transport::open(address, tls, timeout)?, received: 0 })
    }

    pub(crate) fn send(&mut self, bytes: &[u8], timeout: Duration) -> io::Result<()> {
        self.received = 0;
        self.wait_longer(timeout);
        match &mut self.transport {
            Transport::Plain(socket) => socket.write_all(bytes),
            Transport::Tls(stream) => stream.write_all(bytes).and_then(|()| stream.flush()),
        }
    }

    /// Gives the reads that follow a new time-out.
    pub(crate) fn wait_longer(&mut self, timeout: Duration) {
        match &mut self.transport {
            Transport::Plain(socket) => socket.start_countdown(timeout),
            Transport::Tls(stream) => stream.sock.start_countdown(timeout),
        }
    }

    /// Whether the server has neither closed it nor sent anything unasked.
    pub(crate) fn is_quiet(&self) -> bool {
        match &self.transport {
            Transport::Plain(socket) => socket.is_quiet(),
            Transport::Tls(stream) => stream.sock.is_quiet(),
        }
    }
}

/// All the reads after a send share its time-out.
impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.received > MAX_REPLY_MB << 20 {
            return Err(io::Error::other(format!("its reply is longer than {MAX_REPLY_MB} MB")));
        }
        let length = match &mut self.transport {
            Transport::Plain(socket) => socket.read(buffer),
            Transport::Tls(stream) => stream.read(buffer),
        }?;
        self.received += length;
        Ok(length)
    }
}

impl Transport {
    fn open(address: &Address, tls: Option<&Tls>, timeout: Duration) -> io::Result<Self> {
        let (host, port) = match address {
            Address::Unix(path) => return Socket::unix(path, timeout).map(Self::Plain),
            Address::Tcp(host, port) => (host.as_str(), *port),
        };
        let found = (host, port)
            .to_socket_addrs()
            .map_err(|error| io::Error::other(format!("its name can't be resolved ({error})")))?;
        let found: Vec<_> = found.collect();
        let socket = first_to_answer(&found, timeout)?;
        Ok(match tls {
            Some(tls) => Self::Tls(Box::new(tls.handshake((host, port), socket, timeout)?)),
            None => Self::Plain(socket),
        })
    }
}

/// Each address gets its share of the time.
fn first_to_answer(addresses: &[SocketAddr], timeout: Duration) -> io::Result<Socket> {
    let mut result = Err(ErrorKind::AddrNotAvailable.into());
    for &address in addresses {
        result = result.or_else(|_| Socket::tcp(address, timeout / addresses.len() as u32));
    }
    result
}
