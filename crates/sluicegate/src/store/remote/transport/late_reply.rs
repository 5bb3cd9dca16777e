//! Waiting for a reply after its callers have given up.
//!
//! A request that timed out may have run, or may run when a frozen server wakes. Only the reply tells whether the server
//! counted it, and at what time.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_channel::oneshot;

use super::{Answer, Link, Progress, Request, Response, SendError, Server};
use crate::os::process;
use crate::runtime::task;
use crate::store::backend::LateReply;

const LONGEST_WAIT: Duration = Duration::from_secs(3600);
/// Each wait keeps a thread and a connection.
const MAX_WAITS: usize = 128;

/// A request's position in its batch, and who wants to know what it did.
pub(super) type Listener = (usize, oneshot::Sender<Vec<Option<u64>>>);

impl Server {
    pub(super) fn await_late_reply(
        self: &Arc<Self>,
        mut link: Box<dyn Link>,
        requests: Vec<Arc<Request>>,
        listeners: Vec<Listener>,
    ) {
        let server = self.clone();
        let wait = move || {
            let mut progress: Vec<_> = requests.iter().map(|_| Progress::default()).collect();
            // After an error, the results that came before it still hold.
            let _ = link.receive_late(&requests, &mut progress, LONGEST_WAIT);
            server.late_waits.fetch_sub(1, Relaxed);
            for (index, listener) in listeners {
                if let Some(result) = progress[index].result.take() {
                    let _ = listener.send(changes(&requests[index], result));
                }
            }
        };
        if self.late_waits.fetch_add(1, Relaxed) >= MAX_WAITS
            || process::spawn("sluicegate-late", wait).is_err()
        {
            self.late_waits.fetch_sub(1, Relaxed);
        }
    }
}

/// For a request that is still in its server's queue or batch.
pub(super) fn of_queued(request: Arc<Request>, response: oneshot::Receiver<Response>) -> LateReply {
    let (listener, late_reply) = oneshot::channel();
    let relay = async move {
        let Ok(response) = response.await else { return };
        let taken = match response.result {
            Err(SendError::InDoubt(_, later)) => later.await,
            result => Ok(changes(&request, result)),
        };
        if let Ok(taken) = taken {
            let _ = listener.send(taken);
        }
    };
    drop(task::start(relay, drop));
    late_reply
}

fn changes(request: &Request, result: Result<Answer, SendError>) -> Vec<Option<u64>> {
    match result {
        Ok(Answer::Outcomes(outcomes)) => outcomes
            .into_iter()
            .map(|outcome| outcome.ok().filter(|it| it.cost > 0).map(|it| it.at))
            .collect(),
        Ok(Answer::Edited { at }) => vec![Some(at)],
        Ok(Answer::Leased(tally)) => vec![tally.is_done.then_some(0)],
        _ => vec![None; request.entries.len()],
    }
}
