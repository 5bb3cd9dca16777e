//! The default file's records outlive its removal and a reboot. Each test has its own `/dev/shm` and state folder.
//!
//! A reboot is the end of every process that had the file, and then its removal.

use std::fs;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sluicegate::host::log;
use sluicegate::{InFlightLimiter, Limiter, NewOverride, Reason, Target, operator};
use sluicegate_servers::eventually;

use crate::child::Child;
use crate::golden::{keep, sample};
use crate::namespaces::{Defaults, on_a_tmpfs, set_state_folder, with_own_defaults};
use crate::stores::open;

const DAY: Duration = Duration::from_secs(86_400);

fn limiter(name: &str, rules: &str) -> Limiter {
    Limiter::new(name, rules, &open("shared://")).unwrap()
}

fn used(name: &str, rules: &str, key: &str) -> u64 {
    limiter(name, rules).usage(key).unwrap()[0].used
}

fn count_and_ban() {
    assert!(limiter("quota", "5000/month").consume("acme", 4000).unwrap().allowed());
    assert!(limiter("api", "100/hour").consume("acme", 60).unwrap().allowed());
    limiter("api", "100/hour").block("banned", DAY).unwrap();
}

/// The month's usage, the hour's, and whether the ban holds.
fn counts() -> (u64, u64, bool) {
    let ban = limiter("api", "100/hour").peek("banned", 1).unwrap();
    assert!(!ban.degraded());
    (used("quota", "5000/month", "acme"), used("api", "100/hour", "acme"), ban.reason() == Reason::Blocked)
}

/// Runs `work` in a process that is then killed.
fn in_process(work: impl FnOnce()) {
    let child = Child::fork(|| {
        work();
        1
    });
    assert_eq!(child.exit_status(), 1);
}

fn in_process_that_exits(work: impl FnOnce()) {
    in_process(|| {
        work();
        // SAFETY: takes only a number. The handlers that run are this process's own, and those of the library.
        unsafe { libc::exit(1) }
    });
}

/// A process that does `work`, and then makes no more calls.
fn idle_after(defaults: &Defaults, work: impl FnOnce()) -> Child {
    let sign = defaults.file.with_extension("started");
    let child = Child::fork(|| {
        work();
        fs::write(&sign, "").unwrap();
        loop {
            std::thread::park();
        }
    });
    eventually("it has made its calls", || fs::remove_file(&sign).is_ok());
    child
}

fn saved_file(folder: &Path) -> PathBuf {
    // SAFETY: takes nothing.
    folder.join(format!("sluicegate/shared-{}", unsafe { libc::geteuid() }))
}

#[test]
fn a_process_that_starts_just_after_a_removal_gets_an_idle_processs_counts_and_leases() {
    with_own_defaults(c"size=64m", |defaults| {
        let slots = || InFlightLimiter::new("slots", 1, &open("shared://")).unwrap();
        let service = idle_after(defaults, || {
            count_and_ban();
            std::mem::forget(slots().acquire("a", Duration::ZERO).unwrap());
        });
        for hits in 60..63 {
            fs::remove_file(&defaults.file).unwrap();
            in_process(|| {
                assert_eq!(counts(), (4000, hits, true));
                assert!(limiter("api", "100/hour").consume("acme", 1).unwrap().allowed());
                assert_eq!(slots().acquire("a", Duration::ZERO).unwrap().reason(), Reason::Limited);
            });
            eventually("the service has the new file open", || {
                let mut links = fs::read_dir(format!("/proc/{}/fd", service.id())).unwrap().flatten();
                links.any(|link| link.path().read_link().is_ok_and(|target| target == defaults.file))
            });
        }
    });
}

#[test]
fn busy_processes_count_each_call_once_while_a_nearly_full_file_is_removed_again_and_again() {
    const RULES: &str = "1000000000/hour fixed_window";
    with_own_defaults(c"size=16m", |defaults| {
        let flood = limiter("flood", "1/hour");
        assert!((0..100_000).all(|key| !flood.consume(key.to_string(), 1).unwrap().degraded()));
        let work = |key: &str| {
            let limiter = limiter("api", RULES);
            let mut decisions = (1..).map(|count| (count, limiter.consume(key, 1).unwrap()));
            let (count, last) = decisions
                .find(|(count, it)| it.degraded() || it.remaining() != 1_000_000_000 - count)
                .unwrap();
            assert_eq!(last.reason(), Reason::Blocked, "call {count}: {last:?}");
            1
        };
        let keys = ["a", "b", "c"];
        let workers = keys.map(|key| Child::fork(|| work(key)));
        eventually("all have begun", || keys.iter().all(|key| used("api", RULES, key) > 0));
        // Most of these remove a file that is still being filled.
        for _ in 0..sluicegate_servers::soak(6, 100) {
            fs::remove_file(&defaults.file).unwrap();
            eventually("there is a new file", || defaults.file.exists());
        }
        operator::audit(flood.store()).unwrap();
        keys.iter().for_each(|key| limiter("api", RULES).block(key, DAY).unwrap());
        assert_eq!(workers.map(Child::exit_status), [1; 3]);
        assert_eq!(flood.keys(false).count(), 100_000);
    });
}

#[test]
fn a_stopped_processs_counts_are_taken_over_at_once_and_it_undoes_no_later_pardon() {
    with_own_defaults(c"size=64m", |defaults| {
        let service = idle_after(defaults, count_and_ban);
        service.stop();
        fs::remove_file(&defaults.file).unwrap();
        assert_eq!(counts(), (4000, 60, true));
        limiter("api", "100/hour").reset("banned").unwrap();
        service.resume();
        std::thread::sleep(Duration::from_millis(600));
        assert_eq!(counts(), (4000, 60, false));
    });
}

#[test]
fn a_process_that_has_made_no_call_keeps_a_removed_files_counts() {
    with_own_defaults(c"size=64m", |defaults| {
        let _master = idle_after(defaults, || drop(open("shared://")));
        in_process(count_and_ban);
        fs::remove_file(&defaults.file).unwrap();
        assert_eq!(counts(), (4000, 60, true));
    });
}

/// A process in another container can't be seen in `/proc`.
#[test]
fn a_process_that_cannot_be_seen_is_waited_for_and_if_it_is_too_late_adds_its_counts() {
    for is_stopped in [false, true] {
        with_own_defaults(c"size=64m", |defaults| {
            let service = idle_after(defaults, count_and_ban);
            is_stopped.then(|| service.stop());
            fs::remove_file(&defaults.file).unwrap();
            on_a_tmpfs(Path::new("/proc"), c"size=1m", |_| {
                assert!(limiter("api", "100/hour").consume("other", 7).unwrap().allowed());
                assert_eq!(used("api", "100/hour", "acme"), if is_stopped { 0 } else { 60 });
            });
            service.resume();
            eventually("it has added them", || counts() == (4000, 60, true));
            assert_eq!(used("api", "100/hour", "other"), 7);
        });
    }
}

#[test]
fn counting_goes_on_in_a_removed_file_until_there_is_room_for_another() {
    with_own_defaults(c"size=16m", |defaults| {
        let (api, other) = (limiter("api", "100/hour"), defaults.file.with_file_name("other"));
        count_and_ban();
        assert!(fs::write(&other, vec![1; 16 << 20]).is_err());
        fs::remove_file(&defaults.file).unwrap();
        std::thread::sleep(Duration::from_millis(600));
        assert_eq!((api.consume("acme", 1).unwrap().remaining(), counts()), (39, (4000, 61, true)));
        fs::remove_file(other).unwrap();
        eventually("there is a new file", || defaults.file.exists());
        in_process(|| assert_eq!(counts(), (4000, 61, true)));
    });
}

#[test]
fn a_large_file_with_no_header_is_rebuilt_and_lifts_no_limit_while_there_is_no_room_for_that() {
    with_own_defaults(c"size=32m", |defaults| {
        let (flood, other) = (limiter("flood", "1/hour"), defaults.file.with_file_name("other"));
        let admitted =
            || (0..120_000).filter(|key| flood.consume(key.to_string(), 1).unwrap().allowed()).count();
        assert_eq!(admitted(), 120_000);
        assert!(fs::write(&other, vec![1; 32 << 20]).is_err());
        fs::File::options().write(true).open(&defaults.file).unwrap().write_all_at(&[b'x'; 64], 0).unwrap();
        assert_eq!(flood.consume("0", 1).unwrap().reason(), Reason::StoreError);
        fs::remove_file(other).unwrap();
        assert_eq!(admitted(), 0);
    });
}

#[test]
fn long_lived_records_are_saved_by_a_running_process_for_its_user_alone_and_come_back() {
    with_own_defaults(c"size=64m", |defaults| {
        let (service, saved) = (idle_after(defaults, count_and_ban), saved_file(&defaults.state));
        eventually("all are saved", || {
            fs::read(&saved).is_ok_and(|bytes| bytes.windows(6).any(|key| key == b"banned"))
        });
        assert_eq!(
            [&saved, saved.parent().unwrap()].map(|path| path.metadata().unwrap().mode() & 0o777),
            [0o600, 0o700]
        );
        drop(service);
        for _ in 0..2 {
            fs::remove_file(&defaults.file).unwrap();
            in_process(|| assert_eq!(counts(), (4000, 0, true)));
        }
    });
}

#[test]
fn a_process_that_exits_at_once_saves_its_counts_and_its_pardons() {
    with_own_defaults(c"size=64m", |defaults| {
        let saved = saved_file(&defaults.state);
        in_process_that_exits(|| drop(limiter("api", "100/hour").consume("acme", 1)));
        assert!(!saved.parent().unwrap().exists(), "short limits write nothing to disk");
        in_process_that_exits(count_and_ban);
        let inode = saved.metadata().unwrap().ino();
        in_process_that_exits(|| drop(limiter("api", "100/hour").consume("acme", 1)));
        assert_eq!(saved.metadata().unwrap().ino(), inode, "what has not changed is not written again");

        in_process_that_exits(|| limiter("api", "100/hour").reset("banned").unwrap());
        fs::remove_file(&defaults.file).unwrap();
        in_process_that_exits(|| {
            assert_eq!(counts(), (4000, 0, false));
            assert_eq!(operator::clear(&open("shared://"), None).unwrap(), 1);
        });
        fs::remove_file(&defaults.file).unwrap();
        assert_eq!((counts(), fs::read_dir(saved.parent().unwrap()).unwrap().count()), ((0, 0, false), 1));
    });
}

#[test]
fn records_come_back_though_the_first_process_after_a_reboot_has_another_state_folder() {
    with_own_defaults(c"size=64m", |defaults| {
        in_process_that_exits(count_and_ban);
        fs::remove_file(&defaults.file).unwrap();
        in_process_that_exits(|| {
            set_state_folder(&defaults.state.join("other"));
            assert!(limiter("quota", "5000/month").consume("globex", 9).unwrap().allowed());
        });
        in_process(|| {
            assert_eq!((counts(), used("quota", "5000/month", "globex")), ((4000, 0, true), 9));
            limiter("api", "100/hour").reset("banned").unwrap();
        });
        in_process(|| assert_eq!(counts(), (4000, 0, false), "they come back once"));
    });
}

#[test]
fn a_ban_holds_wherever_the_default_file_is_cut_or_overwritten() {
    let mishaps: [fn(fs::File); 4] = [
        |file| file.set_len(file.metadata().unwrap().len() / 2).unwrap(),
        |file| file.set_len(30).unwrap(),
        |file| file.set_len(0).unwrap(),
        |file| file.write_all_at(&[b'x'; 1 << 20], 0).unwrap(),
    ];
    for mishap in mishaps {
        with_own_defaults(c"size=64m", |defaults| {
            let api = limiter("api", "100/hour");
            (0..500).for_each(|key| api.block(key.to_string(), DAY).unwrap());
            assert_eq!(operator::save(api.store(), operator::Urgency::Now), None);
            mishap(fs::File::options().write(true).open(&defaults.file).unwrap());
            let decisions = (0..500).map(|key| api.consume(key.to_string(), 1).unwrap());
            assert_eq!(decisions.filter(|it| it.reason() == Reason::Blocked && !it.degraded()).count(), 500);
        });
    }
}

#[test]
fn a_user_with_no_home_keeps_long_quotas_through_a_reboot() {
    with_own_defaults(c"size=64m", |defaults| {
        on_a_tmpfs(Path::new("/var/tmp"), c"size=1m", |_| {
            set_state_folder(Path::new(""));
            // SAFETY: both are C strings, and this child has one thread.
            assert_eq!(unsafe { libc::setenv(c"HOME".as_ptr(), c"/nonexistent".as_ptr(), 1) }, 0);
            in_process_that_exits(count_and_ban);
            fs::remove_file(&defaults.file).unwrap();
            assert_eq!(counts(), (4000, 0, true));
        });
    });
}

#[test]
fn a_state_folder_that_cannot_be_written_is_reported_once_and_fails_no_call() {
    with_own_defaults(c"size=64m", |defaults| {
        fs::write(defaults.state.join("sluicegate"), "in the way").unwrap();
        log::hold();
        count_and_ban();
        let mut line = None;
        eventually("it is logged", || {
            line = log::next();
            line.is_some()
        });
        assert!(line.unwrap().contains("set XDG_STATE_HOME"));
        assert_eq!(counts(), (4000, 60, true));
        assert_eq!(operator::save(&open("shared://"), operator::Urgency::Now), None);
        assert!(operator::check_saving(&open("shared://")).unwrap().is_err());
    });
}

#[test]
fn saved_records_of_version_1_open_whole_and_those_of_a_later_version_are_left_alone() {
    const YEAR_2199: u64 = 7_226_582_400_000_000;
    let late = || {
        let store = open("shared://?clock=manual");
        store.set_time(YEAR_2199).unwrap();
        Limiter::new("a b", "5000/month; 9/day burst=5000", &store).unwrap()
    };
    let keys = || [&b""[..], b"acme", &[0xff; 300]];
    with_own_defaults(c"size=64m", |defaults| {
        let saved = saved_file(&defaults.state);
        in_process_that_exits(|| {
            keys().iter().for_each(|key| assert!(late().consume(key, 4000).unwrap().allowed()));
            late().block("acme", DAY).unwrap();
            open("shared://").ping().unwrap();
        });
        keep("saved.bin", || fs::read(&saved).unwrap());
        for bytes in [fs::read(&saved).unwrap(), sample("saved-1.bin")] {
            fs::remove_file(&defaults.file).unwrap();
            fs::write(&saved, bytes).unwrap();
            in_process(|| {
                assert!(
                    keys().iter().all(|key| late().usage(key).unwrap().iter().all(|rule| rule.used == 4000))
                );
                assert_eq!(late().peek("acme", 1).unwrap().retry_after(), Some(DAY));
            });
        }

        fs::remove_file(&defaults.file).unwrap();
        fs::write(&saved, &sample("saved-1.bin")[..600]).unwrap();
        in_process(|| {
            log::hold();
            assert_eq!(late().keys(false).count(), 2);
            assert!(log::next().unwrap().contains("are damaged"));
        });

        let later = [&sample("saved-1.bin")[..8], &[2; 100]].concat();
        fs::write(&saved, &later).unwrap();
        count_and_ban();
        assert!(operator::check_saving(&open("shared://")).unwrap().unwrap_err().contains("format version"));
        operator::save(&open("shared://"), operator::Urgency::Now);
        assert_eq!(fs::read(&saved).unwrap(), later);
    });
}

#[test]
fn overrides_outlive_a_removal_and_a_reboot() {
    with_own_defaults(c"size=64m", |defaults| {
        let set =
            |limit| limiter("api", "1/s").set_override(NewOverride::new(Target::key("acme"), limit)).unwrap();
        let assert_limit =
            |limit| assert_eq!(limiter("api", "1/s").consume("acme", 1).unwrap().limit(), limit);
        in_process_that_exits(|| set("500/minute"));
        fs::remove_file(&defaults.file).unwrap();
        in_process(|| assert_limit(500));

        // The saved records have the earlier one.
        let _service = idle_after(defaults, || set("600/minute"));
        fs::remove_file(&defaults.file).unwrap();
        in_process(|| assert_limit(600));
    });
}
