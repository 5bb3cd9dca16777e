//! Processes that fork, race, stop and die.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use sluicegate::operator::audit;
use sluicegate::{Limiter, Store};
use sluicegate_servers::{eventually, soak};
use tempfile::TempDir;

use crate::child::Child;
use crate::leases::{BRIEF, granted, slots};
use crate::namespaces::is_portable;
use crate::stores::{Fresh, on_each_table};

pub fn hammer(limiter: &Limiter) -> u8 {
    loop {
        let _ = limiter.consume("a", 1);
    }
}

/// Stops `child` at a moment when it holds the lock.
pub fn stop_holding(child: &Child, limiter: &Limiter) {
    for _ in 0..2000 {
        child.stop();
        if let Err(error) = limiter.peek("a", 1) {
            return assert!(error.to_string().contains("held its lock for more than 20ms"), "{error}");
        }
        child.resume();
        std::thread::sleep(Duration::from_micros(200));
    }
    panic!("the child was never stopped inside a call");
}

#[test]
fn processes_that_make_the_file_at_once_share_one_limit() {
    for _ in 0..10 {
        let folder = TempDir::new().unwrap();
        let race = || {
            let url =
                format!("shared://{}/limits?size=4MB&on_error=raise&timeout=30s", folder.path().display());
            let limiter = Limiter::new("api", "200/hour", &Store::open(&url).unwrap()).unwrap();
            (0..100).filter(|_| limiter.consume("a", 1).unwrap().allowed()).count() as u8
        };
        let children: Vec<_> = (0..8).map(|_| Child::fork(race)).collect();
        assert_eq!(children.into_iter().map(|child| u32::from(child.exit_status())).sum::<u32>(), 200);
    }
}

#[test]
fn a_file_whose_maker_was_killed_is_made_by_the_next() {
    let (mut rng, mut half_made) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..soak(30, 1000) {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("limits");
        let open = || Store::open(&format!("shared://{}?size=8MB&on_error=raise", path.display())).unwrap();
        let maker = Child::fork(|| hammer(&Limiter::new("api", "1/hour", &open()).unwrap()));
        while !path.exists() {}
        std::thread::sleep(Duration::from_micros(rng.u64(..300)) * rng.u32(..2));
        drop(maker);
        half_made += u32::from(std::fs::read(&path).unwrap().get(48..56) != Some(b"ready..."));
        assert!(Limiter::new("api", "1/hour", &open()).unwrap().consume("b", 1).unwrap().allowed());
        audit(&open()).unwrap();
    }
    assert!(half_made > 0 || !soak(false, true), "no maker was killed in time");
}

/// Takes or lets go of the lock that a file's maker holds.
pub fn set_makers_lock(file: &File, kind: libc::c_int) {
    let lock = libc::flock { l_type: kind as i16, l_whence: 0, l_start: 0, l_len: 1, l_pid: 0 };
    // SAFETY: takes an open descriptor and a live struct.
    assert_eq!(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &lock) }, 0);
}

#[test]
fn waiting_for_a_stopped_maker_holds_up_no_other_store_and_no_fork() {
    let replaced = Fresh::shared("size=1MB&on_error=raise&timeout=10s");
    let limiter = Limiter::new("api", "1/hour", &replaced.store).unwrap();
    let (path, next) = (replaced.path(), replaced.path().with_extension("next"));
    let (old_file, new_file) =
        (File::options().write(true).open(&path).unwrap(), File::create(&next).unwrap());
    set_makers_lock(&new_file, libc::F_WRLCK);
    std::fs::rename(&next, &path).unwrap();
    old_file.set_len(0).unwrap();
    std::thread::scope(|threads| {
        let opening = threads.spawn(|| Store::open(&format!("shared://{}?size=2MB", path.display())));
        let deciding = threads.spawn(|| limiter.consume("a", 1));
        for _ in 0..20 {
            Fresh::shared("size=64KB").store.ping().unwrap();
            assert_eq!(Child::fork(|| 7).exit_status(), 7);
        }
        assert!(!opening.is_finished() && !deciding.is_finished());
        set_makers_lock(&new_file, libc::F_UNLCK);
        opening.join().unwrap().unwrap();
        assert!(deciding.join().unwrap().unwrap().allowed());
    });
}

#[test]
fn processes_whose_file_is_deleted_again_and_again_never_fail_and_meet_in_the_last() {
    let shared = Fresh::shared("size=1MB&on_error=raise&timeout=30s");
    let limiter = Limiter::new("api", "1000000000/day; 1000000000/day fixed_window", &shared.store).unwrap();
    let work = |number: u8| {
        while limiter.consume([number], 1).unwrap().allowed() {
            std::thread::sleep(Duration::from_micros(50));
        }
        let descriptors = std::fs::read_dir("/proc/self/fd").unwrap().map(|entry| entry.unwrap().path());
        let is_ours = |link: &std::path::PathBuf| link.parent() == shared.path().parent();
        descriptors.filter_map(|path| path.read_link().ok()).filter(is_ours).count() as u8
    };
    let children = [0, 1, 2].map(|number| Child::fork(|| work(number)));
    for _ in 0..soak(5, 100) {
        std::fs::remove_file(shared.path()).unwrap();
        eventually("there is a new file", || shared.path().exists());
        // This looks at the path at once.
        audit(&shared.store).unwrap();
        eventually("all count in it", || (0..3).all(|number| limiter.usage([number]).unwrap()[0].used > 0));
    }
    std::thread::sleep(Duration::from_millis(600));
    (0..3).for_each(|number| limiter.block([number], Duration::from_secs(60)).unwrap());
    let descriptors = if is_portable() { 2 } else { 1 };
    assert_eq!(children.map(Child::exit_status), [descriptors; 3], "each keeps only the last file open");
    audit(&shared.store).unwrap();
}

#[test]
fn a_child_forked_while_threads_decide_can_go_on() {
    on_each_table("size=64KB&on_error=raise&timeout=30s", |store| {
        let (limiter, done) = (Limiter::new("api", "1000000000/s", store).unwrap(), AtomicBool::new(false));
        let in_child = || {
            let fresh =
                Limiter::new("api", "1/day align=Europe/Berlin", &Store::open("memory://forked").unwrap());
            u8::from(
                limiter.consume("a", 1).unwrap().allowed()
                    && fresh.unwrap().consume("a", 1).unwrap().allowed(),
            )
        };
        let children: Vec<Child> = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    let _ = (limiter.consume("a", 1), limiter.reset("a"), Store::open("memory://"));
                }
            });
            let children = (0..50).map(|_| Child::fork(in_child)).collect();
            done.store(true, Relaxed);
            children
        });
        children.into_iter().for_each(|child| assert_eq!(child.exit_status(), 1));
    });
}

#[test]
fn a_stopped_holder_is_waited_for_and_a_dead_one_is_replaced() {
    let shared = Fresh::shared("size=64KB&on_error=raise&timeout=20ms");
    let limiter =
        Limiter::new("api", "1000000000000/day; 1000000000000/day fixed_window", &shared.store).unwrap();
    for _ in 0..10 {
        let child = Child::fork(|| hammer(&limiter));
        stop_holding(&child, &limiter);
        drop(child);
        let usage = limiter.usage("a").unwrap();
        assert_eq!(usage[0].used, usage[1].used, "a call is counted by both rules or by neither");
    }
}

#[test]
fn leases_behind_a_stopped_holder_do_not_hold_up_the_renewal_of_others() {
    let (shared, memory) = (Fresh::shared("size=64KB&on_error=raise&timeout=20ms"), Fresh::memory(""));
    let limiter = Limiter::new("api", "1000000000000/day", &shared.store).unwrap();
    let _stuck: Vec<_> = (0..200).map(|_| granted(&slots(&shared.store, 200, BRIEF), "a")).collect();
    let child = Child::fork(|| hammer(&limiter));
    stop_holding(&child, &limiter);
    let elsewhere = slots(&memory.store, 1, BRIEF);
    let _held = granted(&elsewhere, "a");
    assert!(!elsewhere.acquire("a", BRIEF * 2).unwrap().allowed());
}

#[test]
fn a_living_child_does_not_keep_its_dead_parents_lock() {
    let shared = Fresh::shared("size=64KB&on_error=raise&timeout=20ms");
    let limiter = Limiter::new("api", "1000000000000/day", &shared.store).unwrap();
    let folder = shared.path().parent().unwrap().to_owned();
    let parent = Child::fork(|| {
        std::mem::forget(Child::fork(|| {
            while folder.exists() {
                std::thread::sleep(Duration::from_millis(10));
            }
            0
        }));
        hammer(&limiter)
    });
    stop_holding(&parent, &limiter);
    drop(parent);
    assert!(limiter.consume("a", 1).unwrap().allowed());
}

#[test]
fn a_holder_whose_host_closed_its_descriptors_is_not_taken_for_dead() {
    let shared = Fresh::shared("size=64KB&on_error=raise&timeout=20ms");
    let limiter = Limiter::new("api", "1000000000000/day", &shared.store).unwrap();
    let daemon = Child::fork(|| {
        // SAFETY: this child never drops the files that own them.
        (3..1024).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
        hammer(&limiter)
    });
    stop_holding(&daemon, &limiter);
    assert!(limiter.peek("a", 1).is_err());
}

#[test]
fn a_child_keeps_the_files_that_its_host_opened_in_place_of_closed_descriptors() {
    let shared = Fresh::shared("size=64KB&on_error=raise");
    let limiter = Limiter::new("api", "5/day", &shared.store).unwrap();
    let daemon = Child::fork(|| {
        // SAFETY: this child never drops the files that own them.
        (3..1024).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
        let own = Vec::from_iter((0..200).map(|_| File::open(shared.path().parent().unwrap()).unwrap()));
        let are_open = || own.iter().all(|file| file.metadata().is_ok_and(|found| found.is_dir()));
        let work = || u8::from(limiter.consume("a", 1).unwrap().allowed() && are_open());
        Child::fork(work).exit_status() + work()
    });
    assert_eq!((daemon.exit_status(), limiter.usage("a").unwrap()[0].used), (2, 2));
}
