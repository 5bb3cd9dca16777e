//! What a provider's response says about its limits. A header that can't be read is left out.

use std::time::{Duration, SystemTime};

use jiff::{SignedDuration, Timestamp};
use sfv::{ListEntry, Parser};

/// A clock that is further than this from the response's `Date` is wrong, so the provider's times are measured from that.
const MAX_CLOCK_ERROR: Duration = Duration::from_secs(2);
/// A number of seconds above this is a Unix time, and one a thousand times larger is in milliseconds.
const EARLIEST_UNIX_TIME: f64 = 1e9;
/// Anthropic rounds the tokens that are left to the nearest thousand.
const ANTHROPIC_ROUNDING: u64 = 500;

/// The names of a header with what is left and of one with the time until more comes, and what they count.
const PAIRS: [(&str, &str, Unit); 10] = [
    ("ratelimit-remaining", "ratelimit-reset", Unit::Requests),
    ("x-ratelimit-remaining", "x-ratelimit-reset", Unit::Requests),
    ("x-rate-limit-remaining", "x-rate-limit-reset", Unit::Requests),
    ("x-ratelimit-remaining-requests", "x-ratelimit-reset-requests", Unit::Requests),
    ("x-ratelimit-remaining-tokens", "x-ratelimit-reset-tokens", Unit::Tokens),
    ("x-ratelimit-remaining-project-tokens", "x-ratelimit-reset-project-tokens", Unit::Other),
    ("anthropic-ratelimit-requests-remaining", "anthropic-ratelimit-requests-reset", Unit::Requests),
    ("anthropic-ratelimit-tokens-remaining", "anthropic-ratelimit-tokens-reset", Unit::Tokens),
    ("anthropic-ratelimit-input-tokens-remaining", "anthropic-ratelimit-input-tokens-reset", Unit::Other),
    ("anthropic-ratelimit-output-tokens-remaining", "anthropic-ratelimit-output-tokens-reset", Unit::Other),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    Requests,
    Tokens,
    /// Something that none of the client's limits is known to count.
    Other,
}

/// One of the provider's limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Quota {
    pub(super) unit: Unit,
    pub(super) remaining: u64,
    /// How much more may really be left.
    pub(super) rounding: u64,
    pub(super) reset: Option<Duration>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Advice {
    /// This comes from `retry-after-ms` if that can be read, and otherwise from `Retry-After`.
    pub(super) retry_after: Option<Duration>,
    pub(super) quotas: Vec<Quota>,
}

impl Advice {
    /// `headers` has a line of `Name: value` for each.
    pub(super) fn read(headers: &str, now: SystemTime) -> Self {
        let fields = headers.lines().filter_map(|line| line.split_once(':'));
        let mut headers =
            Headers { fields: fields.map(|(name, value)| (name.trim(), value.trim())).collect(), now };
        if let Some(date) = headers.first("date").and_then(|date| httpdate::parse_http_date(date).ok())
            && now.duration_since(date).unwrap_or_else(|ahead| ahead.duration()) > MAX_CLOCK_ERROR
        {
            headers.now = date;
        }
        let in_milliseconds =
            headers.first("retry-after-ms").and_then(number).and_then(|ms| seconds(ms / 1000.0));
        let paired = PAIRS.iter().filter_map(|&(remaining, reset, unit)| {
            let rounding = if remaining.starts_with("anthropic") && unit != Unit::Requests {
                ANTHROPIC_ROUNDING
            } else {
                0
            };
            let reset = headers.time(&format!("{reset}-after")).or_else(|| headers.time(reset));
            Some(Quota { unit, remaining: number(headers.first(remaining)?)? as u64, rounding, reset })
        });
        Self {
            retry_after: in_milliseconds.or_else(|| headers.time("retry-after")),
            quotas: paired.chain(headers.all("ratelimit").flat_map(ietf_quotas)).collect(),
        }
    }

    /// When the last of the quotas that are used up has room again.
    pub(super) fn until_room(&self) -> Option<Duration> {
        self.quotas.iter().filter(|quota| quota.remaining == 0).filter_map(|quota| quota.reset).max()
    }
}

struct Headers<'a> {
    fields: Vec<(&'a str, &'a str)>,
    /// By the provider's clock.
    now: SystemTime,
}

impl Headers<'_> {
    fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.fields.iter().filter(move |(other, _)| other.eq_ignore_ascii_case(name)).map(|&(_, value)| value)
    }

    fn first(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// The wait that a header names: as seconds, a Unix time, a date, or a duration such as `6m0s`.
    fn time(&self, name: &str) -> Option<Duration> {
        let text = self.first(name)?;
        let time = match number(text) {
            Some(number) if number < EARLIEST_UNIX_TIME => return seconds(number),
            Some(number) if number < EARLIEST_UNIX_TIME * 1000.0 => {
                SystemTime::UNIX_EPOCH.checked_add(seconds(number)?)
            }
            Some(number) => SystemTime::UNIX_EPOCH.checked_add(seconds(number / 1000.0)?),
            None => httpdate::parse_http_date(text)
                .ok()
                .or_else(|| text.parse::<Timestamp>().ok()?.try_into().ok()),
        };
        let duration = || text.parse::<SignedDuration>().ok()?.try_into().ok();
        time.map(|time| time.duration_since(self.now).unwrap_or_default()).or_else(duration)
    }
}

/// From the IETF's `RateLimit`. Its revisions have `"name";r=5;t=30`, the same with `a` and `w`, or `remaining=5, reset=30`.
fn ietf_quotas(value: &str) -> Vec<Quota> {
    let whole = |item: &sfv::BareItem| u64::try_from(i64::from(item.as_integer()?)).ok();
    let quota = |remaining: Option<u64>, reset: Option<u64>| {
        Some(Quota {
            unit: Unit::Requests,
            remaining: remaining?,
            rounding: 0,
            reset: reset.map(Duration::from_secs),
        })
    };
    if let Ok(list) = Parser::new(value).parse::<sfv::List>() {
        let of_entry = |entry: &ListEntry| {
            let parameter = |names: [&str; 2]| {
                names.into_iter().find_map(|name| whole(item_of(entry)?.params.get(name)?))
            };
            quota(parameter(["r", "a"]), parameter(["t", "w"]))
        };
        return list.iter().filter_map(of_entry).collect();
    }
    let members = Parser::new(value).parse::<sfv::Dictionary>().unwrap_or_default();
    let member = |name: &str| whole(&item_of(members.get(name)?)?.bare_item);
    Vec::from_iter(quota(member("remaining"), member("reset")))
}

fn item_of(entry: &ListEntry) -> Option<&sfv::Item> {
    if let ListEntry::Item(item) = entry { Some(item) } else { None }
}

/// Azure sends -1 for a figure that it doesn't know.
fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

fn seconds(number: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fri, 15 Jan 2027 08:00:00 GMT.
    const NOW: Duration = Duration::from_secs(1_800_000_000);

    fn read(headers: &str) -> Advice {
        Advice::read(headers, SystemTime::UNIX_EPOCH + NOW)
    }

    #[test]
    fn a_wait_is_read_in_each_form() {
        for (headers, millis) in [
            ("Retry-After: 2", 2000),
            ("retry-after:  1.5 \r\n", 1500),
            ("Retry-After: 9\nRETRY-AFTER-MS: 250", 250),
            ("Retry-After: 9\nretry-after-ms: soon", 9000),
            ("Retry-After: Fri, 15 Jan 2027 08:00:30 GMT", 30_000),
            ("Retry-After: Friday, 15-Jan-27 08:00:30 GMT", 30_000),
            ("Retry-After: Fri, 15 Jan 2027 07:00:00 GMT", 0),
            ("Date: Fri, 15 Jan 2027 09:00:00 GMT\nRetry-After: Fri, 15 Jan 2027 09:00:07 GMT", 7000),
            ("Date: Fri, 15 Jan 2027 07:59:59 GMT\nRetry-After: Fri, 15 Jan 2027 08:00:07 GMT", 7000),
        ] {
            assert_eq!(read(headers).retry_after, Some(Duration::from_millis(millis)), "{headers}");
        }
    }

    #[test]
    fn each_providers_quota_is_read() {
        use Unit::{Other, Requests, Tokens};
        for (headers, expected) in [
            (
                r#"RateLimit: "burst";r=5;t=30, "day";r=0;t=600"#,
                vec![(Requests, 5, 30_000), (Requests, 0, 600_000)],
            ),
            (r#"RateLimit: "api";a=5;w=30"#, vec![(Requests, 5, 30_000)]),
            ("RateLimit: limit=100, remaining=5, reset=30", vec![(Requests, 5, 30_000)]),
            ("RateLimit-Remaining: 5\nRateLimit-Reset: 30", vec![(Requests, 5, 30_000)]),
            ("x-ratelimit-remaining: 5\nx-ratelimit-reset: 1800000030", vec![(Requests, 5, 30_000)]),
            ("X-Rate-Limit-Remaining: 5.0\nX-Rate-Limit-Reset: 1800000030000", vec![(Requests, 5, 30_000)]),
            (
                "X-RateLimit-Remaining: 5\nX-RateLimit-Reset: 1\nX-RateLimit-Reset-After: 0.25",
                vec![(Requests, 5, 250)],
            ),
            (
                "x-ratelimit-remaining-requests: 59\nx-ratelimit-reset-requests: 20ms\n\
                 x-ratelimit-remaining-tokens: 1499\nx-ratelimit-reset-tokens: 6m0.5s",
                vec![(Requests, 59, 20), (Tokens, 1499, 360_500)],
            ),
            (
                "anthropic-ratelimit-tokens-remaining: 8000\nanthropic-ratelimit-tokens-reset: 2027-01-15T08:00:12Z\n\
                 anthropic-ratelimit-output-tokens-remaining: 0\n\
                 anthropic-ratelimit-output-tokens-reset: 2027-01-15T09:00:03+01:00",
                vec![(Tokens, 8000, 12_000), (Other, 0, 3000)],
            ),
        ] {
            let found = read(headers)
                .quotas
                .into_iter()
                .map(|it| (it.unit, it.remaining, it.reset.unwrap().as_millis()));
            assert_eq!(found.collect::<Vec<_>>(), expected, "{headers}");
        }
    }

    #[test]
    fn a_header_that_cant_be_read_says_nothing() {
        for value in
            ["", "-1", "soon", "NaN", "inf", "1e999", "-5s", "3, 4", "\u{0}", r#""a";r=-1;t=5"#, "(", "５"]
        {
            let names =
                ["retry-after", "retry-after-ms", "ratelimit", "x-ratelimit-remaining-tokens", "date"];
            assert_eq!(
                read(&names.map(|name| format!("{name}: {value}\n")).concat()),
                Advice::default(),
                "{value}"
            );
        }
    }
}
