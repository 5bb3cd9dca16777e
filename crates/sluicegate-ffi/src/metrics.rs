//! Metrics, for Prometheus and for a host's own library.

use sluicegate::host;

use crate::argument::output;
use crate::guard::guard;
use crate::status::sluicegate_status;
use crate::text::{self, sluicegate_text};

/// Gives the metrics of all of this user's processes on this machine, in Prometheus's text format. It never waits for the
/// network.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_metrics(
    text: Option<&mut *mut sluicegate_text>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let text = output("the text", text)?;
        *text = text::new(sluicegate::metrics())?;
        Ok(())
    })
}

/// Gives this process's own counts, for OpenTelemetry's observable instruments: `[{"name", "help", "type", "samples":
/// [{"labels", "value"}]}]`. Every instrument is there from the start. A type is "counter" or "gauge".
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_process_metrics(
    json: Option<&mut *mut sluicegate_text>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let json = output("the JSON", json)?;
        *json = text::new(host::process_metrics_json())?;
        Ok(())
    })
}
