//! Turns that a bucket has booked ahead, as it does for a call with a `delay`.
//!
//! Within a process, the turns of identical calls are pooled: the first waiter gets the first turn. When a waiter is cancelled
//! the others move up, and the last turn is given back. So no two calls share a turn, and no early turn goes unused.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use super::arrival::Order;
use super::need::QueueKey;
use super::place::Place;
use super::queue::{Member, Queue, Wakes};
use super::{LOOK_EVERY, LOOKAHEAD, MAX_LATENESS};

/// Cost that the store has counted, for a call that is to go at a certain time.
#[derive(Clone, Copy)]
pub(crate) struct Booking {
    /// The store's time when it was counted.
    pub(crate) at: u64,
    /// The store's time when the call is to go.
    pub(crate) turn: u64,
    /// The same by this process's clock.
    pub(crate) due: Instant,
}

impl Booking {
    /// Whether it is too close for anything to change before it comes.
    pub(crate) fn is_imminent(&self, now: Instant) -> bool {
        self.due <= now + LOOKAHEAD
    }
}

/// A queue's turns.
#[derive(Default)]
pub(super) struct Bookings {
    /// In the order in which they come.
    pooled: VecDeque<Booking>,
    /// Those that are about to come, until their waiters fetch them.
    assigned: HashMap<Order, Booking>,
    /// How many waiters have yet to be assigned one.
    waiting: usize,
    next_check: Option<Instant>,
    is_giving_back: bool,
}

pub(crate) enum NextTurn {
    /// The waiter is to go at this one.
    Assigned(Booking),
    /// There is none left for the waiter.
    None,
    /// The waiter is to check in the store that this one, and so those after it, still hold.
    Check(Booking),
    /// Nobody came for these in time. The waiter is to give them back.
    Missed(Vec<Booking>),
    /// The waiter is first, and has nothing to do until then.
    SleepUntil(Instant),
    /// It will be woken. One that can't be should look again after this long.
    Behind(Duration),
}

/// A waiter's share in a pool of turns. To cancel, [withdraw](Self::withdraw) before dropping it.
pub(crate) struct Turns(Place);

impl Turns {
    pub(super) fn join(member: Member) -> Self {
        let mut numbers = Vec::new();
        for need in member.needs.iter() {
            numbers.extend([need.cost, need.rules.len() as u64]);
            for rule in need.rules.iter() {
                numbers.extend([rule.algorithm as u64, rule.count, rule.period, rule.burst]);
            }
        }
        let key =
            QueueKey::Turns(member.needs.iter().map(|need| need.record.clone()).collect(), numbers.into());
        let place = Place::join(key, member);
        place.with(|queue, _| {
            queue.is_contended = true;
            queue.bookings.waiting += 1;
        });
        Self(place)
    }

    pub(crate) fn add(&self, booking: Booking) {
        self.0.with(|queue, wakes| add(queue, booking, wakes));
    }

    pub(crate) fn next(&self, now: Instant) -> NextTurn {
        let order = self.0.member.order;
        self.0.with(|queue, wakes| {
            if let Some(booking) = queue.bookings.assigned.remove(&order) {
                return NextTurn::Assigned(booking);
            }
            super::watchdog::readmit(queue, &self.0.member);
            if !queue.is_first(order) {
                let turn = queue.bookings.pooled.get(queue.rank(order, 64).saturating_sub(1));
                let sleep =
                    turn.map_or(Duration::ZERO, |turn| turn.due.saturating_duration_since(now + LOOKAHEAD));
                return NextTurn::Behind(sleep.clamp(Duration::from_millis(1), LOOK_EVERY));
            }
            lead(queue, order, now, wakes)
        })
    }

    /// Empties the pool, whose turns no longer hold.
    pub(crate) fn take_all(&self) -> Vec<Booking> {
        self.0.with(|queue, _| queue.bookings.pooled.drain(..).rev().collect())
    }

    /// Gives up the waiter's share. If this is true, the caller is to give back each [spare](Self::take_spare) turn.
    ///
    /// Only one caller does that at a time, because a bucket can take back only its last turn.
    pub(crate) fn withdraw(&self) -> bool {
        let order = self.0.member.order;
        self.0.with(|queue, wakes| {
            queue.remove(order, wakes);
            match queue.bookings.assigned.remove(&order) {
                Some(booking) => add(queue, booking, wakes),
                None => queue.bookings.waiting = queue.bookings.waiting.saturating_sub(1),
            }
            !std::mem::replace(&mut queue.bookings.is_giving_back, true)
        })
    }

    /// The last turn, if there are more turns than waiters.
    pub(crate) fn take_spare(&self) -> Option<Booking> {
        self.0.with(|queue, _| {
            let bookings = &mut queue.bookings;
            bookings.is_giving_back = bookings.pooled.len() > bookings.waiting;
            bookings.is_giving_back.then(|| bookings.pooled.pop_back())?
        })
    }
}

fn add(queue: &mut Queue, booking: Booking, wakes: &mut Wakes) {
    let position = queue.bookings.pooled.partition_point(|other| other.due <= booking.due);
    queue.bookings.pooled.insert(position, booking);
    wakes.extend(queue.first().filter(|_| position == 0).map(|first| first.signal.clone()));
}

/// What the first waiter is to do. It assigns the turns that are about to come.
fn lead(queue: &mut Queue, order: Order, now: Instant, wakes: &mut Wakes) -> NextTurn {
    let bookings = &mut queue.bookings;
    let missed = bookings.pooled.partition_point(|turn| turn.due + MAX_LATENESS < now);
    if missed > 0 {
        return NextTurn::Missed(bookings.pooled.drain(..missed).collect());
    }
    let Some(&first_turn) = bookings.pooled.front() else {
        bookings.waiting = bookings.waiting.saturating_sub(1);
        return NextTurn::None;
    };
    let next_check = *bookings.next_check.get_or_insert(now + LOOK_EVERY);
    if now >= next_check {
        bookings.next_check = Some(now + LOOK_EVERY);
        return NextTurn::Check(first_turn);
    }
    while let Some(Member { order, signal, .. }) = queue.first().cloned()
        && let Some(turn) = queue.bookings.pooled.front().copied().filter(|turn| turn.is_imminent(now))
    {
        queue.bookings.pooled.pop_front();
        queue.bookings.assigned.insert(order, turn);
        queue.bookings.waiting -= 1;
        wakes.push(signal);
        queue.remove(order, wakes);
    }
    let sleep = || NextTurn::SleepUntil(next_check.min(first_turn.due - LOOKAHEAD));
    queue.bookings.assigned.remove(&order).map_or_else(sleep, NextTurn::Assigned)
}
