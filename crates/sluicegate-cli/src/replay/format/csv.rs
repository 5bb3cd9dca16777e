//! CSV and its kin, under a header.

use std::io;

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};
use memchr::memchr_iter;
use sluicegate::TrustedProxies;

use super::fields::{Fields, plain};
use super::time::Clock;
use super::{Entry, Flaw, Held, Sink, deliver};
use crate::replay::clients::address_key;
use crate::replay::lines::{Line, MAX_LINE};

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
    time: usize,
    /// The column that has the day, if the time's has only the time of day.
    date: Option<usize>,
    key: usize,
    /// A row whose last cell goes on in the next line.
    open_row: Option<Held>,
}

impl Sheet {
    /// `None` unless the line names a time and a key.
    pub fn with_header(line: &[u8], fields: &Fields) -> Option<Self> {
        DELIMITERS.into_iter().filter(|delimiter| line.contains(delimiter)).find_map(|delimiter| {
            let mut cells = Cells::new(delimiter);
            cells.split(line);
            let name = |column| String::from_utf8_lossy(cells.get(column)).into_owned();
            let names: Vec<_> = (0..cells.count).map(name).collect();
            let (time, key) = (fields.time.among(&names).ok()?, fields.key.among(&names).ok()?);
            let date = names.iter().position(|name| plain(name) == "date").filter(|&date| date != time);
            Some(Self { cells, names, time, date, key, open_row: None })
        })
    }

    pub fn read(
        &mut self,
        line: Line,
        fields: &Fields,
        clock: &mut Clock,
        sink: &mut impl Sink,
    ) -> io::Result<()> {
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
            return Ok(());
        }
        if self.cells.width() == 0 {
            return Ok(());
        }
        let entry = self.entry(clock);
        // Files that were joined each bring their header.
        if entry.is_err()
            && self.time(clock).is_err()
            && let Some(sheet) = Self::with_header(line.text, fields)
        {
            *self = sheet;
            return Ok(());
        }
        deliver(entry, line, sink)
    }

    pub fn give_up_open_row(&mut self, sink: &mut impl Sink) {
        if let Some(row) = self.open_row.take() {
            sink.skip(row.line(), "a quote in it is never closed");
        }
    }

    fn entry(&self, clock: &mut Clock) -> Result<Entry<'_>, Flaw> {
        let key = self.cells.get(self.key);
        // A delimiter that wasn't quoted shifts the later cells, and any text would pass for a key.
        if self.cells.width() > self.names.len() && address_key(key, &TrustedProxies::default()).is_none() {
            return Err("it has more cells than the header".into());
        }
        if matches!(key, [b'1'..=b'9', b'.' | b',', .., b'E', b'+', b'0'..=b'9', b'0'..=b'9']) {
            return Err("a spreadsheet has rounded its key: save that column as text".into());
        }
        Entry::new(self.time(clock)?, key, &self.names[self.key])
    }

    fn time(&self, clock: &mut Clock) -> Result<u64, Flaw> {
        let time = self.cells.get(self.time);
        let is_time_of_day = time.iter().take(3).any(|&byte| byte == b':');
        match self.date.filter(|_| is_time_of_day) {
            Some(date) => clock.read(&[self.cells.get(date), b" ", time].concat()),
            None => clock.read(time),
        }
    }
}
