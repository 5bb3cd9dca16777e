//! Leases, and the struct that brings one.

use sluicegate::Reason;
use sluicegate::host::{Grant, Operation, Reply, Resource};

use crate::argument::output;
use crate::decision::reason_number;
use crate::duration::sleep_in_micros;
use crate::guard::guard;
use crate::handle::{Handles, Tag};
use crate::status::Failure;
use crate::status::sluicegate_status;
use crate::structs::{Destination, versioned};
use crate::text::sluicegate_text;

/// A slot that work holds. The library renews it until it is released or freed, or the process exits. In a forked
/// child it holds nothing.
/// NULL and a freed handle are leases that are over, and no error.
pub struct sluicegate_lease;

pub(crate) static LEASES: Handles<sluicegate_lease, Resource> = Handles::new(Tag::Lease);

/// Whether work may go ahead, and its lease.
#[repr(C)]
pub struct sluicegate_grant {
    /// Set this to `sizeof(sluicegate_grant)`.
    pub size: u32,
    /// 1 if the work may go ahead: the reason is OK, or the limiter is in shadow mode. Else 0.
    pub allowed: u32,
    /// A `SLUICEGATE_REASON_`: `TOO_LARGE` is for a limit of 0.
    pub reason: u32,
    /// 1 if the store failed, so that the answer came from the failure policy. Else 0.
    pub degraded: u32,
    /// The key's limit: the limiter's, or that of an override.
    pub limit: i64,
    /// The key's free slots after the call.
    pub remaining: i64,
    /// The key's live leases after the call, or -1 if nothing counted them.
    pub count: i64,
    /// If the reason is OK, the lease, which you must free; else NULL.
    pub lease: *mut sluicegate_lease,
}
versioned!(sluicegate_grant, 48);

impl Destination<sluicegate_grant> {
    /// Gives the microseconds to sleep, or else 0 and writes the grant.
    pub(crate) fn fill(self, reply: Reply) -> Result<i64, Failure> {
        match reply {
            Reply::Sleep(duration) => return Ok(sleep_in_micros(duration)),
            Reply::Grant(grant, lease) if grant.reason == Reason::Ok => {
                self.fill_with(grant, LEASES.insert(lease)?)
            }
            Reply::Grant(refusal, _) => self.fill_with(refusal, std::ptr::null_mut()),
            _ => unreachable!("a wait for a slot gives a sleep or a grant"),
        }
        Ok(0)
    }

    pub(crate) fn fill_with(self, grant: Grant, lease: *mut sluicegate_lease) {
        self.write(sluicegate_grant {
            size: 0,
            allowed: grant.allowed.into(),
            reason: reason_number(grant.reason),
            degraded: grant.degraded.into(),
            limit: grant.limit as i64,
            remaining: grant.remaining as i64,
            count: grant.count.map_or(-1, |count| count as i64),
            lease,
        });
    }
}

/// The reply to a renewal or a release, as a number. Any other reply is 0.
pub(crate) fn number(reply: &Reply) -> i64 {
    match *reply {
        Reply::Flag(is_live) => is_live.into(),
        Reply::Released(count) => count.map_or(-1, |count| count as i64),
        _ => 0,
    }
}

/// Starts the lease time afresh. Gives 0 for a lease that is over, else 1. If the store fails, it gives whether
/// the last renewal still holds, or under "raise" fails.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_lease_renew(
    lease: *const sluicegate_lease,
    is_live: Option<&mut u32>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let is_live = output("the answer", is_live)?;
        *is_live = number(&Operation::Renew(LEASES.resource(lease)?).run()?) as u32;
        Ok(())
    })
}

/// Frees the lease's slot and its handle. `*count`, unless that is NULL, is then the key's live leases, or -1
/// if nothing counted them. A store's failure is no error: the library goes on trying until the lease runs out.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_lease_release(
    lease: *mut sluicegate_lease,
    count: Option<&mut i64>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        *count.unwrap_or(&mut 0) = number(&Operation::Release(LEASES.take_resource(lease)?).run()?);
        Ok(())
    })
}

/// `sluicegate_lease_release` that never waits for the network, for a garbage collector or an event loop.
/// On a remote store the slot is freed in the background.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_lease_free(lease: *mut sluicegate_lease) {
    guard(None, || {
        Operation::Release(LEASES.take_resource(lease)?).start_unwatched();
        Ok(())
    });
}
