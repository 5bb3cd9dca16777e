//! Where one waiter stands in its process's queues.
//!
//! A waiter for one record stands in that record's queue. A waiter for several stands with those who need the same ones. Once
//! it is first there, it also joins the queue of each record that holds it up. So one user's spent limit delays nobody else at
//! a limit that they share.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::LOOK_EVERY;
use super::arrival::Arrival;
use super::need::{Need, QueueKey};
use super::place::{HAS_HAD_TO_WAIT, Place};
use super::queue::{Forecast, Member};
use super::tickets::{self, HeldTicket};
use crate::runtime::task::Via;
use crate::store::Store;

/// A waiter that one record holds up keeps its places at the others for this long. That time doubles whenever it loses
/// them, so that two busy records can't keep it waiting for ever.
const FIRST_HOLD: Duration = Duration::from_secs(1);
/// A waiter that sleeps on its own timer looks a millisecond later for each of the waiters before it, up to this many.
const MAX_RANK: usize = 64;

pub(super) struct Position {
    pub(super) arrival: Arrival,
    pub(super) needs: Arc<[Need]>,
    pub(super) deadline: Instant,
    /// For each need, the place in its record's queue; then the place among those who need the same records.
    places: Vec<Option<Place>>,
    /// Which of those it has from its first step to its last.
    home: Option<usize>,
    /// The need that holds it up, and since when.
    held_up: Option<(usize, Instant)>,
    hold: Duration,
}

/// Others are to go first.
pub(super) struct Behind {
    /// The earliest that it can go, if that is known.
    pub(super) ready_at: Option<Instant>,
    /// When to look again, for a waiter that can't be woken.
    pub(super) look_in: Duration,
}

impl Position {
    pub(super) fn new(arrival: Arrival, needs: Arc<[Need]>, deadline: Instant) -> Self {
        let mut queued = (0..needs.len()).filter(|&index| needs[index].cost > 0);
        let home = queued.next().map(|only| if queued.next().is_none() { only } else { needs.len() });
        Self { arrival, needs, deadline, places: Vec::new(), home, held_up: None, hold: FIRST_HOLD }
    }

    /// Joins its queue if it hasn't, and says whether it must stand back.
    pub(super) fn behind(&mut self, now: Instant) -> Option<Behind> {
        self.home.into_iter().for_each(|home| self.join(home));
        let order = self.arrival.order;
        let (index, behind) = self.places.iter().enumerate().rev().find_map(|(index, place)| {
            let place = place.as_ref()?;
            place.attend(|queue, _| {
                // A time-out is no reason to refuse a waiter while there may be room for all.
                let may_ask = queue.may_ask(order) || now >= self.deadline && !queue.is_held_up;
                (!may_ask).then(|| {
                    let next_turn =
                        queue.next_turn().map_or(Duration::ZERO, |at| at.saturating_duration_since(now));
                    let look_in = next_turn + Duration::from_millis(queue.rank(order, MAX_RANK) as u64);
                    let ready_at = queue.ready_at(&place.member, place.mark);
                    (index, Behind { ready_at, look_in: look_in.min(LOOK_EVERY) })
                })
            })
        })?;
        self.note_held_up(index, behind.ready_at.unwrap_or(now), now);
        Some(behind)
    }

    /// Joins the queue of a record that an earlier waiter is waiting for, if there is one.
    pub(super) fn give_way(&mut self) -> bool {
        let must_join = |&index: &usize| {
            let is_member = self.places.get(index).is_some_and(Option::is_some);
            self.needs[index].cost > 0
                && !is_member
                && Place::would_wait(&self.key(index), &self.member(index))
        };
        (0..self.needs.len()).find(must_join).map(|index| self.join(index)).is_some()
    }

    /// The store, or another process's waiter, keeps it waiting for one of its needs.
    pub(super) fn hold_up(&mut self, index: usize, forecast: Option<Forecast>, now: Instant) {
        if index >= self.needs.len() {
            return;
        }
        HAS_HAD_TO_WAIT.store(true, Relaxed);
        self.join(index);
        self.note_held_up(index, forecast.map_or(now, |forecast| forecast.ready_at), now);
        for (other, place) in self.joined() {
            let forecast = forecast.map(|it| Forecast { pace: it.pace.filter(|_| other == index), ..it });
            let forecast = forecast.filter(|_| other == index || Some(other) == self.home);
            place.attend(|queue, wakes| queue.hold_up(self.arrival.order, forecast, wakes));
        }
    }

    /// When it is next to give up places that it is keeping while another holds it up.
    pub(super) fn holds_until(&self) -> Option<Instant> {
        let (index, since) = self.held_up?;
        self.joined().any(|(other, _)| other != index && Some(other) != self.home).then(|| since + self.hold)
    }

    pub(super) fn has_followers(&self) -> bool {
        self.joined().any(|(_, place)| place.with(|queue, _| queue.has_followers(self.arrival.order)))
    }

    /// The lookahead of the waiter that has invited this one, if any has.
    pub(super) fn invitation(&self) -> Option<Duration> {
        self.joined().find_map(|(_, place)| place.with(|queue, _| queue.invited(self.arrival.order)))
    }

    /// Lets those behind it ask too, for as long as each `fits`.
    pub(super) fn invite(&self, lookahead: Duration, mut fits: impl FnMut(&[Need]) -> bool) {
        let order = self.arrival.order;
        for (_, place) in self.joined() {
            place.with(|queue, wakes| {
                if queue.has_followers(order) {
                    queue.invite(order, lookahead, &mut fits, wakes);
                }
            });
        }
    }

    /// Renews the tickets of the queues that it is first in, if that is due.
    pub(super) async fn renew_tickets(&self, store: &Store, via: Via) {
        for (index, need) in self.needs.iter().enumerate() {
            if self.with_ticket(index, |held| HeldTicket::claim_renewal(held, store, &need.record))
                == Some(true)
            {
                tickets::renew(store, &need.record, self.arrival.time, via).await;
            }
        }
    }

    /// A need for which another process has an earlier waiter.
    pub(super) async fn earlier_elsewhere(&self, store: &Store, via: Via) -> Option<usize> {
        self.renew_tickets(store, via).await;
        for (index, need) in self.needs.iter().enumerate().filter(|(_, need)| need.cost > 0) {
            let place = self.places.get(index).and_then(Option::as_ref);
            let holds_ticket = place.is_some_and(|place| place.with(|queue, _| queue.ticket.is_some()));
            let home =
                self.home.and_then(|home| self.places.get(home)?.as_ref()).filter(|_| store.is_remote());
            let mut has_called = false;
            let set_reading =
                |is_reading| home.map(|home| home.with(|queue, _| queue.is_reading_tickets = is_reading));
            let before_call = || has_called = set_reading(true).is_some();
            let has_earlier =
                tickets::has_earlier(store, &need.record, self.arrival.time, holds_ticket, before_call, via)
                    .await;
            if has_called {
                set_reading(false);
            }
            if has_earlier {
                return Some(index);
            }
        }
        None
    }

    pub(super) fn leave(&mut self) {
        (self.places, self.held_up) = (Vec::new(), None);
    }

    pub(super) fn member(&self, index: usize) -> Member {
        let (order, signal) = (self.arrival.order, self.arrival.signal.clone());
        let cost = self.needs.get(index).map_or(0, |need| need.cost);
        Member { order, signal, deadline: self.deadline, needs: self.needs.clone(), cost }
    }

    /// `None` unless it is the first of a record's queue that has had to wait.
    fn with_ticket<R>(&self, index: usize, work: impl FnOnce(&mut Option<HeldTicket>) -> R) -> Option<R> {
        let place = self.places.get(index)?.as_ref().filter(|_| self.needs[index].cost > 0)?;
        place.with(|queue, _| {
            (queue.is_held_up && queue.is_first(self.arrival.order)).then(|| work(&mut queue.ticket))
        })
    }

    fn note_held_up(&mut self, index: usize, until: Instant, now: Instant) {
        let since = self.held_up.filter(|&(other, _)| other == index).map_or(now, |(_, since)| since);
        self.held_up = Some((index, since));
        if self.holds_until().is_some_and(|end| until.max(now) >= end) {
            let others = self
                .places
                .iter_mut()
                .enumerate()
                .filter(|&(other, _)| other != index && Some(other) != self.home);
            others.for_each(|(_, place)| *place = None);
            self.hold = self.hold.saturating_mul(2).min(crate::model::argument::MAX_WAIT);
        }
    }

    fn joined(&self) -> impl Iterator<Item = (usize, &Place)> {
        self.places.iter().enumerate().filter_map(|(index, place)| Some((index, place.as_ref()?)))
    }

    fn join(&mut self, index: usize) {
        self.places.resize_with(self.needs.len() + 1, || None);
        if self.places[index].is_none() {
            self.places[index] = Some(Place::join(self.key(index), self.member(index)));
        }
    }

    fn key(&self, index: usize) -> QueueKey {
        let all = || QueueKey::Records(self.needs.iter().map(|need| need.record.clone()).collect());
        self.needs.get(index).map_or_else(all, |need| QueueKey::Record(need.record.clone()))
    }
}
