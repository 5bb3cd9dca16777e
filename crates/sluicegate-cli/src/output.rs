//! Standard output, as JSON or as text for people.

use std::io::{self, BufWriter, StdoutLock, Write};

use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use crate::text;

pub struct Output {
    pub is_json: bool,
    writer: BufWriter<StdoutLock<'static>>,
}

impl Output {
    pub fn new(is_json: bool) -> Self {
        Self { is_json, writer: BufWriter::new(io::stdout().lock()) }
    }

    /// Prints one of the two. Whatever `lines` quotes has been made safe.
    pub fn either(&mut self, json: &Value, lines: &str) -> io::Result<()> {
        if self.is_json { writeln!(self, "{}", text::json(json)) } else { writeln!(self, "{lines}") }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Lines up rows under their headings. A heading that begins with `>` has its column on the right.
pub fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let first = headings.map(|heading| heading.trim_start_matches('>').to_owned());
    let rows: Vec<_> = [first].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cell = |(column, text): (usize, &String)| {
            let padding = " ".repeat(widths[column] - text.width());
            if headings[column].starts_with('>') { padding + text } else { format!("{text}{padding}") }
        };
        row.iter().enumerate().map(cell).collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
