//! Processes that make calls at once, and write down what they were told.

use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, SystemTime};

use fastrand::Rng;
use futures_executor::block_on;
use futures_util::future::join_all;
use sluicegate::{Decision, Error, Limiter, Store};
use sluicegate_servers::eventually;
use tempfile::TempDir;

use super::checker::{Answer, BUCKET, Call, History, Kind, LOG, QUOTA};
use crate::child::Child;

const PROCESSES: u64 = 4;
const KINDS: [Kind; 4] = [Kind::Single, Kind::Tally, Kind::Log, Kind::Bucket];

pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros() as u64
}

pub struct Recording {
    folder: TempDir,
    children: Vec<Child>,
}

impl Recording {
    pub fn start(store: &Store, seed: u64) -> Self {
        let folder = TempDir::new().unwrap();
        let start = |process: u64| {
            let file = File::create(folder.path().join(process.to_string())).unwrap();
            let is_over = || folder.path().join("stop").exists();
            Child::fork(|| {
                make_calls(store, process, Rng::with_seed(seed * PROCESSES + process), file, is_over)
            })
        };
        Self { children: (0..PROCESSES).map(start).collect(), folder }
    }

    /// Returns when each process has had this many more calls answered.
    pub fn go_on_for(&self, answers: usize) {
        let since = now();
        for process in 0..PROCESSES {
            let is_new = |call: &&Call| call.start > since && call.answer != Answer::Unknown;
            eventually("the calls are answered", || {
                std::thread::sleep(Duration::from_millis(20));
                self.calls_of(process).iter().filter(is_new).count() >= answers
            });
        }
    }

    /// `witness` is the same store, with a longer time-out.
    pub fn finish(mut self, witness: &Store) -> History {
        File::create(self.folder.path().join("stop")).unwrap();
        self.children.drain(..).for_each(|child| assert_eq!(child.exit_status(), 0));
        let calls: Vec<_> = (0..PROCESSES).flat_map(|process| self.calls_of(process)).collect();
        let limiters = limiters(witness);
        let used = |kind: Kind, id| limiters[kind as usize].usage(key(kind, id)).unwrap()[0].used;
        let singles = calls.iter().filter(|call| call.kind == Kind::Single);
        let singles = singles.map(|call| (call.id, used(Kind::Single, call.id))).collect();
        History { singles, tally: used(Kind::Tally, 0), calls }
    }

    fn calls_of(&self, process: u64) -> Vec<Call> {
        let bytes = fs::read(self.folder.path().join(process.to_string())).unwrap();
        let call = |row: &[u8]| {
            let [id, kind, cost, start, end, answer, at, remaining] =
                bytemuck::pod_read_unaligned::<[u64; 8]>(row);
            let answer =
                [Answer::Unknown, Answer::Refused, Answer::Granted { at, remaining }][answer as usize];
            Call { id, kind: KINDS[kind as usize], cost, start, end, answer }
        };
        bytes.chunks_exact(64).map(call).collect()
    }
}

/// In the order of the kinds.
fn limiters(store: &Store) -> [Limiter; 4] {
    let quota = format!("{QUOTA}/day fixed_window");
    let log = format!("{}/{}ms", LOG.count, LOG.period / 1000);
    let bucket = format!("{}/{}ms token_bucket", BUCKET.count, BUCKET.period / 1000);
    [("single", &quota), ("tally", &quota), ("log", &log), ("bucket", &bucket)]
        .map(|(name, rules)| Limiter::new(name, rules, store).unwrap())
}

/// The shared key is in the first third of a Cluster's slots.
fn key(kind: Kind, id: u64) -> String {
    if kind == Kind::Single { id.to_string() } else { "b".to_owned() }
}

fn make_calls(store: &Store, process: u64, mut rng: Rng, file: File, is_over: impl Fn() -> bool) -> u8 {
    let (limiters, mut ids) = (limiters(store), (process..).step_by(PROCESSES as usize));
    while !is_over() {
        let is_batch = rng.bool();
        let calls = (0..if is_batch { rng.u8(2..9) } else { 1 }).map(|_| {
            let (id, kind, cost) = (ids.next().unwrap(), KINDS[rng.usize(..4)], rng.u64(1..=3));
            let (limiter, key, mut file) = (&limiters[kind as usize], key(kind, id), &file);
            async move {
                let start = now();
                let told = if is_batch {
                    limiter.consume_async(key, cost).await
                } else {
                    limiter.consume(key, cost)
                };
                let row = [&[id, kind as u64, cost, start, now()][..], &numbers(told)].concat();
                file.write_all(bytemuck::cast_slice(&row)).unwrap();
            }
        });
        block_on(join_all(calls));
        std::thread::sleep(Duration::from_micros(rng.u64(..3000)));
    }
    0
}

fn numbers(told: Result<Decision, Error>) -> [u64; 3] {
    match told {
        Ok(decision) if !decision.degraded() => {
            [1 + u64::from(decision.allowed()), decision.at(), decision.remaining()]
        }
        _ => [0; 3],
    }
}
