//! `consume` and `peek`.

use std::process::ExitCode;

use serde_json::{Value, json};
use sluicegate::host::{Items, Waiter};
use sluicegate::{Decision, Limiter, Reason, operator};

use crate::failure::{Failure, Outcome, REFUSED};
use crate::output::Output;
use crate::record::Address;
use crate::store::StoreUrl;
use crate::text;

pub const EXIT_STATUS: &str = "Exits with 0 if the call is allowed, 1 if it is refused, and 2 on an error.";

#[derive(clap::Args)]
pub struct Call {
    #[command(flatten)]
    pub address: Address,
    /// Such as 100/minute, or '10/s burst=50; 1000/day'
    rules: String,
    /// How much the call counts for
    #[arg(long, default_value_t = 1, value_name = "N")]
    pub cost: u64,
}

impl Call {
    pub fn limiter(&self, store: &StoreUrl) -> Result<Limiter, Failure> {
        // First, so that a slip in the rules makes no file.
        sluicegate_core::parse_rules(&self.rules)?;
        Ok(Limiter::new(&self.address.name, &self.rules, &store.open()?)?)
    }
}

/// A script can't be expected to look at the delay, so it is served here.
pub fn consume(call: &Call, store: &StoreUrl, output: &mut Output) -> Outcome {
    let limiter = call.limiter(store)?;
    let decision = limiter.consume(call.address.key(), call.cost)?;
    let decision = delay(call, &limiter, &decision)?.map_or(Ok(decision), Waiter::wait)?;
    answer(call, &limiter, &decision, output)
}

/// The wait for a decision's delay, if it has one.
pub fn delay(
    call: &Call,
    limiter: &Limiter,
    decision: &Decision,
) -> Result<Option<Waiter>, sluicegate::Error> {
    let items = [(limiter, call.address.key(), call.cost)];
    (!decision.delay().is_zero())
        .then(|| Waiter::for_delay(Items::copy(&items)?, decision.clone()))
        .transpose()
}

pub fn peek(call: &Call, store: &StoreUrl, output: &mut Output) -> Outcome {
    let limiter = call.limiter(store)?;
    answer(call, &limiter, &limiter.peek(call.address.key(), call.cost)?, output)
}

fn answer(call: &Call, limiter: &Limiter, decision: &Decision, output: &mut Output) -> Outcome {
    output.either(&as_json(decision), &in_words(call, limiter, decision))?;
    operator::send_backlogs(limiter.store());
    Ok(if decision.allowed() { ExitCode::SUCCESS } else { REFUSED.into() })
}

pub fn as_json(decision: &Decision) -> Value {
    json!({
        "allowed": decision.allowed(),
        "reason": decision.reason().as_str(),
        "rule": decision.rule(),
        "limit": decision.limit(),
        "remaining": decision.remaining(),
        "retry_after": decision.retry_after().map(|wait| wait.as_secs_f64()),
        "reset_after": decision.reset_after().as_secs_f64(),
        "delay": decision.delay().as_secs_f64(),
        "cost": decision.cost(),
        "at": decision.at(),
        "degraded": decision.degraded(),
    })
}

pub fn in_words(call: &Call, limiter: &Limiter, decision: &Decision) -> String {
    let rule = operator::rules_for(limiter, call.address.key()).into_iter().nth(decision.rule());
    let rule = match rule {
        None if decision.allowed() => return "allowed: unlimited".into(),
        rule => rule.map(|rule| rule.text).unwrap_or_default(),
    };
    let retry = text::wait(decision.retry_after().unwrap_or_default());
    let words = match decision.reason() {
        Reason::Ok => {
            format!("allowed: {} of {} left under {rule}", decision.remaining(), decision.limit())
        }
        Reason::TooLarge if decision.limit() == 0 => format!("refused: {rule} allows no calls"),
        Reason::TooLarge => format!("refused: {rule} can't admit that cost"),
        Reason::Blocked => format!("refused: the key is blocked; try again in {retry}"),
        Reason::StoreError => return "refused: the store failed".into(),
        _ => format!("refused: over {rule}; try again in {retry}"),
    };
    if decision.degraded() { format!("{words} (by on_error, since the store failed)") } else { words }
}
