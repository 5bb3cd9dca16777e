//! Attempts: work that counts only if it fails, such as a login.

use sluicegate::host::{Items, Operation, Reply};

use crate::admission::{PASSES, sluicegate_pass};
use crate::argument::output;
use crate::decision::sluicegate_decision;
use crate::group::{sluicegate_item, with_items};
use crate::guard::guard;
use crate::handle::new_resource;
use crate::status::{Failure, sluicegate_status};
use crate::structs::Destination;
use crate::text::sluicegate_text;

/// Begins an attempt on the items of `sluicegate_items_consume`: on all of them, or on none. It is counted at once, but
/// starts no block.
///
/// Settle `*pass` with `SLUICEGATE_SUCCEEDED` or `SLUICEGATE_FAILED`, and then release or free it. One that was never
/// settled counts as failed. It is NULL if nothing was counted, as after a refusal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_items_attempt(
    items: *const sluicegate_item,
    count: usize,
    decision: *mut sluicegate_decision,
    pass: Option<&mut *mut sluicegate_pass>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        // SAFETY: the ABI's contract.
        let (pass, destination, operation) =
            unsafe { (output("the pass", pass)?, Destination::new(decision)?, begin(items, count)?) };
        let Reply::Admission(admission, permit) = operation.run()? else {
            unreachable!("an attempt gives an admission")
        };
        destination.fill(&admission.decision.expect("an attempt has a decision"));
        *pass = permit.map_or(Ok(std::ptr::null_mut()), |permit| PASSES.insert(permit))?;
        Ok(())
    })
}

/// `items` and `count` keep the ABI's contract.
pub(crate) unsafe fn begin(items: *const sluicegate_item, count: usize) -> Result<Operation, Failure> {
    // SAFETY: the caller's promise.
    let items = unsafe { with_items(items, count, Items::copy) }?;
    Ok(Operation::Attempt { items, permit: new_resource() })
}
