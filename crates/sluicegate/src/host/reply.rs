//! What an operation gives.

use std::time::Duration;

use super::grant::Grant;
use super::report::Report;
use super::resource::Resource;
use crate::http::Admission;
use crate::model::Decision;

/// The result of an [`Operation`](super::Operation). It holds nothing of the host's, so any thread may drop it.
pub enum Reply {
    /// The operation has no result.
    Nothing,
    /// A decision, which also ends a wait.
    Decision(Decision),
    /// A key's usage, or its record.
    Report(Report),
    /// Some more keys of a listing. There are none at its end.
    Keys(Vec<Vec<u8>>),
    /// The wait goes on: pause or sleep this long, and step again. Waking early does no harm.
    Sleep(Duration),
    /// The end of a wait for a slot. If the reason is `Ok`, the resource now holds the lease.
    Grant(Grant, Resource),
    /// Whether a lease is still live, an override was there to remove, or a request is to be sent again.
    Flag(bool),
    /// After a lease's release, how many live leases its key has, if the store counted them.
    Released(Option<u64>),
    /// A gate's answer. Its permit, if it had one, has been moved to the resource.
    Admission(Box<Admission>, Option<Resource>),
}
