//! `memory://`: a table in this process's own memory.

use std::hash::Hasher;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use foldhash::SharedSeed;
use foldhash::quality::FoldHasher;
use sluicegate_core::{FastPathRules, Outcome};

use super::table::{self, Host, Layout, MAX_SIZE, MIN_PAGE, Region};
use super::upkeep::{self, Upkeep};
use crate::model::Error;
use crate::model::identity::Id;
use crate::os::fork::{self, ForkAware};
use crate::os::mapping::Mapping;
use crate::os::process::SingleThread;
use crate::runtime::clock::Clock;
use crate::store::backend::{Backend, Call, Context, FastPath, Hit, Running, TableFailure};

pub(crate) struct Memory {
    this: Weak<Self>,
    table: Arc<MemoryTable>,
    clock: Clock,
    thread: SingleThread,
}

impl Memory {
    pub(in crate::store) fn new(table: Arc<MemoryTable>, clock: Clock) -> Arc<Self> {
        Arc::new_cyclic(|this| Self { this: this.clone(), table, clock, thread: SingleThread::default() })
    }
}

impl Upkeep for Memory {
    fn thread(&self) -> &SingleThread {
        &self.thread
    }

    fn look_after(&self) -> bool {
        table::shrink(&*self.table, &self.clock).is_ok() && self.table.region.check_growth()
    }
}

impl FastPath for Memory {
    #[inline(always)]
    fn consume(&self, hit: Hit<impl FastPathRules>) -> Option<Outcome> {
        table::consume(&*self.table, &self.clock, hit, |_| true)
    }

    #[inline(always)]
    fn documents_changed(&self) -> u64 {
        self.table.region.control().documents_changed.load(Relaxed)
    }
}

impl Backend for Memory {
    fn run<'a>(&'a self, call: Call<'a>, mut context: Context<'a>) -> Running<'a> {
        if self.table.region.has_grown() {
            upkeep::ensure(self, &self.this);
        }
        Running::finished(table::run(&*self.table, &self.clock, call, &mut context))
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
    pub(in crate::store) fn new(size: Option<u64>) -> Result<Arc<Self>, Error> {
        Self::build(size, false)
    }

    pub(in crate::store) fn cache(size: u64) -> Result<Arc<Self>, Error> {
        Self::build(Some(size), true)
    }

    /// Changes the cap.
    pub(in crate::store) fn set_size(&self, size: u64) {
        self.region.control().size.store(size, Relaxed);
    }

    fn build(size: Option<u64>, is_cache: bool) -> Result<Arc<Self>, Error> {
        let build = || -> std::io::Result<Self> {
            let layout = if is_cache { Layout::of_cache } else { Layout::new };
            let layout = layout(size.unwrap_or(MAX_SIZE), MIN_PAGE, Self::JOURNAL);
            let region = Region::new(Mapping::private(layout.fixed_bytes() as usize)?, 0, layout);
            region.control().size.store(size.unwrap_or(0), Relaxed);
            region.latches().iter().for_each(|latch| latch.set_units(1));
            Ok(Self {
                region,
                seed: SharedSeed::from_u64(getrandom::u64()?),
                id: getrandom::u64()?.into(),
                is_cache,
            })
        };
        let table =
            Arc::new(build().map_err(|error| Error::store(format!("can't make a memory store: {error}")))?);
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

    fn default_size(&self) -> u64 {
        table::share_of_memory()
    }

    /// Addresses take no memory until they are written, so it maps a quarter more than is asked for if it can.
    unsafe fn map(&self, shard: usize, units: u32) -> Result<(), TableFailure> {
        // SAFETY: as the caller promises.
        let map = |units| unsafe { self.region.resize_private(shard, units) };
        map(units + units / 4).or_else(|_| map(units)).or(Err(TableFailure::Full))
    }

    unsafe fn release(&self, shard: usize, units: Range<u32>) {
        // SAFETY: as the caller promises.
        let _ = unsafe { self.region.resize_private(shard, units.start) };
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
