//! `memory://`: a table in this process's own memory.

use std::hash::Hasher;
use std::sync::Arc;

use foldhash::SharedSeed;
use foldhash::quality::FoldHasher;
use sluicegate_core::{AtOnce, Mode, Outcome};

use super::backend::{Backend, Call, Failure, Hit, Item, Quick, Reply};
use super::table::{self, Host, Layout, Region};
use crate::Error;
use crate::clock::Clock;
use crate::identity::Id;
use crate::os::fork::{self, ForkAware};
use crate::os::mapping::Mapping;

pub(crate) struct Memory {
    table: Arc<MemoryTable>,
    clock: Clock,
}

impl Memory {
    pub(super) fn new(table: Arc<MemoryTable>, clock: Clock) -> Self {
        Self { table, clock }
    }

    pub(super) fn decide(&self, mode: Mode, item: Item) -> Result<Outcome, Failure> {
        table::decide(&*self.table, &self.clock, mode, item)
    }
}

impl Quick for Memory {
    #[inline(always)]
    fn consume(&self, hit: Hit<impl AtOnce + ?Sized>) -> Option<Outcome> {
        table::consume(&*self.table, &self.clock, hit, |_| true)
    }
}

impl Backend for Memory {
    fn run(&self, call: &Call) -> Result<Reply, Failure> {
        table::run(&*self.table, &self.clock, call)
    }
}

pub(super) struct MemoryTable {
    region: Region,
    seed: SharedSeed,
}

impl MemoryTable {
    pub(super) fn new(size: u64) -> Result<Arc<Self>, Error> {
        let build = || -> std::io::Result<Self> {
            let layout = Layout::new(size, Self::JOURNAL);
            let region = Region::new(Mapping::private(layout.bytes())?, layout);
            Ok(Self { region, seed: SharedSeed::from_u64(getrandom::u64()?) })
        };
        let table = build().map_err(|error| {
            Error::store(format!(
                "can't set aside {size} bytes for a memory store ({error}): try a smaller size="
            ))
        })?;
        let table = Arc::new(table);
        fork::watch(&table);
        Ok(table)
    }
}

impl Host for MemoryTable {
    const JOURNAL: usize = 0;

    #[inline(always)]
    fn region(&self) -> &Region {
        &self.region
    }

    #[inline(always)]
    fn hash(&self, id: Id) -> u64 {
        let mut hasher = FoldHasher::with_seed(id.name.digest, &self.seed);
        hasher.write(id.key);
        hasher.finish()
    }
}

/// Holding every lock over a fork gives the child a copy with no call half done.
impl ForkAware for MemoryTable {
    fn before_fork(&self) {
        for latch in self.region.latches() {
            latch.acquire(self).expect("a lock with no time-out is always acquired");
        }
    }

    fn after_fork(&self, _in_child: bool) {
        self.region.latches().iter().for_each(|latch| latch.release());
    }
}
