//! Timing contenders in turns, so that a busy machine slows them all alike.

use std::time::Instant;

/// Makes a round of calls, and says how many of them were allowed.
pub type Contender<'a> = Box<dyn FnMut() -> usize + 'a>;

/// A contender that calls `allowed` with each of `keys`.
pub fn over<'a>(keys: &'a [String], mut allowed: impl FnMut(&String) -> bool + 'a) -> Contender<'a> {
    Box::new(move || keys.iter().filter(|key| allowed(key)).count())
}

pub struct Timing {
    /// The median time of a call.
    pub nanos: f64,
    /// The median, over the rounds, of this contender's time over the first contender's.
    pub ratio: f64,
}

/// Runs rounds of `calls` calls, of which each contender must allow `expected`. The first round warms up.
pub fn compare(contenders: &mut [Contender], rounds: usize, calls: usize, expected: usize) -> Vec<Timing> {
    let mut times = vec![Vec::new(); contenders.len()];
    for _ in 0..=rounds {
        for (contender, times) in contenders.iter_mut().zip(&mut times) {
            let start = Instant::now();
            let allowed = contender();
            times.push(start.elapsed().as_nanos() as f64 / calls as f64);
            assert_eq!(allowed, expected, "a contender allowed the wrong number of calls");
        }
    }
    let timing = |own: &Vec<f64>| Timing {
        nanos: median(own[1..].to_vec()),
        ratio: median(own.iter().zip(&times[0]).skip(1).map(|(own, first)| own / first).collect()),
    };
    times.iter().map(timing).collect()
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
