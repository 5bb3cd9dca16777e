//! A request as a gate sees it, and the keys that it counts under.

use std::sync::Arc;

use percent_encoding::{AsciiSet, CONTROLS, percent_encode};

use super::{Addresses, TrustedProxies};
use crate::limiter::{InFlightLimiter, Limiter};
use crate::store::overrides::{OverrideScope, Subject};

const IN_ROUTE: &AsciiSet = &CONTROLS.add(b'%').add(b'|');

/// A request.
#[derive(Clone, Debug, Default)]
pub struct RequestInfo {
    /// Where it came from.
    pub addresses: Addresses,
    /// The route's template; empty if it matched none.
    pub route: String,
    /// The [`applied`](super::Admission::applied) of the last gate that it has passed, or empty. `None` if it
    /// meets no other gate.
    pub applied: Option<String>,
    /// Up to 16. The rate limiters among them are on one store.
    pub parts: Vec<Part>,
}

/// One limit on a request.
#[derive(Clone, Debug)]
pub struct Part<L = AnyLimiter> {
    /// Whose limit.
    pub limiter: L,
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

impl RequestInfo {
    /// Whether admitting it waits for the network. If not, the sync calls are the quickest.
    pub fn is_remote(&self) -> bool {
        self.parts.iter().any(|part| match &part.limiter {
            AnyLimiter::Rate(limiter) => limiter.store.is_remote(),
            AnyLimiter::InFlight(limiter) => limiter.store().is_remote(),
        })
    }

    pub(crate) fn takes_slots(&self) -> bool {
        self.parts.iter().any(|part| matches!(part.limiter, AnyLimiter::InFlight(_)))
    }

    /// Each part's whole key, or `None` for a part that repeats an earlier one. The earlier part then takes the higher cost.
    ///
    /// For example, one limiter may be applied by user and by address. With no user, both parts have the client's key.
    pub(super) fn take_keys(&mut self, trusted: Option<&TrustedProxies>) -> Vec<Option<Vec<u8>>> {
        let mut client = None;
        let RequestInfo { addresses, route, parts, .. } = self;
        let key_of = |part: &mut Part| {
            let of_client = || client.get_or_insert_with(|| addresses.key(trusted)).clone().into_bytes();
            let key = part.key.take().unwrap_or_else(of_client);
            if !part.per_route {
                return key;
            }
            // A key that is too long is refused when it is counted.
            if let Ok(subject) = Subject::wrapped(part.limiter.override_scope().1, &key) {
                part.limiter = part.limiter.clone().with_subject(subject);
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
}

impl AnyLimiter {
    pub(crate) fn override_scope(&self) -> OverrideScope<'_> {
        match self {
            Self::Rate(limiter) => limiter.override_scope(),
            Self::InFlight(limiter) => limiter.override_scope(),
        }
    }

    fn with_subject(self, subject: Subject) -> Self {
        match self {
            Self::Rate(limiter) => limiter.with_subject(subject).into(),
            Self::InFlight(limiter) => limiter.with_subject(subject).into(),
        }
    }

    pub(super) fn is_shadow(&self) -> bool {
        match self {
            Self::Rate(limiter) => limiter.shadow,
            Self::InFlight(limiter) => limiter.is_shadow(),
        }
    }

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
