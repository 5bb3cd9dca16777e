//! The copy's entry for one key's leases. `docs/internals/formats.md` has its layout.
//!
//! It knows this machine's leases by their ids, and other machines' only by their number. Its times are the store's.

use sluicegate_core::bounds::MAX_LEASES;
use sluicegate_core::lease::{Action, Ask, Tally};
use sluicegate_core::record::{stamp, time_of};

use super::cache::Locked;
use super::freshness::Freshness;
use super::priority::{EVICTED_IN_AN_OUTAGE, IMPORTANT};
use crate::store::backend::{Content, Holding, Snapshot, TableFailure};
use crate::store::local::table::cache::{PINNED, Retention};

const HEADER: usize = 7;
const SLOT: usize = 3;
/// The limit shares a word with the lease time, which has this many bits.
const TIME_BITS: u32 = 48;

#[derive(Default)]
pub(super) struct LeaseEntry {
    freshness: Freshness,
    /// The store's last count, less the slots here that it included. It may briefly be negative while replies overtake
    /// each other.
    others: i64,
    /// When those would have run out, if nobody renewed them.
    others_until: u64,
    lease_time: u64,
    /// The limit under which a slot was last asked for.
    limit: u64,
    slots: Vec<Slot>,
    /// This machine's time, and the store's.
    local_now: u64,
    now: u64,
}

#[derive(Clone, Copy)]
struct Slot {
    id: u64,
    state: State,
    expiry: u64,
    /// The expiry that the store is known to have for it, or 0.
    stored_until: u64,
}

/// The numbers are stored.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Held = 0,
    /// Held, and in a request that got no answer, so that the store may have it.
    HeldInDoubt,
    /// Its holder is releasing it in the store.
    Releasing,
    /// Released here, and the store has yet to be told.
    Released,
}

impl Slot {
    fn is_held(&self) -> bool {
        matches!(self.state, State::Held | State::HeldInDoubt)
    }

    fn is_unsent(&self) -> bool {
        self.state == State::Released || self.is_held() && self.stored_until < self.expiry
    }
}

impl LeaseEntry {
    pub(super) fn load(locked: &Locked) -> Result<Self, TableFailure> {
        let Some(value) = locked.values.get(0)? else {
            return Ok(Self { local_now: locked.now, now: locked.now, ..Self::default() });
        };
        let (&[version, seen_at, skew, others, others_until, settings, owner], slots) =
            value.split_first_chunk::<HEADER>().ok_or(TableFailure::Damaged)?;
        let freshness = Freshness::from_words([version, seen_at, skew]);
        let now = freshness.store_time(locked.now);
        let slot = |&[id, stamp, stored_until]: &[u64; SLOT]| {
            let state =
                [State::Held, State::HeldInDoubt, State::Releasing, State::Released][stamp as usize % 4];
            Slot { id, state, expiry: time_of(stamp), stored_until }
        };
        let slots = slots.as_chunks().0.iter().map(slot).filter(|slot| slot.expiry > now).collect();
        let others = if others_until > now { others as i32 as i64 } else { 0 };
        let (lease_time, limit) = (settings % (1 << TIME_BITS), settings >> TIME_BITS);
        let mut entry =
            Self { freshness, others, others_until, lease_time, limit, slots, local_now: locked.now, now };
        // To a forked child, the leases in its parent's memory are another machine's.
        if owner != locked.owner {
            entry.others += entry.slots.drain(..).filter(Slot::is_held).count() as i64;
            entry.others_until = now.saturating_add(lease_time);
        }
        Ok(entry)
    }

    pub(super) fn save(&self, locked: &mut Locked) -> Result<(), TableFailure> {
        let slot = |slot: &Slot| [slot.id, stamp(slot.state as u8, slot.expiry), slot.stored_until];
        let slots: Vec<_> = self.slots.iter().map(slot).collect();
        let header =
            [self.others as u64, self.others_until, self.limit << TIME_BITS | self.lease_time, locked.owner];
        let others_until = if self.others > 0 { self.others_until } else { 0 };
        let expiry = self.slots.iter().map(|slot| slot.expiry).fold(others_until, u64::max);
        let priority = if expiry > self.now { IMPORTANT } else { 0 };
        let expiry = self.freshness.keep_until(expiry, locked.now);
        let retention = match self.owes_until() {
            Some(_) => Retention { evicts_up_to: EVICTED_IN_AN_OUTAGE, ..Retention::new(expiry, PINNED) },
            None => Retention::new(expiry, priority),
        };
        locked.values.put(0, &[&self.freshness.words(), &header, slots.as_flattened()], retention)
    }

    /// Until when, by this machine's clock, it has something to send.
    pub(super) fn owes_until(&self) -> Option<u64> {
        let expiry = self.slots.iter().filter(|slot| slot.is_unsent()).map(|slot| slot.expiry).max()?;
        Some(self.freshness.keep_until(expiry, self.local_now))
    }

    /// What the store is owed. Each may be sent any number of times, and comes with the expiry that it stands for.
    pub(super) fn unsent(&self, limit: u64) -> Vec<(Ask, u64)> {
        let ask = |slot: &Slot| {
            let restore = Action::Acquire { limit, time: slot.expiry.saturating_sub(self.now).max(1) };
            (Ask { id: slot.id, action: if slot.is_held() { restore } else { Action::Release } }, slot.expiry)
        };
        self.slots.iter().filter(|slot| slot.is_unsent()).map(ask).collect()
    }

    /// Before the store is asked, so that the lease's absence there is never taken for a loss.
    pub(super) fn begin_release(&mut self, id: u64) {
        self.slots.iter_mut().filter(|slot| slot.id == id).for_each(|slot| {
            slot.stored_until =
                if slot.state == State::HeldInDoubt { slot.stored_until.max(1) } else { slot.stored_until };
            slot.state = State::Releasing;
        });
    }

    /// Notes the store's answer to a holder's own call, and the store's time then if that is known.
    pub(super) fn answered(&mut self, Ask { id, action }: Ask, is_done: bool, at: Option<u64>) {
        let at = at.unwrap_or(self.now);
        match (action, self.position(id)) {
            (Action::Acquire { limit, time }, _) => {
                self.note_limit(limit);
                self.lease_time = time;
                self.slots.retain(|slot| slot.id != id);
                let expiry = at + time;
                self.slots.extend(is_done.then_some(Slot {
                    id,
                    state: State::Held,
                    expiry,
                    stored_until: expiry,
                }));
            }
            (Action::Renew(time), Some(place)) if is_done => {
                let slot = &mut self.slots[place];
                (slot.expiry, slot.stored_until) = (at + time, at + time);
            }
            (Action::Release, Some(place)) if self.slots[place].state != State::Released => {
                self.slots.swap_remove(place);
            }
            _ => {}
        }
    }

    /// Notes what came of one of the [`unsent`](Self::unsent) calls: that the store has it, or only that it may.
    pub(super) fn sent(&mut self, Ask { id, action }: Ask, expiry: u64, is_confirmed: bool) {
        let (place, stored_until) = (self.position(id), if is_confirmed { expiry } else { 0 });
        match (action, place.map(|place| &mut self.slots[place])) {
            (Action::Release, _) => self.slots.retain(|slot| slot.id != id),
            (_, Some(slot)) if slot.is_held() => {
                slot.state = if is_confirmed { State::Held } else { State::HeldInDoubt };
                slot.stored_until = slot.stored_until.max(stored_until);
            }
            // It was released while it was on its way.
            (_, Some(slot)) => (slot.state, slot.stored_until) = (State::Released, stored_until),
            (_, None) => self.slots.push(Slot { id, state: State::Released, expiry, stored_until }),
        }
    }

    /// Notes the store's count after a call that changed it by `change`. If the store has fewer leases than this
    /// machine put there, it has lost some: all are then to be sent again, and this gives true.
    pub(super) fn observe(
        &mut self,
        snapshot: &Snapshot,
        asked_at: u64,
        change: i64,
        may_lose: bool,
    ) -> bool {
        let Content::Leases(count) = snapshot.content else { return false };
        if !self.freshness.advance(snapshot, asked_at, self.local_now) {
            // The newer count has this change in it already.
            self.others -= change;
            return false;
        }
        let now = snapshot.now;
        let stored = || self.slots.iter().filter(|slot| slot.stored_until > now);
        let has_lost = may_lose && (count as usize) < stored().filter(|slot| slot.is_held()).count();
        self.others = if has_lost { 0 } else { count as i64 - stored().count() as i64 };
        self.others_until = now.saturating_add(self.lease_time);
        for slot in self.slots.iter_mut().filter(|slot| has_lost && slot.is_held()) {
            (slot.state, slot.stored_until) = (State::HeldInDoubt, 0);
        }
        has_lost
    }

    /// Makes a call in the store's place. `held_until` is as in the call. An `Acquire` that is in doubt may have been
    /// granted by the store.
    pub(super) fn run(&mut self, Ask { id, action }: Ask, held_until: u64, is_in_doubt: bool) -> Tally {
        let (now, held_until) =
            (self.now, if held_until == 0 { 0 } else { self.freshness.store_time(held_until) });
        if let Action::Acquire { time, .. } | Action::Renew(time) = action {
            self.lease_time = time;
        }
        if let Action::Acquire { limit, .. } = action {
            self.note_limit(limit);
        }
        // Other machines' work goes on through an outage, so their slots stay taken for as long as the key is in use.
        self.others_until = self.others_until.max(now.saturating_add(self.lease_time));
        if held_until > now && self.position(id).is_none() {
            self.slots.push(Slot { id, state: State::Held, expiry: held_until, stored_until: held_until });
            self.others -= i64::from(self.others > 0);
        }
        let place = self.position(id);
        let is_done = match (action, place.map(|place| &mut self.slots[place])) {
            (Action::Acquire { limit, time }, _) => {
                self.slots.retain(|slot| slot.id != id);
                let (is_granted, is_stored) = (self.count() < limit, is_in_doubt || place.is_some());
                let state = match (is_granted, is_stored) {
                    (true, false) => Some(State::Held),
                    (true, true) => Some(State::HeldInDoubt),
                    (false, _) => is_stored.then_some(State::Released),
                };
                self.slots.extend(state.map(|state| Slot { id, state, expiry: now + time, stored_until: 0 }));
                is_granted
            }
            (Action::Renew(time), Some(slot)) if slot.is_held() => {
                slot.expiry = slot.expiry.max(now + time);
                true
            }
            (Action::Release, Some(slot)) => {
                let is_stored =
                    slot.stored_until > 0 || matches!(slot.state, State::HeldInDoubt | State::Released);
                slot.state = State::Released;
                self.slots.retain(|slot| is_stored || slot.id != id);
                true
            }
            _ => false,
        };
        let ends = self.slots.iter().filter(|slot| slot.is_held()).map(|slot| slot.expiry);
        let first_end = ends.chain((self.others > 0).then_some(self.others_until)).min().unwrap_or(now);
        let wait = if is_done { 0 } else { first_end.saturating_sub(now) };
        Tally { is_done, count: self.count(), wait, limit: self.limit }
    }

    /// What a listing shows, and the store's time. `None` if no slot is held.
    pub(super) fn holding(&self) -> Option<(Holding, u64)> {
        (self.count() > 0).then(|| (Holding::Leases { count: self.count(), limit: self.limit }, self.now))
    }

    /// The least and the largest limit are the library's own, for giving up a lease and for taking one again.
    fn note_limit(&mut self, limit: u64) {
        if (1..MAX_LEASES).contains(&limit) {
            self.limit = limit;
        }
    }

    fn count(&self) -> u64 {
        (self.slots.iter().filter(|slot| slot.is_held()).count() as u64).saturating_add_signed(self.others)
    }

    fn position(&self, id: u64) -> Option<usize> {
        self.slots.iter().position(|slot| slot.id == id)
    }
}
