//! Rate-limit response headers.
//!
//! The IETF's headers follow revision 11 of its draft. Revision 12 renames the parameters `r` and `t` to `a` and `w`, which
//! are not sent.

use std::str::FromStr;
use std::sync::Arc;

use arrayvec::ArrayString;
use sluicegate_core::bounds::SECOND;
use sluicegate_core::{Reason, Rule, quote};
use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Decision, Error};

pub(crate) const POLICY_HEADER: &str = "RateLimit-Policy";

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
        let styles = [("ietf", Self::Ietf), ("legacy", Self::Legacy), ("both", Self::Both)];
        let known = styles.into_iter().find(|(name, _)| text.trim().eq_ignore_ascii_case(name));
        known.map(|(_, style)| style).ok_or_else(|| {
            Error::config(format!("{} is not a header style: write ietf, legacy or both", quote(text)))
        })
    }
}

/// A limiter's name, and what headers say about it. Each decision has a copy, so the common case needs no reference
/// count, which threads would fight over.
#[derive(Clone)]
pub(crate) struct Quotas {
    lone: Lone,
    /// For a long name, a label, or several rules.
    any: Option<Arc<Described>>,
}

/// One rule, whose capacity the decision has. With no rules, the seconds are 0.
#[derive(Clone, Copy, Default)]
struct Lone {
    name: ArrayString<24>,
    seconds: u32,
}

struct Described {
    name: Box<str>,
    /// What headers call it.
    label: Box<str>,
    /// Each rule's capacity, and the seconds in which that comes back.
    rules: Vec<(u64, u32)>,
}

impl Quotas {
    pub(crate) fn new(name: &str, label: &str, rules: &[Rule]) -> Self {
        match ArrayString::from(name) {
            Ok(short) if rules.len() <= 1 && name == label => {
                Self { lone: Lone { name: short, seconds: rules.first().map_or(0, seconds) }, any: None }
            }
            _ => {
                let rules = rules.iter().map(|rule| (rule.capacity, seconds(rule))).collect();
                let described = Described { name: name.into(), label: label.into(), rules };
                Self { lone: Lone::default(), any: Some(Arc::new(described)) }
            }
        }
    }

    pub(crate) fn name(&self) -> &str {
        self.any.as_ref().map_or(&self.lone.name, |limiter| &limiter.name)
    }

    /// A number above 0, which is the same for rules that headers describe alike. A decision has a lone rule's capacity.
    pub(crate) fn number_for(rules: &[Rule]) -> u32 {
        let capacity = |rule: &Rule| if rules.len() > 1 { rule.capacity } else { 0 };
        let words: Vec<u64> = rules.iter().flat_map(|rule| [capacity(rule), seconds(rule).into()]).collect();
        (xxh3_64(bytemuck::cast_slice(&words)) as u32).max(1)
    }

    /// Calls `work` with the limiter's label and rules, unless it has no rules.
    fn with<R>(&self, capacity: u64, work: impl FnOnce(&str, &[(u64, u32)]) -> R) -> Option<R> {
        match (&self.any, &self.lone) {
            (Some(limiter), _) => (!limiter.rules.is_empty()).then(|| work(&limiter.label, &limiter.rules)),
            (None, Lone { seconds: 0, .. }) => None,
            (None, Lone { name, seconds }) => Some(work(name, &[(capacity, *seconds)])),
        }
    }

    /// Adds the limiter's rules to a value of `RateLimit-Policy`, unless it has them already.
    pub(crate) fn add_policy(&self, rules: &[Rule], policy: &mut String) {
        let mut own = Value(String::new());
        self.with(rules.first().map_or(0, |rule| rule.capacity), |name, rules| own.policy(name, rules));
        if !format!(", {policy},").contains(&format!(", {},", own.0)) && !own.0.is_empty() {
            policy.extend([if policy.is_empty() { "" } else { ", " }, &own.0]);
        }
    }

    /// What the headers call the deciding rule.
    pub(crate) fn label(&self, decision: &Decision) -> Option<String> {
        self.with(
            0,
            |name, rules| if rules.len() > 1 { format!("{name}-{}", decision.rule()) } else { name.into() },
        )
    }

    /// Hands `emit` each header's name and value.
    pub(crate) fn headers(
        &self,
        decision: &Decision,
        style: HeaderStyle,
        mut emit: impl FnMut(&'static str, &str),
    ) {
        self.with(decision.limit(), |name, rules| write(name, rules, decision, style, &mut emit));
        if !decision.allowed
            && let Some(wait) = decision.retry_after()
        {
            emit("Retry-After", itoa::Buffer::new().format(wait.as_micros().div_ceil(SECOND.into())));
        }
    }
}

fn seconds(rule: &Rule) -> u32 {
    rule.refill_time().div_ceil(SECOND) as u32
}

/// A header's value. Every response has these, and `format!` took longer than the decision.
struct Value(String);

impl Value {
    fn start(&mut self) -> &mut Self {
        self.0.clear();
        self
    }

    fn number(&mut self, before: &str, number: u64) -> &mut Self {
        self.0.push_str(before);
        self.0.push_str(itoa::Buffer::new().format(number));
        self
    }

    fn policy(&mut self, name: &str, rules: &[(u64, u32)]) {
        for (rule, &(limit, seconds)) in rules.iter().enumerate() {
            self.label(name, (rules.len() > 1).then_some(rule))
                .number(";q=", limit)
                .number(";w=", seconds.into());
        }
    }

    /// A quoted string. `rule` is `None` for a limiter's only one.
    fn label(&mut self, name: &str, rule: Option<usize>) -> &mut Self {
        self.0.push_str(if self.0.is_empty() { "\"" } else { ", \"" });
        for letter in name.chars() {
            self.0.extend(matches!(letter, '"' | '\\').then_some('\\'));
            self.0.push(letter);
        }
        if let Some(rule) = rule {
            self.number("-", rule as u64);
        }
        self.0.push('"');
        self
    }
}

fn write(
    name: &str,
    rules: &[(u64, u32)],
    decision: &Decision,
    style: HeaderStyle,
    mut emit: impl FnMut(&'static str, &str),
) {
    let outcome = &decision.outcome;
    let waiting_helps = !matches!(outcome.reason, Reason::Ok | Reason::TooLarge);
    // A failure policy that doesn't count knows nothing about what is left.
    let counted = !(decision.degraded && (outcome.cost, outcome.remaining, outcome.reset_after) == (0, 0, 0));
    let mut value = Value(String::with_capacity(64));

    if style != HeaderStyle::Legacy {
        value.policy(name, rules);
        emit(POLICY_HEADER, &value.0);
        if counted {
            // The draft asks that Retry-After is not earlier than this.
            let seconds =
                if waiting_helps { outcome.retry_after } else { outcome.more_after }.div_ceil(SECOND);
            value.start().label(name, (rules.len() > 1).then(|| decision.rule()));
            emit("RateLimit", &value.number(";r=", outcome.remaining).number(";t=", seconds).0);
        }
    }
    let mut emit_number = |header, number| emit(header, &value.start().number("", number).0);
    if style != HeaderStyle::Ietf {
        emit_number("X-RateLimit-Limit", outcome.limit);
        if counted {
            let reset = outcome.at.saturating_add(outcome.reset_after.max(outcome.retry_after));
            emit_number("X-RateLimit-Remaining", outcome.remaining);
            emit_number("X-RateLimit-Reset", reset.div_ceil(SECOND));
        }
    }
}
