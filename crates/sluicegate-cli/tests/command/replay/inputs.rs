//! Files, their order, and their damage.

use std::fs::File;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use super::{CLIENT, START, line, place_with, replay, report};
use crate::process::Ran;

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn the_order_and_the_packing_of_files_make_no_difference() {
    let lines: Vec<_> = (0..900).map(|index| line(&format!("10.0.0.{}", index % 7), index * 4)).collect();
    let expected = report(lines.concat(), &[]);
    // Each client comes every 28 seconds, and so gets every third request through.
    assert_eq!(expected["results"][0]["allowed"], 7 * 43);

    let part = |file: usize| lines.iter().skip(file).step_by(300).rev().cloned().collect::<String>();
    let packed = |file| if file % 2 == 0 { gzip(&part(file)) } else { part(file).into_bytes() };
    let mut files: Vec<_> = (0..300).rev().map(|file| (format!("log.{file}"), packed(file))).collect();
    files.push(("empty".to_owned(), Vec::new()));
    let place = place_with(&Vec::from_iter(files.iter().map(|(name, content)| (&name[..], &content[..]))));
    let names = files.iter().map(|file| file.0.as_str());
    assert_eq!(
        place.run_with(["replay", "--json", "--rules=1/minute"].into_iter().chain(names)).json(0),
        expected
    );

    let place =
        place_with(&[("members", &[gzip(&lines[500..].concat()), gzip(&lines[..500].concat())].concat())]);
    for arguments in ["replay --json --rules 1/minute", "replay - --json --rules 1/minute"] {
        let input = File::open(place.folder.path().join("members")).unwrap();
        assert_eq!(
            Ran::from(place.command(arguments.split(' ')).stdin(input).output().unwrap()).json(0),
            expected
        );
    }
}

#[test]
fn more_requests_than_are_held_in_memory_are_sorted_too() {
    // Each of three clients comes once in each of 90,000 seconds, in a scattered order.
    let rows = (0..270_000).map(|row| format!("{},{}\n", START + row / 3 * 7919 % 90_000, row % 3));
    let place = place_with(&[("log", format!("time,user\n{}", rows.collect::<String>()).as_bytes())]);
    let arguments = ["replay", "log", "--json", "--rules", "7/10s"];
    let found = place.run_with(arguments).json(0);
    assert_eq!([&found["results"][0]["allowed"], &found["results"][0]["refused"]], [189_000, 81_000]);
    Ran::from(place.command(arguments).env("TMPDIR", "missing").output().unwrap()).fails_with("set TMPDIR");
}

#[test]
fn unreadable_lines_are_counted_and_the_first_is_shown() {
    let good = line(CLIENT, 0).replace('\n', "\r\n");
    let too_long = good.replace("curl", &"x".repeat(3 << 20));
    let second =
        [good.as_bytes(), b"\r\n\x1b[2J\xff\n", too_long.as_bytes(), &vec![0; 2 << 20], good.as_bytes()]
            .concat();
    let place = place_with(&[("first", good.as_bytes()), ("second", &second), ("third", b"other\n")]);
    let found = place.run("replay first second third --rules 1/s --json").json(0);
    assert_eq!(json!([found["requests"], found["skipped"], found["unread_files"]]), json!([3, 3, ["third"]]));
    let text = place.run("replay first second third --rules 1/s").ending(0);
    for part in
        ["Skipped 3 lines. The first is line 3 of second (", "): \\x1b[2J\\xff\n", "be read in third."]
    {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn input_that_would_give_a_wrong_answer_is_an_error() {
    let (log, rules) = (line(CLIENT, 0), ["--rules", "1/s"]);
    replay("\n", &rules).fails_with("the logs are empty");
    replay("\nhello\n", &rules).fails_with("no line could be read; the first is line 2 of log");
    replay(gzip(&log).split_last_chunk::<12>().unwrap().0, &rules).fails_with("can't read log");
    replay(b"\x28\xb5\x2f\xfd....", &rules).fails_with("zstdcat");
    replay(&log, &["./log", "--rules", "1/s"]).fails_with("count twice");
    replay(&log, &["missing", "--rules", "1/s"]).fails_with("can't read missing");
}

#[test]
fn a_key_that_no_limiter_takes_is_skipped() {
    let line = |length| json!({ "time": START, "key": "k".repeat(length) }).to_string() + "\n";
    let found = report([line(65_536), line(65_537), line(900_000)].concat(), &[]);
    assert_eq!(json!([found["requests"], found["skipped"]]), json!([1, 2]));
    assert_eq!(found["first_skipped"]["reason"], "its key is longer than 64 KiB, the most for a key");
}
