//! A process is killed at every instruction of a call.
//!
//! A traced child is stepped one instruction at a time. Whenever the file has changed, a copy of it
//! is what a `kill -9` at that instruction would leave, lock and all. Each copy is opened and checked.

mod cache;
mod resizing;
mod upgrade;

use std::path::Path;
use std::time::Duration;

use memmap2::MmapOptions;
use sluicegate_core::backlog::{Backlog, Receipt};
use sluicegate_core::{FastCall, FastPathRules, parse_rules, run_fast};
use tempfile::TempDir;

use crate::limiter::{InFlightLimiter, Lease, Limiter, consume_all};
use crate::model::OnError;
use crate::model::identity::{Id, Name};
use crate::runtime::task::Via;
use crate::store::local::table;
use crate::store::{Call, Context, Edit, Engine, Findings, Hit, Store};

const START: u64 = 1_800_000_000_000_000;
const NOW: u64 = START + 100_000_000;
const RULES: &str = "100/hour; 100/hour burst=90; 100/hour sliding_window";
const KEYS: [&str; 5] = ["new", "grows", "has room", "long", "bystander"];

fn open(path: &Path) -> Limiter {
    let url = format!("shared://{}?size=64KB&clock=manual&on_error=raise&timeout=30s", path.display());
    let store = Store::open(&url).unwrap();
    store.set_time(NOW).unwrap();
    Limiter::new("api", RULES, &store).unwrap()
}

fn lease(store: &Store) -> Lease {
    InFlightLimiter::new("api", 9, store).unwrap().acquire("two leases", Duration::ZERO).unwrap()
}

/// Leaves logs that are full and that aren't, holes in the heap, and expired records to sweep.
fn prepare(limiter: &Limiter) {
    let store = limiter.store();
    let brief = Limiter::new("brief", "1/minute", store).unwrap();
    for (key, hits) in KEYS.into_iter().zip([0, 4, 3, 20, 1]) {
        for hit in 0..hits {
            store.set_time(START + hit).unwrap();
            assert!(limiter.consume(key, 1).unwrap().allowed());
            assert!(brief.consume(format!("{key}{hit}"), 1).unwrap().allowed());
        }
    }
    store.set_time(NOW).unwrap();
    std::mem::forget([lease(store), lease(store)]);
}

/// For each key, the usage of each rule and then its block; and last, the free slots.
fn counts(limiter: &Limiter) -> Vec<Vec<u64>> {
    let of_key = |key| {
        let block = limiter.store().inspect("api", key).unwrap().and_then(|record| record.blocked_until);
        limiter.usage(key).unwrap().iter().map(|usage| usage.used).chain([block.unwrap_or(0)]).collect()
    };
    let mut counts = Vec::from(KEYS.map(of_key));
    counts.push(vec![lease(limiter.store()).remaining()]);
    counts
}

/// Where a traced child is stopped.
#[derive(Clone, Copy)]
enum Step {
    Instruction,
    SystemCall,
}

/// Every state that the file passes through while a child runs `call`.
fn states(path: &Path, step: Step, call: impl FnOnce()) -> Vec<Vec<u8>> {
    let request = if let Step::Instruction = step { libc::PTRACE_SINGLESTEP } else { libc::PTRACE_SYSCALL };
    let file = std::fs::File::open(path).unwrap();
    // SAFETY: the child, which alone writes to the file, is stopped whenever the mapping is read, and that is read only as
    // far as the file goes. The child leaves without the harness's exit handlers. The other calls take numbers, C strings
    // and a live integer.
    unsafe {
        let mapping = MmapOptions::new().len(16 << 20).map(&file).unwrap();
        let bytes = || &mapping[..file.metadata().unwrap().len() as usize];
        let (mut states, mut status) = (vec![bytes().to_vec()], 0);
        let child = libc::fork();
        if child == 0 {
            // Finding its place in the metrics file would take the child far more steps than the call does.
            libc::setenv(c"SLUICEGATE_METRICS".as_ptr(), c"off".as_ptr(), 1);
            if libc::ptrace(libc::PTRACE_TRACEME, 0, 0usize, 0usize) == 0 {
                libc::raise(libc::SIGSTOP);
                call();
            }
            libc::_exit(0);
        }
        while libc::waitpid(child, &mut status, 0) == child && libc::WIFSTOPPED(status) {
            if states[states.len() - 1] != bytes() {
                states.push(bytes().to_vec());
            }
            assert_eq!(libc::ptrace(request, child, 0usize, 0usize), 0);
        }
        assert!(states.len() > 5, "the child was traced");
        states
    }
}

/// How much of a call is all or nothing.
#[derive(PartialEq)]
enum Unit {
    Record,
    Section,
}

fn kill_at_every_instruction(unit: Unit, call: impl FnOnce(&Limiter)) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("limits");
    let limiter = open(&path);
    prepare(&limiter);
    // Counting the leases makes room for one more, so it is done on a copy.
    std::fs::copy(&path, folder.path().join("before")).unwrap();
    let before = counts(&open(&folder.path().join("before")));
    let states = states(&path, Step::Instruction, || call(&limiter));
    let after = counts(&limiter);
    assert_ne!(before, after);

    for (number, state) in states.iter().enumerate() {
        let copy = folder.path().join(number.to_string());
        std::fs::write(&copy, state).unwrap();
        let survivor = open(&copy);
        let Engine::Shared(shared) = &survivor.store().0.engine else { unreachable!() };
        // If the process had only been stopped there, others would read the records without its lock.
        let name = Name::new("api").unwrap();
        let read =
            || KEYS.map(|key| shared.current().read_now(Id { name: &name, key: key.as_bytes() }).unwrap());
        let around_the_lock = read();
        shared.audit().unwrap();
        assert_eq!(around_the_lock, read(), "state {number}");
        for ((found, before), after) in counts(&survivor).iter().zip(&before).zip(&after) {
            let by_section = || (0..found.len()).all(|i| found[i] == before[i] || found[i] == after[i]);
            assert!(
                found == before || found == after || (unit == Unit::Section && by_section()),
                "state {number} has {found:?}, between {before:?} and {after:?}"
            );
        }
        assert!(survivor.consume("new", 1).is_ok());
        std::fs::remove_file(copy).unwrap();
    }
}

#[test]
fn in_a_hit_in_place() {
    kill_at_every_instruction(Unit::Record, |limiter| drop(limiter.charge("has room", 1)));
}

/// A limiter would leave the fast path whenever the stepping had been slow enough for the file's next check.
struct KilledFastHit;

impl FastCall for KilledFastHit {
    type Output = ();

    fn run(self, rules: impl FastPathRules) {
        let name = Name::new("api").unwrap();
        kill_at_every_instruction(Unit::Record, |limiter| {
            let Engine::Shared(shared) = limiter.store().engine() else { unreachable!() };
            let hit = Hit { id: Id { name: &name, key: b"has room" }, rules, cost: 1 };
            table::consume(shared.current(), limiter.store().clock(), hit, |_| true);
        });
    }
}

#[test]
fn in_a_fast_hit_under_a_lone_rule() {
    run_fast(&parse_rules(RULES).unwrap()[..1], KilledFastHit);
}

#[test]
fn in_a_fast_hit_under_several_rules() {
    run_fast(&parse_rules(RULES).unwrap(), KilledFastHit);
}

#[test]
fn in_a_first_hit() {
    kill_at_every_instruction(Unit::Record, |limiter| drop(limiter.consume("new", 1)));
}

#[test]
fn in_a_hit_that_moves_its_record() {
    kill_at_every_instruction(Unit::Record, |limiter| drop(limiter.consume("grows", 1)));
}

#[test]
fn in_consume_all() {
    kill_at_every_instruction(Unit::Record, |limiter| {
        drop(consume_all(&[(limiter, "new", 1), (limiter, "grows", 2), (limiter, "has room", 3)]));
    });
}

#[test]
fn in_a_refund_that_moves_a_logs_entries() {
    kill_at_every_instruction(Unit::Section, |limiter| drop(limiter.refund("long", 1, Some(START))));
}

#[test]
fn in_a_block_of_a_new_key() {
    kill_at_every_instruction(Unit::Record, |limiter| drop(limiter.block("new", Duration::from_secs(9))));
}

#[test]
fn in_a_reset() {
    kill_at_every_instruction(Unit::Record, |limiter| drop(limiter.reset("long")));
}

#[test]
fn in_taking_a_lease_that_moves_its_record() {
    kill_at_every_instruction(Unit::Record, |limiter| std::mem::forget(lease(limiter.store())));
}

#[test]
fn in_a_merge_of_a_backlog() {
    let (name, block) = (Name::new("api").unwrap(), Backlog::of_block(NOW + 9).into());
    kill_at_every_instruction(Unit::Record, |limiter| {
        let Engine::Shared(shared) = limiter.store().engine() else { unreachable!() };
        let merge = Edit::Merge(&block, Receipt { sender: 1, sequence: 1 });
        let call = Call::Edit(Id { name: &name, key: b"long" }, merge);
        let mut findings = Findings::default();
        let mut context = Context::new(Via::Thread, OnError::Raise, &mut findings);
        drop(table::run(shared.current(), limiter.store().clock(), call, &mut context));
    });
}
