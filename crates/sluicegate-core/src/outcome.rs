//! What a call asks, and what it is told.

/// Why a decision came out as it did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// The call fits every rule.
    #[default]
    Ok,
    /// A rule refuses it for now.
    Limited,
    /// The key is blocked.
    Blocked,
    /// No wait helps: the cost is more than a rule can ever admit.
    TooLarge,
    /// The store failed, and the failure policy refuses.
    StoreError,
}

impl Reason {
    /// The name that every language uses, such as `too_large`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Limited => "limited",
            Self::Blocked => "blocked",
            Self::TooLarge => "too_large",
            Self::StoreError => "store_error",
        }
    }
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.as_str())
    }
}

/// The operations that give a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Take the cost if it fits.
    Consume,
    /// Say whether it would fit.
    Peek,
    /// Take the cost if it fits, or if a bucket's delay is at most this long.
    Reserve(u64),
    /// Take the cost whether or not it fits.
    Charge,
}

/// One call on one record.
#[derive(Clone, Copy, Debug)]
pub struct Ask {
    /// The operation.
    pub mode: Mode,
    /// At most [`MAX_COUNT`](crate::bounds::MAX_COUNT).
    pub cost: u64,
    /// The store's time.
    pub now: u64,
}

/// A decision, before shadow mode and the failure policy have had their say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// Why.
    pub reason: Reason,
    /// The deciding rule's position.
    pub rule: u8,
    /// That rule's capacity.
    pub limit: u64,
    /// What that rule has left.
    pub remaining: u64,
    /// The least wait after which the call is allowed; 0 when `Ok` or `TooLarge`.
    pub retry_after: u64,
    /// The least wait until that rule is unused.
    pub reset_after: u64,
    /// The least wait until that rule has more left; 0 if it is unused.
    pub more_after: u64,
    /// How long to hold an allowed call.
    pub delay: u64,
    /// What was taken.
    pub cost: u64,
    /// The store's time.
    pub at: u64,
}
