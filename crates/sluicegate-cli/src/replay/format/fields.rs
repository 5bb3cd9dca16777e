//! Which JSON field or CSV column has the time, and which the key.

use super::Flaw;

/// The likelier come first, and a server's own before the `@timestamp` that a log shipper adds.
const TIMES: &str = "msec time_iso8601 time_local timestamp ts datetime start_time StartUTC EdgeStartTimestamp \
    requestTimeEpoch event_time TimeGenerated time requestTime created_at epoch unix_time t date";

/// `host` is missing because it more often names the server.
const KEYS: &str = "client_ip request.client_ip remote_addr remote_ip request.remote_ip request.remote_addr \
    httpRequest.remoteIp httpRequest.clientIp http.client_ip network.client.ip client_address client_addr ClientHost \
    remote_address req.remoteAddress req.ip remote_host downstream_remote_address source_ip src_ip c-ip ip ip_address \
    remote client address addr key client_id api_key user_id user username";

/// A name without its case, spaces and punctuation.
pub fn plain(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub struct Fields<'a> {
    pub time: Wanted<'a>,
    pub key: Wanted<'a>,
}

impl<'a> Fields<'a> {
    pub fn new(time: Option<&'a str>, key: Option<&'a str>) -> Self {
        Self { time: Wanted::new("time", time, TIMES), key: Wanted::new("key", key, KEYS) }
    }
}

pub struct Wanted<'a> {
    role: &'static str,
    given: Option<&'a str>,
    plain_names: Vec<String>,
}

impl<'a> Wanted<'a> {
    fn new(role: &'static str, given: Option<&'a str>, usual: &str) -> Self {
        let plain_names =
            given.map_or_else(|| usual.split(' ').map(plain).collect(), |name| vec![plain(name)]);
        Self { role, given, plain_names }
    }

    /// The position of the name that suits best.
    pub fn among(&self, names: &[String]) -> Result<usize, Flaw> {
        if let Some(exact) = names.iter().position(|name| Some(name.as_str()) == self.given) {
            return Ok(exact);
        }
        let names: Vec<_> = names.iter().map(|name| plain(name)).collect();
        let found = self.plain_names.iter().find_map(|wanted| names.iter().position(|name| name == wanted));
        found.ok_or_else(|| match (self.given, self.role) {
            (Some(name), _) => format!("it has no field \"{name}\"").into(),
            (None, role) => format!("no field has a usual name for a {role}; give --{role}-field").into(),
        })
    }
}
