//! One server: its idle connections, its breaker, and its queue of async requests.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_channel::oneshot;

use super::breaker::Breaker;
use super::queue::Queue;
use super::{Action, Address, Request, Response, Setback, Time};
use crate::os::process;
use crate::store::backend::Failure;
use crate::task::{Via, finish, lock};

const MOST_IDLE: usize = 64;

/// A connection that speaks a server's protocol.
pub(crate) trait Link: Send {
    /// A response for each request. After an error the link is of no more use.
    ///
    /// If it [overlaps](Self::overlaps), `meanwhile` is called once the requests are on their way.
    fn exchange(
        &mut self,
        requests: &[&Request],
        deadline: Instant,
        meanwhile: &mut dyn FnMut(),
    ) -> io::Result<Vec<Response>>;

    /// Whether these requests go out in one write that won't have to wait.
    fn overlaps(&self, _requests: &[&Request]) -> bool {
        false
    }

    /// Whether it is still open, and in step with the server.
    fn is_sound(&self) -> bool;
}

/// Connects and logs in. It may block past the deadline, on a name lookup.
pub(crate) type Dial = Arc<dyn Fn(&Address, Instant) -> io::Result<Box<dyn Link>> + Send + Sync>;

pub(crate) struct Server {
    address: Address,
    dial: Dial,
    pub(super) timeout: Duration,
    idle: Mutex<Vec<Box<dyn Link>>>,
    pub(super) breaker: Breaker,
    pub(super) queue: Queue,
}

impl Server {
    pub(crate) fn new(address: Address, dial: Dial, timeout: Duration) -> Arc<Self> {
        let (idle, breaker, queue) = Default::default();
        Arc::new(Self { address, dial, timeout, idle, breaker, queue })
    }

    /// How long connecting may take. It goes on after its caller has given up, for the next one's sake.
    pub(crate) fn patience(timeout: Duration) -> Duration {
        (timeout * 4).max(Duration::from_secs(1))
    }

    pub(crate) fn address(&self) -> &Address {
        &self.address
    }

    pub(crate) fn is_well(&self) -> bool {
        self.breaker.is_well()
    }

    pub(super) fn is_cut_off(&self) -> bool {
        self.breaker.check().is_err()
    }

    pub(super) async fn send(
        self: &Arc<Self>,
        request: &Arc<Request>,
        via: Via,
        deadline: Instant,
    ) -> Response {
        // Whoever pings wants to know how things are now.
        if !matches!(request.action, Action::Ping) {
            self.breaker.check().map_err(Setback::Misplaced)?;
        }
        if Instant::now() >= deadline {
            return Err(self.silence().into());
        }
        if via == Via::Thread {
            let start = Instant::now();
            let link = self.idle_link().map_or_else(|| self.new_link(deadline), Ok)?;
            return self.exchange(link, &[request], start, deadline, &mut || ())?.swap_remove(0);
        }
        match via.until(deadline, self.enqueue(request.clone(), deadline)?).await {
            Some(Ok(response)) => response,
            _ => Err(self.silence().into()),
        }
    }

    /// Sends requests as one batch, on this thread. The wait for the server began at `start`.
    pub(super) fn exchange(
        self: &Arc<Self>,
        mut link: Box<dyn Link>,
        requests: &[&Request],
        start: Instant,
        deadline: Instant,
        meanwhile: &mut dyn FnMut(),
    ) -> Result<Vec<Response>, Setback> {
        let responses =
            link.exchange(requests, deadline, meanwhile).map_err(|error| self.blame(&error, start))?;
        if let Some(Err(Setback::Misplaced(failure))) =
            responses.iter().find(|response| matches!(response, Err(Setback::Misplaced(_))))
        {
            // It may have become a replica, and its name may lead to the new master by now.
            lock(&self.idle).clear();
            self.failed(failure);
        } else {
            self.breaker.succeeded();
            self.keep(link);
        }
        Ok(responses)
    }

    /// Tries the server on a new connection, which is kept if it answers as quickly as a call needs.
    pub(super) fn probe(&self) -> Result<(), Failure> {
        let ping = Request::new(Action::Ping, Vec::new(), Time::Real);
        let dialled = (self.dial)(&self.address, Instant::now() + Self::patience(self.timeout));
        let mut link = dialled.map_err(|error| self.describe(&error))?;
        link.exchange(&[&ping], Instant::now() + self.timeout, &mut || ())
            .map_err(|error| self.describe(&error))?;
        // The others may be to a machine that has gone without closing them.
        *lock(&self.idle) = vec![link];
        Ok(())
    }

    /// A connection that the server has closed is found out here, while it is still safe to use another.
    pub(super) fn idle_link(&self) -> Option<Box<dyn Link>> {
        std::iter::from_fn(|| lock(&self.idle).pop()).find(|link| link.is_sound())
    }

    pub(super) fn new_link(self: &Arc<Self>, deadline: Instant) -> Result<Box<dyn Link>, Setback> {
        let start = Instant::now();
        self.connect(deadline).map_err(|error| Setback::Misplaced(self.blame(&error, start)))
    }

    fn blame(self: &Arc<Self>, error: &io::Error, start: Instant) -> Failure {
        let failure = self.describe(error);
        // A call that had little time left says nothing about the server.
        if error.kind() != io::ErrorKind::TimedOut || start.elapsed() >= self.timeout / 2 {
            self.failed(&failure);
        }
        failure
    }

    /// On another thread, because nothing can cut a name lookup short.
    fn connect(self: &Arc<Self>, deadline: Instant) -> io::Result<Box<dyn Link>> {
        let ((sender, receiver), server) = (oneshot::channel(), self.clone());
        process::spawn("sluicegate-dial", move || {
            let link = (server.dial)(&server.address, Instant::now() + Self::patience(server.timeout));
            if let Err(Ok(link)) = sender.send(link) {
                server.keep(link);
            }
        })?;
        match finish(Via::Thread.until(deadline, receiver)) {
            Some(Ok(link)) => link,
            _ => Err(io::ErrorKind::TimedOut.into()),
        }
    }

    pub(super) fn keep(&self, link: Box<dyn Link>) {
        let mut idle = lock(&self.idle);
        if idle.len() < MOST_IDLE {
            idle.push(link);
        }
    }

    fn describe(&self, error: &io::Error) -> Failure {
        Failure::io(&self.address, error, self.timeout)
    }

    fn silence(&self) -> Failure {
        self.describe(&io::ErrorKind::TimedOut.into())
    }
}
