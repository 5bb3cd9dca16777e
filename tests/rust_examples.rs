//! Has rustdoc run the Rust examples in the manual. `languages/docs.rs` runs the others.

#![cfg(doctest)]

#[doc = include_str!("../README.md")]
struct Readme;

#[doc = include_str!("../docs/getting-started/rust.md")]
struct GettingStarted;

#[doc = include_str!("../docs/reference/rust.md")]
struct Rust;

#[doc = include_str!("../docs/guides/clients.md")]
struct Clients;
