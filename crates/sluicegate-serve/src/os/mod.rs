//! What differs between operating systems: Unix sockets, signals and the limit on open files.

#[cfg_attr(not(unix), path = "windows.rs")]
#[cfg_attr(unix, path = "unix.rs")]
mod system;

use tokio::io::{AsyncRead, AsyncWrite};

pub(crate) use self::system::{Signals, UnixSocket, allow_open_files};

/// A connection of any kind. One type for all of them keeps hyper from being compiled for each.
pub(crate) type Stream = Box<dyn Duplex>;

pub(crate) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

#[derive(PartialEq, Eq)]
pub(crate) enum Signal {
    Stop,
    #[cfg_attr(not(unix), expect(dead_code))]
    Reload,
}
