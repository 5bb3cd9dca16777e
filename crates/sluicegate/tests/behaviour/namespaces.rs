//! What containers do to a shared file: process ids that mean nothing to each other, and a small or missing `/dev/shm`.

use std::ffi::{CStr, CString};
use std::fs;
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};

use sluicegate::{Error, ErrorKind, Limiter, OnError, Reason, Store};
use sluicegate_servers::{Proxy, Server, eventually};
use tempfile::TempDir;

use crate::child::Child;
use crate::golden::{assert_holds_sample, sample};
use crate::processes::{hammer, stop_holding};
use crate::stores::{EXACT, Fresh};

/// Runs a test in a child that has new namespaces, and unless it is root, one in which it is.
fn in_namespaces(kinds: i32, test: impl FnOnce()) {
    let child = Child::fork(|| {
        // SAFETY: these take only numbers.
        let (user, group, is_done) = unsafe { (libc::geteuid(), libc::getegid(), libc::unshare(kinds) == 0) };
        if !is_done {
            // SAFETY: as above.
            let status = unsafe { libc::unshare(kinds | libc::CLONE_NEWUSER) };
            assert_eq!(status, 0, "this test needs namespaces");
            fs::write("/proc/self/uid_map", format!("0 {user} 1")).unwrap();
            fs::write("/proc/self/setgroups", "deny").unwrap();
            fs::write("/proc/self/gid_map", format!("0 {group} 1")).unwrap();
        }
        test();
        1
    });
    assert_eq!(child.exit_status(), 1);
}

/// The test has a tmpfs at `folder`, which only it sees.
pub fn on_a_tmpfs(folder: &Path, options: &CStr, test: impl FnOnce(&Path)) {
    in_namespaces(libc::CLONE_NEWNS, || {
        let (path, none) = (CString::new(folder.to_str().unwrap()).unwrap(), std::ptr::null());
        // SAFETY: each pointer is to a live C string, or null where that is allowed.
        unsafe {
            assert_eq!(
                libc::mount(none, c"/".as_ptr(), none, libc::MS_REC | libc::MS_PRIVATE, none.cast()),
                0
            );
            let kind = c"tmpfs".as_ptr();
            assert_eq!(libc::mount(kind, path.as_ptr(), kind, 0, options.as_ptr().cast()), 0);
        }
        test(folder);
    });
}

/// Whether this run tests shared files in the form that macOS and Windows use.
pub fn is_portable() -> bool {
    std::env::var_os("SLUICEGATE_TEST_PORTABLE").is_some_and(|value| value == "1")
}

/// Where the default store's files are in a test that has its own.
pub struct Defaults {
    pub file: PathBuf,
    pub local_copy: PathBuf,
    pub state: PathBuf,
}

/// The test has its own `/dev/shm` and state folder.
pub fn with_own_defaults(tmpfs: &CStr, test: impl FnOnce(&Defaults)) {
    let state = TempDir::new().unwrap();
    on_a_tmpfs(Path::new("/dev/shm"), tmpfs, |folder| {
        set_state_folder(state.path());
        // SAFETY: takes nothing.
        let user = unsafe { libc::geteuid() };
        let [file, local_copy] = match is_portable() {
            true => ["store", "local-copy"].map(|name| format!("sluicegate-user-{user}/{name}")),
            false => ["", "-local-copy"].map(|suffix| format!("sluicegate-{user}{suffix}")),
        }
        .map(|name| folder.join(name));
        fs::DirBuilder::new().recursive(true).mode(0o700).create(file.parent().unwrap()).unwrap();
        test(&Defaults { file, local_copy, state: state.path().to_owned() });
    });
}

/// For a forked child that has started no thread. It may have inherited the lock that `std::env::set_var` takes.
pub fn set_state_folder(folder: &Path) {
    let folder = CString::new(folder.to_str().unwrap()).unwrap();
    // SAFETY: both are live C strings, and no other thread reads the environment.
    assert_eq!(unsafe { libc::setenv(c"XDG_STATE_HOME".as_ptr(), folder.as_ptr(), 1) }, 0);
}

fn on_a_small_tmpfs(test: impl FnOnce(&Path)) {
    on_a_tmpfs(TempDir::new().unwrap().path(), c"size=3m", test);
}

fn open(folder: &Path, size: &str) -> Result<Limiter, Error> {
    let url = format!("shared://{}/limits?size={size}&on_error=raise&timeout=30s", folder.display());
    Limiter::new("api", "1/hour", &Store::open(&url)?)
}

fn assert_no_room(result: Result<Limiter, Error>) {
    let error = result.unwrap_err();
    assert!(error.kind() == ErrorKind::Store && error.to_string().contains("no room"), "{error}");
}

#[test]
fn a_file_that_does_not_fit_is_refused_and_takes_no_room() {
    on_a_small_tmpfs(|folder| {
        fs::write(folder.join("other"), vec![1; 2 << 20]).unwrap();
        assert_no_room(open(folder, "1GB"));
        assert!(open(folder, "2MB").unwrap().consume("a", 1).unwrap().allowed());
    });
}

#[test]
fn a_table_whose_tmpfs_is_full_stays_right_and_grows_again_when_there_is_room() {
    on_a_small_tmpfs(|folder| {
        let limiter = open(folder, "2MB").unwrap();
        assert!(fs::write(folder.join("other"), vec![1; 3 << 20]).is_err());
        let fill = |first| (first..).find(|key: &u32| limiter.consume(key.to_string(), 1).is_err()).unwrap();
        let keys = fill(0);
        assert!(limiter.consume(keys.to_string(), 1).unwrap_err().to_string().contains("full"));
        let local = limiter.clone().with_on_error(OnError::Local);
        assert_eq!(
            [(); 2].map(|()| local.consume(keys.to_string(), 1).unwrap().reason()),
            [Reason::Ok, Reason::Limited]
        );
        limiter.block("banned", std::time::Duration::from_secs(60)).unwrap();

        fs::remove_file(folder.join("other")).unwrap();
        assert!(fill(keys) > keys * 9);
        assert!((0..=keys).all(|key| !limiter.consume(key.to_string(), 1).unwrap().allowed()));
    });
}

#[test]
fn a_copy_with_holes_that_cannot_be_filled_gives_errors_and_loses_nothing() {
    let original = Fresh::shared("size=2MB");
    assert!(Limiter::new("api", "1/hour", &original.store).unwrap().consume("a", 1).unwrap().allowed());
    on_a_small_tmpfs(|folder| {
        let (bytes, copy) =
            (fs::read(original.path()).unwrap(), fs::File::create(folder.join("limits")).unwrap());
        copy.set_len(bytes.len() as u64).unwrap();
        let pages = (0..).step_by(4096).zip(bytes.chunks(4096)).filter(|(_, page)| **page != [0; 4096]);
        pages.for_each(|(at, page)| copy.write_all_at(page, at).unwrap());
        assert!(fs::write(folder.join("other"), vec![1; 3 << 20]).is_err());
        let limiter = open(folder, "2MB").unwrap();
        assert_no_room(
            (0..100)
                .try_for_each(|key| limiter.consume(key.to_string(), 1).map(drop))
                .map(|()| limiter.clone()),
        );
        fs::remove_file(folder.join("other")).unwrap();
        assert!(!limiter.consume("a", 1).unwrap().allowed());
    });
}

#[test]
fn a_file_of_version_1_is_upgraded_once_there_is_room() {
    on_a_small_tmpfs(|folder| {
        fs::write(folder.join("limits"), sample("shared-1.bin")).unwrap();
        assert!(fs::write(folder.join("other"), vec![1; 3 << 20]).is_err());
        assert_no_room(open(folder, "64KB"));
        fs::remove_file(folder.join("other")).unwrap();
        assert_holds_sample(
            &Store::open(&format!("shared://{}/limits?size=64KB&{EXACT}", folder.display())).unwrap(),
        );
    });
}

#[test]
fn a_deleted_file_gives_its_room_to_the_next_though_an_idle_process_has_it() {
    on_a_small_tmpfs(|folder| {
        // Two tables with this many shards don't fit.
        let limiter = open(folder, "1GB").unwrap();
        let _idle = Child::fork(|| {
            loop {
                std::thread::park();
            }
        });
        for _ in 0..3 {
            eventually("it counts afresh", || limiter.consume("a", 1).unwrap().allowed());
            fs::remove_file(folder.join("limits")).unwrap();
        }
    });
}

#[test]
fn the_default_store_and_the_local_copy_work_without_dev_shm() {
    let redis = Server::redis("");
    on_a_tmpfs(Path::new("/dev"), c"size=1m", |_| {
        on_a_tmpfs(Path::new("/tmp"), c"size=512m", |folder| {
            set_state_folder(folder);
            let proxy = Proxy::start([redis.port()], 1);
            let remote = proxy.reroute(&redis.url());
            let is_allowed = |url: &str| {
                let limiter = || Limiter::new("api", "1/hour", &Store::open(url).unwrap()).unwrap();
                Child::fork(|| limiter().consume("a", 1).unwrap().allowed().into()).exit_status() == 1
            };
            assert!(is_allowed("shared://") && !is_allowed("shared://"));
            assert!(is_allowed(&format!("{remote}?timeout=30s")));
            proxy.disconnect();
            assert!(!is_allowed(&remote));
        });
    });
}

#[test]
fn a_holder_in_another_pid_namespace_is_waited_for_until_it_dies() {
    let shared = Fresh::shared("size=64KB&on_error=raise&timeout=20ms");
    let limiter = Limiter::new("api", "1000000000000/day", &shared.store).unwrap();
    in_namespaces(libc::CLONE_NEWPID, || {
        // It is process 1 there, and that is always alive here.
        let holder = Child::fork(|| hammer(&limiter));
        stop_holding(&holder, &limiter);
        drop(holder);
        assert!(limiter.consume("a", 1).unwrap().allowed());
    });

    let holder = Child::fork(|| hammer(&limiter));
    stop_holding(&holder, &limiter);
    // To a process in there, the holder has no id at all.
    let gets_in_from_inside = |expected: bool| {
        in_namespaces(libc::CLONE_NEWPID, || {
            let url = format!("{}?on_error=raise&timeout=30ms", shared.store.url());
            let gets_in = || u8::from(Store::open(&url).unwrap().inspect("api", "a").is_ok());
            assert_eq!(Child::fork(gets_in).exit_status(), u8::from(expected));
        });
    };
    gets_in_from_inside(false);
    drop(holder);
    gets_in_from_inside(true);
}
