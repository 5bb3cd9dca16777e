//! `memory://`: a table in this process's own memory.

use std::hash::Hasher;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::SharedSeed;
use foldhash::quality::FoldHasher;
use sluicegate_core::{AtOnce, Outcome};

use super::table::{self, Host, Layout, Region};
use crate::Error;
use crate::clock::Clock;
use crate::identity::Id;
use crate::os::fork::{self, ForkAware};
use crate::os::mapping::Mapping;
use crate::store::backend::{Backend, Call, Context, FastPath, Hit, Running};

pub(crate) struct Memory {
    table: Arc<MemoryTable>,
    clock: Clock,
}

impl Memory {
    pub(in crate::store) fn new(table: Arc<MemoryTable>, clock: Clock) -> Self {
        Self { table, clock }
    }
}

impl FastPath for Memory {
    #[inline(always)]
    fn consume(&self, hit: Hit<impl AtOnce + ?Sized>) -> Option<Outcome> {
        table::consume(&*self.table, &self.clock, hit, |_| true)
    }
}

impl Backend for Memory {
    fn run<'a>(&'a self, call: Call<'a>, _context: Context<'a>) -> Running<'a> {
        Running::finished(table::run(&*self.table, &self.clock, call))
    }

    fn is_remote(&self) -> bool {
        false
    }
}

pub(in crate::store) struct MemoryTable {
    region: Region,
    seed: SharedSeed,
    id: AtomicU64,
    is_cache: bool,
}

impl MemoryTable {
    pub(in crate::store) fn new(size: u64) -> Result<Arc<Self>, Error> {
        Self::build(size, false)
    }

    pub(in crate::store) fn cache(size: u64) -> Result<Arc<Self>, Error> {
        Self::build(size, true)
    }

    fn build(size: u64, is_cache: bool) -> Result<Arc<Self>, Error> {
        let build = || -> std::io::Result<Self> {
            let layout = if is_cache { Layout::of_cache } else { Layout::new }(size, Self::JOURNAL);
            let region = Region::new(Mapping::private(layout.bytes())?, layout);
            Ok(Self {
                region,
                seed: SharedSeed::from_u64(getrandom::u64()?),
                id: getrandom::u64()?.into(),
                is_cache,
            })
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

    fn id(&self) -> u64 {
        self.id.load(Relaxed)
    }

    fn is_cache(&self) -> bool {
        self.is_cache
    }
}

/// Holding every lock over a fork gives the child a copy with no call half done.
impl ForkAware for MemoryTable {
    fn before_fork(&self) {
        for latch in self.region.latches() {
            latch.acquire(self).expect("a lock with no time-out is always acquired");
        }
    }

    fn after_fork(&self, in_child: bool) {
        if in_child {
            self.id.store(getrandom::u64().unwrap_or(!self.id()), Relaxed);
        }
        self.region.latches().iter().for_each(|latch| latch.release());
    }
}
