//! A table's memory as this process has mapped it, and the only way from there to references.

use std::fs::File;
use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};

use super::Host;
use super::control::Control;
use super::latch::Latch;
use super::layout::{Area, CONTROL, LATCHES, LINE, Layout};
use super::shard::Shard;
use crate::os::fault::FaultFlag;
use crate::os::mapping::Mapping;
use crate::os::sync::{Mutex, MutexGuard};
use crate::store::backend::TableFailure;

/// A table that is no larger than this has too little to give back to be worth a thread.
const SMALL: u64 = 8 << 20;

/// Where this process has a shard's areas. Only the holder of the shard's latch changes it.
#[derive(Default)]
#[repr(align(32))]
struct View {
    index: AtomicPtr<u64>,
    heap: AtomicPtr<u64>,
    /// How many units the addresses have room for.
    units: AtomicU32,
}

pub(crate) struct Region {
    fixed: Mapping,
    /// Where the table begins in `fixed`, and in its file.
    base: u64,
    layout: Layout,
    views: Box<[View]>,
    /// For each shard, what its view points into.
    areas: Mutex<Vec<Vec<Mapping>>>,
    has_grown: AtomicBool,
}

impl Region {
    pub(crate) fn new(fixed: Mapping, base: u64, layout: Layout) -> Self {
        assert!(base.is_multiple_of(64) && base + layout.fixed_bytes() <= fixed.len() as u64);
        let views = (0..layout.shards).map(|_| View::default()).collect();
        let areas = Mutex::new((0..layout.shards).map(|_| Vec::new()).collect());
        Self { fixed, base, layout, views, areas, has_grown: false.into() }
    }

    #[inline(always)]
    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The first words of a shared file.
    #[inline(always)]
    pub(crate) fn header(&self) -> &[AtomicU64; LINE] {
        // SAFETY: the mapping is aligned, `new` checked its length, and any bits are a valid atomic.
        unsafe { &*self.fixed.start().cast() }
    }

    pub(crate) fn control(&self) -> &Control {
        const { assert!(CONTROL + size_of::<Control>() as u64 <= LATCHES) };
        // SAFETY: as for the header.
        unsafe { &*self.at(CONTROL).cast() }
    }

    #[inline(always)]
    pub(crate) fn latches(&self) -> &[Latch] {
        const { assert!(size_of::<Latch>() == LINE * 8) };
        // SAFETY: as for the header; a latch is one line of atomics.
        unsafe { std::slice::from_raw_parts(self.at(LATCHES).cast(), self.layout.shards) }
    }

    /// The high half of a hash picks the shard, and the low half the bucket.
    #[inline(always)]
    pub(super) fn shard_of(&self, hash: u64) -> usize {
        (((hash >> 32) * self.layout.shards as u64) >> 32) as usize
    }

    /// Whether this process has seen the table take enough room that some may be worth giving back.
    #[inline]
    pub(crate) fn has_grown(&self) -> bool {
        self.has_grown.load(Relaxed)
    }

    /// Sets [`has_grown`](Self::has_grown) from the table as it is now.
    pub(crate) fn check_growth(&self) -> bool {
        let has_grown = self.latches().iter().any(|latch| self.is_large(latch.units()));
        self.has_grown.store(has_grown, Relaxed);
        has_grown
    }

    /// Gives a shard of the process's own table room for exactly this many units. What lies beyond them is freed.
    ///
    /// # Safety
    ///
    /// This thread holds the shard's latch, and has no reference into its areas.
    pub(crate) unsafe fn resize_private(&self, shard: usize, units: u32) -> io::Result<()> {
        let mappings = &mut self.areas()[shard];
        // If only one area changes, the view stays unset until a later call has changed both.
        self.views[shard].units.store(0, Relaxed);
        for (place, area) in Area::BOTH.into_iter().enumerate() {
            let len = self.layout.bytes(area, units) as usize;
            match mappings.get_mut(place) {
                // SAFETY: the caller has no reference into the area, and the latch keeps other threads out.
                Some(mapping) => unsafe { mapping.resize(len)? },
                None => mappings.push(Mapping::private(len)?),
            }
        }
        self.set_view(shard, mappings[0].start(), mappings[1].start(), units);
        Ok(())
    }

    /// Maps all the tiers of a file that hold a shard's first `units`.
    ///
    /// # Safety
    ///
    /// As for [`resize_private`](Self::resize_private).
    pub(crate) unsafe fn map_file(
        &self,
        shard: usize,
        units: u32,
        file: &File,
        flag: &FaultFlag,
    ) -> io::Result<()> {
        let units = units.next_power_of_two();
        let spans = self.layout.unit_spans(shard, 0..units);
        let mapping =
            Mapping::joined(file, spans.map(|span| self.base + span.start..self.base + span.end), flag)?;
        let heap = mapping.start().wrapping_add(self.layout.bytes(Area::Index, units) as usize);
        self.set_view(shard, mapping.start(), heap, units);
        // The old addresses stay valid, because rubbish in a latch can let a second thread in.
        let mappings = &mut self.areas()[shard];
        // SAFETY: the caller has no reference into them.
        mappings.last().inspect(|old| _ = unsafe { old.detach() });
        mappings.push(mapping);
        Ok(())
    }

    /// Lets go of a file, as [`Mapping::detach`] does.
    ///
    /// # Safety
    ///
    /// No thread has a shard, or will get one.
    pub(crate) unsafe fn detach(&self) -> bool {
        // SAFETY: every other reference is to atomics.
        self.areas().iter().filter_map(|all| all.last()).chain([&self.fixed]).all(|it| unsafe { it.detach() })
    }

    fn set_view(&self, shard: usize, index: *mut u8, heap: *mut u8, units: u32) {
        let view = &self.views[shard];
        view.index.store(index.cast(), Relaxed);
        view.heap.store(heap.wrapping_add(Layout::padding(shard) as usize).cast(), Relaxed);
        view.units.store(units, Release);
        self.note_units(units);
    }

    fn note_units(&self, units: u32) {
        if self.is_large(units) {
            self.has_grown.store(true, Relaxed);
        }
    }

    fn is_large(&self, units: u32) -> bool {
        units > 1 && self.layout.size_with(units) > SMALL
    }

    fn areas(&self) -> MutexGuard<'_, Vec<Vec<Mapping>>> {
        self.areas.lock()
    }

    #[inline(always)]
    fn at(&self, offset: u64) -> *mut u8 {
        self.fixed.start().wrapping_add((self.base + offset) as usize)
    }

    /// A shard's index and heap; `None` if this process has not mapped all of them.
    ///
    /// # Safety
    ///
    /// This thread holds the shard's latch for as long as it has the result, and has no other reference into its areas.
    #[inline(always)]
    unsafe fn slices<'a>(&self, shard: usize, units: u32) -> Option<[&'a mut [u64]; 2]> {
        let view = &self.views[shard];
        if units.wrapping_sub(1) >= view.units.load(Acquire) {
            return None;
        }
        let index_len = self.layout.bytes(Area::Index, units) as usize / 8;
        let heap_len = (self.layout.bytes(Area::Heap, units) - Layout::padding(shard)) as usize / 8;
        // SAFETY: the view has room for that many units, and its words are no other shard's. The latch makes these the
        // only references to them.
        //
        // The exception, as for any mapped file, is another program that writes to the file or cuts it short. Then the
        // words change under these references: to zeros, when a mapping is swapped after a cut. Rust doesn't define that.
        // What bounds it is that the addresses stay mapped, any bits are a valid word, and only safe code, with its bounds
        // checks, uses them. No further thread gets a shard once the table is not intact, and this call's answer is
        // thrown away.
        unsafe {
            Some([
                std::slice::from_raw_parts_mut(view.index.load(Relaxed), index_len),
                std::slice::from_raw_parts_mut(view.heap.load(Relaxed), heap_len),
            ])
        }
    }
}

/// Locks a shard, and undoes whatever a dead holder left half done.
#[inline(always)]
pub(super) fn lock<H: Host>(host: &H, number: usize) -> Result<Shard<'_, H>, TableFailure> {
    let latch = &host.region().latches()[number];
    latch.acquire(host)?;
    // SAFETY: the latch has just been acquired.
    let mut shard = unsafe { held(host, number).map_or_else(|| map_and_hold(host, number), Ok) }
        .inspect_err(|_| latch.release())?;
    shard.roll_back()?;
    Ok(shard)
}

/// [`lock`], unless that would have to sleep, or to map or undo anything.
#[inline(always)]
pub(super) fn lock_if_free<H: Host>(host: &H, number: usize) -> Option<Shard<'_, H>> {
    let latch = &host.region().latches()[number];
    prefetch(host.region().views[number].heap.load(Relaxed));
    if !latch.try_acquire(host) {
        return None;
    }
    // SAFETY: the latch has just been acquired.
    match unsafe { held(host, number) } {
        Some(shard) if shard.is_clean() => Some(shard),
        Some(_) => None,
        None => {
            latch.release();
            None
        }
    }
}

/// `None` if the table is no longer intact, or the shard has to be mapped.
///
/// # Safety
///
/// This thread has acquired the shard's latch, and leaves releasing it to the result, if there is one.
#[inline(always)]
unsafe fn held<H: Host>(host: &H, number: usize) -> Option<Shard<'_, H>> {
    let region = host.region();
    let latch = &region.latches()[number];
    if !host.is_intact() {
        return None;
    }
    // SAFETY: the Shard has the latch until it drops. The journal is inside the fixed part, and is no other shard's.
    unsafe {
        let [index, heap] = region.slices(number, latch.units())?;
        let journal =
            std::slice::from_raw_parts_mut(region.at(region.layout.journal_at(number)).cast(), H::JOURNAL);
        Some(Shard::new(host, number, latch, index, heap, journal))
    }
}

/// # Safety
///
/// As for [`held`].
#[cold]
unsafe fn map_and_hold<H: Host>(host: &H, number: usize) -> Result<Shard<'_, H>, TableFailure> {
    if !host.is_intact() {
        return Err(TableFailure::Damaged);
    }
    // SAFETY: this thread has the latch, and no reference into the shard yet.
    unsafe {
        host.map(number, host.region().latches()[number].units())?;
        held(host, number).ok_or(TableFailure::Damaged)
    }
}

impl<H: Host> Shard<'_, H> {
    /// Changes how many units the shard has. The journal is empty, and nothing is stored in the units that go.
    ///
    /// A process that is killed here leaves at worst some room taken, which the next change reuses or frees.
    pub(super) fn resize(&mut self, units: u32) -> Result<(), TableFailure> {
        let (host, region, old) = (self.host, self.host.region(), self.latch.units());
        // After a fault the shard looks empty, and is not.
        if !host.is_intact() {
            return Err(TableFailure::Damaged);
        }
        if units > old && !host.reserve(self.number, old..units) {
            return Err(TableFailure::Full);
        }
        [self.index, self.heap] = [&mut [], &mut []];
        // SAFETY: this Shard has the latch, and has just given up its references.
        unsafe {
            let cover =
                |units| region.slices(self.number, units).is_some() || host.map(self.number, units).is_ok();
            if cover(units) {
                self.latch.set_units(units);
                region.note_units(units);
            }
            if units < old {
                host.release(self.number, units..old);
            }
            let slices = cover(self.latch.units()).then(|| region.slices(self.number, self.latch.units()));
            [self.index, self.heap] = slices.flatten().ok_or(TableFailure::Damaged)?;
        }
        if self.latch.units() == units { Ok(()) } else { Err(TableFailure::Full) }
    }
}

/// Has the processor begin to load a word's cache line.
#[inline(always)]
pub(super) fn prefetch(_word: *const u64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has this instruction, and it is only a hint, so any address will do.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_word.cast());
    }
}
