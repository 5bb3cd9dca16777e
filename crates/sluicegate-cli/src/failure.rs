//! How a command ends.

use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::json;
use sluicegate::host::log;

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
    pub fn only_from_copy(error: &sluicegate::Error) -> Self {
        Self::Other(format!("this is only what this machine's local copy has, because {error}"))
    }

    pub fn report(&self, as_json: bool) -> ExitCode {
        complain(&self.to_string(), as_json);
        ExitCode::from(ERROR)
    }
}

/// Such a message quotes the arguments, which may be anybody's text, or a URL with its password.
pub fn report_misuse(error: &clap::Error) -> ExitCode {
    let is_secret = |word: &str| word.contains("://") && (word.contains('@') || word.contains("password"));
    for line in error.render().to_string().lines() {
        let words: Vec<_> =
            line.split(' ').map(|word| if is_secret(word) { "(a URL)" } else { word }).collect();
        let _ = writeln!(io::stderr(), "{}", text::harmless(&words.join(" ")));
    }
    ExitCode::from(ERROR)
}

pub fn complain(message: &str, as_json: bool) {
    write_line("error", message, as_json);
}

pub fn warn(message: &str, as_json: bool) {
    write_line("warning", message, as_json);
}

/// One of the library's log lines.
pub fn log(line: &str, as_json: bool) {
    match line.strip_prefix(log::ERROR_PREFIX) {
        Some(message) => write_line("error", message, as_json),
        None => warn(line, as_json),
    }
}

fn write_line(kind: &str, message: &str, as_json: bool) {
    let line = match as_json {
        true => text::json(&json!({ kind: message })),
        false => format!("sluicegate: {}", text::harmless(message)),
    };
    // With standard error closed there is nobody to tell.
    let _ = writeln!(io::stderr(), "{line}");
}
