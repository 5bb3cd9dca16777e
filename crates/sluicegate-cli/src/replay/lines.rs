//! Cutting a stream into lines, in a buffer that never grows.

use std::io::{self, ErrorKind, Read};

use memchr::memchr2_iter;

pub const MAX_LINE: usize = 1 << 20;
/// Little enough to stay in the processor's cache until it is parsed.
const READ: usize = 1 << 16;

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub number: u64,
    pub text: &'a [u8],
    /// It was too long, and `text` is its start.
    pub is_cut: bool,
}

/// A line whose meaning depends on later ones.
pub struct Held {
    pub number: u64,
    pub text: Vec<u8>,
}

impl Held {
    pub fn new(line: Line) -> Self {
        Self { number: line.number, text: line.text.to_vec() }
    }

    pub fn line(&self) -> Line<'_> {
        Line { number: self.number, text: &self.text, is_cut: false }
    }
}

/// Visits every line. One ends at LF, CRLF or CR.
pub fn each_line(mut source: impl Read, mut visit: impl FnMut(Line) -> io::Result<()>) -> io::Result<()> {
    let mut buffer = vec![0; MAX_LINE + READ];
    let (mut held, mut number, mut after_return, mut is_cut) = (0, 1, false, false);
    loop {
        let end = match source.read(&mut buffer[held..held + READ]) {
            Ok(0) => return visit(Line { number, text: tidy(&buffer[..held]), is_cut }),
            Ok(length) => held + length,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        };
        let mut start = 0;
        for at in memchr2_iter(b'\n', b'\r', &buffer[held..end]).map(|at| held + at) {
            if !(after_return && at == start && buffer[at] == b'\n') {
                visit(Line { number, text: tidy(&buffer[start..at]), is_cut })?;
                (number, is_cut) = (number + 1, false);
            }
            (start, after_return) = (at + 1, buffer[at] == b'\r');
        }
        let rest = tidy(&buffer[start..end]).len();
        buffer.copy_within(end - rest..end, 0);
        is_cut |= rest > MAX_LINE;
        held = rest.min(MAX_LINE);
    }
}

/// Drops the zeros that logrotate's `copytruncate` leaves, and the byte order mark of a file joined on.
fn tidy(line: &[u8]) -> &[u8] {
    let line = &line[line.iter().take_while(|&&byte| byte == 0).count()..];
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)
}
