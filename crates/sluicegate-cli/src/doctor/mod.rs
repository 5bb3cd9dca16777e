//! `doctor`.

mod file;
mod history;
mod room;
mod servers;

use std::process::ExitCode;

use serde_json::{Value, json};
use sluicegate::operator::{self, Location};

pub use self::room::Room;
use crate::failure::{Outcome, REFUSED};
use crate::output::Output;
use crate::store::StoreUrl;
use crate::text;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Ok,
    /// It couldn't be checked.
    Unknown,
    /// It was wrong earlier.
    Past,
    Problem,
}

struct Finding {
    check: &'static str,
    status: Status,
    detail: String,
    fix: Option<String>,
}

impl Finding {
    fn ok(check: &'static str, detail: impl ToString) -> Self {
        Self { check, status: Status::Ok, detail: detail.to_string(), fix: None }
    }

    fn problem(check: &'static str, detail: impl ToString, fix: impl ToString) -> Self {
        Self::ok(check, detail).unless(true, fix)
    }

    fn unknown(check: &'static str, detail: impl ToString, fix: impl ToString) -> Self {
        Self { status: Status::Unknown, ..Self::problem(check, detail, fix) }
    }

    fn unless(self, is_problem: bool, fix: impl ToString) -> Self {
        if is_problem { Self { status: Status::Problem, fix: Some(fix.to_string()), ..self } } else { self }
    }

    fn status(&self) -> &'static str {
        match self.status {
            Status::Ok => "ok",
            Status::Unknown => "unknown",
            Status::Past => "past",
            Status::Problem => "problem",
        }
    }
}

pub fn doctor(url: &StoreUrl, output: &mut Output) -> Outcome {
    // This comes first, so that it doesn't tell of the checks' own failures.
    let history = history::examine(url);
    let mut findings = match url.locate()? {
        Location::File(path) => file::examine(url, &path),
        location => servers::examine(url, location == Location::Redis)?,
    };
    let fix =
        "do what that says: until then, this user's processes share no default store, local copy or metrics";
    findings.extend(operator::check_default_folder().map(|why| Finding::problem("default files", why, fix)));
    findings.extend(history);
    let is_healthy = findings.iter().all(|finding| finding.status != Status::Problem);
    let lines = |it: &Finding| {
        let fix =
            it.fix.as_ref().map(|fix| format!("\n{:23}fix: {}", "", text::harmless(fix))).unwrap_or_default();
        format!("{:9}{:14}{}{fix}", it.status(), it.check, text::harmless(&it.detail))
    };
    let describe = |it: &Finding| json!({ "check": it.check, "status": it.status(), "detail": it.detail, "fix": it.fix });
    let json = json!({ "healthy": is_healthy, "checks": Value::from_iter(findings.iter().map(describe)) });
    output.either(&json, &findings.iter().map(lines).collect::<Vec<_>>().join("\n"))?;
    Ok(if is_healthy { ExitCode::SUCCESS } else { REFUSED.into() })
}
