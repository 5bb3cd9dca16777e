//! How each server is doing, for whoever operates it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Remote;
use super::transport::{Action, Answer, Dispatcher, Facts, Request, Server, Time};
use crate::model::OnError;
use crate::runtime::clock::Clock;
use crate::runtime::task::{Via, finish};
use crate::store::backend::{Context, Findings, ServerFailure};

const ROUND_TRIPS: usize = 5;

/// What a server said of itself.
#[derive(Debug)]
pub struct ServerHealth {
    /// The median of a few round trips.
    pub latency: Duration,
    /// How many microseconds its clock is ahead of this machine's, give or take `clock_doubt`.
    pub clock_ahead: Option<i64>,
    /// Half the time that asking took.
    pub clock_doubt: Duration,
    /// Its statistics and settings; none if it refused to tell.
    pub facts: Facts,
}

/// Each server's address, and its health.
type Survey = Vec<(String, Result<ServerHealth, ServerFailure>)>;

impl Remote {
    pub(crate) fn survey(&self) -> Result<Survey, ServerFailure> {
        let mut findings = Findings::default();
        let dispatcher = self.dispatcher(Context::new(Via::Thread, OnError::Raise, &mut findings));
        let servers = finish(dispatcher.all_servers())?;
        Ok(servers
            .iter()
            .map(|server| (server.address().to_string(), Self::health(&dispatcher, server)))
            .collect())
    }

    fn health(dispatcher: &Dispatcher, server: &Arc<Server>) -> Result<ServerHealth, ServerFailure> {
        let timed = |action| {
            let (start, request) = (Instant::now(), Request::new(action, Vec::new(), Time::Real));
            finish(dispatcher.ask(server, request)).map(|answer| (answer, start.elapsed()))
        };
        let trips = (0..ROUND_TRIPS).map(|_| Ok(timed(Action::Ping)?.1));
        let mut trips = trips.collect::<Result<Vec<_>, ServerFailure>>()?;
        trips.sort();
        let before = Clock::Wall.now();
        match timed(Action::Describe)? {
            (Answer::Described { clock, facts }, took) => {
                let middle = before as i64 + took.as_micros() as i64 / 2;
                let clock_ahead =
                    clock.and_then(|clock| i64::try_from(clock).ok()).map(|clock| clock - middle);
                Ok(ServerHealth {
                    latency: trips[ROUND_TRIPS / 2],
                    clock_ahead,
                    clock_doubt: took / 2,
                    facts,
                })
            }
            (answer, _) => answer.mismatch(),
        }
    }
}
