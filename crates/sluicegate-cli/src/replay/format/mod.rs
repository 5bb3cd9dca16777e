//! Finding a time and a key in each line of a log, whatever its format.

mod access;
mod csv;
mod fields;
mod json;
mod time;

use std::borrow::Cow;
use std::io;

use jiff::tz::TimeZone;
use sluicegate::host::MAX_KEY;

use self::csv::Sheet;
use self::fields::Fields;
use self::time::Clock;
use super::lines::Line;

pub const HEADING: &str = "Reading the logs";
/// The most lines above a CSV header that are taken for its title.
const MAX_TITLE: usize = 20;
const TOO_LONG: &str = "it is longer than 1 MB";
const UNKNOWN: &str = "it is not a common or combined log line, a one-line JSON object, or a CSV header with \
                       the columns of --time-field and --key-field";

#[derive(clap::Args)]
#[command(next_help_heading = HEADING)]
pub struct Options {
    /// The field or column to limit by, such as user.id; by default the client's address
    #[arg(long, value_name = "NAME")]
    key_field: Option<String>,
    /// The JSON field or CSV column that has the time; by default one with a usual name
    #[arg(long, value_name = "NAME")]
    time_field: Option<String>,
    /// How times are written, such as '%d/%m/%Y %H:%M:%S'; the usual forms need none
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<String>,
    /// The zone of times that give none, such as Europe/Berlin
    #[arg(long, value_name = "ZONE", default_value = "UTC", value_parser = time::zone)]
    time_zone: TimeZone,
}

/// Why a line is skipped.
type Flaw = Cow<'static, str>;

pub trait Sink {
    fn request(&mut self, time: u64, key: &[u8], key_field: &str) -> io::Result<()>;
    fn skip(&mut self, line: Line, reason: &str);
}

struct Entry<'a> {
    time: u64,
    key: Cow<'a, [u8]>,
    key_field: Cow<'a, str>,
}

impl<'a> Entry<'a> {
    fn new(time: u64, key: &'a [u8], key_field: &'a str) -> Result<Self, Flaw> {
        match key.trim_ascii() {
            b"" | b"-" => Err(format!("its {key_field} is empty").into()),
            key if key.len() > MAX_KEY => {
                Err(format!("its {key_field} is longer than 64 KiB, the most for a key").into())
            }
            key => Ok(Self { time, key: key.into(), key_field: key_field.into() }),
        }
    }

    fn into_owned(self) -> Entry<'static> {
        Entry {
            time: self.time,
            key: self.key.into_owned().into(),
            key_field: self.key_field.into_owned().into(),
        }
    }
}

fn deliver(entry: Result<Entry, Flaw>, line: Line, sink: &mut impl Sink) -> io::Result<()> {
    match entry {
        Ok(entry) => return sink.request(entry.time, &entry.key, &entry.key_field),
        Err(flaw) => sink.skip(line, &flaw),
    }
    Ok(())
}

/// A line whose meaning depends on later ones.
struct Held {
    number: u64,
    text: Vec<u8>,
}

impl Held {
    fn new(line: Line) -> Self {
        Self { number: line.number, text: line.text.to_vec() }
    }

    fn line(&self) -> Line<'_> {
        Line { number: self.number, text: &self.text, is_cut: false }
    }
}

enum State {
    /// These lines are a title if a CSV header follows.
    Starting(Vec<Held>),
    /// Each line stands by itself, as JSON or as an access log's.
    Lines,
    Sheet(Box<Sheet>),
}

/// Reads one file.
pub struct Parser<'a> {
    state: State,
    fields: Fields<'a>,
    access_key: Result<access::Field, Flaw>,
    clock: Clock<'a>,
}

impl<'a> Parser<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self {
            state: State::Starting(Vec::new()),
            fields: Fields::new(options.time_field.as_deref(), options.key_field.as_deref()),
            access_key: match options.time_field {
                Some(_) => Err("an access log's time is the one in brackets: leave --time-field out".into()),
                None => access::Field::named(options.key_field.as_deref()),
            },
            clock: Clock::new(options.time_format.as_deref(), &options.time_zone),
        }
    }

    pub fn read(&mut self, line: Line, sink: &mut impl Sink) -> io::Result<()> {
        if line.is_cut {
            self.finish(sink);
            sink.skip(line, TOO_LONG);
            return Ok(());
        }
        let text = line.text.trim_ascii();
        if text.is_empty() {
            return Ok(());
        }
        if let State::Sheet(sheet) = &mut self.state {
            return sheet.read(line, &self.fields, &mut self.clock, sink);
        }
        let entry = json::read(text, &self.fields, &mut self.clock)
            .or_else(|| access::read(text, &self.access_key, &mut self.clock));
        if let State::Starting(title) = &mut self.state {
            if entry.is_none() {
                if let Some(sheet) = Sheet::with_header(line.text, &self.fields) {
                    self.state = State::Sheet(Box::new(sheet));
                    return Ok(());
                }
                if title.len() < MAX_TITLE {
                    title.push(Held::new(line));
                    return Ok(());
                }
            }
            self.finish(sink);
            self.state = State::Lines;
        }
        deliver(entry.unwrap_or(Err(UNKNOWN.into())), line, sink)
    }

    /// Settles the lines that are held.
    pub fn finish(&mut self, sink: &mut impl Sink) {
        match &mut self.state {
            State::Starting(title) => title.drain(..).for_each(|held| sink.skip(held.line(), UNKNOWN)),
            State::Sheet(sheet) => sheet.give_up_open_row(sink),
            State::Lines => {}
        }
    }
}
