//! The process's open stores, kept so that a URL gives the same store however often it is opened.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use sluicegate_core::bounds::MAX_LEASES;

use super::fallback::Fallback;
use super::memory::{Memory, MemoryTable};
use super::outage::Outage;
use super::remote::{Fleets, Remote};
use super::shared::{Shared, Unopened, patiently};
use super::url::{Place, Servers, Settings};
use super::{Engine, Inner, Store, memcached, redis};
use crate::Error;
use crate::clock::Clock;
use crate::os::fork::Gated;

/// Opening may have to wait while another process makes a large file.
const PATIENCE: Duration = Duration::from_secs(10);

struct Registry {
    stores: Vec<(Settings, Store)>,
    /// By name. URLs that differ only in their options share a table.
    tables: BTreeMap<String, Arc<MemoryTable>>,
    /// By their servers and time-out.
    fleets: Vec<(Servers, Duration, Arc<Fleets>)>,
}

static REGISTRY: Gated<Registry> =
    Gated::new(Registry { stores: Vec::new(), tables: BTreeMap::new(), fleets: Vec::new() });

pub(super) fn open(settings: Settings) -> Result<Store, Error> {
    Ok(open_within(&settings, PATIENCE)?)
}

pub(super) fn open_within(settings: &Settings, patience: Duration) -> Result<Store, Unopened> {
    patiently(patience, || try_open(settings))
}

fn try_open(settings: &Settings) -> Result<Store, Unopened> {
    let (store, was_open) = REGISTRY.with(|registry| -> Result<_, Unopened> {
        if let Some((_, store)) = registry.stores.iter().find(|(other, _)| other == settings) {
            return Ok((store.clone(), true));
        }
        let store = registry.build(settings)?;
        if !matches!(&settings.place, Place::Memory { name, .. } if name.is_empty()) {
            registry.stores.retain(|(_, store)| !is_abandoned(store));
            registry.stores.push((settings.clone(), store.clone()));
        }
        Ok((store, false))
    })?;
    // This may log, and a host's logger may wait for a thread that is waiting for the registry.
    if was_open && let Engine::Shared(shared) = &store.0.engine {
        shared.reopen()?;
    }
    Ok(store)
}

/// Whether keeping a store would only pin a deleted file's memory.
fn is_abandoned(store: &Store) -> bool {
    Arc::strong_count(&store.0) == 1 && matches!(&store.0.engine, Engine::Shared(shared) if shared.is_gone())
}

impl Registry {
    fn build(&mut self, settings: &Settings) -> Result<Store, Unopened> {
        let (clock, timeout) = (Clock::new(settings.manual_clock), settings.timeout);
        let (on_error, url) = (settings.on_error, settings.place.to_string());
        let (engine, fallback) = match &settings.place {
            Place::Memory { name, size } => {
                (Engine::Memory(Memory::new(self.table(name, *size)?, clock.clone())), None)
            }
            Place::Shared { file, size } => (
                Engine::Shared(Shared::open(file.clone(), *size, timeout, clock.clone())?),
                Some(Fallback::in_process(&clock)?),
            ),
            Place::Remote { servers, prefix } => {
                let fleets = self.fleets(servers, timeout)?;
                let max_leases =
                    if let Servers::Memcached(_) = servers { memcached::MAX_LEASES } else { MAX_LEASES };
                let remote =
                    Remote { fleets, prefix: prefix.clone(), timeout, clock: clock.clone(), max_leases };
                (
                    Engine::Remote(remote),
                    Some(Fallback::on_machine(&clock, &format!("{url} {prefix}"), timeout)?),
                )
            }
        };
        Ok(Store(Arc::new(Inner { engine, fallback, clock, outage: Outage::default(), on_error, url })))
    }

    fn table(&mut self, name: &str, size: u64) -> Result<Arc<MemoryTable>, Error> {
        if let Some(table) = self.tables.get(name) {
            return Ok(table.clone());
        }
        let table = MemoryTable::new(size)?;
        if !name.is_empty() {
            self.tables.insert(name.to_owned(), table.clone());
        }
        Ok(table)
    }

    fn fleets(&mut self, servers: &Servers, timeout: Duration) -> Result<Arc<Fleets>, Error> {
        if let Some((.., fleets)) = self.fleets.iter().find(|other| (&other.0, other.1) == (servers, timeout))
        {
            return Ok(fleets.clone());
        }
        let fleets = match servers {
            Servers::Redis(servers) => redis::fleets(servers, timeout)?,
            Servers::Memcached(addresses) => memcached::fleets(addresses, timeout),
        };
        self.fleets.push((servers.clone(), timeout, fleets.clone()));
        Ok(fleets)
    }
}
