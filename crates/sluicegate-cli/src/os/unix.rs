//! Files' owners, and becoming a command, on Linux and macOS.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::unistd::{Uid, User};

pub fn mode(file: &Metadata) -> Option<u32> {
    Some(file.mode() & 0o777)
}

pub fn owner(file: &Metadata) -> String {
    user(file.uid().into())
}

pub fn this_user() -> String {
    user(Uid::effective())
}

/// Returns only if the command can't be started.
pub fn become_command(command: &mut Command) -> io::Error {
    command.exec()
}

fn user(id: Uid) -> String {
    match User::from_uid(id) {
        Ok(Some(user)) => format!("user {} ({id})", user.name),
        _ => format!("user {id}"),
    }
}
