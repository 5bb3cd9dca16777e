//! All the code that differs between systems, without the crates around it and their dependencies.

#![allow(dead_code, unused_imports, reason = "the code that uses these modules is left out")]

#[path = "../../../crates/sluicegate/src/os/mod.rs"]
mod os;

#[path = "../../../crates/sluicegate-cli/src/os/mod.rs"]
mod os_of_command;

#[path = "../../../crates/sluicegate-python/src/os.rs"]
mod os_of_python;

#[path = "../../../crates/sluicegate-serve/src/os/mod.rs"]
mod os_of_server;

/// All that the command's module needs of its crate.
mod failure {
    pub enum Failure {
        Other(String),
    }
}
