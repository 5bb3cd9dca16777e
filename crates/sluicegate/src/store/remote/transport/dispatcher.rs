//! Getting one call's requests to the right servers. This is the one place that sends a request again, and it does so
//! only when the last try certainly changed nothing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Action, Answer, Request, Routing, SendError, Server, ServerSet, Time};
use crate::store::backend::{Context, Doubt, ServerFailure};

/// More than any move of a slot takes, so nodes that point at each other are not asked in a tight loop.
const PROMPT_REDIRECTS: u32 = 3;
const MOVE_PAUSE: Duration = Duration::from_millis(5);
const FIRST_BACKOFF_MICROS: u64 = 100;
const BACKOFF_DOUBLINGS: u32 = 7;
/// Among hundreds of clients on one key, losing this many in a row is still far less likely than one in a million.
const MAX_CAS_CONFLICTS: u32 = 300;
/// After one server has been silent for a whole time-out, the call gives another this part of a time-out.
const OVERDUE_SHARE: u32 = 5;

pub(crate) struct Dispatcher<'a> {
    pub(crate) servers: &'a dyn ServerSet,
    pub(crate) context: Context<'a>,
    timeout: Duration,
    /// The failure that used up an overdue call's time. Nothing more is sent after it.
    final_failure: Option<ServerFailure>,
}

impl<'a> Dispatcher<'a> {
    pub(crate) fn new(servers: &'a dyn ServerSet, context: Context<'a>, timeout: Duration) -> Self {
        Self { servers, context, timeout, final_failure: None }
    }

    /// Sends a request to the server of its first key, and adds what was learnt to the call's findings.
    pub(crate) async fn deliver(&mut self, request: Request) -> Result<Answer, ServerFailure> {
        if let Some(failure) = &self.final_failure {
            return Err(failure.clone());
        }
        let result = self.follow_directions(Arc::new(request)).await;
        if let Err(failure) = &result
            && failure.is_timeout()
            && std::mem::replace(&mut self.context.is_overdue, true)
        {
            self.final_failure = Some(failure.clone());
        }
        result
    }

    async fn follow_directions(&mut self, mut request: Arc<Request>) -> Result<Answer, ServerFailure> {
        let mut server = self.server_for(&request).await?;
        let (mut redirects, mut pauses, mut conflicts, mut has_moved_on) = (0, 0, 0, false);
        loop {
            let response = server.send(&request, self.context.via, self.longest_wait()).await;
            self.context.findings.add(response.snapshots);
            let pause = match response.result {
                Ok(answer) => return Ok(answer),
                Err(SendError::Failed(failure)) => return Err(failure),
                Err(SendError::InDoubt(failure, late_reply)) => {
                    let items = request.entries.iter().map(|entry| entry.item).collect();
                    self.context.findings.doubt.get_or_insert(Doubt { items, late_reply });
                    return Err(failure);
                }
                Err(SendError::Misplaced(failure)) => {
                    // The servers are looked for afresh in any case while one of them is failing.
                    if has_moved_on
                        || failure.is_timeout()
                        || server.is_cut_off()
                        || self.rediscover().await.is_err()
                    {
                        return Err(failure);
                    }
                    (server, has_moved_on) = (self.server_for(&request).await?, true);
                    continue;
                }
                Err(SendError::Redirected(address, routing)) => {
                    let fault = "is a node of a Cluster: begin the URL with redis+cluster://";
                    server = self
                        .servers
                        .server_at(&address)
                        .ok_or_else(|| ServerFailure::setup(server.address(), fault))?;
                    if routing == Routing::Usual {
                        drop(self.servers.rediscover());
                    }
                    (redirects, Arc::make_mut(&mut request).routing) = (redirects + 1, routing);
                    if redirects <= PROMPT_REDIRECTS {
                        continue;
                    }
                    self.pause_for_a_move(&mut pauses)?
                }
                Err(SendError::Straddling) => {
                    server = self.server_for(&request).await?;
                    if std::mem::replace(&mut Arc::make_mut(&mut request).routing, Routing::Alone)
                        == Routing::Usual
                    {
                        continue;
                    }
                    self.pause_for_a_move(&mut pauses)?
                }
                Err(SendError::CasConflict) if conflicts == MAX_CAS_CONFLICTS => {
                    return Err(ServerFailure::Contended);
                }
                Err(SendError::CasConflict) => {
                    let longest = FIRST_BACKOFF_MICROS << conflicts.min(BACKOFF_DOUBLINGS);
                    conflicts += 1;
                    // From the system, because a forked child would repeat a generator's numbers.
                    Duration::from_micros(getrandom::u64().unwrap_or(0) % longest)
                }
            };
            self.context.via.sleep_until(Instant::now() + pause).await;
        }
    }

    /// Sends a request that has no key to one server, once.
    pub(crate) async fn ask(&self, server: &Arc<Server>, request: Request) -> Result<Answer, ServerFailure> {
        server.send(&Arc::new(request), self.context.via, None).await.result.map_err(|error| match error {
            SendError::Failed(failure) | SendError::Misplaced(failure) => failure,
            _ => ServerFailure::Resharding,
        })
    }

    pub(crate) async fn ping(&self, prefix: &str) -> Result<(), ServerFailure> {
        for server in self.all_servers().await? {
            for action in [Action::Ping, Action::PingShards { prefix: prefix.to_owned() }] {
                self.ask(&server, Request::new(action, Vec::new(), Time::Real)).await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn all_servers(&self) -> Result<Vec<Arc<Server>>, ServerFailure> {
        self.find(|| self.servers.servers()).await
    }

    async fn server_for(&self, request: &Request) -> Result<Arc<Server>, ServerFailure> {
        self.find(|| self.servers.server_for(&request.entries[0].key)).await
    }

    async fn find<T>(&self, look: impl Fn() -> Option<T>) -> Result<T, ServerFailure> {
        if let Some(found) = look() {
            return Ok(found);
        }
        let discovery = self.rediscover().await;
        look().ok_or_else(|| discovery.err().unwrap_or(ServerFailure::NoOwner))
    }

    async fn rediscover(&self) -> Result<(), ServerFailure> {
        let Some(news) = self.servers.rediscover() else { return Ok(()) };
        // In a box, so that every queued call needn't have room for a timer.
        match Box::pin(self.context.via.within(self.longest_wait().unwrap_or(self.timeout), news)).await {
            Some(Ok(discovery)) => discovery,
            _ => Err(ServerFailure::Undiscovered(self.timeout)),
        }
    }

    fn longest_wait(&self) -> Option<Duration> {
        self.context.is_overdue.then(|| self.timeout / OVERDUE_SHARE)
    }

    /// Gives up when the pauses add up to the time-out.
    ///
    /// An atomic call over several records waits in this way while their Cluster slot is half moved.
    fn pause_for_a_move(&self, pauses: &mut u32) -> Result<Duration, ServerFailure> {
        *pauses += 1;
        let is_in_time = MOVE_PAUSE * *pauses < self.longest_wait().unwrap_or(self.timeout);
        if is_in_time { Ok(MOVE_PAUSE) } else { Err(ServerFailure::Resharding) }
    }
}
