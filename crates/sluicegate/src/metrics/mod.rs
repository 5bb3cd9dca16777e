//! The counters as named metrics, for Prometheus and for each language's own library. `docs/guides/metrics.md` lists them.

mod families;
mod format;
mod stores;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use self::families::Families;
use crate::runtime::{counters, log};

/// The metrics of all of this user's processes on this machine, in Prometheus's text format.
///
/// Every process gives the same counts, so scrape only one for each machine. This never waits for the network.
///
/// ```
/// # use sluicegate::{Limiter, Store};
/// let api = Limiter::new("api", "100/minute", &Store::open("memory://")?)?;
/// assert!(api.consume("user_123", 1)?.allowed());
/// assert!(sluicegate::metrics().contains(r#"sluicegate_decisions_total{limiter="api","#));
/// # Ok::<(), sluicegate::Error>(())
/// ```
pub fn metrics() -> String {
    format::text(&of_machine())
}

/// [`metrics`] with the memory of some servers too: for each, its address, the bytes in use and their bound.
pub fn metrics_with_servers(servers: impl IntoIterator<Item = (String, Option<u64>, Option<u64>)>) -> String {
    let mut families = of_machine();
    servers
        .into_iter()
        .for_each(|(address, used, size)| stores::add_memory(&mut families, &address, used, size));
    format::text(&families)
}

/// What [`metrics`] has, for a Prometheus client library: `[{"name", "help", "type", "samples": [{"name", "labels", "value"}]}]`.
/// Every metric is there from the start.
pub fn machine_metrics_json() -> String {
    format::json_of_families(&of_machine())
}

/// This process's own counts, as OpenTelemetry's observable instruments: `[{"name", "help", "type", "samples": [{"labels",
/// "value"}]}]`. Every instrument is there from the start, in one order. A type is `counter` or `gauge`.
pub fn process_metrics_json() -> String {
    format::json_of_instruments(&Families::of(&counters::process_totals()))
}

fn of_machine() -> Families {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    let totals = counters::machine_totals();
    if let Some(why) = counters::why_private().filter(|_| !HAS_WARNED.swap(true, Relaxed)) {
        log::warn(format_args!("these metrics don't cover all of the machine's processes, because {why}"));
    }
    let mut families = Families::of(&totals).with_store_state();
    stores::add_state(&mut families, &totals);
    families
}
