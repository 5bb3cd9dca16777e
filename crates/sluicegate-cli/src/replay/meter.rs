//! Deciding one client's calls, with the core that every store uses.

use sluicegate_core::decide::{apply_growing, assess};
use sluicegate_core::record::{EMPTY, Record, Unreadable};
use sluicegate_core::{Ask, FastCall, FastPathRules, Mode, Outcome, ParseError, Rule, parse_rules, run_fast};

pub struct Meter {
    rules: Vec<Rule>,
    record: Vec<u64>,
}

impl Meter {
    pub fn new(rules: &str) -> Result<Self, ParseError> {
        Ok(Self { rules: parse_rules(rules)?, record: EMPTY.to_vec() })
    }

    pub fn consume(&mut self, now: u64) -> Outcome {
        let fast = run_fast(&self.rules, Consume { record: &mut self.record, now });
        fast.unwrap_or_else(|| self.in_full(now).expect("only the core writes this record"))
    }

    fn in_full(&mut self, now: u64) -> Result<Outcome, Unreadable> {
        let (ask, record) = (Ask { mode: Mode::Consume, cost: 1, now }, Record::new(&self.record)?);
        let verdict = assess(&self.rules, record, ask)?;
        apply_growing(&self.rules, &mut self.record, ask, &verdict)
    }

    /// Starts afresh, for the next client.
    pub fn reset(&mut self) {
        EMPTY.clone_into(&mut self.record);
    }
}

struct Consume<'a> {
    record: &'a mut Vec<u64>,
    now: u64,
}

impl FastCall for Consume<'_> {
    type Output = Option<Outcome>;

    fn run(self, rules: impl FastPathRules) -> Self::Output {
        rules.consume(self.record, 1, self.now)
    }
}
