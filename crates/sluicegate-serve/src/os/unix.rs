//! Linux and macOS.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tokio::net::UnixListener;
use tokio::signal::unix::{self, SignalKind};

use super::{Signal, Stream};

/// Dropping it removes its file.
pub(crate) struct UnixSocket {
    listener: UnixListener,
    path: PathBuf,
}

impl UnixSocket {
    /// It replaces a socket that a killed server has left, and no other file. Its user and group may connect.
    pub(crate) fn bind(path: &Path) -> io::Result<Self> {
        let is_dead = |error: io::Error| error.kind() == ErrorKind::ConnectionRefused;
        if fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket())
            && std::os::unix::net::UnixStream::connect(path).is_err_and(is_dead)
        {
            fs::remove_file(path)?;
        }
        let socket = Self { listener: UnixListener::bind(path)?, path: path.into() };
        fs::set_permissions(path, Permissions::from_mode(0o660))?;
        Ok(socket)
    }

    pub(crate) async fn accept(&self) -> io::Result<Stream> {
        Ok(Box::new(self.listener.accept().await?.0))
    }
}

impl Drop for UnixSocket {
    fn drop(&mut self) {
        // If it stays, the next server replaces it.
        let _ = fs::remove_file(&self.path);
    }
}

pub(crate) struct Signals {
    terminate: unix::Signal,
    interrupt: unix::Signal,
    hangup: unix::Signal,
}

impl Signals {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self {
            terminate: unix::signal(SignalKind::terminate())?,
            interrupt: unix::signal(SignalKind::interrupt())?,
            hangup: unix::signal(SignalKind::hangup())?,
        })
    }

    pub(crate) async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.terminate.recv() => Signal::Stop,
            _ = self.interrupt.recv() => Signal::Stop,
            _ = self.hangup.recv() => Signal::Reload,
        }
    }
}

/// Raises the process's limit towards `count`, and gives the limit that it then has.
pub(crate) fn allow_open_files(count: u64) -> u64 {
    rlimit::increase_nofile_limit(count).unwrap_or(count)
}
