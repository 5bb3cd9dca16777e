//! Giving room back after a flood has expired.
//!
//! A shard can only give back the end of its areas. So once the expired records are gone, its index merges buckets, and
//! the records that are left move down into the heap's holes. All of it goes in small steps, between which the shard is
//! unlocked.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use sluicegate_core::bounds::{MILLISECOND, SECOND};

use super::Host;
use super::heap::HEAP;
use super::layout::{Area, Layout};
use super::node::Node;
use super::region::lock;
use super::shard::{Shard, State};
use crate::runtime::clock::Clock;
use crate::store::backend::TableFailure;

/// How many buckets a step of [`shrink`] looks at. That takes about 100 µs.
const STEP: usize = 256;
/// How long one call of [`shrink`] works.
const TURN: Duration = Duration::from_millis(100);
/// How long after one turn has begun the next may: soon if there is more to do.
const NEXT_TURN: u64 = 200 * MILLISECOND;
const NEXT_LOOK: u64 = SECOND;
/// About 300 KB, which the system frees in a fraction of a millisecond.
const MAX_RELEASE: u32 = 8;
/// How long a heap is left alone when none of its records fits a lower hole.
const STUCK_FOR: u64 = 60 * SECOND;

/// Takes a turn at giving room back, unless another thread or process has just had one.
pub(crate) fn shrink(host: &impl Host, clock: &Clock) -> Result<(), TableFailure> {
    let (next, wall_time) = (&host.region().control().next_shrink, Clock::Wall.now());
    let is_due = |at: u64| !(wall_time..=wall_time + NEXT_LOOK).contains(&at);
    if next.fetch_update(Relaxed, Relaxed, |at| is_due(at).then_some(wall_time + NEXT_TURN)).is_err() {
        return Ok(());
    }
    let (start, mut busy) = (Instant::now(), Vec::from_iter(0..host.region().layout().shards));
    while !busy.is_empty() && start.elapsed() < TURN {
        for number in std::mem::take(&mut busy) {
            match shrink_step(host, number, clock) {
                Ok(true) => busy.push(number),
                Ok(false) | Err(TableFailure::LockHeld(_)) => {}
                Err(failure) => return Err(failure),
            }
        }
        // A caller that is waiting for one of a few busy shards gets its chance.
        std::thread::sleep(Duration::from_micros(200));
    }
    if busy.is_empty() {
        next.store(wall_time + NEXT_LOOK, Relaxed);
    }
    Ok(())
}

/// Says whether another step on that shard would be of use.
pub(crate) fn shrink_step(host: &impl Host, shard: usize, clock: &Clock) -> Result<bool, TableFailure> {
    lock(host, shard)?.reclaim(STEP, clock.now(), &|_| false)
}

impl<H: Host> Shard<'_, H> {
    /// Takes one step, which looks at about this many buckets, and commits. Says whether another would be of use.
    pub(super) fn reclaim(
        &mut self,
        buckets: usize,
        now: u64,
        is_in_use: &impl Fn(u32) -> bool,
    ) -> Result<bool, TableFailure> {
        let swept = self.sweep(buckets, now, is_in_use)?;
        if swept.freed * 4 > swept.seen {
            return Ok(true);
        }
        Ok(self.latch.units() > 1
            && (self.merge_buckets(buckets)?
                || self.release_units()?
                || self.compact(buckets, now, is_in_use)?))
    }

    /// False if the shard has hardly more units than it needs.
    fn release_units(&mut self) -> Result<bool, TableFailure> {
        let (layout, units) = (self.host.region().layout(), self.latch.units());
        let heap = (self.heap_end()? + self.reserve()) as u64 * 8 + Layout::padding(self.number);
        let needed = [(Area::Heap, heap), (Area::Index, self.buckets() as u64 * 4)];
        let has_spare =
            |units: u32| needed.iter().all(|&(area, bytes)| bytes + bytes / 4 <= layout.bytes(area, units));
        // A unit that has just been added for a record is not spare.
        let Some(fewer) = (units.saturating_sub(MAX_RELEASE).max(1)..units).find(|&it| has_spare(it)) else {
            return Ok(false);
        };
        self.resize(fewer).map(|()| true)
    }

    /// Moves some buckets' records down, if over half of the heap is holes. False if there is nothing to do.
    fn compact(
        &mut self,
        buckets: usize,
        now: u64,
        is_in_use: &impl Fn(u32) -> bool,
    ) -> Result<bool, TableFailure> {
        let (used, unit) =
            (self.used_end() - HEAP, self.host.region().layout().bytes(Area::Heap, 1) as usize / 8);
        let is_stuck = (1..=STUCK_FOR).contains(&self.state(State::StuckUntil).wrapping_sub(now));
        if self.heap_end()? <= used.saturating_mul(2).saturating_add(unit) || is_stuck {
            return Ok(false);
        }
        let ceiling = HEAP + used + used / 2;
        let (mut bucket, mut in_vain) =
            (self.state(State::CompactCursor) as u32 as usize, self.state(State::InVain));
        let mut high = Vec::new();
        for _ in 0..buckets {
            bucket = if bucket + 1 >= self.buckets() { 0 } else { bucket + 1 };
            in_vain = in_vain.saturating_add(1);
            self.visit(bucket, |node: Node| {
                let is_high = !node.is_name() && node.at.max(node.reference()) >= ceiling;
                high.extend((is_high && !is_in_use(node.hash)).then_some(node));
                Ok(())
            })?;
            for node in high.drain(..) {
                if self.move_down(node, ceiling)? {
                    in_vain = 0;
                }
            }
        }
        if in_vain > self.buckets() as u64 * 2 {
            self.set_state(State::StuckUntil, now + STUCK_FOR);
            in_vain = 0;
        }
        self.set_state(State::CompactCursor, bucket as u64);
        self.set_state(State::InVain, in_vain);
        self.commit();
        Ok(true)
    }
}
