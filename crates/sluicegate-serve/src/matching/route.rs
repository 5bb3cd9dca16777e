//! A limit on some of the requests that forward auth asks about.

use axum::http::HeaderName;
use sluicegate::Limiter;

use super::{PathPattern, RequestPath};

/// An empty list of hosts, paths or methods stands for all.
pub(crate) struct Route {
    /// In lower case. One that begins with a dot stands for that domain's subdomains.
    pub(crate) hosts: Vec<String>,
    pub(crate) paths: Vec<PathPattern>,
    pub(crate) exceptions: Vec<PathPattern>,
    pub(crate) methods: Vec<String>,
    pub(crate) limiter: Limiter,
    pub(crate) key: KeySource,
    pub(crate) cost: u64,
}

pub(crate) enum KeySource {
    Client,
    /// The client's address, for a request without the header.
    Header(HeaderName),
    /// Every request has one key.
    All,
}

impl Route {
    /// `host` is from [`host_name`].
    pub(crate) fn applies_to(&self, method: &str, host: &str, path: &RequestPath) -> bool {
        // Frameworks answer HEAD with the handler of GET.
        let is_method = |own: &String| {
            own.eq_ignore_ascii_case(method) || own == "GET" && method.eq_ignore_ascii_case("HEAD")
        };
        let is_host = |own: &String| own == host || own.starts_with('.') && host.ends_with(own);
        (self.methods.is_empty() || self.methods.iter().any(is_method))
            && (self.hosts.is_empty() || self.hosts.iter().any(is_host))
            && (self.paths.is_empty() || self.paths.iter().any(|pattern| path.may_be_under(pattern)))
            && !self.exceptions.iter().any(|pattern| path.is_surely_under(pattern))
    }
}

/// The value of a `Host` header in lower case, without its port, brackets or final dot.
pub(crate) fn host_name(authority: &str) -> String {
    let authority = authority.trim();
    let name = match authority.strip_prefix('[') {
        Some(address) => address.split(']').next(),
        None => authority.split(':').next(),
    };
    name.unwrap_or_default().trim_end_matches('.').to_ascii_lowercase()
}
