//! The `Float64Array` through which a decision's numbers cross. An object built through Node-API
//! would cost ten times as much as the decision.

use sluicegate::host::{self, Mode, Outcome};
use sluicegate::{Decision, Error, Limiter, Reason};

use crate::{duration, log};

/// A reason crosses as its position here.
pub const REASONS: [Reason; 5] =
    [Reason::Ok, Reason::Limited, Reason::Blocked, Reason::TooLarge, Reason::StoreError];

/// The array as an argument. `#[napi]` would take a spelled-out `&mut` for a class's instance.
pub type Numbers<'a> = &'a mut [f64];

/// In the order of `bindings/node/src/slots.js`. Durations are in milliseconds.
#[repr(C)]
pub struct Slots {
    mode: f64,
    max_wait: f64,
    /// What is asked for on the way in, and what was taken on the way out.
    cost: f64,
    allowed: f64,
    reason: f64,
    rule: f64,
    limit: f64,
    remaining: f64,
    /// Negative when no wait helps.
    retry_after: f64,
    reset_after: f64,
    more_after: f64,
    delay: f64,
    at: f64,
    degraded: f64,
    index: f64,
    policy: f64,
    /// Whether the log has lines, which spares a decision the call to ask.
    logged: f64,
    /// The number under which JavaScript awaits an operation's reply. It is negative for a sync call.
    ticket: f64,
    kind: f64,
}

/// What an operation has given, as `bindings/node/src/slots.js` numbers it.
pub enum ReplyKind {
    /// The decision is in the slots.
    Decision,
    Value,
    Error,
    /// Nothing yet: it has been submitted.
    Pending,
}

impl Slots {
    pub const COUNT: usize = size_of::<Self>() / size_of::<f64>();

    pub fn of(numbers: &mut [f64]) -> &mut Self {
        assert_eq!(size_of_val(numbers), size_of::<Self>(), "the addon was built from other sources");
        // SAFETY: `Self` is that many `f64`s in a row.
        unsafe { &mut *numbers.as_mut_ptr().cast() }
    }

    pub fn ticket(&self) -> Option<usize> {
        (self.ticket >= 0.0).then_some(self.ticket as usize)
    }

    pub fn set_ticket(&mut self, ticket: usize) {
        self.ticket = ticket as f64;
    }

    pub fn set_kind(&mut self, kind: ReplyKind) {
        self.kind = (kind as u8).into();
    }

    #[inline]
    pub fn mode(&self) -> Result<Mode, Error> {
        match self.mode as i32 {
            0 => Ok(Mode::Consume),
            1 => Ok(Mode::Peek),
            2 => host::reserve_mode(duration::wait_from_ms("maxWaitMs", self.max_wait)?),
            3 => Ok(Mode::Charge),
            mode => unreachable!("there is no mode {mode}"),
        }
    }

    #[inline]
    pub fn cost(&self) -> Result<u64, Error> {
        host::cost_from_float(self.cost)
    }

    #[inline(always)]
    pub fn put(&mut self, decision: &Decision) {
        // Every number is below 2^53, and a signed one converts in a single instruction.
        let number = |whole: u64| whole as i64 as f64;
        let ms = |micros: u64| number(micros) / 1000.0;
        let outcome = host::outcome(decision);
        let reason = REASONS.iter().position(|&known| known == outcome.reason).unwrap_or(REASONS.len());
        self.cost = number(outcome.cost);
        self.allowed = decision.allowed().into();
        self.reason = number(reason as u64);
        self.rule = outcome.rule.into();
        self.limit = number(outcome.limit);
        self.remaining = number(outcome.remaining);
        self.retry_after = if decision.retry_after().is_some() { ms(outcome.retry_after) } else { -1.0 };
        self.reset_after = ms(outcome.reset_after);
        self.more_after = ms(outcome.more_after);
        self.delay = ms(outcome.delay);
        self.at = number(outcome.at);
        self.degraded = decision.degraded().into();
        self.index = number(decision.index() as u64);
        self.policy = host::policy(decision).into();
        self.logged = log::has_lines().into();
    }

    /// The decision whose numbers JavaScript has put back.
    pub fn decision(&self, limiter: &Limiter) -> Decision {
        let micros = |ms: f64| (ms * 1000.0).round() as u64;
        let outcome = Outcome {
            reason: REASONS.get(self.reason as usize).copied().unwrap_or(Reason::Limited),
            rule: self.rule as u8,
            limit: self.limit as u64,
            remaining: self.remaining as u64,
            retry_after: micros(self.retry_after),
            reset_after: micros(self.reset_after),
            more_after: micros(self.more_after),
            delay: micros(self.delay),
            cost: self.cost as u64,
            at: self.at as u64,
        };
        host::restore_decision(limiter, outcome, self.policy as u32, self.degraded != 0.0)
    }
}
