//! CSV and its kin, under a header.

use std::borrow::Cow;
use std::io;

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};
use memchr::memchr_iter;

use super::entry::{Entry, Flaw, Sink, deliver};
use super::fields::{Columns, Fields};
use super::time::{Clock, Zone};
use crate::replay::addresses::address;
use crate::replay::lines::{Held, Line, MAX_LINE};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The most lines that one row is believed to span.
const MAX_SPAN: u64 = 200;

/// The cells of the row that was last split.
struct Cells {
    reader: Reader,
    text: Vec<u8>,
    ends: Vec<usize>,
    count: usize,
}

impl Cells {
    fn new(delimiter: u8) -> Self {
        let reader = ReaderBuilder::new().delimiter(delimiter).build();
        Self { reader, text: Vec::new(), ends: Vec::new(), count: 0 }
    }

    /// False if a quote is still open at the end.
    fn split(&mut self, row: &[u8]) -> bool {
        self.reader.reset();
        self.text.resize(row.len() + 2, 0);
        self.ends.resize(row.len() + 2, 0);
        let (_, _, written, ended) = self.reader.read_record(row, &mut self.text, &mut self.ends);
        let (result, _, _, last) =
            self.reader.read_record(b"\n", &mut self.text[written..], &mut self.ends[ended..]);
        self.count = ended + last;
        result == ReadRecordResult::Record
    }

    fn get(&self, column: usize) -> &[u8] {
        if column >= self.count {
            return &[];
        }
        let start = column.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        // After a space, the reader takes quotes for part of the text.
        match self.text[start..self.ends[column]].trim_ascii() {
            [b'"', inner @ .., b'"'] => inner,
            cell => cell,
        }
    }

    /// Up to the last cell that isn't empty.
    fn width(&self) -> usize {
        (0..self.count).rfind(|&column| !self.get(column).is_empty()).map_or(0, |last| last + 1)
    }
}

pub struct Sheet {
    cells: Cells,
    names: Vec<String>,
    columns: Columns,
    /// A row whose last cell goes on in the next line.
    open_row: Option<Held>,
}

impl Sheet {
    /// `None` unless the line names a time and a key.
    pub fn with_header(line: &[u8], fields: &Fields) -> Option<Self> {
        // Trying each delimiter is slow, and most lines that get here are a program's messages, with a time.
        if line.windows(3).any(|three| matches!(three, [b'0'..=b'9', b':', b'0'..=b'9'])) {
            return None;
        }
        DELIMITERS.into_iter().filter(|delimiter| line.contains(delimiter)).find_map(|delimiter| {
            let mut cells = Cells::new(delimiter);
            cells.split(line);
            let name = |column| String::from_utf8_lossy(cells.get(column)).into_owned();
            let names: Vec<_> = (0..cells.count).map(name).collect();
            let columns = fields.columns("CSV", &names, Zone::Local).ok()?;
            Some(Self { cells, names, columns, open_row: None })
        })
    }

    /// Returns the flaw of a line that has no time in its column, and so may be of another format.
    pub fn read(&mut self, line: Line, clock: &mut Clock, sink: &mut impl Sink) -> io::Result<Option<Flaw>> {
        if let Some(number) = self.open_row.as_ref().map(|row| row.number) {
            // A line that is a row in itself shows that the quote was a stray, which must not swallow the rest.
            let closes_it = self.cells.split(line.text) && memchr_iter(b'"', line.text).count() % 2 == 1;
            if line.number - number > MAX_SPAN || !closes_it && self.entry(clock).is_ok() {
                self.give_up_open_row(sink);
            }
        }
        let joined = self.open_row.take().map(|mut row| {
            row.text.extend([&b"\n"[..], line.text].concat());
            row
        });
        let line = joined.as_ref().map_or(line, Held::line);
        if !self.cells.split(line.text) {
            self.open_row = Some(Held::new(line));
            if line.text.len() > MAX_LINE {
                self.give_up_open_row(sink);
            }
            return Ok(None);
        }
        if self.cells.width() == 0 {
            return Ok(None);
        }
        match self.entry(clock) {
            Err(flaw) if joined.is_none() && self.columns.time(|at| self.cell(at), clock).is_err() => {
                Ok(Some(flaw))
            }
            entry => deliver(entry, line, sink).map(|()| None),
        }
    }

    pub fn give_up_open_row(&mut self, sink: &mut impl Sink) {
        if let Some(row) = self.open_row.take() {
            sink.skip(row.line(), "a quote in it is never closed");
        }
    }

    fn entry(&self, clock: &mut Clock) -> Result<Entry<'_>, Flaw> {
        let key = self.cells.get(self.columns.key);
        let is_address =
            || key.rsplit(|&byte| byte == b',').next().and_then(|last| address(last.trim_ascii())).is_some();
        // A delimiter that wasn't quoted shifts the later cells, and any text would pass for a key.
        if self.cells.width() > self.names.len() && !is_address() {
            return Err("it has more cells than the header".into());
        }
        if matches!(key, [b'1'..=b'9', b'.' | b',', .., b'E', b'+', b'0'..=b'9', b'0'..=b'9']) {
            return Err("a spreadsheet has rounded its key: save that column as text".into());
        }
        self.columns.entry(&self.names, |at| self.cell(at), clock)
    }

    fn cell(&self, column: usize) -> Cow<'_, [u8]> {
        self.cells.get(column).into()
    }
}
