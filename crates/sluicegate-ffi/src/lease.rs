//! Leases, and the struct that brings one.

use sluicegate::{Lease, Reason, host};

use crate::argument::{self, output};
use crate::call::Work;
use crate::decision::reason_number;
use crate::handle::{Handles, Tag};
use crate::reply::Answer;
use crate::status::{Failure, guard, sluicegate_status};
use crate::text::sluicegate_text;

/// A slot that work holds. The library renews it until it is released or freed. In a forked child it holds
/// nothing. NULL and a freed handle are leases that are over, and no error.
pub struct sluicegate_lease;

pub(crate) static LEASES: Handles<sluicegate_lease, Lease> = Handles::new(Tag::Lease);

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
    /// The limiter's limit.
    pub limit: i64,
    /// The key's free slots after the call.
    pub remaining: i64,
    /// The key's live leases after the call, or -1 if nothing counted them.
    pub count: i64,
    /// If the reason is OK, the lease, which you must free; else NULL.
    pub lease: *mut sluicegate_lease,
}

impl sluicegate_grant {
    pub(crate) fn empty() -> Self {
        // SAFETY: its fields are numbers and a pointer, for which zero is valid.
        Self { size: size_of::<Self>() as u32, ..unsafe { std::mem::zeroed() } }
    }
}

/// A caller's struct that is large enough for a grant.
pub(crate) struct GrantDestination(*mut sluicegate_grant, u32);

impl GrantDestination {
    /// `pointer` is NULL, or points to a struct whose `size` is true, and that outlives the result.
    pub(crate) unsafe fn new(pointer: *mut sluicegate_grant) -> Result<Self, Failure> {
        // SAFETY: the caller's promise.
        Ok(Self(pointer, unsafe { argument::check_size("sluicegate_grant", pointer) }? as u32))
    }

    pub(crate) fn fill(self, lease: Lease) -> Result<(), Failure> {
        let grant = self.describe(&lease);
        let lease = if lease.reason() == Reason::Ok { LEASES.insert(lease)? } else { std::ptr::null_mut() };
        self.write(sluicegate_grant { lease, ..grant });
        Ok(())
    }

    /// A grant with no handle.
    pub(crate) fn describe(&self, lease: &Lease) -> sluicegate_grant {
        sluicegate_grant {
            size: self.1,
            allowed: lease.allowed().into(),
            reason: reason_number(lease.reason()),
            degraded: lease.degraded().into(),
            limit: lease.limit() as i64,
            remaining: lease.remaining() as i64,
            count: count_number(host::lease_count(lease)),
            lease: std::ptr::null_mut(),
        }
    }

    pub(crate) fn write(self, grant: sluicegate_grant) {
        // SAFETY: `new` checked that there is room.
        unsafe { self.0.write(grant) };
    }
}

pub(crate) fn count_number(count: Option<u64>) -> i64 {
    count.map_or(-1, |count| count as i64)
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
        *is_live = LEASES.get_if_open(lease)?.map_or(Ok(false), |lease| lease.renew())?.into();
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
        let left = LEASES.take_if_open(lease)?.and_then(|lease| host::release_and_count(&lease));
        *count.unwrap_or(&mut 0) = count_number(left);
        Ok(())
    })
}

/// `sluicegate_lease_release` that never waits for the network, for a garbage collector or an event loop.
/// On a remote store the slot is freed in the background, unless the process ends first.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_lease_free(lease: *mut sluicegate_lease) {
    guard(None, || {
        LEASES.take_if_open(lease)?.inspect(|held| host::release_in_background(held));
        Ok(())
    });
}

/// `SLUICEGATE_CALL_RENEW`.
pub(crate) fn renew_later(lease: *const sluicegate_lease) -> Result<Work, Failure> {
    let held = LEASES.get_if_open(lease)?;
    Ok(Box::pin(async move {
        let Some(lease) = held else { return Ok(Answer::Number(0)) };
        Ok(Answer::Number(lease.renew_async().await?.into()))
    }))
}

/// `SLUICEGATE_CALL_RELEASE`.
pub(crate) fn release_later(lease: *const sluicegate_lease) -> Result<Work, Failure> {
    let held = LEASES.take_if_open(lease)?;
    Ok(Box::pin(async move {
        let Some(lease) = held else { return Ok(Answer::Number(count_number(None))) };
        Ok(Answer::Number(count_number(host::release_and_count_async(&lease).await)))
    }))
}
