//! The wall clock, read cheaply.
//!
//! Asking the system takes longer than the rest of a decision. So on x86-64 each thread asks once a
//! millisecond, and counts processor ticks in between. The `quanta` crate does the like, but isn't a
//! wall clock, and calibrates for up to 200 ms when a process starts.

use std::time::{SystemTime, UNIX_EPOCH};

#[cfg(target_arch = "x86_64")]
pub(super) use ticks::now;

#[cfg(not(target_arch = "x86_64"))]
pub(super) fn now() -> u64 {
    since_epoch().as_micros() as u64
}

fn since_epoch() -> std::time::Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

#[cfg(target_arch = "x86_64")]
mod ticks {
    use std::cell::Cell;

    /// Times here are in 256ths of a microsecond, and rates in 2^-32 of those per tick.
    const FRACTION: u32 = 8;
    const MILLISECOND: u64 = 1000 << FRACTION;
    /// A reading that took more ticks than this was interrupted.
    const PROMPT: u64 = 1000;

    #[derive(Clone, Copy)]
    struct Anchor {
        tick: u64,
        time: u64,
        rate: u64,
        /// For how many ticks the rate may be used: 0 until two measurements of it agree.
        trusted_for: u64,
    }

    thread_local! {
        static ANCHOR: Cell<Anchor> = const { Cell::new(Anchor { tick: 0, time: 0, rate: 0, trusted_for: 0 }) };
    }

    #[inline(always)]
    fn tick() -> u64 {
        // SAFETY: every x86-64 processor has this instruction, and it touches no memory.
        unsafe { std::arch::x86_64::_rdtsc() }
    }

    #[inline(always)]
    pub(crate) fn now() -> u64 {
        let anchor = ANCHOR.get();
        let ticks = tick().wrapping_sub(anchor.tick);
        if ticks < anchor.trusted_for {
            return (anchor.time + ((ticks * anchor.rate) >> 32)) >> FRACTION;
        }
        ask_the_system()
    }

    #[cold]
    fn ask_the_system() -> u64 {
        let last = ANCHOR.get();
        let (before, system, after) = (tick(), super::since_epoch(), tick());
        let time = ((system.as_secs() * 1_000_000) << FRACTION)
            + (u64::from(system.subsec_nanos()) << FRACTION) / 1000;
        let (ticks, span) = (after.wrapping_sub(last.tick), time.wrapping_sub(last.time));
        let still_measuring = last.trusted_for == 0 && span < MILLISECOND;
        if after.wrapping_sub(before) < PROMPT && !still_measuring {
            let rate = ((u128::from(span) << 32) / u128::from(ticks.max(1))) as u64;
            // To a thousandth, so that a millisecond of counting is off by a microsecond at most.
            let steady = rate.abs_diff(last.rate) < rate / 1000;
            let trusted_for = if steady { (MILLISECOND << 32) / rate } else { 0 };
            ANCHOR.set(Anchor { tick: after, time, rate, trusted_for });
        }
        time >> FRACTION
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_stays_within_microseconds_of_the_system_clock() {
        let system = || super::since_epoch().as_micros() as u64;
        for _ in 0..500_000 {
            let (before, now, after) = (system(), super::now(), system());
            assert!((before - 3..=after + 3).contains(&now), "{now} is not between {before} and {after}");
        }
    }
}
