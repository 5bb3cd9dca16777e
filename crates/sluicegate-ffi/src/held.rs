//! Leases that the library holds under a request's id, for a host whose phases share no variable.

use std::collections::BTreeMap;
use std::ffi::c_char;
use std::sync::{Mutex, PoisonError};

use sluicegate::host::{self, without_fork};
use sluicegate::{InFlightLimiter, Lease, Reason};

use crate::argument;
use crate::in_flight::{IN_FLIGHT_LIMITERS, sluicegate_in_flight_limiter};
use crate::lease::{self, GrantDestination, LEASES, count_number, sluicegate_grant, sluicegate_lease};
use crate::status::{Failure, guard, sluicegate_status};
use crate::text::sluicegate_text;

const MAX_ID: usize = 256;
const FIRST_SWEEP: usize = 64;

/// A request's id, and a limiter's name.
type Owner = (Vec<u8>, String);

struct Entry {
    key: Vec<u8>,
    /// The handle's number.
    lease: usize,
}

struct Held {
    entries: BTreeMap<Owner, Vec<Entry>>,
    /// At this many owners, those whose leases are over are forgotten.
    next_sweep: usize,
}

static HELD: Mutex<Held> = Mutex::new(Held { entries: BTreeMap::new(), next_sweep: FIRST_SWEEP });

/// `sluicegate_in_flight_limiter_acquire` for a request, whose `id` is 1 to 256 bytes that no other request in
/// this process has. The library keeps the lease, so you needn't free it. If the request holds one for this
/// limiter's name and this key already, it gets that one again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_in_flight_limiter_acquire_for(
    limiter: *const sluicegate_in_flight_limiter,
    id: *const c_char,
    id_length: usize,
    key: *const c_char,
    key_length: usize,
    timeout: i64,
    grant: *mut sluicegate_grant,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let (limiter, timeout) =
            (IN_FLIGHT_LIMITERS.get(limiter)?, argument::duration("the timeout", timeout)?);
        // SAFETY: the ABI's contract.
        let (owner, key, destination) = unsafe {
            let key = argument::bytes("the key", key, key_length)?;
            (owner(&limiter, id, id_length)?, key, GrantDestination::new(grant)?)
        };
        let handle = match with_held(|held| held.find(&owner, key)) {
            Some(handle) => handle,
            None => match limiter.acquire(key, timeout)? {
                lease if lease.reason() == Reason::Ok => keep(owner, key, lease)?,
                refused => return destination.fill(refused),
            },
        };
        let grant = sluicegate_grant { lease: handle, ..destination.describe(&*LEASES.get(handle)?) };
        destination.write(grant);
        Ok(())
    })
}

/// Releases the leases that a request holds under this limiter's name, if it holds any. `count` is as in
/// `sluicegate_lease_release`, for the last of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_in_flight_limiter_release_for(
    limiter: *const sluicegate_in_flight_limiter,
    id: *const c_char,
    id_length: usize,
    count: Option<&mut i64>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        // SAFETY: the ABI's contract.
        let owner = unsafe { owner(&*IN_FLIGHT_LIMITERS.get(limiter)?, id, id_length) }?;
        let entries = with_held(|held| held.entries.remove(&owner)).unwrap_or_default();
        // All are taken first, so that a panic in one release still frees the others.
        let leases = entries.iter().map(|entry| LEASES.take_if_open(entry.handle()));
        let mut last = None;
        for lease in leases.collect::<Result<Vec<_>, _>>()? {
            last = lease.and_then(|lease| host::release_and_count(&lease));
        }
        *count.unwrap_or(&mut 0) = count_number(last);
        Ok(())
    })
}

/// `id` is NULL, or points to `len` bytes.
unsafe fn owner(limiter: &InFlightLimiter, id: *const c_char, len: usize) -> Result<Owner, Failure> {
    if !(1..=MAX_ID).contains(&len) {
        return Err(Failure::config(format!("a request's id must be 1 to {MAX_ID} bytes long, not {len}")));
    }
    // SAFETY: the caller's promise.
    Ok((unsafe { argument::bytes("the request's id", id, len) }?.to_vec(), limiter.name().to_owned()))
}

fn keep(owner: Owner, key: &[u8], lease: Lease) -> Result<*mut sluicegate_lease, Failure> {
    let handle = LEASES.insert(lease)?;
    let over = with_held(|held| {
        let mut over = held.sweep();
        let entries = held.entries.entry(owner).or_default();
        // A host may use one id for ever, and release its leases one by one.
        over.extend(entries.extract_if(.., |entry| !entry.is_live()));
        entries.push(Entry { key: key.to_vec(), lease: handle.addr() });
        over
    });
    over.iter().for_each(|entry| lease::sluicegate_lease_free(entry.handle()));
    Ok(handle)
}

fn with_held<R>(work: impl FnOnce(&mut Held) -> R) -> R {
    without_fork(|| work(&mut HELD.lock().unwrap_or_else(PoisonError::into_inner)))
}

impl Held {
    fn find(&self, owner: &Owner, key: &[u8]) -> Option<*mut sluicegate_lease> {
        self.entries.get(owner)?.iter().find(|entry| entry.key == key && entry.is_live()).map(Entry::handle)
    }

    /// Takes out the leases that are over, often enough that requests which never released cost no memory.
    fn sweep(&mut self) -> Vec<Entry> {
        let mut over = Vec::new();
        if self.entries.len() >= self.next_sweep {
            self.entries.retain(|_, entries| {
                over.extend(entries.extract_if(.., |entry| !entry.is_live()));
                !entries.is_empty()
            });
            self.next_sweep = FIRST_SWEEP.max(self.entries.len() * 2);
        }
        over
    }
}

impl Entry {
    fn handle(&self) -> *mut sluicegate_lease {
        std::ptr::without_provenance_mut(self.lease)
    }

    fn is_live(&self) -> bool {
        LEASES.get(self.handle()).is_ok_and(|lease| host::is_held(&lease))
    }
}
