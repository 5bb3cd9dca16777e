//! What this machine's processes have seen of a store, by the metrics file.

use std::time::Duration;

use jiff::Timestamp;
use sluicegate::operator::{self, Outage};

use super::{Finding, Status};
use crate::store::StoreUrl;
use crate::{os, text};

pub(super) fn examine(url: &StoreUrl) -> Vec<Finding> {
    if !operator::metrics_file().is_some_and(|path| path.exists()) {
        let detail = format!("no process of {} has kept metrics on this machine", os::this_user());
        let fix = "to see its outages, run this on the application's machine and as its user";
        return vec![Finding::unknown("outages", detail, fix)];
    }
    if let Some(why) = operator::check_metrics_file() {
        return vec![Finding::problem("metrics", why, "until then each process has only its own metrics")];
    }
    let outages = operator::outages(url.as_str()).unwrap_or_default();
    if outages.is_empty() {
        return vec![Finding::ok("outages", "this machine has seen none")];
    }
    outages
        .iter()
        .map(|outage| Finding { status: Status::Past, ..Finding::ok("outages", describe(outage)) })
        .collect()
}

fn describe(Outage { start, end, failures, cause }: &Outage) -> String {
    let now = Timestamp::now().as_microsecond() as u64;
    let span = |from: u64, to: u64| text::wait(Duration::from_micros(to.saturating_sub(from)));
    let began = Timestamp::from_microsecond(*start as i64).unwrap_or_default().strftime("%F %T UTC");
    let calls = text::count(*failures, "call");
    format!(
        "{calls} failed in {} from {began}, the last {} ago: {cause}",
        span(*start, *end),
        span(*end, now)
    )
}
