//! Leases that the library holds under a request's id, for a host whose phases share no variable.

use std::collections::BTreeMap;
use std::ffi::c_char;

use sluicegate::Reason;
use sluicegate::host::{Gated, Grant, Operation, Reply};

use crate::argument;
use crate::guard::guard;
use crate::in_flight::{IN_FLIGHT_LIMITERS, begin_acquiring, sluicegate_in_flight_limiter};
use crate::lease::{self, LEASES, sluicegate_grant, sluicegate_lease};
use crate::status::Failure;
use crate::status::sluicegate_status;
use crate::structs::Destination;
use crate::text::sluicegate_text;

const MAX_ID: usize = 256;
const FIRST_SWEEP: usize = 64;

/// A request's id, and a limiter's name.
type Owner = (Vec<u8>, String);

#[derive(Clone)]
struct Entry {
    key: Vec<u8>,
    grant: Grant,
    /// The handle's number.
    lease: usize,
}

struct ByOwner {
    entries: BTreeMap<Owner, Vec<Entry>>,
    /// At this many owners, those whose leases are over are forgotten.
    next_sweep: usize,
}

static BY_OWNER: Gated<ByOwner> = Gated::new(ByOwner { entries: BTreeMap::new(), next_sweep: FIRST_SWEEP });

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
        // SAFETY: the ABI's contract.
        let (owner, wait, key, destination) = unsafe {
            let (owner, wait) =
                (owner(limiter, id, id_length)?, begin_acquiring(limiter, key, key_length, timeout, 0)?);
            (owner, wait, argument::key(key, key_length)?, Destination::new(grant)?)
        };
        let entry = match BY_OWNER.with(|all| all.find(&owner, &key)) {
            Some(entry) => entry,
            None => match Operation::Acquire(wait).run()? {
                Reply::Grant(grant, lease) if grant.reason == Reason::Ok => {
                    keep(owner, Entry { key, grant, lease: LEASES.insert(lease)?.addr() })
                }
                refusal => return destination.fill(refusal).map(drop),
            },
        };
        destination.fill_with(entry.grant, entry.handle());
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
        let owner = unsafe { owner(limiter, id, id_length) }?;
        let entries = BY_OWNER.with(|all| all.entries.remove(&owner)).unwrap_or_default();
        // All are taken first, so that a panic in one release still frees the others.
        let leases: Vec<_> =
            entries.iter().map(|entry| LEASES.take_resource(entry.handle())).collect::<Result<_, _>>()?;
        let last =
            leases.into_iter().try_fold(Reply::Released(None), |_, lease| Operation::Release(lease).run())?;
        *count.unwrap_or(&mut 0) = lease::number(&last);
        Ok(())
    })
}

/// `id` is NULL, or points to `len` bytes.
unsafe fn owner(
    limiter: *const sluicegate_in_flight_limiter,
    id: *const c_char,
    len: usize,
) -> Result<Owner, Failure> {
    let limiter = IN_FLIGHT_LIMITERS.get(limiter)?;
    if !(1..=MAX_ID).contains(&len) {
        return Err(Failure::config(format!("a request's id must be 1 to {MAX_ID} bytes long, not {len}")));
    }
    // SAFETY: the caller's promise.
    Ok((unsafe { argument::bytes("the request's id", id, len) }?.to_vec(), limiter.name().to_owned()))
}

fn keep(owner: Owner, new: Entry) -> Entry {
    let over = BY_OWNER.with(|all| {
        let mut over = all.sweep();
        let entries = all.entries.entry(owner).or_default();
        // A host may use one id for ever, and release its leases one by one.
        over.extend(entries.extract_if(.., |entry| !entry.is_live()));
        entries.push(new.clone());
        over
    });
    over.iter().for_each(|entry| lease::sluicegate_lease_free(entry.handle()));
    new
}

impl ByOwner {
    fn find(&self, owner: &Owner, key: &[u8]) -> Option<Entry> {
        self.entries.get(owner)?.iter().find(|entry| entry.key == key && entry.is_live()).cloned()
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
        LEASES.get(self.handle()).is_ok_and(|lease| lease.is_held())
    }
}
