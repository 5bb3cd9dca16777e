//! Rate-limit response headers.

use std::str::FromStr;
use std::sync::Arc;

use arrayvec::ArrayString;
use sluicegate_core::bounds::SECOND;
use sluicegate_core::{Reason, Rule, quote};

use crate::{Decision, Error};

/// Which headers describe a decision. Every style adds `Retry-After` to a refusal that a wait helps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum HeaderStyle {
    /// `RateLimit-Policy` for every rule and `RateLimit` for the deciding one, as in the IETF's draft.
    #[default]
    Ietf,
    /// `X-RateLimit-Limit`, `X-RateLimit-Remaining` and `X-RateLimit-Reset` (Unix seconds).
    Legacy,
    /// Both sets.
    Both,
}

impl FromStr for HeaderStyle {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.trim().to_ascii_lowercase().as_str() {
            "ietf" => Ok(Self::Ietf),
            "legacy" => Ok(Self::Legacy),
            "both" => Ok(Self::Both),
            _ => Err(Error::config(format!(
                "{} is not a header style: write ietf, legacy or both",
                quote(text)
            ))),
        }
    }
}

/// What headers say about a limiter. Each decision has a copy, so the common case needs no reference
/// count, which threads would fight over.
#[derive(Clone)]
pub(crate) enum Quotas {
    Unlimited,
    /// One rule, whose capacity the decision has, and a short name.
    Lone {
        name: ArrayString<24>,
        seconds: u32,
    },
    Any(Arc<Described>),
}

pub(crate) struct Described {
    name: Box<str>,
    /// Each rule's capacity, and the seconds in which that comes back.
    rules: Vec<(u64, u32)>,
}

impl Quotas {
    pub(crate) fn new(name: &str, rules: &[Rule]) -> Self {
        let seconds = |rule: &Rule| rule.refill_time().div_ceil(SECOND) as u32;
        match (rules, ArrayString::from(name)) {
            ([], _) => Self::Unlimited,
            ([rule], Ok(name)) => Self::Lone { name, seconds: seconds(rule) },
            _ => {
                let rules = rules.iter().map(|rule| (rule.capacity, seconds(rule))).collect();
                Self::Any(Arc::new(Described { name: name.into(), rules }))
            }
        }
    }

    pub(crate) fn headers(&self, decision: &Decision, style: HeaderStyle) -> Vec<(&'static str, String)> {
        match self {
            Self::Unlimited => Vec::new(),
            Self::Lone { name, seconds } => write(name, &[(decision.limit(), *seconds)], decision, style),
            Self::Any(limiter) => write(&limiter.name, &limiter.rules, decision, style),
        }
    }
}

fn write(
    name: &str,
    rules: &[(u64, u32)],
    decision: &Decision,
    style: HeaderStyle,
) -> Vec<(&'static str, String)> {
    let outcome = &decision.outcome;
    let waiting_helps = !matches!(outcome.reason, Reason::Ok | Reason::TooLarge);
    // A failure policy that doesn't count knows nothing about what is left.
    let counted = !(decision.degraded && (outcome.cost, outcome.remaining, outcome.reset_after) == (0, 0, 0));
    let mut headers = Vec::new();

    if style != HeaderStyle::Legacy {
        let name = name.replace('\\', "\\\\").replace('"', "\\\"");
        let label =
            |rule: usize| if rules.len() == 1 { format!("\"{name}\"") } else { format!("\"{name}-{rule}\"") };
        let policies: Vec<String> = rules
            .iter()
            .enumerate()
            .map(|(rule, (limit, seconds))| format!("{};q={limit};w={seconds}", label(rule)))
            .collect();
        headers.push(("RateLimit-Policy", policies.join(", ")));
        if counted {
            // The draft asks that Retry-After is not earlier than this.
            let seconds =
                if waiting_helps { outcome.retry_after } else { outcome.reset_after }.div_ceil(SECOND);
            headers.push((
                "RateLimit",
                format!("{};r={};t={seconds}", label(decision.rule()), outcome.remaining),
            ));
        }
    }
    if style != HeaderStyle::Ietf {
        headers.push(("X-RateLimit-Limit", outcome.limit.to_string()));
        if counted {
            let reset =
                outcome.at.saturating_add(outcome.reset_after.max(outcome.retry_after)).div_ceil(SECOND);
            headers.push(("X-RateLimit-Remaining", outcome.remaining.to_string()));
            headers.push(("X-RateLimit-Reset", reset.to_string()));
        }
    }
    if waiting_helps && !decision.allowed {
        headers.push(("Retry-After", outcome.retry_after.div_ceil(SECOND).to_string()));
    }
    headers
}
