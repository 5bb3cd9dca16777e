//! `run`.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sluicegate_servers::{Server, eventually};

use crate::process::{PROGRAM, Place, Ran, on_each_store, terminal};

/// With a slot to keep, the command is a child. Without, it takes this process's place.
const WAYS: [&str; 2] = ["run api a 99/hour", "run api a 99/hour --in-flight 1"];

fn script(place: &Place, run: &str, script: &str) -> Command {
    let mut command = place.command(run.split(' ').chain(["--", "sh", "-c", script]));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Returns when the script has printed a line.
fn started(mut command: Command) -> Child {
    let mut child = command.spawn().unwrap();
    let mut byte = [0];
    while byte != *b"\n" {
        child.stdout.as_mut().unwrap().read_exact(&mut byte).unwrap();
    }
    child
}

fn signal(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
}

fn in_flight(place: &Place) -> u64 {
    place.run("inspect api a --json").json(0)["in_flight"].as_u64().unwrap()
}

fn used(place: &Place, rules: &str) -> u64 {
    place.limiter("api", rules).usage("a").unwrap()[0].used
}

#[test]
fn input_output_arguments_and_status_pass_through() {
    on_each_store(|place| {
        for run in WAYS {
            let mut command = script(place, run, r#"cat; echo "$0|$1"; echo oops >&2; exit 42"#);
            let mut child = command.args(["--json", "a b; $c"]).spawn().unwrap();
            child.stdin.take().unwrap().write_all(b"in ").unwrap();
            let ran = Ran::from(child.wait_with_output().unwrap());
            assert_eq!((ran.status, &*ran.out, &*ran.err), (Some(42), "in --json|a b; $c\n", "oops\n"));
        }
        assert_eq!((used(place, "99/hour"), in_flight(place)), (2, 0));
    });
}

#[test]
fn a_refused_command_is_not_run() {
    on_each_store(|place| {
        place.run("run api a 1/hour -- true").ending(0);
        let ran = place.run("run api a 1/hour --wait 1m --in-flight 1 -- touch ran");
        assert!(
            ran.status == Some(1) && ran.out.is_empty() && ran.err.contains("refused: over 1/hour"),
            "{ran:?}"
        );
        let ran = place.run("run api a 1/hour --json --refused-status 75 -- touch ran");
        assert!(ran.status == Some(75) && ran.err.contains(r#""reason":"limited""#), "{ran:?}");
        assert!(!place.has_file("ran") && in_flight(place) == 0);
    });
}

#[test]
fn a_wait_paces_a_loop() {
    on_each_store(|place| {
        let start = Instant::now();
        (0..3).for_each(|_| drop(place.run("run api a 1/300ms --wait 1m -- true").ending(0)));
        assert!(start.elapsed() >= Duration::from_millis(600));
    });
}

#[test]
fn a_slot_is_held_until_the_command_ends() {
    on_each_store(|place| {
        let mut first = started(script(place, WAYS[1], "echo; cat"));
        let ran = place.run(&format!("{} -- touch ran", WAYS[1]));
        assert!(ran.status == Some(1) && ran.err.contains("no slot is free"), "{ran:?}");
        let mut second = script(place, &format!("{} --wait 1m", WAYS[1]), "touch ran").spawn().unwrap();
        assert!(!place.has_file("ran") && used(place, "99/hour") == 1);
        assert!(first.wait().unwrap().success() && second.wait().unwrap().success() && place.has_file("ran"));
    });
}

#[test]
fn a_command_that_cannot_start_is_refunded() {
    on_each_store(|place| {
        for run in WAYS {
            let ran = place.run(&format!("{run} -- ./nothing"));
            assert!(ran.status == Some(127) && ran.err.contains("./nothing"), "{ran:?}");
            place.run(&format!("{run} -- /")).ending(126);
        }
        assert_eq!((used(place, "99/hour"), in_flight(place)), (0, 0));
    });
}

#[test]
fn signals_reach_the_command_and_its_death_shows() {
    on_each_store(|place| {
        for run in WAYS {
            let mut child =
                started(script(place, run, "trap 'exit 7' USR1; echo; while :; do sleep 0.02; done"));
            signal(&child, Signal::SIGUSR1);
            assert_eq!(child.wait().unwrap().code(), Some(7));

            let mut child = started(script(place, run, "echo; exec sleep 60"));
            signal(&child, Signal::SIGTERM);
            assert_eq!((child.wait().unwrap().signal(), in_flight(place)), (Some(Signal::SIGTERM as i32), 0));
        }
    });
}

#[test]
fn killing_it_kills_the_command() {
    let place = Place::shared("1MB");
    let mut child = started(script(&place, WAYS[1], "echo; exec sleep 600"));
    child.kill().unwrap();
    // The pipe ends only when the command has.
    assert_eq!(child.wait_with_output().unwrap().status.signal(), Some(Signal::SIGKILL as i32));
}

#[test]
fn ctrl_c_reaches_the_command_once() {
    let (place, (mut user, program)) = (Place::shared("1MB"), terminal());
    // It polls, because Python puts off a signal that comes just before a blocking read.
    let counter = "import signal, time; n = []; signal.signal(2, lambda *_: (n.append(1), print(flush=True))); \
                   print(flush=True)\nwhile not n: time.sleep(0.01)\ninput(); time.sleep(0.2); print(len(n))";
    let mut command = place.command(WAYS[1].split(' ').chain(["--", "python3", "-c", counter]));
    command.stdin(program).stdout(Stdio::piped());
    // SAFETY: both calls are safe between fork and exec, and take only numbers.
    unsafe {
        command.pre_exec(|| {
            nix::libc::setsid();
            nix::libc::ioctl(0, nix::libc::TIOCSCTTY, 0);
            Ok(())
        })
    };
    let mut child = started(command);
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    user.write_all(b"\x03").unwrap();
    lines.next();
    user.write_all(b"\n").unwrap();
    assert_eq!(lines.last().unwrap(), "1");
    assert!(child.wait().unwrap().success());
}

#[test]
fn an_interrupted_wait_gives_back_its_turn_and_its_slot() {
    const RULES: &str = "1/hour queue=5";
    on_each_store(|place| {
        // A cost above the burst is counted before its wait.
        for wait in [&["--wait", "1d"][..], &[]] {
            let arguments = [
                &["run", "api", "a", RULES, "--cost", "2", "--in-flight", "1"],
                wait,
                &["--", "touch", "ran"],
            ]
            .concat();
            let mut child = place.command(arguments).spawn().unwrap();
            eventually("it is in the queue", || used(place, RULES) == 2);
            signal(&child, Signal::SIGTERM);
            assert_eq!(child.wait().unwrap().signal(), Some(Signal::SIGTERM as i32));
            assert_eq!((used(place, RULES), in_flight(place), place.has_file("ran")), (0, 0, false));
        }
    });
}

#[test]
fn the_command_starts_with_its_callers_signals() {
    let place = Place::shared("1MB");
    let signals = |before: &str| {
        // The higher signals include two that the C library keeps for itself.
        let masks = r"sed -nE 's/^(SigBlk|SigIgn).*(.{7})$/\1 \2/p' /proc/self/status";
        let line = format!("trap '' HUP CHLD; exec {before} {masks}");
        Ran::from(
            Command::new("bash").args(["-c", &line]).env("SLUICEGATE_STORE", &place.url).output().unwrap(),
        )
        .ending(0)
    };
    let ignored = u32::from_str_radix(signals("").trim().rsplit(' ').next().unwrap(), 16).unwrap();
    assert_eq!(ignored & 0x10001, 0x10001, "the trap works; whoever runs the tests may ignore more");
    for run in WAYS {
        assert_eq!(signals(&format!("{PROGRAM} {run} --")), signals(""));
    }
}

#[test]
fn a_slot_that_the_store_forgets_is_taken_again() {
    let mut redis = Server::redis("");
    let place = Place::at(&format!("{}?timeout=30s", redis.url()));
    let mut child = started(script(&place, WAYS[1], "echo; cat"));
    redis.kill();
    redis.start();
    eventually("the lease is back", || !redis.query::<Vec<String>>("KEYS *:leases").is_empty());
    assert!(child.wait().unwrap().success());
    assert_eq!(redis.query::<Vec<String>>("KEYS *:leases"), [""; 0]);
}
