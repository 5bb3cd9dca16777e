//! StackExchange.Redis's connection strings, such as Azure gives: `HOST:6380,password=SECRET,ssl=True`.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::password;
use crate::model::Error;

const MEMCACHED_PORT: u16 = 11211;
/// That client's names for options that a URL has.
const RENAMED: [(&str, &str); 4] =
    [("password", "password"), ("user", "username"), ("defaultdatabase", "db"), ("sslhost", "server_name")];
const OWN: [&str; 11] = [
    "prefix",
    "prefetch",
    "timeout",
    "on_error",
    "clock",
    "ca",
    "cert",
    "key",
    "verify",
    "sentinel_user",
    "sentinel_password",
];
const FOR_TLS: [&str; 5] = ["sslHost", "ca", "cert", "key", "verify"];
/// These tune that client's own connections, and say nothing about where the counts are.
const IGNORED: &str = "abortconnect allowadmin asynctimeout channelprefix checkcertificaterevocation configchannel \
    configcheckseconds connectretry connecttimeout highintegrity keepalive name protocol proxy resolvedns responsetimeout \
    setlib sslprotocols synctimeout tiebreaker version writebuffer";

/// The same store as a URL, or `None` if the text is no connection string.
pub(super) fn to_url(text: &str) -> Result<Option<String>, Error> {
    let (mut hosts, mut query, mut master, mut is_tls) = (Vec::new(), Vec::new(), None, false);
    let (mut has_password, mut is_recognized, mut fault, mut portless) = (false, false, None, None);
    let (mut slip, mut tls_option) = (None, None);
    for (position, part) in (1..).zip(text.split(',').map(str::trim)).filter(|(_, part)| !part.is_empty()) {
        let Some((name, value)) = part.split_once('=') else {
            is_recognized |= port(part).is_some_and(|port| port != MEMCACHED_PORT);
            portless = portless.or(port(part).is_none().then_some(position));
            hosts.push(part);
            continue;
        };
        let (name, value) = (name.trim().to_ascii_lowercase(), value.trim());
        slip = slip.or((!password::is_option(&name) && password::is_inside(value)).then_some(position));
        tls_option = tls_option.or(FOR_TLS.into_iter().find(|option| option.eq_ignore_ascii_case(&name)));
        let encoded = utf8_percent_encode(value, NON_ALPHANUMERIC);
        match (&*name, RENAMED.iter().find(|(theirs, _)| *theirs == name)) {
            (_, Some((_, ours))) => query.push(format!("{ours}={encoded}")),
            ("ssl", _) if value.eq_ignore_ascii_case("true") => is_tls = true,
            ("ssl", _) if value.eq_ignore_ascii_case("false") => is_tls = false,
            ("servicename", _) => master = Some(encoded.to_string()),
            _ if OWN.contains(&&*name) => query.push(format!("{name}={encoded}")),
            // An option such as `$CLIENT=` keeps that client from using a command.
            _ if IGNORED.split(' ').any(|ignored| ignored == name)
                || name.starts_with('$') && value.is_empty() => {}
            _ => {
                fault.get_or_insert(position);
                continue;
            }
        }
        (is_recognized, has_password) = (true, has_password || name.ends_with("password"));
    }
    if !is_recognized || hosts.is_empty() || hosts.iter().any(|host| host.contains(['/', '?', '#', '@'])) {
        return Ok(None);
    }
    if let Some(position) = slip {
        fail!(
            "part {position} of the connection string has a password inside it: put commas between options"
        );
    }
    // What follows a comma in a password must not be shown as a host.
    if let Some(position) = fault.or(portless.filter(|_| has_password && hosts.len() > 1)) {
        fail!(
            "part {position} of the connection string is neither HOST:PORT nor an option that is known here: for a password \
             that has a comma, write a redis:// URL"
        );
    }
    if let Some(option) = tls_option.filter(|_| !is_tls) {
        fail!("{option}= is for TLS: add ssl=True to the connection string");
    }
    let (variant, default_port) = match (&master, hosts.len()) {
        (Some(_), _) => ("+sentinel", 26379),
        (None, count) => (if count > 1 { "+cluster" } else { "" }, if is_tls { 6380 } else { 6379 }),
    };
    let with_port = |host: &&str| {
        if port(host).is_some() { (*host).to_owned() } else { format!("{host}:{default_port}") }
    };
    let (family, hosts) =
        (if is_tls { "rediss" } else { "redis" }, Vec::from_iter(hosts.iter().map(with_port)));
    Ok(Some(format!(
        "{family}{variant}://{}/{}?{}",
        hosts.join(","),
        master.unwrap_or_default(),
        query.join("&")
    )))
}

fn port(host: &str) -> Option<u16> {
    host.rsplit_once(':')?.1.parse().ok()
}
