//! Freeing the slots of processes that have died, without waiting for their leases to run out.
//!
//! Each process has a random *owner* number. It is the top of the process's lease ids, and of its token in every file. So
//! a lease's holder is alive exactly if some token with that top is locked. Two processes with one number only make a dead
//! one's lease last until it runs out.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use sluicegate_core::lease::{self, Action, Ask};
use sluicegate_core::record::Record;

use super::attachment::{Attachment, TOKENS};
use crate::model::identity::Id;
use crate::os;
use crate::os::process::PerProcess;
use crate::runtime::clock::Clock;
use crate::store::backend::{Call, Context, Reply, TableFailure};
use crate::store::local::table::{self, Host};

const OWNER_BITS: u32 = 28;
const TOKEN_SHIFT: u32 = TOKENS.end.ilog2() - OWNER_BITS;
const LEASE_SHIFT: u32 = u64::BITS - OWNER_BITS;
/// A flood of refusals looks at one key's holders only this often in each process.
const LOOK_EVERY_MILLIS: u64 = 100;

/// An id for a lease of this process, from a number that it doesn't repeat.
pub(crate) fn lease_id(serial: u64) -> u64 {
    (own_number() << LEASE_SHIFT) | (serial % (1 << LEASE_SHIFT))
}

/// The tokens from which this process picks its own.
pub(super) fn own_tokens() -> Range<u64> {
    tokens_of(own_number())
}

fn tokens_of(owner: u64) -> Range<u64> {
    owner << TOKEN_SHIFT..(owner + 1) << TOKEN_SHIFT
}

fn own_number() -> u64 {
    static NUMBER: PerProcess<u64> = PerProcess::new();
    let random = || getrandom::u64().expect("the system has random numbers");
    *NUMBER.get_or_init(|| (random() >> LEASE_SHIFT).max(1))
}

/// Releases a key's leases whose holders have died, and says whether there were any.
pub(super) fn release(
    table: &Attachment,
    clock: &Clock,
    id: Id,
    context: &mut Context,
) -> Result<bool, TableFailure> {
    if clock.is_manual() || !is_time_to_look(table.hash(id)) {
        return Ok(false);
    }
    let Reply::Record { words, now } = table::run(table, clock, Call::Read(id), context)? else {
        return Ok(false);
    };
    // The holder of a lease that came from an earlier file may not have opened this one yet.
    let after = now.max(table.region().control().imported_leases_until.load(Relaxed));
    let (mut is_dead, mut has_released) = (BTreeMap::from([(own_number(), false)]), false);
    for [lease, _] in lease::live(Record::new(&words)?, after)? {
        let owner = lease >> LEASE_SHIFT;
        if *is_dead.entry(owner).or_insert_with(|| table.are_unclaimed(tokens_of(owner))) {
            let release = Ask { id: lease, action: Action::Release };
            table::run(table, clock, Call::Lease(id, release.into()), context)?;
            has_released = true;
        }
    }
    Ok(has_released)
}

fn is_time_to_look(hash: u64) -> bool {
    static LAST_LOOKS: [AtomicU64; 64] = [const { AtomicU64::new(0) }; 64];
    let look = hash ^ (os::coarse_millis() / LOOK_EVERY_MILLIS);
    LAST_LOOKS[hash as usize % LAST_LOOKS.len()].swap(look, Relaxed) != look
}
