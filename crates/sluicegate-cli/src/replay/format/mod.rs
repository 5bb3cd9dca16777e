//! Finding a time and a key in each line of a log, whatever its format.

mod combined;
mod csv;
mod entry;
mod fields;
mod forwarded;
mod json;
mod prefix;
mod servers;
mod text;
mod time;
mod unwrap;
mod w3c;

use std::io;

use jiff::tz::TimeZone;

use self::csv::Sheet;
pub use self::entry::{Entry, Sink, Source};
use self::entry::{Flaw, deliver};
use self::fields::Fields;
use self::text::TextReader;
use self::time::Clock;
use self::unwrap::LineReader;
use super::addresses::Proxies;
use super::lines::{Held, Line};

/// The most lines above a header that are taken for its title.
const MAX_TITLE: usize = 20;
const TOO_LONG: &str = "it is longer than 1 MB";
const UNKNOWN: &str = "it is not a line of a known access log, a one-line JSON object, or a CSV header with the \
                       columns of --time-field and --key-field";

#[derive(clap::Args)]
#[command(next_help_heading = "Reading the logs")]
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
    /// Proxies whose X-Forwarded-For is believed, such as 10.0.0.0/8, or their number
    #[arg(long, value_name = "NETWORKS")]
    pub trusted_proxies: Option<Proxies>,
}

/// The latest header, which says how to read the rows under it.
enum Header {
    Csv(Box<Sheet>),
    W3c(w3c::Header),
}

/// Reads one file.
pub struct Parser<'a> {
    /// The file's first lines, which are a title if a header follows. `None` after them.
    title: Option<Vec<Held>>,
    header: Option<Header>,
    lines: LineReader<'a>,
}

impl<'a> Parser<'a> {
    pub fn new(options: &'a Options) -> Self {
        let (time, key) = (options.time_field.as_deref(), options.key_field.as_deref());
        let writes_forwarded = options.trusted_proxies.as_ref().is_some_and(|it| it.writes_forwarded);
        let lines = LineReader {
            fields: Fields::new(time, key, writes_forwarded),
            text: TextReader::new(time, key),
            clock: Clock::new(options.time_format.as_deref(), &options.time_zone),
        };
        Self { title: Some(Vec::new()), header: None, lines }
    }

    pub fn read(&mut self, line: Line, sink: &mut impl Sink) -> io::Result<()> {
        let text = line.text.trim_ascii();
        if line.is_cut {
            self.finish(sink);
            sink.skip(line, if json::is_document(text) { json::NOT_ONE_OBJECT } else { TOO_LONG });
            return Ok(());
        }
        if text.is_empty() {
            return Ok(());
        }
        let row_flaw = match &mut self.header {
            None => None,
            Some(Header::Csv(sheet)) => sheet.read(line, &mut self.lines.clock, sink)?,
            Some(Header::W3c(header)) => header.read(line, &mut self.lines.clock, sink)?,
        };
        if self.header.is_some() && row_flaw.is_none() {
            return Ok(());
        }
        match self.lines.read(text) {
            Some(entry) => {
                self.end_title(sink);
                deliver(entry.map_err(|flaw| row_flaw.unwrap_or(flaw)), line, sink)
            }
            None => {
                self.read_other(line, row_flaw, sink);
                Ok(())
            }
        }
    }

    /// Takes a line that is no request.
    fn read_other(&mut self, line: Line, row_flaw: Option<Flaw>, sink: &mut impl Sink) {
        let (text, fields) = (line.text.trim_ascii(), &self.lines.fields);
        let sheet = || Sheet::with_header(line.text, fields).map(|sheet| Header::Csv(Box::new(sheet)));
        if let Some(header) = w3c::Header::new(text, fields).map(Header::W3c).or_else(sheet) {
            (self.title, self.header) = (None, Some(header));
        } else if !w3c::is_directive(text) && !unwrap::is_separator(text) {
            if let Some(title) = self.title.as_mut().filter(|title| title.len() < MAX_TITLE) {
                return title.push(Held::new(line));
            }
            self.end_title(sink);
            sink.skip(line, row_flaw.as_deref().unwrap_or(why_unknown(text)));
        }
    }

    fn end_title(&mut self, sink: &mut impl Sink) {
        for held in self.title.take().into_iter().flatten() {
            sink.skip(held.line(), why_unknown(held.text.trim_ascii()));
        }
    }

    /// Settles the lines that are held.
    pub fn finish(&mut self, sink: &mut impl Sink) {
        self.end_title(sink);
        if let Some(Header::Csv(sheet)) = &mut self.header {
            sheet.give_up_open_row(sink);
        }
    }
}

fn why_unknown(line: &[u8]) -> &'static str {
    if json::is_document(line) { json::NOT_ONE_OBJECT } else { UNKNOWN }
}
