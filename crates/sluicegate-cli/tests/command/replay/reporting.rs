//! The terminal and the page.

use std::fs::{self, File};
use std::io::Read;

use super::{CLIENT, line, place_with, replay};
use crate::process::{Ran, terminal};

#[test]
fn rule_sets_are_shown_side_by_side() {
    let log = [line("10.0.0.1", 0).repeat(5), line("10.0.0.2", 1), line("10.0.0.2", 30)].concat();
    let expected = "\
7 requests from 2 clients (by remote_addr), 2026-03-05 10:00:00 to 2026-03-05 10:00:30 UTC.
Read 7 requests as combined, with the client from remote_addr and the time from time_local.
Times are whole seconds, so the requests of one second count as simultaneous.

RULES        ALLOWED      DELAYED  REFUSED   SHARE  CLIENTS REFUSED    SHARE
1/minute           2            0        5  71.43%                2  100.00%
1/s queue=9        7  4, up to 4s        0   0.00%                0    0.00%

Hit hardest by 1/minute:
CLIENT    REQUESTS  REFUSED   SHARE
10.0.0.1         5        4  80.00%
10.0.0.2         2        1  50.00%

The tightest limits that each leave 50% of clients untouched:
RULES                       CLIENTS REFUSED   SHARE
1/second                                  1  50.00%
2/minute                                  1  50.00%
2/hour                                    1  50.00%
1/second; 2/minute; 2/hour                1  50.00%
";
    assert_eq!(
        replay(log, &["--rules", "1/minute", "--rules", "1/s queue=9", "--suggest", "50"]).ending(0),
        expected
    );
}

fn page(log: &str, options: &str) -> String {
    let place = place_with(&[("log", log.as_bytes()), ("page.html", b"old")]);
    place.run(&format!("replay log --html page.html {options}")).ending(0);
    fs::read_to_string(place.folder.path().join("page.html")).unwrap()
}

#[test]
fn the_page_charts_each_rule_set_and_leaves_out_a_wild_time() {
    let log = [line(CLIENT, 0).repeat(5), line(CLIENT, 70), line(CLIENT, 0).replace("2026", "2099")].concat();
    let both = page(&log, "--rules 1/minute --rules 3/minute");
    assert_eq!(both.matches("<svg").count(), 2);
    for part in [
        "10:00:00: 1 allowed, 4 refused",
        "10:00:00: 3 allowed, 2 refused",
        "10:01:10: 1 allowed",
        "drawn: 1 request",
    ] {
        assert!(both.contains(part), "{part}");
    }
    assert!(page(&log, "--suggest 99").contains("10:00:00: 5 allowed, 0 refused"));
}

#[test]
fn log_text_stays_text_on_the_page() {
    let page = page(&(line("<script>&\x1b[2J", 0) + "<img src=x>\n"), "--rules 0/s --key-field ip");
    assert!(page.contains("<td>&lt;script&gt;&amp;\\x1b[2J</td>") && page.contains("&lt;img src=x&gt;"));
    assert!(!page.contains("<script") && !page.contains("<img") && !page.contains("//"));
}

#[test]
fn the_page_overwrites_no_log() {
    let log = line(CLIENT, 0);
    let place = place_with(&[("log", log.as_bytes()), ("other", log.as_bytes())]);
    let path = |name| place.folder.path().join(name);
    fs::hard_link(path("log"), path("link.html")).unwrap();
    place.run("replay log --rules 1/s --html link.html").fails_with("one of the logs");
    place.run("replay log --rules 1/s --html nowhere/page.html").fails_with("its folder doesn't exist");
    place.run("replay --rules 1/s --html other log").fails_with("is not a page");
    let mut piped = place.command(["replay", "--rules", "1/s", "--html", "link.html"]);
    Ran::from(piped.stdin(File::open(path("log")).unwrap()).output().unwrap()).fails_with("one of the logs");
    assert_eq!(["log", "other"].map(|name| fs::read_to_string(path(name)).unwrap()), [&log[..]; 2]);
}

#[test]
fn progress_is_shown_only_on_a_terminal() {
    let place = place_with(&[("log", line(CLIENT, 0).repeat(10_000).as_bytes())]);
    let (arguments, (mut user, program)) = (["replay", "log", "--rules", "1/s"], terminal());
    let watched = Ran::from(place.command(arguments).stderr(program.try_clone().unwrap()).output().unwrap());
    let mut screen = [0; 40];
    let length = user.read(&mut screen).unwrap();
    assert!(screen[..length].starts_with(b"\r\x1b[Kreading log 1 of 1: line "));
    let unwatched = place.run_with(arguments);
    assert_eq!((unwatched.err, unwatched.out), (String::new(), watched.ending(0)));
}
