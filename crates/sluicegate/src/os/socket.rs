//! A socket whose reads and writes all end by one deadline, and never raise `SIGPIPE`.

use std::io::{self, ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::{Duration, Instant};

use socket2::{Domain, SockAddr, TcpKeepalive, Type};

/// Well within the few minutes after which cloud gateways forget an idle connection.
const KEEP_ALIVE: Duration = Duration::from_secs(30);

pub(crate) struct Socket {
    inner: socket2::Socket,
    pub(crate) deadline: Instant,
}

impl Socket {
    pub(crate) fn tcp(address: SocketAddr, deadline: Instant) -> io::Result<Self> {
        let socket = Self::connect(&address.into(), deadline)?;
        socket.inner.set_tcp_nodelay(true)?;
        socket.inner.set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEP_ALIVE))?;
        Ok(socket)
    }

    pub(crate) fn unix(path: &Path, deadline: Instant) -> io::Result<Self> {
        Self::connect(&SockAddr::unix(path)?, deadline)
    }

    fn connect(address: &SockAddr, deadline: Instant) -> io::Result<Self> {
        let inner = socket2::Socket::new(Domain::from(i32::from(address.family())), Type::STREAM, None)?;
        inner.connect_timeout(address, deadline.saturating_duration_since(Instant::now()))?;
        inner.set_nonblocking(true)?;
        Ok(Self { inner, deadline })
    }

    /// Whether the other end has neither closed it nor sent anything.
    pub(crate) fn is_quiet(&self) -> bool {
        matches!(self.poll(libc::POLLIN, Duration::ZERO), Ok(false))
    }

    /// Looks once more after the deadline: a process that was paused may have its reply waiting.
    fn wait_for(&self, event: i16) -> io::Result<()> {
        loop {
            match self.poll(event, self.deadline.saturating_duration_since(Instant::now())) {
                Ok(true) => return Ok(()),
                Ok(false) => return Err(ErrorKind::TimedOut.into()),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }

    fn poll(&self, events: i16, timeout: Duration) -> io::Result<bool> {
        let mut request = libc::pollfd { fd: self.inner.as_raw_fd(), events, revents: 0 };
        let millis = timeout.as_micros().div_ceil(1000).try_into().unwrap_or(i32::MAX);
        // SAFETY: the pointer is to one live request.
        match unsafe { libc::poll(&mut request, 1, millis) } {
            -1 => Err(io::Error::last_os_error()),
            ready => Ok(ready > 0),
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            self.wait_for(libc::POLLIN)?;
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
            match self.inner.send_with_flags(bytes, libc::MSG_NOSIGNAL) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.wait_for(libc::POLLOUT)?,
                result => return result,
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
