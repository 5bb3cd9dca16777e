//! What can be wrong with Redis or Memcached.

use std::time::Duration;

use sluicegate::operator::{self, Eviction, ServerHealth};
use sluicegate::{Error, InFlightLimiter, Limiter, Store};

use super::{Finding, Room};
use crate::failure::Failure;
use crate::store::StoreUrl;

/// The checks count and reset one key, and take two leases, under this limiter name on the server.
const PROBE_NAME: &str = "sluicegate-doctor";
/// The probes' records last this long if they can't be deleted.
const PROBE_LIFE: Duration = Duration::from_secs(10);
/// A round trip should leave most of the time-out for connecting, which takes several.
const TRIPS_IN_TIMEOUT: u32 = 5;
const MAX_REDIS_SKEW: Duration = Duration::from_secs(1);
/// Its clock ticks in whole seconds, and lags.
const MAX_MEMCACHED_SKEW: Duration = Duration::from_secs(3);

pub(super) fn examine(url: &StoreUrl, is_redis: bool) -> Result<Vec<Finding>, Failure> {
    let (store, timeout) = (url.open_existing()?, operator::timeout(url.as_str())?);
    let servers = match operator::servers(&store) {
        Ok(servers) => servers,
        Err(error) => return Ok(vec![failed(&error)]),
    };
    let all_answer = servers.iter().all(|(_, health)| health.is_ok());
    let is_proxy = is_redis && all_answer && has_no_listing(&store);
    let mut findings = Vec::new();
    for (address, health) in &servers {
        match health {
            Err(error) => findings.push(failed(error)),
            Ok(health) => {
                let server = Server { address, health, is_redis, is_proxy };
                findings.push(Finding::ok("reachability", format!("{address} answers")));
                findings.extend([
                    server.latency(timeout),
                    server.clock(),
                    server.fullness(),
                    server.eviction(),
                ]);
            }
        }
    }
    if all_answer {
        let done = "a trial key was counted, read and reset, and a trial lease taken and released";
        findings.push(
            try_everything(&store, is_redis && !is_proxy)
                .map_or_else(|error| failed(&error), |()| Finding::ok("permissions", done)),
        );
    }
    Ok(findings)
}

/// Whether the server has no `SCAN` for any user, which shows a proxy such as twemproxy or Envoy.
fn has_no_listing(store: &Store) -> bool {
    let signs = ["can't list its keys", "unsupported command", "unknown command"];
    operator::try_listing(store).is_err_and(|error| signs.iter().any(|sign| error.to_string().contains(sign)))
}

/// The library's message has the cause, and often the remedy.
fn failed(error: &Error) -> Finding {
    let says = |words: &[&str]| words.iter().any(|word| error.to_string().contains(word));
    let (check, fix) = match () {
        () if says(&["NOPERM", "the user needs"]) => {
            ("permissions", "grant the user those commands and keys with ACL SETUSER")
        }
        () if says(&["password"]) => ("permissions", "put the right user and password in the URL"),
        () if says(&["READONLY"]) => ("permissions", "give the master's address, or its Sentinels'"),
        () if says(&["OOM", "out of memory"]) => ("fullness", "give the server more memory"),
        () if says(&["a shard behind it"]) => {
            ("reachability", "find the shard in the proxy's log, and start it or take it out of the pool")
        }
        () => (
            "reachability",
            "check that the server is running, and the URL's scheme, host and port; if it is far away, raise timeout=",
        ),
    };
    Finding::problem(check, error, fix)
}

fn try_everything(store: &Store, can_list: bool) -> Result<(), Error> {
    store.ping()?;
    let key = std::process::id().to_string();
    let limiter = Limiter::new(PROBE_NAME, &format!("1000/{}s", PROBE_LIFE.as_secs()), store)?;
    drop(limiter.consume(&key, 1)?);
    if can_list {
        operator::try_listing(store)?;
    }
    limiter.reset(&key)?;
    let slots = InFlightLimiter::new(PROBE_NAME, 100, store)?.with_lease(PROBE_LIFE)?;
    let leases = [slots.acquire(&key, Duration::ZERO)?, slots.acquire(&key, Duration::ZERO)?];
    leases[0].renew().map(drop)
}

struct Server<'a> {
    address: &'a str,
    health: &'a ServerHealth,
    is_redis: bool,
    is_proxy: bool,
}

impl Server<'_> {
    fn latency(&self, timeout: Duration) -> Finding {
        let latency = self.health.latency;
        Finding::ok(
            "latency",
            format!("{}: {latency:.1?} a round trip, with a time-out of {timeout:?}", self.address),
        )
        .unless(
            latency * TRIPS_IN_TIMEOUT > timeout,
            format!(
                "calls will time out: use a nearer server, or set timeout={}ms",
                (latency * 2 * TRIPS_IN_TIMEOUT).as_millis() + 1
            ),
        )
    }

    fn clock(&self) -> Finding {
        let Some(ahead) = self.health.clock_ahead else { return self.unknown("clock", "its time") };
        let (skew, side) =
            (Duration::from_micros(ahead.unsigned_abs()), if ahead < 0 { "behind" } else { "ahead of" });
        let (most, harm) = match self.is_redis {
            true => (MAX_REDIS_SKEW, "times in decisions and headers are the server's"),
            false => (MAX_MEMCACHED_SKEW, "on Memcached each client counts by its own clock"),
        };
        Finding::ok("clock", format!("{}: {skew:.1?} {side} this machine", self.address))
            .unless(skew > most + self.health.clock_doubt, format!("{harm}: run NTP on every machine"))
    }

    fn fullness(&self) -> Finding {
        let room = Room::of_server(self.address, self.health);
        if room.used.is_none() {
            return self.unknown("fullness", "how full it is");
        }
        let fix = if self.is_redis { "raise maxmemory" } else { "restart it with a larger -m" };
        Finding::ok("fullness", format!("{}: {room}", self.address)).unless(room.is_too_full(), fix)
    }

    fn eviction(&self) -> Finding {
        let Some(Eviction { setting, advice }) = Eviction::of(&self.health.facts) else {
            return self.unknown("eviction", "whether it evicts keys");
        };
        Finding::ok("eviction", format!("{}: {setting}", self.address))
            .unless(advice.is_some(), advice.unwrap_or_default())
    }

    fn unknown(&self, check: &'static str, what: &str) -> Finding {
        if self.is_proxy {
            let detail = format!("{} is a proxy, and doesn't tell {what}", self.address);
            return Finding::unknown(check, detail, "run doctor on each server behind the proxy");
        }
        let fix = if self.is_redis {
            "run this as a user that has +info and +time"
        } else {
            "ask the server itself, not a proxy"
        };
        Finding::unknown(check, format!("{} doesn't tell this user {what}", self.address), fix)
    }
}
