//! A store's time, in Unix microseconds.

mod wall;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use sluicegate_core::bounds::MAX_TIME;

use crate::model::{Error, argument};

#[derive(Clone, Debug)]
pub(crate) enum Clock {
    Wall,
    Manual(Arc<AtomicU64>),
}

impl Clock {
    pub(crate) fn new(manual: bool) -> Self {
        if manual { Self::Manual(Arc::new(wall::now().into())) } else { Self::Wall }
    }

    #[inline(always)]
    pub(crate) fn now(&self) -> u64 {
        match self {
            Self::Wall => wall::now(),
            Self::Manual(time) => time.load(Relaxed),
        }
    }

    #[inline(always)]
    pub(crate) fn is_manual(&self) -> bool {
        matches!(self, Self::Manual(_))
    }

    pub(crate) fn set(&self, to: u64) -> Result<(), Error> {
        self.hand()?.store(argument::time("the time", to)?, Relaxed);
        Ok(())
    }

    pub(crate) fn advance(&self, by: u64) -> Result<(), Error> {
        let later = |time: u64| Some(time.saturating_add(by)).filter(|&time| time <= MAX_TIME);
        let moved = self.hand()?.fetch_update(Relaxed, Relaxed, later);
        moved.map(drop).map_err(|_| Error::config("the clock can't advance past the year 2200"))
    }

    /// Moves a manual clock to `time`, unless it is there already.
    pub(crate) fn reach(&self, time: u64) {
        if let Self::Manual(hand) = self {
            hand.fetch_max(time, Relaxed);
        }
    }

    fn hand(&self) -> Result<&AtomicU64, Error> {
        match self {
            Self::Manual(time) => Ok(time),
            Self::Wall => Err(Error::config(
                "this store runs on real time: add clock=manual to its URL to move its clock",
            )),
        }
    }
}
