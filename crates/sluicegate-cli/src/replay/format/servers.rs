//! The table of servers' own formats.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::time::Zone;

pub struct Format {
    pub name: &'static str,
    pub time_field: &'static str,
    pub zone: Zone,
}

/// The values in one line.
pub struct Parts<'a> {
    pub format: &'static Format,
    pub time: &'a [u8],
    pub client: Option<&'a [u8]>,
    pub user: Option<&'a [u8]>,
    pub agent: Option<&'a [u8]>,
    pub forwarded: Option<&'a [u8]>,
}

pub static COMBINED: Format = Format { name: "combined", time_field: "time_local", zone: Zone::Local };

/// A pattern may match anywhere in a line, so any prefix is passed over. Its groups are named as the fields of
/// [`Parts`], and a space in it stands for any white space.
pub static SERVERS: [Server; 8] = [
    Server::new(
        Format { name: "AWS ALB or ELB", time_field: "time", zone: Zone::Utc },
        r#"(?<time>\d{4}-[\d:.T-]+Z) \S+ (?<client>\S+):\d+ \S+ (?:[-\d.]+ ){7}"(?:[^"]*" "(?<agent>[^"]*)")?"#,
    ),
    Server::new(
        Format { name: "AWS NLB", time_field: "time", zone: Zone::Utc },
        r"tls \d\.\d (?<time>\d{4}-\S+) net/\S+ \S+ (?<client>\S+):\d+ ",
    ),
    Server::new(
        Format { name: "AWS S3", time_field: "time", zone: Zone::Utc },
        concat!(
            r"\[(?<time>\d\d/[^\]]+)\] (?<client>\S+) (?<user>\S+) \S+ [A-Z\d]+\.[A-Z]\S* \S+ ",
            r#"(?:"[^"]*" (?:\S+ ){6}(?:"[^"]*"|-) "(?<agent>[^"]*)")?"#
        ),
    ),
    Server::new(
        Format { name: "HAProxy", time_field: "accept_date", zone: Zone::Local },
        r"(?<client>\S+):\d+ \[(?<time>\d\d/[^\]]+)\] \S+ \S+/\S+ (?:[-+]?\d+/){2,4}[-+]?\d+ ",
    ),
    // Istio adds details after the flags, and the peer's address at the end.
    Server::new(
        Format { name: "Envoy", time_field: "start_time", zone: Zone::Utc },
        concat!(
            r#"\[(?<time>\d{4}-[^\]]+)\] "[^"]*" \d+ \S+ (?:\S+ \S+ )?(?:"[^"]*" ){0,2}(?:[-\d]+ ){4}"#,
            r#""(?<forwarded>[^"]*)" "(?<agent>[^"]*)"(?: (?:"[^"]*" ){3}(?:\S+ ){3}(?<client>\S+):\d+)?"#
        ),
    ),
    Server::new(
        Format { name: "uWSGI", time_field: "ctime", zone: Zone::Local },
        r"\|req: [-\d/]+\] (?<client>\S*) \((?<user>[^)]*)\) \{[^}]*\} \[(?<time>[^\]]+)\]",
    ),
    // The default fields of these two, for rows that have lost their `#Fields:` line.
    Server::new(
        Format { name: "CloudFront", time_field: "time", zone: Zone::Utc },
        concat!(
            r"(?<time>\d{4}-\d\d-\d\d [\d:]{8}) [A-Z]{3}\d\S* \d+ (?<client>\S+) [A-Z]+ (?:\S+ ){4}(?<agent>\S+)",
            r"(?: (?:\S+ ){8}(?<forwarded>\S+))?"
        ),
    ),
    Server::new(
        Format { name: "IIS", time_field: "time", zone: Zone::Utc },
        concat!(
            r"(?<time>\d{4}-\d\d-\d\d [\d:]{8}) (?:\S+ ){0,2}[\da-f.:%]+ [A-Z]+ /\S* \S+ \d+ (?<user>\S+) ",
            r"(?<client>[\da-f]*[.:][\da-f.:%]+) (?:HTTP/\S+ )?(?<agent>\S+)"
        ),
    ),
];

pub struct Server {
    format: Format,
    pattern: &'static str,
    regex: OnceLock<Regex>,
}

impl Server {
    const fn new(format: Format, pattern: &'static str) -> Self {
        Self { format, pattern, regex: OnceLock::new() }
    }

    pub fn split<'a>(&'static self, line: &'a [u8]) -> Option<Parts<'a>> {
        let build = || RegexBuilder::new(&self.pattern.replace(' ', r"\s+")).unicode(false).build();
        let groups = self.regex.get_or_init(|| build().expect("the patterns are valid")).captures(line)?;
        let [time, client, user, agent, forwarded] =
            ["time", "client", "user", "agent", "forwarded"].map(|name| Some(groups.name(name)?.as_bytes()));
        Some(Parts { format: &self.format, time: time?, client, user, agent, forwarded })
    }
}
