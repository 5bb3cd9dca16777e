//! A socket whose reads and writes all end by one deadline, and never raise `SIGPIPE`.

use std::io::{self, ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::path::Path;
use std::time::{Duration, Instant};

use socket2::{SockAddr, TcpKeepalive, Type};

use super::system::{self, READABLE, SEND_FLAGS, WRITABLE};

/// Well within the few minutes after which cloud gateways forget an idle connection.
const KEEP_ALIVE: Duration = Duration::from_secs(30);
/// A process that was paused past its deadline may have its reply waiting, and gets this long to read it.
const LAST_LOOK: Duration = Duration::from_millis(50);

pub(crate) struct Socket {
    inner: socket2::Socket,
    deadline: Instant,
    /// When the deadline was first found to have passed.
    late_since: Option<Instant>,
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
        let inner = socket2::Socket::new(address.domain(), Type::STREAM, None)?;
        inner.connect_timeout(address, deadline.saturating_duration_since(Instant::now()))?;
        inner.set_nonblocking(true)?;
        Ok(Self { inner, deadline, late_since: None })
    }

    pub(crate) fn set_deadline(&mut self, deadline: Instant) {
        (self.deadline, self.late_since) = (deadline, None);
    }

    /// Whether the other end has neither closed it nor sent anything.
    pub(crate) fn is_quiet(&self) -> bool {
        matches!(system::poll(&self.inner, READABLE, 0), Ok(false))
    }

    fn wait_for(&mut self, event: i16) -> io::Result<()> {
        loop {
            let now = Instant::now();
            if now > self.deadline && now > *self.late_since.get_or_insert(now) + LAST_LOOK {
                return Err(ErrorKind::TimedOut.into());
            }
            let millis = self.deadline.saturating_duration_since(now).as_micros().div_ceil(1000);
            match system::poll(&self.inner, event, millis.try_into().unwrap_or(i32::MAX)) {
                Ok(true) => return Ok(()),
                Ok(false) => return Err(ErrorKind::TimedOut.into()),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            self.wait_for(READABLE)?;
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
