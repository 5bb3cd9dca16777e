//! Redis and Memcached URLs. They may list several hosts, which the `url` crate can't read as a whole.

use std::fmt;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use rustls::pki_types::ServerName;
use sluicegate_core::quote;
use url::Host;

use super::{Address, FORMS, Place, local, unknown};
use crate::model::Error;

const MAX_PREFIX: usize = 128;
/// No message about one of these quotes its value.
pub(super) const TLS_OPTIONS: [&str; 12] = [
    "ssl",
    "tls",
    "ca",
    "cert",
    "key",
    "server_name",
    "verify",
    "ssl_ca_certs",
    "ssl_certfile",
    "ssl_keyfile",
    "ssl_cert_reqs",
    "ssl_check_hostname",
];
const ESCAPES: &str = "in a password, write %40 for @, %2F for /, %3F for ? and %23 for #";

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Servers {
    Redis(Box<RedisServers>),
    Memcached(Vec<Address>),
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct RedisServers {
    pub(crate) kind: RedisKind,
    /// At least one.
    pub(crate) addresses: Vec<Address>,
    pub(crate) user: User,
    pub(crate) database: u32,
    pub(crate) tls: Option<TlsSettings>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum RedisKind {
    Single,
    /// With the Sentinels' own user.
    Sentinel {
        master: String,
        user: User,
    },
    Cluster,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct User {
    pub(crate) name: Option<Vec<u8>>,
    pub(crate) password: Option<Vec<u8>>,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct TlsSettings {
    pub(crate) ca: Option<PathBuf>,
    pub(crate) cert: Option<PathBuf>,
    pub(crate) key: Option<PathBuf>,
    pub(crate) server_name: Option<String>,
    pub(crate) is_unverified: bool,
}

/// `rest` is what follows `scheme://`.
pub(super) fn parse(scheme: &str, rest: &str) -> Result<Place, Error> {
    let (family, variant) = match scheme.split_once('+').unwrap_or((scheme, "")) {
        ("valkey", variant) => ("redis", variant),
        ("valkeys", variant) => ("rediss", variant),
        ("unix", "") => ("redis", "unix"),
        other => other,
    };
    if !matches!(
        (family, variant),
        ("memcached", "") | ("redis", "unix") | ("redis" | "rediss", "" | "sentinel" | "cluster")
    ) {
        fail!(
            "{} is not a kind of store: write {FORMS}; Redis also has rediss://, redis+unix://, redis+sentinel:// and redis+cluster://",
            quote(scheme)
        );
    }
    let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    if tail.contains(['@', '#']) {
        fail!("the store URL has an @ or a # after its host: there and {ESCAPES}");
    }
    let (user, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
    if user.split_once('@').is_some_and(|(_, rest)| rest.contains(',')) {
        fail!("the store URL has a login for more than one host: give it once, before the first; {ESCAPES}");
    }
    let path = tail.split('?').next().unwrap_or_default();
    let servers = match family {
        "memcached" if !user.is_empty() => {
            fail!("a Memcached URL takes no user or password: SASL is not supported")
        }
        "memcached" => {
            let addresses = addresses(hosts, 11211)?;
            if !matches!(path, "" | "/") {
                fail!("a Memcached URL has nothing after its hosts: write memcached://HOST:PORT,HOST:PORT");
            }
            Servers::Memcached(addresses)
        }
        _ => {
            let (name, password) = user.split_once(':').unwrap_or((user, ""));
            let bytes = |text: &str| Some(percent_decode_str(text).collect()).filter(|_| !text.is_empty());
            if !user.is_empty() && !user.contains(':') {
                fail!(
                    "what is before the @ in the store URL needs a colon: write :PASSWORD@ or USER:PASSWORD@"
                );
            }
            let (kind, addresses, database) = redis(variant, hosts, path)?;
            let user = User { name: bytes(name), password: bytes(password) };
            let tls = (family == "rediss").then(TlsSettings::default);
            Servers::Redis(RedisServers { kind, addresses, user, database, tls }.into())
        }
    };
    Ok(Place::Remote { servers, prefix: "sluicegate:".to_owned() })
}

fn redis(variant: &str, hosts: &str, path: &str) -> Result<(RedisKind, Vec<Address>, u32), Error> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    if variant == "unix" {
        if !hosts.is_empty() || path.len() < 2 {
            fail!("a Unix socket needs its absolute path: write redis+unix:///PATH");
        }
        return Ok((RedisKind::Single, vec![Address::Unix(decoded(path).into())], 0));
    }
    let addresses = addresses(hosts, if variant == "sentinel" { 26379 } else { 6379 })?;
    let path = path.trim().trim_matches('/');
    let (kind, number) = match variant {
        "sentinel" if path.is_empty() => {
            fail!("the master's name is missing: write redis+sentinel://HOST,HOST/MASTER")
        }
        "sentinel" if path.contains('=') => {
            fail!("the master's name has an = in it: put a ? before the first option")
        }
        "sentinel" => {
            let (master, number) = path.split_once('/').unwrap_or((path, ""));
            (RedisKind::Sentinel { master: decoded(master), user: User::default() }, number)
        }
        "cluster" if !matches!(path, "" | "0") => {
            fail!("a Cluster has only database 0: end the URL with its hosts")
        }
        "cluster" => (RedisKind::Cluster, ""),
        _ if addresses.len() > 1 => fail!("several Redis hosts need redis+cluster:// or redis+sentinel://"),
        _ => (RedisKind::Single, path),
    };
    Ok((kind, addresses, if number.is_empty() { 0 } else { database(number)? }))
}

/// In order and without repeats, so that one set of servers is one store however it is listed.
fn addresses(hosts: &str, default_port: u16) -> Result<Vec<Address>, Error> {
    let mut addresses = Vec::new();
    for text in hosts.split(',').map(str::trim).filter(|text| !text.is_empty()) {
        let (host, port) =
            text.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((text, ""));
        let port = match port.parse() {
            _ if port.is_empty() => default_port,
            Ok(port @ 1..) => port,
            _ => fail!("a port in the store URL is not a number from 1 to 65535: write HOST:PORT; {ESCAPES}"),
        };
        let host = if host.is_empty() { "localhost" } else { host };
        // The parser is built without Unicode's tables, and asserts that it needs none.
        let host = match (host.is_ascii() && !host.contains('%')).then(|| Host::parse(host)) {
            Some(Ok(Host::Ipv6(address))) => address.to_string(),
            Some(Ok(Host::Ipv4(address))) => address.to_string(),
            Some(Ok(Host::Domain(name)))
                if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte)) =>
            {
                name
            }
            _ => fail!(
                "a host in the store URL is not valid: put commas between hosts, an IPv6 address in brackets, and :PASSWORD@ first"
            ),
        };
        addresses.push(Address::Tcp(host, port));
    }
    addresses.sort();
    addresses.dedup();
    if addresses.is_empty() {
        addresses.push(Address::Tcp("localhost".to_owned(), default_port));
    }
    Ok(addresses)
}

fn database(text: &str) -> Result<u32, Error> {
    text.parse().map_err(|_| Error::config("the database in the store URL must be a whole number, such as 0"))
}

fn server_name(text: &str) -> Result<String, Error> {
    match ServerName::try_from(text.trim()) {
        Ok(name) => Ok(name.to_str().to_ascii_lowercase()),
        Err(_) => fail!("the store option server_name must be a host's name or address, with no port"),
    }
}

/// Takes redis-py's words too. To a client, its `optional` means `required`.
fn verifies(option: &str, text: &str) -> Result<bool, Error> {
    match text.trim().to_ascii_lowercase().trim_start_matches("ssl.").trim_start_matches("cert_") {
        "on" | "true" | "required" | "optional" => Ok(true),
        "off" | "false" | "none" => Ok(false),
        _ if option == "verify" => fail!("the store option verify must be on or off"),
        _ => fail!("the store option {option} must be required, optional or none"),
    }
}

fn is_true(option: &str, text: &str) -> Result<bool, Error> {
    match &*text.trim().to_ascii_lowercase() {
        "true" | "on" | "yes" | "1" => Ok(true),
        "false" | "off" | "no" | "0" => Ok(false),
        _ => fail!("the store option {option} must be true or false"),
    }
}

/// A URL may have both our name and redis-py's for one setting.
pub(super) fn check_tls_options_agree(options: &[(String, String)]) -> Result<(), Error> {
    let value = |wanted: &str| options.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.trim());
    for (ours, theirs) in [("ca", "ssl_ca_certs"), ("cert", "ssl_certfile"), ("key", "ssl_keyfile")] {
        if value(ours).zip(value(theirs)).is_some_and(|(one, other)| one != other) {
            fail!("the store options {ours} and {theirs} name different files: keep one");
        }
    }
    let verifies = |option| value(option).map(|text| verifies(option, text)).transpose();
    let is_verified = match (verifies("verify")?, verifies("ssl_cert_reqs")?) {
        (Some(ours), Some(theirs)) if ours != theirs => {
            fail!("the store options verify and ssl_cert_reqs contradict each other: keep one")
        }
        (ours, theirs) => ours.or(theirs).unwrap_or(true),
    };
    match value("ssl_check_hostname").map(|text| is_true("ssl_check_hostname", text)).transpose()? {
        Some(false) if is_verified => fail!(
            "ssl_check_hostname=false is not supported while certificates are verified: in its place write \
             server_name=NAME with the name that the certificate is for, or verify=off to take any certificate"
        ),
        Some(true) if !is_verified => {
            fail!("ssl_check_hostname=true needs verification, which the store URL turns off: keep one")
        }
        _ => Ok(()),
    }
}

pub(super) fn prefix(text: &str) -> Result<String, Error> {
    if text.len() > MAX_PREFIX || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
        fail!("a prefix is up to {MAX_PREFIX} printable ASCII characters with no space, not {}", quote(text));
    }
    Ok(text.to_owned())
}

impl Servers {
    pub(super) fn set(&mut self, option: &str, value: &str) -> Result<(), Error> {
        let Self::Redis(redis) = self else { return Err(unknown(option, "prefix, prefetch")) };
        let path = || Some(PathBuf::from(value.trim()));
        match (option, &mut redis.kind, &mut redis.tls) {
            ("db", RedisKind::Single | RedisKind::Sentinel { .. }, _) => match database(value.trim())? {
                number if redis.database == 0 || redis.database == number => redis.database = number,
                _ => fail!("the store URL names two databases: keep one"),
            },
            ("sentinel_user", RedisKind::Sentinel { user, .. }, _) => user.name = Some(value.trim().into()),
            ("sentinel_password", RedisKind::Sentinel { user, .. }, _) => user.password = Some(value.into()),
            ("username", ..) if redis.user.name.is_none() => redis.user.name = Some(value.trim().into()),
            ("password", ..) if redis.user.password.is_none() => redis.user.password = Some(value.into()),
            ("username" | "password", ..) => {
                fail!("the store URL has a {option} before its host and among its options: keep one")
            }
            // ioredis needs this to try IPv6. Every address of a name is tried here.
            ("family", ..) if matches!(value.trim(), "0" | "4" | "6") => {}
            ("family", ..) => fail!("the store option family must be 0, 4 or 6"),
            // redis-py's choice of RESP2 or RESP3. Every server speaks RESP2, and the answers are the same.
            ("protocol", ..) if matches!(value.trim(), "2" | "3") => {}
            ("protocol", ..) => fail!("the store option protocol must be 2 or 3"),
            ("ssl" | "tls", _, tls) => match (is_true(option, value)?, tls.is_some()) {
                (true, false) => {
                    fail!("{option}= doesn't turn TLS on: begin the URL with rediss:// in place of redis://")
                }
                (false, true) => {
                    fail!("{option}= doesn't turn TLS off: begin the URL with redis:// in place of rediss://")
                }
                _ => {}
            },
            // `check_tls_options_agree` refuses a value that would change anything.
            ("ssl_check_hostname", _, Some(_)) => {}
            ("ca" | "ssl_ca_certs", _, Some(tls)) => tls.ca = path(),
            ("cert" | "ssl_certfile", _, Some(tls)) => tls.cert = path(),
            ("key" | "ssl_keyfile", _, Some(tls)) => tls.key = path(),
            ("server_name", _, Some(tls)) => tls.server_name = Some(server_name(value)?),
            ("verify" | "ssl_cert_reqs", _, Some(tls)) => tls.is_unverified = !verifies(option, value)?,
            _ if TLS_OPTIONS.contains(&option) => fail!("{option}= is for TLS: begin the URL with rediss"),
            (_, kind, tls) => {
                let own = match kind {
                    RedisKind::Single => ", db",
                    RedisKind::Sentinel { .. } => ", db, sentinel_user, sentinel_password",
                    RedisKind::Cluster => "",
                };
                return Err(unknown(
                    option,
                    &format!(
                        "prefix, prefetch{own}{}",
                        if tls.is_some() { ", ca, cert, key, server_name, verify" } else { "" }
                    ),
                ));
            }
        }
        Ok(())
    }
}

/// Without any user, password or option.
impl fmt::Display for Servers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list =
            |addresses: &[Address]| addresses.iter().map(Address::to_string).collect::<Vec<_>>().join(",");
        let redis = match self {
            Self::Memcached(addresses) => return write!(f, "memcached://{}", list(addresses)),
            Self::Redis(redis) => redis,
        };
        let (family, hosts) = (if redis.tls.is_some() { "rediss" } else { "redis" }, list(&redis.addresses));
        let (separator, _) = match (&redis.kind, &redis.addresses[0]) {
            (_, Address::Unix(path)) => ("?db=", write!(f, "redis+unix://{}", local::encoded(path))?),
            (RedisKind::Single, _) => ("/", write!(f, "{family}://{hosts}")?),
            (RedisKind::Cluster, _) => ("/", write!(f, "{family}+cluster://{hosts}")?),
            (RedisKind::Sentinel { master, .. }, _) => {
                ("/", write!(f, "{family}+sentinel://{hosts}/{}", local::encoded(master.as_ref()))?)
            }
        };
        if redis.database == 0 { Ok(()) } else { write!(f, "{separator}{}", redis.database) }
    }
}
