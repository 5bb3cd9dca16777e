//! The waiters of one process that wait for the same thing, in order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;
use std::time::{Duration, Instant};

use sluicegate_core::waiting::Pace;

use super::arrival::{Order, Signal};
use super::need::Need;
use super::tickets::HeldTicket;
use super::turns::Bookings;
use super::watchdog::Watch;

/// The most waiters that are invited to ask at once.
const MAX_INVITED: usize = 1024;
/// An estimate of the cost ahead of a waiter adds up this many priorities.
const MAX_PRIORITIES: usize = 64;

/// The signals to set once the lock has been released.
pub(super) type Wakes = Vec<Arc<Signal>>;

#[derive(Clone)]
pub(super) struct Member {
    pub(super) order: Order,
    pub(super) signal: Arc<Signal>,
    pub(super) deadline: Instant,
    pub(super) needs: Arc<[Need]>,
    /// What it takes of the queue's record; 0 in a queue of several records.
    pub(super) cost: u64,
}

/// When the first waiter expects to go, and how fast the others can follow.
#[derive(Clone, Copy)]
pub(super) struct Forecast {
    pub(super) ready_at: Instant,
    pub(super) pace: Option<Pace>,
}

#[derive(Default)]
pub(super) struct Queue {
    members: BTreeMap<Order, Member>,
    deadlines: BTreeSet<(Instant, Order)>,
    costs: BTreeMap<Reverse<i32>, u128>,
    /// The cost of all that have ever left.
    departed: u128,
    /// Whether the members take turns. Until then they all ask the store at once.
    pub(super) is_contended: bool,
    /// Whether a member is waiting for a server's tickets. One that comes meanwhile could use that reading, and ask first.
    pub(super) is_reading_tickets: bool,
    /// Whether any has found no room.
    pub(super) is_held_up: bool,
    /// The last member that the store is known to have room for, and the lookahead that this assumed.
    invitation: Option<(Order, Duration)>,
    forecast: Option<Forecast>,
    pub(super) ticket: Option<HeldTicket>,
    pub(super) bookings: Bookings,
    pub(super) watch: Watch,
    /// How many waiters have a place here, with those that are absent.
    pub(super) places: usize,
}

impl Queue {
    pub(super) fn len(&self) -> usize {
        self.members.len()
    }

    pub(super) fn first(&self) -> Option<&Member> {
        self.members.values().next()
    }

    pub(super) fn is_first(&self, order: Order) -> bool {
        self.first().is_some_and(|first| first.order == order)
    }

    pub(super) fn contains(&self, order: Order) -> bool {
        self.members.contains_key(&order)
    }

    /// How many members are before this one, up to `max`.
    pub(super) fn rank(&self, order: Order, max: usize) -> usize {
        self.members.range(..order).take(max).count()
    }

    /// Gives a mark for [`ready_at`](Self::ready_at): the cost that will have left when the member is first.
    pub(super) fn insert(&mut self, member: &Member) -> u128 {
        let Member { order, deadline, cost, .. } = *member;
        // The sums by priority say nothing about one who comes back to an earlier place.
        let is_last =
            self.members.range(order..).next().is_none_or(|(next, _)| next.priority != order.priority);
        let sums = self.costs.range(..=order.priority).take(MAX_PRIORITIES);
        let ahead: u128 = if is_last { sums.map(|(_, sum)| sum).sum() } else { 0 };
        // One that costs less than the member before it could take the room which that member is about to be refused.
        let could_overtake = |(_, before): (_, &Member)| {
            std::iter::zip(&*before.needs, &*member.needs).any(|(theirs, own)| own.cost < theirs.cost)
        };
        self.is_contended |=
            self.is_reading_tickets || self.members.range(..order).next_back().is_some_and(could_overtake);
        self.members.insert(order, member.clone());
        self.deadlines.insert((deadline, order));
        *self.costs.entry(order.priority).or_default() += u128::from(cost);
        self.departed + ahead
    }

    /// Wakes the next member, if it may now ask.
    pub(super) fn remove(&mut self, order: Order, wakes: &mut Wakes) {
        let was_first = self.is_first(order);
        let Some(Member { deadline, cost, .. }) = self.members.remove(&order) else { return };
        self.deadlines.remove(&(deadline, order));
        self.departed += u128::from(cost);
        let sum = self.costs.remove(&order.priority).unwrap_or(0) - u128::from(cost);
        self.costs.extend((sum > 0).then_some((order.priority, sum)));
        let next =
            self.first().filter(|next| was_first && self.is_contended && self.invited(next.order).is_none());
        wakes.extend(next.map(|next| next.signal.clone()));
    }

    pub(super) fn may_ask(&self, order: Order) -> bool {
        !self.is_contended
            || self.invited(order).is_some()
            || self.first().is_none_or(|first| order <= first.order)
    }

    /// The lookahead to ask with, if the member has been invited.
    pub(super) fn invited(&self, order: Order) -> Option<Duration> {
        self.invitation.filter(|&(last, _)| order <= last).map(|(_, lookahead)| lookahead)
    }

    /// Whether others are waiting for this member to invite them.
    pub(super) fn has_followers(&self, order: Order) -> bool {
        self.is_contended && self.len() > 1 && self.is_first(order) && self.invited(order).is_none()
    }

    /// Lets the members after `order` ask at the same time, for as long as each `fits`.
    pub(super) fn invite(
        &mut self,
        order: Order,
        lookahead: Duration,
        mut fits: impl FnMut(&[Need]) -> bool,
        wakes: &mut Wakes,
    ) {
        self.forecast = None;
        let followers = self.members.range((Excluded(order), Unbounded)).take(MAX_INVITED);
        for (_, member) in followers.take_while(|(_, member)| fits(&member.needs)) {
            self.invitation = Some((member.order, lookahead));
            wakes.push(member.signal.clone());
        }
    }

    /// A member has to wait. If it is the first, those whose time-out ends before it can go are woken.
    pub(super) fn hold_up(&mut self, order: Order, forecast: Option<Forecast>, wakes: &mut Wakes) {
        (self.is_contended, self.is_held_up, self.invitation) = (true, true, None);
        if !self.is_first(order) {
            return;
        }
        self.forecast = forecast;
        while let Some(&(deadline, late)) = self.deadlines.first()
            && forecast.is_some_and(|forecast| deadline < forecast.ready_at)
        {
            self.deadlines.pop_first();
            wakes.push(self.members[&late].signal.clone());
        }
    }

    /// When the first member expects to go.
    pub(super) fn next_turn(&self) -> Option<Instant> {
        self.forecast.map(|forecast| forecast.ready_at)
    }

    /// The earliest that a member behind the first can go, unless some before it give up.
    pub(super) fn ready_at(&self, member: &Member, mark: u128) -> Option<Instant> {
        let (Forecast { ready_at, pace }, first) = (self.forecast?, self.first()?);
        let between = mark.saturating_sub(self.departed + u128::from(first.cost));
        let time = pace.map_or(0, |pace| pace.time_for(between + u128::from(member.cost)));
        Some(ready_at + Duration::from_micros(time))
    }
}
