//! Each line of a log is a request or is skipped, the same whichever way its lines end.

use std::io;
use std::sync::LazyLock;

use clap::Parser as _;
use sluicegate_core::bounds::MAX_TIME;

use crate::replay::format::{Entry, Options, Parser, Sink};
use crate::replay::lines::{Line, each_line};

#[derive(clap::Parser)]
struct Arguments {
    #[command(flatten)]
    options: Options,
}

#[derive(Debug, Default, PartialEq)]
struct Found {
    requests: Vec<(u64, Vec<u8>, Vec<u8>)>,
    skipped: Vec<u64>,
}

impl Sink for Found {
    fn request(&mut self, Entry { time, key, forwarded, .. }: Entry) -> io::Result<()> {
        assert!(time <= MAX_TIME && !key.is_empty());
        self.requests.push((time, key.to_vec(), forwarded.to_vec()));
        Ok(())
    }

    fn skip(&mut self, line: Line, _: &str) {
        self.skipped.push(line.number);
    }

    fn believes(&self, _: &[u8]) -> bool {
        false
    }
}

pub fn check(input: &[u8]) {
    static CHOICES: LazyLock<[Arguments; 2]> = LazyLock::new(|| {
        ["replay", "replay --key-field user --time-zone Europe/Berlin"]
            .map(|line| Arguments::parse_from(line.split(' ')))
    });
    let lines: Vec<_> = input.split(|byte| b"\r\n".contains(byte)).collect();
    for Arguments { options } in &*CHOICES {
        let [plain, windows] = ["\n", "\r\n"].map(|end| read(&lines.join(end.as_bytes()), options));
        assert!(plain.requests.len() + plain.skipped.len() <= lines.len());
        assert_eq!(plain, windows);
    }
}

fn read(log: &[u8], options: &Options) -> Found {
    let (mut parser, mut found) = (Parser::new(options), Found::default());
    each_line(log, |line| parser.read(line, &mut found)).unwrap();
    parser.finish(&mut found);
    found
}
