//! One server: its idle connections, its breaker, and its queue of async requests.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use futures_channel::oneshot;

use super::breaker::Breaker;
use super::queue::Queue;
use super::{Action, Address, Eviction, Facts, Progress, Request, Response, SendError, Time, late_reply};
use crate::os::process;
use crate::os::sync::Mutex;
use crate::runtime::task::{Via, finish};
use crate::runtime::{counters, log};
use crate::store::backend::ServerFailure;

const MAX_IDLE: usize = 64;

/// A connection that speaks a server's protocol.
pub(crate) trait Link: Send {
    /// Gives each request's progress a result. `timeout` is for each round trip. After an error, the progress says how
    /// far each request got, and the link is of use only for [`receive_late`](Self::receive_late).
    ///
    /// If it [overlaps](Self::overlaps), `meanwhile` is called once the requests are on their way.
    fn exchange(
        &mut self,
        requests: &[Arc<Request>],
        progress: &mut [Progress],
        timeout: Duration,
        meanwhile: &mut dyn FnMut(),
    ) -> io::Result<()>;

    /// Goes on waiting for the replies that an exchange of these requests timed out on. It sends nothing.
    fn receive_late(
        &mut self,
        requests: &[Arc<Request>],
        progress: &mut [Progress],
        timeout: Duration,
    ) -> io::Result<()>;

    /// Whether these requests go out in one write that won't have to wait.
    fn overlaps(&self, _requests: &[Arc<Request>]) -> bool {
        false
    }

    /// Whether it is still open, and in step with the server.
    fn is_sound(&self) -> bool;
}

/// How to open a connection.
#[derive(Clone, Copy)]
pub(crate) struct Greeting {
    /// For each step. A name lookup may take longer.
    pub(crate) timeout: Duration,
    /// Whether to ask for the server's settings too.
    pub(crate) asks_settings: bool,
}

/// Connects and logs in.
pub(crate) type Dial = Arc<dyn Fn(&Address, Greeting) -> io::Result<(Box<dyn Link>, Facts)> + Send + Sync>;

pub(crate) struct Server {
    address: Address,
    dial: Dial,
    pub(super) timeout: Duration,
    idle: Mutex<Vec<Box<dyn Link>>>,
    has_connected: AtomicBool,
    lost_connections: AtomicU64,
    pub(super) late_waits: AtomicUsize,
    pub(super) breaker: Breaker,
    pub(super) queue: Queue,
}

impl Server {
    pub(crate) fn new(address: Address, dial: Dial, timeout: Duration) -> Arc<Self> {
        let (idle, has_connected, lost_connections, late_waits, breaker, queue) = Default::default();
        Arc::new(Self {
            address,
            dial,
            timeout,
            idle,
            has_connected,
            lost_connections,
            late_waits,
            breaker,
            queue,
        })
    }

    /// How long connecting may take. It goes on after its caller has given up, for the next one's sake.
    pub(crate) fn connect_timeout(timeout: Duration) -> Duration {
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

    /// How many connections have ended unasked, as they do when the server restarts. This sends nothing.
    pub(crate) fn lost_connections(&self) -> u64 {
        if self.idle.lock().pop_if(|link| !link.is_sound()).is_some() {
            self.lost_connections.fetch_add(1, Relaxed);
        }
        self.lost_connections.load(Relaxed)
    }

    /// Waits for as long as the server keeps answering, or if `longest` is given, for at most that.
    pub(super) async fn send(
        self: &Arc<Self>,
        request: &Arc<Request>,
        via: Via,
        longest: Option<Duration>,
    ) -> Response {
        // Whoever pings wants to know how things are now.
        if !matches!(request.action, Action::Ping)
            && let Err(cause) = self.breaker.check()
        {
            return SendError::Misplaced(cause).into();
        }
        if via == Via::Thread {
            let timeout = longest.unwrap_or(self.timeout);
            return match self.idle_link().map_or_else(|| self.new_link(timeout), Ok) {
                Ok(link) => {
                    self.exchange(link, std::slice::from_ref(request), timeout, &mut || ()).swap_remove(0)
                }
                Err(failure) => SendError::Misplaced(failure).into(),
            };
        }
        let mut receiver = match self.enqueue(request.clone(), longest.map(|it| Instant::now() + it)) {
            Ok(receiver) => receiver,
            Err(failure) => return SendError::Failed(failure).into(),
        };
        let response = match longest {
            None => Some((&mut receiver).await),
            Some(longest) => via.within(longest, &mut receiver).await,
        };
        match response {
            Some(Ok(response)) => response,
            Some(Err(_)) => SendError::lost(request, self.silence()).into(),
            None => SendError::unanswered(request, self.silence(), || {
                late_reply::of_queued(request.clone(), receiver)
            })
            .into(),
        }
    }

    /// Sends requests as one batch, on this thread.
    pub(super) fn exchange(
        self: &Arc<Self>,
        mut link: Box<dyn Link>,
        requests: &[Arc<Request>],
        timeout: Duration,
        meanwhile: &mut dyn FnMut(),
    ) -> Vec<Response> {
        let mut progress: Vec<_> = requests.iter().map(|_| Progress::default()).collect();
        if let Err(error) = link.exchange(requests, &mut progress, timeout, meanwhile) {
            return self.interrupted(link, requests, progress, &self.blame(&error, timeout));
        }
        let misplaced = progress.iter().find_map(|progress| match &progress.result {
            Some(Err(SendError::Misplaced(failure))) => Some(failure),
            _ => None,
        });
        if let Some(failure) = misplaced {
            // It may have become a replica, and its name may lead to the new master by now.
            self.idle.lock().clear();
            self.failed(failure);
        } else {
            self.breaker.succeeded();
            self.keep(link);
        }
        let respond = |progress: Progress| progress.or(|| unreachable!("an exchange answers every request"));
        progress.into_iter().map(respond).collect()
    }

    #[cold]
    fn interrupted(
        self: &Arc<Self>,
        link: Box<dyn Link>,
        requests: &[Arc<Request>],
        progress: Vec<Progress>,
        failure: &ServerFailure,
    ) -> Vec<Response> {
        let mut listeners = Vec::new();
        let respond = |(index, progress): (usize, Progress)| {
            let listen = || {
                let (sender, receiver) = oneshot::channel();
                listeners.push((index, sender));
                receiver
            };
            match progress.is_sent {
                true => progress.or(|| SendError::unanswered(&requests[index], failure.clone(), listen)),
                false => progress.or(|| SendError::Failed(failure.clone())),
            }
        };
        let responses = progress.into_iter().enumerate().map(respond).collect();
        if matches!(failure, ServerFailure::Silent(_)) && !listeners.is_empty() {
            self.await_late_reply(link, requests.to_vec(), listeners);
        }
        responses
    }

    /// Tries the server on a new connection, which is kept if it answers as quickly as a call needs.
    pub(super) fn probe(&self, connect_timeout: Duration) -> Result<(), ServerFailure> {
        let ping = [Arc::new(Request::new(Action::Ping, Vec::new(), Time::Real))];
        let mut link = self.open(connect_timeout).map_err(|error| self.describe(&error))?;
        link.exchange(&ping, &mut [Progress::default()], self.timeout.min(connect_timeout), &mut || ())
            .map_err(|error| self.describe(&error))?;
        // The others may be to a machine that has gone without closing them.
        *self.idle.lock() = vec![link];
        Ok(())
    }

    /// A connection that the server has closed is found out here, while it is still safe to use another.
    pub(super) fn idle_link(&self) -> Option<Box<dyn Link>> {
        loop {
            let link = self.idle.lock().pop()?;
            if link.is_sound() {
                return Some(link);
            }
            self.lost_connections.fetch_add(1, Relaxed);
        }
    }

    pub(super) fn new_link(self: &Arc<Self>, timeout: Duration) -> Result<Box<dyn Link>, ServerFailure> {
        self.connect(timeout).map_err(|error| self.blame(&error, timeout))
    }

    fn blame(self: &Arc<Self>, error: &io::Error, timeout: Duration) -> ServerFailure {
        let failure = self.describe(error);
        // A call that had little time left says nothing about the server.
        if error.kind() != io::ErrorKind::TimedOut || timeout == self.timeout {
            self.lost_connections.fetch_add(1, Relaxed);
            self.failed(&failure);
        }
        failure
    }

    /// On another thread, because nothing can cut a name lookup short.
    fn connect(self: &Arc<Self>, timeout: Duration) -> io::Result<Box<dyn Link>> {
        let ((sender, receiver), server) = (oneshot::channel(), self.clone());
        process::spawn("sluicegate-dial", move || {
            if let Err(Ok(link)) = sender.send(server.open(Self::connect_timeout(server.timeout))) {
                server.keep(link);
            }
        })?;
        match finish(Via::Thread.within(timeout, receiver)) {
            Some(Ok(link)) => link,
            _ => Err(io::ErrorKind::TimedOut.into()),
        }
    }

    /// The first connection also finds out whether the server evicts keys.
    fn open(&self, timeout: Duration) -> io::Result<Box<dyn Link>> {
        let dial = |asks_settings| (self.dial)(&self.address, Greeting { timeout, asks_settings });
        let asks_settings = !self.has_connected.load(Relaxed);
        counters::note_server(&self.address.to_string());
        let (link, facts) = match dial(asks_settings) {
            // A proxy may hang up on a command that it doesn't know.
            Err(error) if asks_settings && error.kind() == io::ErrorKind::ConnectionAborted => dial(false),
            dialled => dialled,
        }?;
        if !self.has_connected.swap(true, Relaxed)
            && let Some(Eviction { setting, advice: Some(advice) }) = Eviction::of(&facts)
        {
            log::warn(format_args!("the server {} can evict keys ({setting}), so {advice}", self.address));
        }
        Ok(link)
    }

    pub(super) fn keep(&self, link: Box<dyn Link>) {
        let mut idle = self.idle.lock();
        if idle.len() < MAX_IDLE {
            idle.push(link);
        }
    }

    pub(super) fn silence(&self) -> ServerFailure {
        self.describe(&io::ErrorKind::TimedOut.into())
    }

    pub(super) fn describe(&self, error: &io::Error) -> ServerFailure {
        ServerFailure::io(&self.address, error, self.timeout)
    }
}
