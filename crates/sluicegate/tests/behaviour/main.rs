//! What a Rust program sees, through the public API alone.

mod calendar;
mod capacity;
mod child;
mod conformance;
mod floods;
mod golden;
mod groups;
mod histories;
mod hosts;
mod http;
mod input;
mod leases;
mod logbook;
mod namespaces;
mod outages;
mod own_servers;
mod processes;
mod properties;
mod random;
mod remote;
mod reports;
mod shared_file;
mod stores;
mod waiting;
