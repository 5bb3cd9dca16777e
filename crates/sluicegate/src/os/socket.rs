//! A socket whose reads and writes share one time-out, and never raise `SIGPIPE`.

use std::io::{self, ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use socket2::{SockAddr, TcpKeepalive, Type};

use super::countdown::Countdown;
use super::system::{self, READABLE, SEND_FLAGS, WRITABLE};

/// Well within the few minutes after which cloud gateways forget an idle connection.
const KEEP_ALIVE: Duration = Duration::from_secs(30);

pub(crate) struct Socket {
    inner: socket2::Socket,
    countdown: Countdown,
}

impl Socket {
    pub(crate) fn tcp(address: SocketAddr, timeout: Duration) -> io::Result<Self> {
        let socket = Self::connect(&address.into(), timeout)?;
        socket.inner.set_tcp_nodelay(true)?;
        socket.inner.set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEP_ALIVE))?;
        Ok(socket)
    }

    pub(crate) fn unix(path: &Path, timeout: Duration) -> io::Result<Self> {
        Self::connect(&SockAddr::unix(path)?, timeout)
    }

    fn connect(address: &SockAddr, timeout: Duration) -> io::Result<Self> {
        let inner = socket2::Socket::new(address.domain(), Type::STREAM, None)?;
        inner.connect_timeout(address, timeout)?;
        inner.set_nonblocking(true)?;
        Ok(Self { inner, countdown: Countdown::new(timeout) })
    }

    /// Starts the time-out afresh.
    pub(crate) fn start_countdown(&mut self, timeout: Duration) {
        self.countdown = Countdown::new(timeout);
    }

    pub(crate) fn peer(&self) -> Option<SocketAddr> {
        self.inner.peer_addr().ok()?.as_socket()
    }

    /// Whether the other end has neither closed it nor sent anything.
    pub(crate) fn is_quiet(&self) -> bool {
        matches!(system::poll(&self.inner, READABLE, 0), Ok(false))
    }

    pub(crate) fn wait_until_readable(&mut self) -> io::Result<()> {
        self.wait_for(READABLE)
    }

    fn wait_for(&mut self, event: i16) -> io::Result<()> {
        while let Some(slice) = self.countdown.next_slice() {
            let millis = slice.as_micros().div_ceil(1000);
            match system::poll(&self.inner, event, millis.try_into().unwrap_or(i32::MAX)) {
                Ok(true) => return Ok(()),
                Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
        }
        Err(ErrorKind::TimedOut.into())
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            self.wait_until_readable()?;
            match self.inner.read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                result => return result,
            }
        }
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match self.inner.send_with_flags(bytes, SEND_FLAGS) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.wait_for(WRITABLE)?,
                result => return result,
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
