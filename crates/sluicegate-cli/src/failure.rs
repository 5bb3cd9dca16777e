//! How a command ends.

use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::json;

use crate::text;

/// The exit status when a limit refuses, or a check finds a problem.
pub const REFUSED: u8 = 1;
const ERROR: u8 = 2;

pub type Outcome = Result<ExitCode, Failure>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Library(#[from] sluicegate::Error),
    #[error(transparent)]
    Rules(#[from] sluicegate_core::ParseError),
    #[error("can't write the output: {0}")]
    Output(#[from] io::Error),
    #[error("{0}")]
    Other(String),
}

impl Failure {
    pub fn report(&self, as_json: bool) -> ExitCode {
        complain(&self.to_string(), as_json);
        ExitCode::from(ERROR)
    }
}

/// Such a message quotes the arguments, which may be anybody's text.
pub fn report_misuse(error: &clap::Error) -> ExitCode {
    for line in error.render().to_string().lines() {
        let _ = writeln!(io::stderr(), "{}", text::harmless(line));
    }
    ExitCode::from(ERROR)
}

/// Writes one line to standard error.
pub fn complain(message: &str, as_json: bool) {
    let line = match as_json {
        true => text::json(&json!({ "error": message })),
        false => format!("sluicegate: {}", text::harmless(message)),
    };
    // With standard error closed there is nobody to tell.
    let _ = writeln!(io::stderr(), "{line}");
}
