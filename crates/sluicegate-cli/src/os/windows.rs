//! The place of `unix.rs` on Windows, where files have lists of permissions and no process can become another.

use std::fs::Metadata;
use std::io;
use std::process::{self, Command};

pub fn mode(_: &Metadata) -> Option<u32> {
    None
}

pub fn owner(_: &Metadata) -> String {
    "another user".to_owned()
}

pub fn this_user() -> String {
    std::env::var("USERNAME").map_or_else(|_| "this user".to_owned(), |name| format!("user {name}"))
}

pub fn become_command(command: &mut Command) -> io::Error {
    command.status().map_or_else(|error| error, |status| process::exit(status.code().unwrap_or(1)))
}
