//! Stores on this machine: one kind of table, in the process's memory or in a shared file.

pub(crate) mod memory;
pub(crate) mod shared;
pub(crate) mod table;
mod upkeep;
