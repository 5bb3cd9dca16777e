//! Which JSON field or column has the time, and which the key. In each list of names, the likelier come first.

use std::borrow::Cow;

use super::entry::{Entry, Flaw, Source};
use super::time::{Clock, Zone};

/// A server's own times. They beat the `@timestamp` that a log shipper adds.
const TIMES: &str = "msec time_iso8601 time_local timestamp(ms) timestamp ts datetime start_time StartUTC StartLocal \
    EdgeStartTimestamp requestTimeEpoch event_time TimeGenerated time requestTime";
/// These may be the times of other things, so `@timestamp` beats them.
const VAGUE_TIMES: &str = "created_at epoch unix_time t date";

/// `host` is missing because it more often names the server. Traefik's `ClientAddr` is the proxy's.
const ADDRESSES: &str = "client_ip request.client_ip remote_addr remote_ip request.remote_ip request.remote_addr \
    httpRequest.remoteIp httpRequest.clientIp http.client_ip network.client.ip ClientHost client_address client_addr \
    remote_address req.remoteAddress req.ip remote_host downstream_remote_address source_ip src_ip c-ip ip ip_address \
    remote client address addr";
const ACCOUNTS: &str = "key client_id api_key user_id user username";

/// A name without its case, spaces and punctuation.
pub fn plain(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The names to look for.
pub struct Fields<'a> {
    time: Option<&'a str>,
    key: Option<&'a str>,
    writes_forwarded: bool,
    times: Vec<String>,
    vague_times: Vec<String>,
    addresses: Vec<String>,
    accounts: Vec<String>,
}

impl<'a> Fields<'a> {
    pub fn new(time: Option<&'a str>, key: Option<&'a str>, writes_forwarded: bool) -> Self {
        let [times, vague_times, addresses, accounts] =
            [TIMES, VAGUE_TIMES, ADDRESSES, ACCOUNTS].map(|names| names.split(' ').map(plain).collect());
        Self { time, key, writes_forwarded, times, vague_times, addresses, accounts }
    }

    pub fn columns(&self, format: &'static str, names: &[String], zone: Zone) -> Result<Columns, Flaw> {
        let plains: Vec<_> = names.iter().map(|name| plain(name)).collect();
        let find = |is_wanted: &dyn Fn(&str) -> bool| plains.iter().position(|name| is_wanted(name));
        let shipped = (0..names.len()).find(|&at| names[at].starts_with('@') && plains[at] == "timestamp");
        let best = |usual: &[String], parent: &str| {
            let is_at =
                |at: usize, name: &str| Some(at) != shipped && plains[at].strip_prefix(parent) == Some(name);
            usual.iter().find_map(|name| (0..names.len()).find(|&at| is_at(at, name)))
        };
        let given = |wanted: &str| {
            let (exact, loose) = (names.iter().position(|name| name == wanted), plain(wanted));
            exact
                .or_else(|| find(&|name| name == loose))
                .ok_or_else(|| format!("it has no field \"{wanted}\""))
        };
        let missing = |role| format!("no field has a usual name for a {role}; give --{role}-field");

        let listed = find(&|name| name.ends_with("xforwardedfor") || matches!(name, "forwardedfor" | "xff"));
        let header =
            listed.filter(|_| !self.writes_forwarded).or_else(|| find(&|name| name.ends_with("forwarded")));
        let key = match self.key {
            Some(wanted) => given(wanted)?,
            None => best(&self.addresses, "")
                .or_else(|| best(&self.accounts, ""))
                .or(listed)
                .ok_or_else(|| missing("key"))?,
        };
        // A shipper may put the server's fields into an object of their own.
        let beside_key = || best(&self.times, &plain(names[key].rsplit_once('.')?.0));
        let time = match self.time {
            Some(wanted) => given(wanted)?,
            None => best(&self.times, "")
                .or_else(|| shipped.map(|shipped| beside_key().unwrap_or(shipped)))
                .or_else(|| best(&self.vague_times, ""))
                .ok_or_else(|| missing("time"))?,
        };
        Ok(Columns {
            format,
            zone: if plains[time] == "timelocal" { Zone::Local } else { zone },
            time,
            date: find(&|name| matches!(name, "date" | "datelocal")).filter(|&date| date != time),
            shipped: shipped.filter(|_| self.time.is_none()),
            key,
            forwarded: header.filter(|_| self.addresses.contains(&plains[key])),
            expects_address: self.key.is_none() && !self.accounts.contains(&plains[key]),
        })
    }
}

/// Where a record has the values that make a request.
pub struct Columns {
    format: &'static str,
    zone: Zone,
    time: usize,
    /// The day, for when `time` has only the time of day.
    date: Option<usize>,
    /// `@timestamp`, for when `time` turns out to be a duration.
    shipped: Option<usize>,
    pub key: usize,
    forwarded: Option<usize>,
    expects_address: bool,
}

impl Columns {
    pub fn entry<'a>(
        &self,
        names: &'a [String],
        value: impl Fn(usize) -> Cow<'a, [u8]>,
        clock: &mut Clock,
    ) -> Result<Entry<'a>, Flaw> {
        let (time, time_column) = self.time(&value, clock)?;
        let name = |at: usize| Cow::from(&names[at]);
        let trimmed = |at| match value(at) {
            Cow::Borrowed(text) => Cow::from(text.trim_ascii()),
            Cow::Owned(text) => text.trim_ascii().to_vec().into(),
        };
        Ok(Entry {
            time,
            key: trimmed(self.key),
            forwarded: self.forwarded.map(trimmed).unwrap_or_default(),
            expects_address: self.expects_address,
            source: Source {
                format: self.format,
                key_field: name(self.key),
                forwarded_field: self.forwarded.map(name),
                time_field: name(time_column),
            },
        })
    }

    /// The time, and the column that had it.
    pub fn time<'a>(
        &self,
        value: impl Fn(usize) -> Cow<'a, [u8]>,
        clock: &mut Clock,
    ) -> Result<(u64, usize), Flaw> {
        let text = value(self.time);
        let is_time_of_day = text.iter().take(3).any(|&byte| byte == b':');
        let time = match self.date.filter(|_| is_time_of_day) {
            Some(date) => clock.read(&[&*value(date), b" ", &*text].concat(), self.zone),
            None => clock.read(&text, self.zone),
        };
        match (time, self.shipped) {
            (Err(_), Some(shipped)) if !text.contains(&b':') => {
                Ok((clock.read(&value(shipped), self.zone)?, shipped))
            }
            (time, _) => Ok((time?, self.time)),
        }
    }
}
