//! `sluicegate serve`, as a process and behind real gateways. `make test-serve` installs those, and runs this.

mod clients;
mod gateways;
mod served;

mod access;
mod api;
mod envoy;
mod files;
mod forward_auth;
mod leases;
mod rate_limit_service;
mod running;
