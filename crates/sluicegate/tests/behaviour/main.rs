//! What a Rust program sees, through the public API alone.

mod conformance;
mod stores;
