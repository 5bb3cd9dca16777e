//! All that a framework's adapter does with a request, apart from the framework.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use sluicegate_core::bounds::MAX_ITEMS;
use sluicegate_core::{Mode, Reason, quote};

use super::pass::{Charge, Count, Pass};
use super::refusal::Refusal;
use super::{HeaderStyle, TrustedProxies, client_key};
use crate::group::{GroupDecision, Request, decide_all};
use crate::in_flight::try_acquire;
use crate::task::{self, Via, finish};
use crate::{Decision, Error, InFlightLimiter, Limiter, logbook};

/// The key of every client whose address isn't known.
const UNKNOWN_CLIENT: &str = "unknown";
const IN_ROUTE: &AsciiSet = &CONTROLS.add(b'%').add(b'|');

/// An adapter's settings.
#[derive(Clone, Debug)]
pub struct Gate {
    /// Whose `X-Forwarded-For` is believed.
    pub trusted_proxies: TrustedProxies,
    /// Which responses count.
    pub count: Count,
    /// With none, a refusal still has `Retry-After`.
    pub headers: Option<HeaderStyle>,
    /// A refusal's `detail`, in place of the usual one.
    pub message: Option<String>,
}

/// A request, as a gate sees it.
#[derive(Clone, Debug, Default)]
pub struct Visit {
    /// The connection's remote address; empty if it has none.
    pub peer: String,
    /// Every `X-Forwarded-For` header, joined with commas.
    pub forwarded_for: String,
    /// The route's template; empty if it matched none.
    pub route: String,
    /// Up to 16. The rate limiters among them are on one store.
    pub parts: Vec<Part>,
}

/// One limit on a request.
#[derive(Clone, Debug)]
pub struct Part {
    /// Whose limit.
    pub limiter: AnyLimiter,
    /// `None` for the client's.
    pub key: Option<Vec<u8>>,
    /// An in-flight limit has no use for it.
    pub cost: u64,
    /// Whether each route counts apart.
    pub per_route: bool,
}

/// Either kind of limiter.
#[derive(Clone, Debug)]
pub enum AnyLimiter {
    /// A rate limit.
    Rate(Limiter),
    /// An in-flight limit.
    InFlight(InFlightLimiter),
}

/// What is to become of a request.
#[derive(Debug, Default)]
pub struct Admission {
    /// Of its rate limits, if it has any and no in-flight limit refused it. Its `index` is among the parts.
    pub decision: Option<Decision>,
    /// To send, whether or not it is refused.
    pub headers: Vec<(&'static str, String)>,
    /// If it is not to be served.
    pub refusal: Option<Refusal>,
    /// How long to hold it first. A manual clock is moved instead.
    pub delay: Duration,
    /// If there is anything to do when it is answered or ends.
    pub pass: Option<Pass>,
}

impl Default for Gate {
    fn default() -> Self {
        let headers = Some(HeaderStyle::default());
        Self { trusted_proxies: TrustedProxies::default(), count: Count::All, headers, message: None }
    }
}

impl Gate {
    /// From settings as text. `None` is each one's default.
    pub fn new(
        trusted_proxies: Option<&str>,
        count: Option<&str>,
        headers: Option<&str>,
        message: Option<&str>,
    ) -> Result<Self, Error> {
        let headers = match headers.unwrap_or("ietf") {
            style if style.trim().eq_ignore_ascii_case("none") => None,
            style => Some(style.parse().map_err(|_| {
                Error::config(format!(
                    "{} is not a header style: write ietf, legacy, both or none",
                    quote(style)
                ))
            })?),
        };
        Ok(Self {
            trusted_proxies: trusted_proxies.unwrap_or_default().parse()?,
            count: count.map_or(Ok(Count::All), str::parse)?,
            headers,
            message: message.map(str::to_owned),
        })
    }

    /// Applies a request's limits, all or nothing.
    pub fn admit(&self, visit: Visit) -> Result<Admission, Error> {
        finish(self.admit_via(visit, Via::Thread))
    }

    /// [`admit`](Self::admit), without blocking on the network. Dropping the future leaves no slot taken.
    pub async fn admit_async(self: Arc<Self>, visit: Visit) -> Result<Admission, Error> {
        task::to_its_end(async move { self.admit_via(visit, Via::Waker).await }).await
    }

    /// Rates come first, so that a flood which they refuse never takes a slot from anyone.
    async fn admit_via(&self, mut visit: Visit, via: Via) -> Result<Admission, Error> {
        if visit.parts.len() > MAX_ITEMS {
            let count = visit.parts.len();
            return Err(Error::config(format!("a request takes up to {MAX_ITEMS} limits, not {count}")));
        }
        let keys = self.keys(&mut visit);
        let mut pass = Pass::new(self.count);
        let mut admission = self.apply_rates(&visit.parts, &keys, &mut pass, via).await?;
        if admission.refusal.is_some() {
            return Ok(admission);
        }
        for (index, (part, key)) in visit.parts.iter().zip(&keys).enumerate() {
            let (AnyLimiter::InFlight(limiter), Some(key)) = (&part.limiter, key) else { continue };
            match try_acquire(limiter, key, via).await {
                Ok(lease) if lease.allowed() => pass.hold(lease),
                refused => {
                    pass.undo(via).await;
                    let refusal = Refusal::of_lease(index, refused?.reason(), self.message.as_deref());
                    return Ok(Admission {
                        headers: refusal.headers(),
                        refusal: Some(refusal),
                        ..Admission::default()
                    });
                }
            }
        }
        admission.pass = (pass.has_work() || !admission.delay.is_zero()).then_some(pass);
        Ok(admission)
    }

    async fn apply_rates(
        &self,
        parts: &[Part],
        keys: &[Option<Vec<u8>>],
        pass: &mut Pass,
        via: Via,
    ) -> Result<Admission, Error> {
        let (mut positions, mut requests) = (Vec::new(), Vec::<Request>::new());
        for (position, (part, key)) in parts.iter().zip(keys).enumerate() {
            if let (AnyLimiter::Rate(limiter), Some(key)) = (&part.limiter, key) {
                positions.push(position);
                requests.push((limiter, key, part.cost));
            }
        }
        if requests.is_empty() {
            return Ok(Admission::default());
        }
        // Requests that may yet be refunded must not start a block by their numbers alone.
        let is_enforced = requests.iter().any(|(limiter, ..)| !limiter.shadow);
        let has_a_say = |limiter: &Limiter| !(is_enforced && limiter.shadow);
        let can_block = requests.iter().any(|(limiter, ..)| limiter.can_block() && has_a_say(limiter));
        let blocks_later = self.count != Count::All && can_block;
        let mode = if blocks_later { Mode::Reserve(0) } else { Mode::Consume };
        let GroupDecision { mut decision, taken } = decide_all(mode, &requests, via).await?;
        let limiter = requests[decision.index()].0;
        decision.index = positions[decision.index()] as u8;

        let refusal = (!decision.allowed).then(|| Refusal::of_decision(&decision, self.message.as_deref()));
        // Clients that obey headers would otherwise be slowed by a limit that is only on trial.
        let headers = match self.headers.filter(|_| !limiter.shadow) {
            Some(style) => decision.headers(style),
            None => refusal.as_ref().map(Refusal::headers).unwrap_or_default(),
        };
        for (limiter, key, cost) in taken.iter().map(|&index| requests[index]).filter(|_| decision.allowed) {
            let (limiter, key) = (limiter.clone(), key.to_vec());
            pass.owe(Charge { limiter, key, cost, at: decision.at(), degraded: decision.degraded });
        }
        let mut delay = if decision.reason() == Reason::Ok { decision.delay() } else { Duration::ZERO };
        if limiter.store.clock().is_manual() {
            limiter.store.advance(std::mem::take(&mut delay))?;
        }
        Ok(Admission { decision: Some(decision), headers, refusal, delay, pass: None })
    }

    /// `None` for a part that repeats an earlier one, as a limit for each user does one for each address when there
    /// is no user. The earlier takes the higher cost.
    fn keys(&self, visit: &mut Visit) -> Vec<Option<Vec<u8>>> {
        let mut client = None;
        let Visit { peer, forwarded_for, route, parts } = visit;
        let key_of = |part: &mut Part| {
            let of_client =
                || client.get_or_insert_with(|| self.client(peer, forwarded_for)).clone().into_bytes();
            let key = part.key.take().unwrap_or_else(of_client);
            if !part.per_route {
                return key;
            }
            [format!("{}|", percent_encode(route.as_bytes(), IN_ROUTE)).into_bytes(), key].concat()
        };
        let mut keys: Vec<_> = parts.iter_mut().map(key_of).map(Some).collect();
        for later in 1..parts.len() {
            let is_same =
                |&index: &usize| keys[index] == keys[later] && parts[index].limiter.is(&parts[later].limiter);
            if let Some(earlier) = (0..later).find(is_same) {
                parts[earlier].cost = parts[earlier].cost.max(parts[later].cost);
                keys[later] = None;
            }
        }
        keys
    }

    fn client(&self, peer: &str, forwarded_for: &str) -> String {
        static HAS_WARNED: AtomicBool = AtomicBool::new(false);
        client_key(peer, Some(forwarded_for), &self.trusted_proxies).unwrap_or_else(|error| {
            if !HAS_WARNED.swap(true, Relaxed) {
                logbook::warn(format_args!(
                    "clients with no address share the key \"{UNKNOWN_CLIENT}\": {error}"
                ));
            }
            UNKNOWN_CLIENT.to_owned()
        })
    }
}

impl Visit {
    /// Whether admitting it waits for the network. If not, the sync calls are the quickest.
    pub fn is_remote(&self) -> bool {
        self.parts.iter().any(|part| match &part.limiter {
            AnyLimiter::Rate(limiter) => limiter.store.is_remote(),
            AnyLimiter::InFlight(limiter) => limiter.store().is_remote(),
        })
    }
}

impl AnyLimiter {
    /// Whether they are one limiter, or its clones.
    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Rate(one), Self::Rate(other)) => {
                Arc::ptr_eq(&one.spec, &other.spec) && one.shadow == other.shadow
            }
            (Self::InFlight(one), Self::InFlight(other)) => one.is(other),
            _ => false,
        }
    }
}

impl From<Limiter> for AnyLimiter {
    fn from(limiter: Limiter) -> Self {
        Self::Rate(limiter)
    }
}

impl From<InFlightLimiter> for AnyLimiter {
    fn from(limiter: InFlightLimiter) -> Self {
        Self::InFlight(limiter)
    }
}
