//! What the answers and the store's counts must be, from the calls alone. It shares no code with the library.
//!
//! The rules are too slow to refill during a run, so a key is a number.

use std::collections::BTreeMap;
use std::time::Duration;

use sluicegate::Reason;

pub const LIMIT: u64 = 12;
pub const SLOTS: u64 = 3;
pub const MACHINES: usize = 2;
pub const BURST: u64 = 60;

#[derive(Clone, Copy, Debug)]
pub enum Call {
    Consume {
        keys: (u64, Option<u64>),
        cost: u64,
    },
    Refund {
        key: u64,
        cost: u64,
        at: u64,
    },
    Block {
        key: u64,
    },
    Acquire {
        key: u64,
        lease: u64,
    },
    Release {
        key: u64,
        lease: u64,
    },
    /// `BURST` calls on a key whose limit is so large that they prefetch.
    Burst {
        key: u64,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Answer {
    pub reason: Reason,
    pub is_degraded: bool,
    pub index: usize,
    pub remaining: u64,
    pub at: u64,
    pub took: Duration,
}

/// Whether it is known if the store ran a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certainty {
    Certain,
    /// It timed out, and its reply may still come.
    Late,
    /// Its request or its reply was lost.
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub struct Key {
    /// The cost that was admitted and not refunded.
    used: u64,
    /// The cost of the calls that may be counted though they were refused or refunded, or the other way round.
    unknown: u64,
    /// The same, of calls whose late replies will settle that.
    late: u64,
    is_blocked: bool,
    held: u64,
    /// Whether a slot may be taken in the store that nobody holds, or was when a machine last looked.
    has_stale_slots: bool,
    /// How many more a store can have because a request for a lease got no answer, and its sender was killed.
    unknown_slots: u64,
    machines: [Knowledge; MACHINES],
    /// What has been refunded. A machine that hasn't heard of it may still count it.
    refunded: u64,
}

/// The least that one machine knows of a key.
#[derive(Clone, Copy, Debug, Default)]
struct Knowledge {
    used: u64,
    is_blocked: bool,
    held: u64,
    /// The slots that it has granted since the store last answered it. It may count each twice until the store confirms it.
    unconfirmed_slots: u64,
}

#[derive(Default)]
pub struct Model {
    pub keys: BTreeMap<u64, Key>,
    pub hot: HotKey,
}

/// A round's one key that prefetches.
#[derive(Debug, Default)]
pub struct HotKey {
    admitted: u64,
    /// The calls that the store may have missed.
    in_doubt: u64,
    /// Whether prefetched cost may have been stranded: by a lost request or reply, or by a kill.
    pub may_have_lost_stock: bool,
}

impl HotKey {
    pub fn check_store(&self, used: u64) -> Result<(), String> {
        let is_right =
            used + self.in_doubt >= self.admitted && (used <= self.admitted || self.may_have_lost_stock);
        if is_right { Ok(()) } else { Err(format!("the hot key has {used}, and should be {self:?}")) }
    }
}

impl Model {
    /// Checks an answer, and takes it into account.
    pub fn note(
        &mut self,
        machine: usize,
        call: Call,
        answer: Answer,
        certainty: Certainty,
    ) -> Result<(), String> {
        if matches!(answer.reason, Reason::StoreError | Reason::TooLarge) {
            return Err("a key under its limit goes on being served, and any other is limited".into());
        }
        let is_allowed = answer.reason == Reason::Ok;
        match call {
            Call::Consume { keys: (first, second), cost } => {
                let keys: Vec<u64> = [first].into_iter().chain(second).collect();
                keys.iter().for_each(|&key| self.key(key).doubt(cost, certainty));
                if !is_allowed && keys.iter().all(|&key| !self.key(key).may_refuse(cost)) {
                    return Err("a key under its limit goes on being served".into());
                }
                keys.iter().filter(|_| is_allowed).try_for_each(|&key| self.key(key).admit(machine, cost))?;
                // A cached refusal may not know of another machine's refund.
                let used = self.key(keys[answer.index]).used.min(LIMIT - answer.remaining);
                let known = &mut self.key(keys[answer.index]).machines[machine];
                match answer.reason {
                    Reason::Blocked => known.is_blocked = true,
                    _ if !answer.is_degraded => known.used = known.used.max(used),
                    _ => {}
                }
            }
            Call::Refund { key, cost, .. } => {
                let key = self.key(key);
                key.doubt(cost, certainty);
                (key.used, key.refunded) = (key.used - cost, key.refunded + cost);
                key.machines.iter_mut().for_each(|known| known.used = known.used.saturating_sub(cost));
            }
            Call::Block { key } => {
                (self.key(key).is_blocked, self.key(key).machines[machine].is_blocked) = (true, true)
            }
            Call::Burst { .. } if !is_allowed => {
                return Err("a key under its limit goes on being served".into());
            }
            Call::Burst { .. } => {
                // For a burst this is how many of its calls were degraded.
                let degraded = answer.remaining;
                self.hot.admitted += BURST;
                self.hot.in_doubt += if certainty == Certainty::Certain { 0 } else { degraded };
                self.hot.may_have_lost_stock |= certainty != Certainty::Certain;
            }
            Call::Acquire { key, .. } => self.key(key).acquire(machine, answer, certainty)?,
            Call::Release { key, .. } => {
                let key = self.key(key);
                (key.held, key.has_stale_slots) = (key.held - 1, true);
                key.machines.iter_mut().for_each(|known| known.held = known.held.saturating_sub(1));
            }
        }
        Ok(())
    }

    /// A kill, or a connection's end, loses the replies that were still to come.
    pub fn lose_late_replies(&mut self) {
        self.hot.may_have_lost_stock = true;
        self.keys.values_mut().for_each(|key| key.unknown += std::mem::take(&mut key.late));
    }

    /// What is wrong with the store's counts, now that it has been well for a while.
    pub fn check_store(&self, key: u64, used: u64, is_blocked: bool, held: u64) -> Result<(), String> {
        let it = &self.keys[&key];
        let is_right = used.abs_diff(it.used) <= it.unknown
            && is_blocked == it.is_blocked
            && (it.held..=it.held + it.unknown_slots).contains(&held);
        if is_right {
            Ok(())
        } else {
            Err(format!("key {key} has {used}, {is_blocked} and {held}, and should be {it:?}"))
        }
    }

    /// Whether the store's count for a key is known exactly.
    pub fn is_exact(&self, key: u64) -> bool {
        self.keys[&key].unknown == 0
    }

    fn key(&mut self, key: u64) -> &mut Key {
        self.keys.entry(key).or_default()
    }
}

impl Key {
    fn doubt(&mut self, cost: u64, certainty: Certainty) {
        match certainty {
            Certainty::Certain => {}
            Certainty::Late => self.late += cost,
            Certainty::Unknown => self.unknown += cost,
        }
    }

    fn may_refuse(&self, cost: u64) -> bool {
        self.is_blocked || self.used + self.unknown + self.late + self.refunded + cost > LIMIT
    }

    fn admit(&mut self, machine: usize, cost: u64) -> Result<(), String> {
        let known = &mut self.machines[machine];
        if known.is_blocked || known.used + cost > LIMIT + self.unknown + self.late {
            return Err(format!("a machine grants at most what was left when it last saw the key: {self:?}"));
        }
        (known.used, self.used) = (known.used + cost, self.used + cost);
        Ok(())
    }

    fn acquire(&mut self, machine: usize, answer: Answer, certainty: Certainty) -> Result<(), String> {
        let is_allowed = answer.reason == Reason::Ok;
        if is_allowed && self.machines[machine].held >= SLOTS {
            return Err(format!("held slots stay held: {self:?}"));
        }
        let doubled = if answer.is_degraded { self.machines[machine].unconfirmed_slots } else { 0 };
        if !is_allowed && self.held + doubled < SLOTS && !self.has_stale_slots {
            return Err(format!("a free slot is granted: {self:?}"));
        }
        self.held += u64::from(is_allowed);
        self.machines[machine].unconfirmed_slots = doubled + u64::from(is_allowed && answer.is_degraded);
        self.machines[machine].held += u64::from(is_allowed);
        if certainty != Certainty::Certain {
            (self.has_stale_slots, self.unknown_slots) = (true, self.unknown_slots + u64::from(!is_allowed));
        } else if !answer.is_degraded && !self.has_stale_slots {
            self.machines[machine].held = self.machines[machine].held.max(SLOTS - answer.remaining);
        }
        Ok(())
    }
}
