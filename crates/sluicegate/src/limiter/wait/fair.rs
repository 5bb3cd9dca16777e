//! The steps of a wait in turn, whatever it is for.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sluicegate_core::waiting::Pace;

use super::arrival::{Arrival, Signal};
use super::need::Need;
use super::position::Position;
use super::queue::Forecast;
use super::turns::Turns;
use super::{LOOK_EVERY, LOOKAHEAD, Step, place};
use crate::model::{Error, argument};
use crate::runtime::task::Via;
use crate::store::Store;

/// The lookahead grows by this many round trips to the store: a look and a request, by this waiter and by the next.
const ROUND_TRIPS_AHEAD: u32 = 4;
const MAX_LOOKAHEAD: Duration = Duration::from_millis(500);
/// Nobody knows when a slot will be free, or another process's waiter gone. So the store is asked again, less and less often.
const FIRST_RETRY: Duration = Duration::from_millis(1);
const LONGEST_LOCAL_RETRY: Duration = Duration::from_millis(10);
const LONGEST_REMOTE_RETRY: Duration = Duration::from_millis(50);
/// With waiters on thousands of keys, each asks less often, so that together they leave the store time for other calls.
const RETRY_FOR_EACH_QUEUE: Duration = Duration::from_micros(100);
/// A waiter that is calling the store is passed over only after this long.
const LONGEST_CALL: Duration = Duration::from_secs(5);

/// What is waited for.
pub(crate) trait Goal: Send + Sync {
    type Answer: Send;
    type Room: Room;

    fn store(&self) -> &Store;

    /// The needs to wait in turn for, if an override has changed them.
    fn changed_needs(&mut self, via: Via) -> impl Future<Output = Option<Arc<[Need]>>> + Send;

    /// Tries to take it. A bucket may give a turn that is up to `lookahead` away. A refusal is the answer if `left` is not enough.
    fn ask(
        &mut self,
        left: Duration,
        lookahead: Duration,
        via: Via,
    ) -> impl Future<Output = Result<Asked<Self::Answer>, Error>> + Send;

    /// Reads how much room there is, and takes none. `None` if the store fails.
    fn look(&self, via: Via) -> impl Future<Output = Option<Self::Room>> + Send;

    /// The answer for a waiter whose turn is at least `wait` away, which is too late.
    fn refusal(&self, wait: Duration, via: Via) -> impl Future<Output = Result<Self::Answer, Error>> + Send;
}

/// A copy of what the store has, on which waiters can be tried one after another.
pub(crate) trait Room: Send {
    fn take(&mut self, needs: &[Need], lookahead: Duration) -> Result<(), Obstacle>;
}

pub(crate) enum Asked<T> {
    Answered(T),
    HeldUp(Obstacle),
}

/// Why a waiter can't go yet.
#[derive(Clone, Copy, Default)]
pub(crate) struct Obstacle {
    /// Which of its needs has no room.
    pub(crate) need: usize,
    /// How soon asking can succeed, if that is known.
    pub(crate) retry_in: Option<Duration>,
    /// How soon the waiter can go, at the earliest.
    pub(crate) ready_in: Duration,
    pub(crate) pace: Option<Pace>,
}

pub(crate) struct FairWait<G> {
    pub(crate) goal: G,
    position: Position,
    /// The deadline by a manual clock.
    manual_deadline: u64,
    /// When a step or a pause next has something to do.
    wake: Instant,
    /// When asking can succeed, if that is known.
    retry_at: Option<Instant>,
    retry_pause: Duration,
    lookahead: Duration,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// It is to ask the store.
    Asking,
    /// Earlier waiters of this process are to go first.
    Behind,
    /// The store has no room for it.
    HeldUp,
    /// An earlier waiter of another process is to go first.
    GivingWay,
}

/// What there is to do after the store has been looked at.
enum Next {
    Sleep(Duration),
    Ask,
    /// The turn is at least this far away.
    GiveUp(Duration),
}

impl<G: Goal> FairWait<G> {
    /// Starts the time-out. With no `needs`, it asks without waiting its turn.
    pub(crate) fn new(
        goal: G,
        needs: Arc<[Need]>,
        arrival: Arrival,
        timeout: Duration,
    ) -> Result<Self, Error> {
        let manual_deadline = goal.store().now() + argument::duration("the timeout", timeout)?;
        let now = Instant::now();
        Ok(Self {
            goal,
            position: Position::new(arrival, needs, now + timeout),
            manual_deadline,
            wake: now,
            retry_at: None,
            retry_pause: FIRST_RETRY,
            lookahead: LOOKAHEAD,
            stage: Stage::Asking,
        })
    }

    pub(crate) fn signal(&self) -> &Arc<Signal> {
        &self.position.arrival.signal
    }

    pub(crate) fn restart_timeout(&mut self, timeout: Duration) {
        self.position.deadline = Instant::now() + timeout;
    }

    /// Joins those who have booked turns for the same `needs`.
    pub(crate) fn join_turns(&self) -> Turns {
        Turns::join(self.position.member(usize::MAX))
    }

    pub(crate) fn leave(&mut self) {
        self.position.leave();
        (self.stage, self.retry_at, self.wake) = (Stage::Asking, None, Instant::now());
    }

    pub(crate) async fn step(&mut self, via: Via) -> Result<Step<G::Answer>, Error> {
        if self.goal.store().clock().is_manual() {
            return self.move_the_clock(via).await.map(Step::Done);
        }
        let step = self.step_in_turn(via).await;
        match step {
            Ok(Step::Sleep(sleep)) => self.signal().expect_within(sleep),
            _ => self.leave(),
        }
        step
    }

    /// While the waiter is first and held up, this does its looking, so that its caller isn't woken for that.
    pub(crate) async fn pause(&mut self, limit: Option<Instant>, via: Via) {
        loop {
            let is_behind = self.stage == Stage::Behind;
            self.signal().expect_within(if is_behind { Duration::ZERO } else { self.until(self.wake) });
            let has_come = self.signal().sleep_until(self.wake, limit, via).await;
            let is_time_to_ask = self.retry_at.is_some_and(|at| at <= Instant::now());
            if !has_come || is_behind || is_time_to_ask || self.signal().is_set() {
                break;
            }
            if !matches!(self.prepare(true, via).await, Next::Sleep(_)) {
                break;
            }
        }
        self.signal().expect_within(Duration::ZERO);
    }

    /// Nothing else happens while a manual clock is moved, so there is no queue, and a bucket's turn can be taken at once.
    async fn move_the_clock(&mut self, via: Via) -> Result<G::Answer, Error> {
        loop {
            self.follow_overrides(via).await;
            let now = self.goal.store().now();
            let left = Duration::from_micros(self.manual_deadline.saturating_sub(now));
            match self.goal.ask(left, left, via).await? {
                Asked::Answered(answer) => return Ok(answer),
                Asked::HeldUp(obstacle) => {
                    self.goal
                        .store()
                        .clock()
                        .reach(now + argument::micros(obstacle.retry_in.unwrap_or(left)));
                }
            }
        }
    }

    async fn step_in_turn(&mut self, via: Via) -> Result<Step<G::Answer>, Error> {
        loop {
            if self.signal().take() || self.stage == Stage::Behind {
                self.wake = Instant::now();
            }
            let must_look =
                self.stage == Stage::GivingWay || self.retry_at.is_some_and(|at| Instant::now() < at);
            match self.prepare(must_look, via).await {
                Next::Sleep(sleep) => return Ok(Step::Sleep(sleep)),
                Next::GiveUp(wait) => {
                    self.leave();
                    return self.goal.refusal(wait, via).await.map(Step::Done);
                }
                Next::Ask => {}
            }
            let (start, left) = (Instant::now(), self.until(self.position.deadline));
            let lookahead = self.position.invitation().unwrap_or(self.lookahead);
            match self.goal.ask(left, lookahead, via).await? {
                Asked::Answered(answer) => return Ok(Step::Done(answer)),
                Asked::HeldUp(obstacle) => {
                    self.note_round_trip(start);
                    self.hold_up(obstacle, Stage::HeldUp, via).await;
                }
            }
        }
    }

    /// Does all but ask. It looks at the store if it `must_look`, or if others are waiting to be invited.
    async fn prepare(&mut self, must_look: bool, via: Via) -> Next {
        self.follow_overrides(via).await;
        loop {
            let (now, deadline) = (Instant::now(), self.position.deadline);
            if let Some(behind) = self.position.behind(now) {
                let ready_at = behind.ready_at.unwrap_or(now);
                if now >= deadline || ready_at > deadline {
                    return Next::GiveUp(self.until(ready_at));
                }
                (self.stage, self.retry_at) = (Stage::Behind, None);
                self.wake = self.position.holds_until().map_or(deadline, |end| end.min(deadline));
                return Next::Sleep(behind.look_in.min(self.wake.saturating_duration_since(now)));
            }
            if now < self.wake {
                return Next::Sleep(self.wake - now);
            }
            self.signal().expect_within(LONGEST_CALL);
            let mut room = None;
            if must_look || self.stage == Stage::Behind && self.position.has_followers() {
                room = self.goal.look(via).await;
                self.note_round_trip(now);
            }
            let (obstacle, stage) =
                match room.as_mut().map(|room| room.take(&self.position.needs, self.lookahead)) {
                    Some(Err(obstacle)) => (obstacle, Stage::HeldUp),
                    _ if self.position.give_way() => continue,
                    _ => match self.position.earlier_elsewhere(self.goal.store(), via).await {
                        Some(need) => (Obstacle { need, ..Obstacle::default() }, Stage::GivingWay),
                        None => {
                            if let Some(mut room) = room {
                                self.position
                                    .invite(self.lookahead, |needs| room.take(needs, self.lookahead).is_ok());
                            }
                            (self.stage, self.retry_at) = (Stage::Asking, None);
                            return Next::Ask;
                        }
                    },
                };
            if now >= deadline || now + obstacle.ready_in > deadline {
                return Next::GiveUp(obstacle.ready_in);
            }
            self.hold_up(obstacle, stage, via).await;
        }
    }

    /// A waiter whose needs have changed starts afresh, and keeps its place by its time of arrival.
    async fn follow_overrides(&mut self, via: Via) {
        if let Some(needs) = self.goal.changed_needs(via).await {
            self.leave();
            self.position = Position::new(self.position.arrival.clone(), needs, self.position.deadline);
        }
    }

    async fn hold_up(
        &mut self,
        Obstacle { need, retry_in, ready_in, pace }: Obstacle,
        stage: Stage,
        via: Via,
    ) {
        let now = Instant::now();
        self.position.hold_up(need, retry_in.map(|_| Forecast { ready_at: now + ready_in, pace }), now);
        let shared_pause = || RETRY_FOR_EACH_QUEUE.saturating_mul(place::queue_count() as u32);
        let pause = retry_in.unwrap_or_else(|| self.retry_pause.max(shared_pause())).min(LOOK_EVERY);
        let longest = if self.goal.store().is_remote() { LONGEST_REMOTE_RETRY } else { LONGEST_LOCAL_RETRY };
        self.retry_pause = if retry_in.is_some() { FIRST_RETRY } else { longest.min(self.retry_pause * 2) };
        (self.stage, self.retry_at) = (stage, retry_in.map(|retry_in| now + retry_in));
        self.wake = self.position.deadline.min(now + pause);
        self.position.renew_tickets(self.goal.store(), via).await;
    }

    fn note_round_trip(&mut self, start: Instant) {
        if self.goal.store().is_remote() {
            self.lookahead = MAX_LOOKAHEAD.min(LOOKAHEAD + ROUND_TRIPS_AHEAD * start.elapsed());
        }
    }

    fn until(&self, time: Instant) -> Duration {
        time.saturating_duration_since(Instant::now())
    }
}
