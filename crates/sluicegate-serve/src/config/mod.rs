//! The limits, as the files give them.

mod descriptors;
mod limiters;
mod node;
mod options;
mod ratelimit;
mod routes;
mod toml;
mod yaml;

use std::collections::HashMap;
use std::sync::Arc;

use sluicegate::host::gate::Gate;
use sluicegate::{InFlightLimiter, Limiter, Store};

use self::node::{Mistake, Node, Table};
use self::options::Options;
use crate::error::{Error, quote};
use crate::files::{File, Files};
use crate::matching::{Domain, Route};
use crate::settings::Settings;

/// The most entries in one of Envoy's descriptors.
pub(crate) const MAX_ENTRIES: usize = 16;

const TOML_KEYS: &[&str] =
    &["limiters", "in_flight", "routes", "descriptors", "headers", "message", "trusted_proxies"];

/// All the limits that a server applies.
#[derive(Default)]
pub struct Config {
    pub(crate) limiters: HashMap<String, Limiter>,
    pub(crate) in_flight: HashMap<String, InFlight>,
    pub(crate) routes: Vec<Route>,
    pub(crate) domains: HashMap<String, Domain>,
    /// For routes, and for the domains of TOML files.
    pub(crate) gate: Arc<Gate>,
}

pub(crate) struct InFlight {
    pub(crate) limiter: InFlightLimiter,
    /// How long a caller keeps a lease that it doesn't renew.
    pub(crate) lease: std::time::Duration,
}

impl Config {
    /// Reads TOML files and envoyproxy/ratelimit's YAML files. It makes no call to the store.
    pub fn new(files: &[File], store: &Store) -> Result<Self, Error> {
        let parse = |file: &File| {
            let parse = if file.is_yaml() { yaml::parse } else { toml::parse };
            within(file, parse(&file.text()?))
        };
        let roots = files.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
        let (yamls, tomls): (Vec<_>, Vec<_>) = files.iter().zip(&roots).partition(|(file, _)| file.is_yaml());

        // A route may name a limiter of another file, so all the limiters come first.
        let (mut config, mut options, mut tables) = (Self::default(), Options::default(), Vec::new());
        for (file, root) in tomls {
            if matches!(root.entries("the file"), Ok([])) {
                return Err(file.mistake(
                    1,
                    "the file is empty: write [limiters.api], and under it rules = \"100/minute\"",
                ));
            }
            let table = within(file, root.table("the file", TOML_KEYS))?;
            within(file, options.read(&table).and_then(|()| limiters::read(&table, store, &mut config)))?;
            tables.push((file, table));
        }
        config.gate = options.gate.clone().into();
        for (file, table) in &tables {
            within(
                file,
                routes::read(table, &mut config).and_then(|()| descriptors::read(table, &mut config)),
            )?;
        }
        let gate = Arc::new(options.gate_for_yaml());
        for (file, root) in yamls {
            within(file, ratelimit::read(root, store, &gate, &mut config))?;
        }
        Ok(config)
    }

    pub(crate) fn load(settings: &Settings, files: &Files) -> Result<Self, Error> {
        Self::new(files.configs.as_ref().map_err(Error::clone)?, &settings.store)
    }

    /// The [`summary`](Self::summary), as text.
    pub fn in_words(&self) -> String {
        self.summary().map(|(name, count)| format!("{name}: {count}")).join(", ")
    }

    /// How many of each thing it has, by name.
    pub fn summary(&self) -> [(&'static str, usize); 4] {
        [
            ("limiters", self.limiters.len()),
            ("in_flight", self.in_flight.len()),
            ("routes", self.routes.len()),
            ("domains", self.domains.len()),
        ]
    }

    /// The limiter that a route or a descriptor names.
    fn limiter_of(&self, table: &Table) -> node::Result<Limiter> {
        let node: &Node = table.required("limiter")?;
        let name = node.text()?;
        self.limiters.get(name).cloned().ok_or_else(|| match self.in_flight.contains_key(name) {
            true => node.mistake(format!(
                "{} is an in-flight limiter, which a gateway can't use because it doesn't say when a request ends",
                quote(name)
            )),
            false => node.mistake(format!("there is no limiter {}: add it under [limiters]", quote(name))),
        })
    }
}

fn within<T>(file: &File, result: node::Result<T>) -> Result<T, Error> {
    result.map_err(|Mistake { line, message }| file.mistake(line, &message))
}
