//! Stores on this machine: one kind of table, in the process's memory or in a shared file.

pub(super) mod memory;
pub(super) mod shared;
pub(super) mod table;
mod upkeep;
