//! Windows.

use std::io::{self, ErrorKind};
use std::path::Path;

use tokio::signal::windows::{CtrlC, CtrlShutdown, ctrl_c, ctrl_shutdown};

use super::{Signal, Stream};

/// There is never one.
pub(crate) enum UnixSocket {}

impl UnixSocket {
    pub(crate) fn bind(_: &Path) -> io::Result<Self> {
        Err(io::Error::new(ErrorKind::Unsupported, "on Windows, give a port in place of a Unix socket"))
    }

    pub(crate) async fn accept(&self) -> io::Result<Stream> {
        match *self {}
    }
}

pub(crate) struct Signals(CtrlC, CtrlShutdown);

impl Signals {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self(ctrl_c()?, ctrl_shutdown()?))
    }

    pub(crate) async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.0.recv() => Signal::Stop,
            _ = self.1.recv() => Signal::Stop,
        }
    }
}

/// Windows sets no such limit on sockets.
pub(crate) fn allow_open_files(count: u64) -> u64 {
    count
}
