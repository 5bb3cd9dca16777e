//! Processes that share files, race and are killed. Each worker is this program again, since Windows has no `fork`.
//!
//! The tests of the default store use this user's own, under names that no other run has.

use std::io::{BufRead, BufReader, Lines, Seek, SeekFrom, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use sluicegate::operator::{self, Urgency};
use sluicegate::{InFlightLimiter, Limiter, Reason, Store};
use tempfile::TempDir;

const JOB: &str = "SLUICEGATE_TEST_JOB";
const TWO_RULES: &str = "1000000000000/day fixed_window; 1000000000000/week fixed_window";
const HOUR: Duration = Duration::from_secs(3600);
const EXACT: &str = "timeout=30s&on_error=raise";

/// Killed when it is dropped.
struct Worker(Child, Lines<BufReader<ChildStdout>>);

impl Worker {
    /// Runs the calling test again, where `act_as_worker` does the job. An empty URL is the default store.
    fn start(job: &str, url: &str, name: &str) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
        command.env(JOB, format!("{job} {name}")).env("SLUICEGATE_STORE", url);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self(child, lines)
    }

    fn report(&mut self) -> u64 {
        let report = self.1.find_map(|line| line.unwrap().split_once("report ")?.1.parse().ok());
        report.expect("the worker reports before it ends")
    }

    fn go(&mut self) {
        writeln!(self.0.stdin.as_mut().unwrap()).unwrap();
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.0.kill();
        self.0.wait().unwrap();
    }
}

/// Each test begins with this, which returns only in the test's own process.
fn act_as_worker() {
    let Ok(job) = std::env::var(JOB) else { return };
    let ((job, name), store) = (job.split_once(' ').unwrap(), Store::open_default().unwrap());
    let report = |number: usize| println!("report {number}");
    let await_word = || std::io::stdin().read_line(&mut String::new()).unwrap();
    let limiter = |rules| Limiter::new(name, rules, &store).unwrap();
    match job {
        "race" => {
            let api = limiter("3000/day");
            report(0);
            await_word();
            report((0..2000).filter(|_| api.consume("a", 1).unwrap().allowed()).count());
        }
        "hammer" => {
            let api = limiter(TWO_RULES);
            for turn in 0_usize.. {
                assert!(api.consume("a", 1).unwrap().allowed());
                assert!(turn % 8 != 0 || api.consume(turn.to_string(), 1).unwrap().allowed());
                (turn == 4000).then(|| report(turn));
            }
        }
        "lease" => {
            let lease = slots(name, &store).acquire("a", Duration::ZERO).unwrap();
            report(lease.allowed().into());
            std::mem::forget(lease);
        }
        "count" => report(limiter("1/hour").keys(false).count()),
        "consume" => report(limiter("1/hour").consume("a", 1).unwrap().allowed().into()),
        _ => unreachable!(),
    }
    await_word();
    std::process::exit(0);
}

fn slots(name: &str, store: &Store) -> InFlightLimiter {
    InFlightLimiter::new(name, 1, store).unwrap().with_lease(HOUR).unwrap()
}

fn new_name() -> String {
    format!("test-{:x}", fastrand::u64(..))
}

fn url_in(folder: &TempDir, options: &str) -> String {
    let path = folder.path().join("limits");
    format!("shared:///{}?{options}", path.to_str().unwrap().trim_start_matches('/'))
}

fn overwrite(path: &Path, at: u64, bytes: &[u8]) {
    let mut file = std::fs::File::options().write(true).open(path).unwrap();
    file.seek(SeekFrom::Start(at)).and_then(|_| file.write_all(bytes)).unwrap();
}

fn eventually(claim: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never became true that {claim}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

#[test]
fn workers_with_no_store_named_share_one_limit_and_one_set_of_metrics() {
    act_as_worker();
    let name = new_name();
    let mut workers = [(); 4].map(|()| Worker::start("race", "", &name));
    workers.iter_mut().for_each(|worker| _ = worker.report());
    workers.iter_mut().for_each(Worker::go);
    assert_eq!(workers.iter_mut().map(Worker::report).sum::<u64>(), 3000);

    drop(workers);
    let metrics = sluicegate::metrics();
    let decisions =
        metrics.lines().filter(|line| line.starts_with("sluicegate_decisions_total") && line.contains(&name));
    assert_eq!(
        decisions.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum::<u64>(),
        8000
    );

    let store = Store::open("shared://").unwrap();
    assert_eq!(
        Store::open(store.url()).unwrap().inspect(&name, "a").unwrap().unwrap().sections[0].used,
        3000
    );
    assert_eq!(operator::save(&store, Urgency::Now), None);
    let saved = std::fs::read(operator::check_saving(&store).unwrap().unwrap()).unwrap();
    assert!(saved.windows(name.len()).any(|text| text == name.as_bytes()));
    operator::clear(&store, Some(&name)).unwrap();
}

#[test]
fn killed_workers_leave_no_lock_and_no_half_made_write() {
    act_as_worker();
    let folder = TempDir::new().unwrap();
    let (url, mut locks_left) = (url_in(&folder, &format!("size=256MB&{EXACT}")), 0);
    let store = Store::open(&url).unwrap();
    for round in 0.. {
        assert!(round < 200, "only {locks_left} workers were killed inside a call");
        let name = format!("round{round}");
        let mut workers = [(); 2].map(|()| Worker::start("hammer", &url, &name));
        let done: u64 = workers.iter_mut().map(Worker::report).sum();
        drop(workers);
        let bytes = std::fs::read(folder.path().join("limits")).unwrap();
        let latches = bytes[1024..].chunks(64).take_while(|latch| &latch[24..32] == b"sg-shard");
        locks_left += latches.filter(|latch| latch[..8] != [0; 8]).count();

        let usage = Limiter::new(&name, TWO_RULES, &store).unwrap().usage("a").unwrap();
        assert!(usage[0].used >= done && usage[0].used == usage[1].used, "{usage:?}");
        operator::audit(&store).unwrap();
        if locks_left >= 5 {
            break;
        }
    }
}

#[test]
fn a_slot_is_kept_while_its_process_lives_and_freed_when_that_is_killed() {
    act_as_worker();
    let (name, store) = (new_name(), Store::open("shared://").unwrap());
    let mut holder = Worker::start("lease", "", &name);
    assert_eq!(holder.report(), 1);
    let acquire = || slots(&name, &store).acquire("a", Duration::ZERO).unwrap();
    assert_eq!(acquire().reason(), Reason::Limited);
    drop(holder);
    eventually("the slot is free", || acquire().allowed());
}

#[test]
fn a_file_grows_under_another_process_and_shrinks_again() {
    const KEYS: u64 = 200_000;
    act_as_worker();
    let folder = TempDir::new().unwrap();
    let url = url_in(&folder, EXACT);
    let store = Store::open(&format!("{url}&clock=manual")).unwrap();
    store.set_time(4_000_000_000_000_000).unwrap();
    let mut early = Worker::start("race", &url, "early");
    early.report();

    let api = Limiter::new("api", "1/hour", &store).unwrap();
    let admitted =
        || (0..KEYS).filter(|key| api.consume(key.to_string(), 1).unwrap().allowed()).count() as u64;
    assert_eq!((admitted(), admitted()), (KEYS, 0));
    early.go();
    assert_eq!((early.report(), Worker::start("count", &url, "api").report()), (2000, KEYS));
    drop(early);
    assert!(operator::audit(&store).unwrap() > 10 << 20);

    store.advance(HOUR * 2).unwrap();
    eventually("the expired keys are gone", || store.stats().bytes_used.unwrap() < 1 << 20);
    operator::audit(&store).unwrap();
    assert_eq!(admitted(), KEYS);
}

#[test]
fn a_damaged_file_that_others_have_open_is_rebuilt_with_its_records() {
    act_as_worker();
    let folder = TempDir::new().unwrap();
    let url = url_in(&folder, EXACT);
    let mut first = Worker::start("consume", &url, "api");
    assert_eq!(first.report(), 1);
    overwrite(&folder.path().join("limits"), 1024, &[0xab; 64]);
    assert_eq!(Worker::start("consume", &url, "api").report(), 0);
    assert!(folder.path().join("limits.damaged").exists());
}

#[test]
fn workers_share_the_local_copy_while_a_server_is_silent() {
    act_as_worker();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, name) = (format!("redis://{}?timeout=50ms", silent.local_addr().unwrap()), new_name());
    let consume = |name: &str| {
        let mut worker = Worker::start("consume", &url, name);
        (worker.report(), worker)
    };
    let (granted, _first) = consume(&name);
    assert_eq!((granted, consume(&name).0), (1, 0));

    // Only here is a damaged copy replaced inside its file, which can't be deleted while it is open.
    if cfg!(windows) {
        let default = operator::locate("shared://").unwrap();
        let operator::Location::File(store) = default else { unreachable!() };
        overwrite(&store.with_file_name("local-copy"), 40, &[0xab; 8]);
        let name = new_name();
        assert_eq!((consume(&name).0, consume(&name).0), (1, 0));
    }
}
