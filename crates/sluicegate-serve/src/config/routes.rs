//! `[[routes]]`.

use axum::http::HeaderName;
use sluicegate::host::gate::{Gate, Part};

use super::Config;
use super::node::{Node, Result, Table};
use crate::error::quote;
use crate::matching::{KeySource, PathPattern, Route, host_name};

/// A client can write these, and a gateway may pass on what it wrote.
const FORWARDING_HEADERS: [&str; 3] = ["x-forwarded-for", "forwarded", "x-real-ip"];
/// A misspelt method would limit nothing, so only those of HTTP, WebDAV and caches are accepted.
const METHODS: &str = "GET HEAD POST PUT PATCH DELETE OPTIONS CONNECT TRACE QUERY PURGE \
    PROPFIND PROPPATCH MKCOL MKCALENDAR COPY MOVE LOCK UNLOCK REPORT SEARCH";

pub(super) fn read(file: &Table, config: &mut Config) -> Result<()> {
    for node in file.items("routes") {
        let table = node.table("a route", &["limiter", "host", "path", "except", "method", "key", "cost"])?;
        let route = Route {
            limiter: config.limiter_of(&table)?,
            hosts: each(&table, "host", host)?,
            paths: each(&table, "path", path)?,
            exceptions: each(&table, "except", path)?,
            methods: each(&table, "method", method)?,
            key: table.get("key").map_or(Ok(KeySource::Client), key)?,
            cost: table.get("cost").map_or(Ok(1), cost)?,
        };
        if route.paths.iter().any(|path| route.exceptions.iter().any(|exception| exception.includes(path))) {
            return Err(table
                .required("except")?
                .mistake("this leaves nothing of the route's path: list only paths under it"));
        }
        config.routes.push(route);
    }
    Ok(())
}

/// An empty list could mean every request or none, so it is refused.
fn each<T>(
    table: &Table,
    key: &str,
    read: fn(&str) -> std::result::Result<T, &'static str>,
) -> Result<Vec<T>> {
    if let Some(node) = table.get(key).filter(|node| node.items().is_empty() && key != "except") {
        return Err(node.mistake(format!("{key:?} is an empty list: leave it out to match every {key}")));
    }
    let item = |node: &Node| {
        let text = node.text()?;
        read(text.trim())
            .map_err(|advice| node.mistake(format!("{} won't do for {key:?}: {advice}", quote(text))))
    };
    table.items(key).iter().map(item).collect()
}

fn host(text: &str) -> std::result::Result<String, &'static str> {
    let (dot, name) = text.strip_prefix("*.").map_or(("", text), |domain| (".", domain));
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-._".contains(letter);
    let is_name = name.chars().all(is_allowed) && name.starts_with(|first| first != '.');
    match is_name || name.starts_with('[') && name.ends_with(']') {
        true => Ok(format!("{dot}{}", host_name(name))),
        false => Err("write a name in ASCII such as \"example.com\" or \"*.example.com\", with no port"),
    }
}

fn path(text: &str) -> std::result::Result<PathPattern, &'static str> {
    text.parse()
}

fn method(text: &str) -> std::result::Result<String, &'static str> {
    match METHODS.split(' ').any(|known| known.eq_ignore_ascii_case(text)) {
        true => Ok(text.to_ascii_uppercase()),
        false => Err("write one such as \"POST\", or a list such as [\"POST\", \"PUT\"]"),
    }
}

fn key(node: &Node) -> Result<KeySource> {
    let text = node.text()?.trim().to_ascii_lowercase();
    let header = text.split_once(':').filter(|(kind, _)| kind.trim() == "header");
    match (text.as_str(), header.and_then(|(_, name)| name.trim().parse::<HeaderName>().ok())) {
        ("client", _) => Ok(KeySource::Client),
        ("all", _) => Ok(KeySource::All),
        (_, Some(name)) if FORWARDING_HEADERS.contains(&name.as_str()) => Err(node.mistake(format!(
            "a client could choose its own key through {name}: write key = \"client\", and list any proxies in front of \
             the gateway in trusted_proxies"
        ))),
        (_, Some(name)) => Ok(KeySource::Header(name)),
        _ => Err(node.mistake(format!("{} is not a key: write client, all or header:NAME", quote(&text)))),
    }
}

fn cost(node: &Node) -> Result<u64> {
    let cost = node.number(u64::MAX)?;
    node.blame(Gate::check(vec![Part { limiter: None, key: None, cost, per_route: false }])).map(|()| cost)
}
