//! Getting a request to the right server by a deadline. This is the one place that sends anything
//! again, and it does so only when the last try certainly changed nothing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sluicegate_core::lease::Action::Acquire;
use sluicegate_core::lease::Ask;

use super::{Action, Answer, Fleet, Request, Routing, Server, Setback, Time};
use crate::store::backend::Failure;
use crate::task::Via;

/// More than any move of a slot takes, so nodes that point at each other are not asked in a tight loop.
const PROMPT_REDIRECTS: u32 = 3;
const MOVE_PAUSE: Duration = Duration::from_millis(5);
const FIRST_BACKOFF_MICROS: u64 = 100;

pub(super) struct Courier<'a> {
    pub(super) fleet: &'a dyn Fleet,
    pub(super) via: Via,
    pub(super) timeout: Duration,
    pub(super) deadline: Instant,
}

impl Courier<'_> {
    /// Sends a request to the server of its first key.
    pub(super) async fn deliver(&self, request: Request) -> Result<Answer, Failure> {
        let mut request = Arc::new(request);
        let mut server = self.server_for(&request).await?;
        let (mut redirects, mut losses, mut has_moved_on) = (0, 0, false);
        loop {
            let setback = match server.send(&request, self.via, self.deadline).await {
                Ok(answer) => return Ok(answer),
                Err(setback) => setback,
            };
            let may_be_granted =
                matches!(setback, Setback::Failed(Failure::Silent(_) | Failure::Unreachable(_)))
                    && matches!(request.action, Action::Lease(Ask { action: Acquire { .. }, .. }));
            let ending = |failure| if may_be_granted { Failure::InDoubt(Box::new(failure)) } else { failure };
            match setback {
                // It was the losses that used up the time.
                Setback::Failed(Failure::Silent(..)) | Setback::Misplaced(Failure::Silent(..))
                    if losses > 0 =>
                {
                    return Err(ending(Failure::Contended));
                }
                Setback::Failed(failure) => return Err(ending(failure)),
                Setback::Misplaced(failure) => {
                    // A server whose breaker is open is watched already.
                    if has_moved_on || server.is_cut_off() || self.rediscover().await.is_err() {
                        return Err(failure);
                    }
                    server = self.server_for(&request).await?;
                    has_moved_on = true;
                }
                Setback::Redirected(address, routing) => {
                    let Some(next) = self.fleet.server_at(&address) else {
                        return Err(Failure::server(
                            server.address(),
                            "is a node of a Cluster: begin the URL with redis+cluster://",
                        ));
                    };
                    if routing == Routing::Usual {
                        drop(self.fleet.rediscover());
                    }
                    redirects += 1;
                    if redirects > PROMPT_REDIRECTS {
                        self.pause(MOVE_PAUSE, Failure::Resharding).await?;
                    }
                    (server, Arc::make_mut(&mut request).routing) = (next, routing);
                }
                Setback::Straddling => {
                    if request.routing != Routing::Usual {
                        self.pause(MOVE_PAUSE, Failure::Resharding).await?;
                    }
                    Arc::make_mut(&mut request).routing = Routing::Alone;
                    server = self.server_for(&request).await?;
                }
                Setback::Overtaken => {
                    let most = FIRST_BACKOFF_MICROS << losses.min(6);
                    losses += 1;
                    // From the system, because a forked child would repeat a generator's numbers.
                    let backoff = Duration::from_micros(getrandom::u64().unwrap_or(0) % most);
                    self.pause(backoff, Failure::Contended).await?;
                }
            }
        }
    }

    /// Sends a request that has no key to one server, once.
    pub(super) async fn ask(&self, server: &Arc<Server>, request: Request) -> Result<Answer, Failure> {
        server.send(&Arc::new(request), self.via, self.deadline).await.map_err(|setback| match setback {
            Setback::Failed(failure) | Setback::Misplaced(failure) => failure,
            _ => Failure::Resharding,
        })
    }

    pub(super) async fn ping(&self) -> Result<(), Failure> {
        for server in self.servers().await? {
            self.ask(&server, Request::new(Action::Ping, Vec::new(), Time::Real)).await?;
        }
        Ok(())
    }

    pub(super) async fn servers(&self) -> Result<Vec<Arc<Server>>, Failure> {
        self.find(|| self.fleet.servers()).await
    }

    async fn server_for(&self, request: &Request) -> Result<Arc<Server>, Failure> {
        self.find(|| self.fleet.server_for(&request.entries[0].key)).await
    }

    async fn find<T>(&self, look: impl Fn() -> Option<T>) -> Result<T, Failure> {
        if let Some(found) = look() {
            return Ok(found);
        }
        let discovery = self.rediscover().await;
        look().ok_or_else(|| discovery.err().unwrap_or(Failure::NoOwner))
    }

    async fn rediscover(&self) -> Result<(), Failure> {
        let Some(news) = self.fleet.rediscover() else { return Ok(()) };
        match self.via.until(self.deadline, news).await {
            Some(Ok(discovery)) => discovery,
            _ => Err(Failure::Undiscovered(self.timeout)),
        }
    }

    /// Gives up with `failure` if the pause would reach the deadline.
    async fn pause(&self, length: Duration, failure: Failure) -> Result<(), Failure> {
        let end = Instant::now() + length;
        if end >= self.deadline {
            return Err(failure);
        }
        self.via.sleep_until(end).await;
        Ok(())
    }
}
