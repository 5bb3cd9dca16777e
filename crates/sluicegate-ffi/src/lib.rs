//! Sluicegate's C ABI. `include/sluicegate.h` is made from it.
//!
//! Every function has one contract, which the header's preamble states: a pointer is NULL or valid
//! for its type and length. Handles are checked, so any value is safe there.

#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod acquirer;
mod admission;
mod argument;
mod attempt;
mod call;
mod decision;
mod duration;
mod gate;
mod group;
mod guard;
mod handle;
mod http;
mod in_flight;
mod keys;
mod lease;
mod limiter;
mod log;
mod metrics;
mod operation;
mod outbound;
mod overrides;
mod pause;
mod reply;
mod report;
mod request_leases;
mod start;
mod status;
mod store;
mod structs;
mod text;
mod waiter;

use std::ffi::c_char;

/// The version of the ABI that this header describes. Each version has all of the earlier ones.
pub const SLUICEGATE_ABI_VERSION: u32 = 2;

/// The library's `SLUICEGATE_ABI_VERSION`. A program needs one that is at least its header's.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_abi_version() -> u32 {
    SLUICEGATE_ABI_VERSION
}

/// The library's release, such as "1.2.3". Never freed.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
