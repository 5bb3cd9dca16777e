//! The server's own metrics, which follow the library's at `/metrics`.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

#[derive(Default)]
pub(crate) struct Metrics {
    pub(crate) is_config_stale: AtomicBool,
    pub(crate) connections: AtomicU64,
    pub(crate) refused_connections: AtomicU64,
    pub(crate) errors: AtomicU64,
}

impl Metrics {
    /// In Prometheus's text format.
    pub(crate) fn text(&self) -> String {
        let is_stale = self.is_config_stale.load(Relaxed).into();
        let [connections, refused, errors] =
            [&self.connections, &self.refused_connections, &self.errors].map(|it| it.load(Relaxed));
        [
            ("config_stale", "gauge", "1 while the files have a mistake, and the old limits hold.", is_stale),
            ("connections", "gauge", "Connections that are open now.", connections),
            ("refused_connections_total", "counter", "Connections past --max-connections.", refused),
            ("errors_total", "counter", "Requests that got an error, such as for a wrong token.", errors),
        ]
        .map(|(name, kind, help, value)| {
            let name = format!("sluicegate_serve_{name}");
            format!("# HELP {name} {help}\n# TYPE {name} {kind}\n{name} {value}\n")
        })
        .concat()
    }
}
