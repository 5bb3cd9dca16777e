//! Running the command, and stores for it.

use std::ffi::OsStr;
use std::fs::File;
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::Value;
use sluicegate::{Limiter, Store};
use sluicegate_servers::Server;
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_sluicegate");

/// How a run ended.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    /// Nothing that the command prints may act on a terminal.
    fn from(output: Output) -> Self {
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let acts =
            |letter: char| letter.is_control() && !matches!(letter, '\n' | '\t') || letter == '\u{202e}';
        assert!(!out.contains(acts) && !err.contains(acts), "{out:?} {err:?}");
        Self { status: output.status.code(), out, err }
    }
}

impl Ran {
    /// What it printed, having ended with that status.
    #[track_caller]
    pub fn ending(self, status: i32) -> String {
        assert_eq!(self.status, Some(status), "{self:?}");
        self.out
    }

    #[track_caller]
    pub fn json(self, status: i32) -> Value {
        serde_json::from_str(&self.ending(status)).unwrap()
    }

    #[track_caller]
    pub fn fails_with(self, cause: &str) {
        assert!(self.status == Some(2) && self.out.is_empty() && self.err.contains(cause), "{self:?}");
    }
}

/// A store, and a scratch folder in which the command runs.
pub struct Place {
    pub url: String,
    pub folder: TempDir,
}

impl Place {
    pub fn at(url: &str) -> Self {
        Self { url: url.to_owned(), folder: TempDir::new().unwrap() }
    }

    /// Its file is not made yet.
    pub fn shared(size: &str) -> Self {
        let folder = TempDir::new().unwrap();
        Self { url: format!("shared://{}/limits?size={size}&timeout=30s", folder.path().display()), folder }
    }

    pub fn redis() -> Self {
        static REDIS: LazyLock<Server> = LazyLock::new(|| Server::redis(""));
        static COUNT: AtomicU32 = AtomicU32::new(0);
        Self::at(&format!("{}?timeout=30s&prefix=test{}:", REDIS.url(), COUNT.fetch_add(1, Relaxed)))
    }

    pub fn command(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(PROGRAM);
        command.args(arguments).env("SLUICEGATE_STORE", &self.url).current_dir(&self.folder);
        command.env("SLUICEGATE_METRICS", self.folder.path().join("metrics"));
        command
    }

    /// `line` is split at spaces.
    pub fn run(&self, line: &str) -> Ran {
        self.run_with(line.split(' '))
    }

    pub fn run_with(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// A limiter as an application has it.
    pub fn limiter(&self, name: &str, rules: &str) -> Limiter {
        Limiter::new(name, rules, &Store::open(&self.url).unwrap()).unwrap()
    }

    pub fn has_file(&self, name: &str) -> bool {
        self.folder.path().join(name).exists()
    }
}

pub fn on_each_store(test: impl Fn(&Place)) {
    for place in [Place::shared("1MB"), Place::redis()] {
        println!("on {}", place.url);
        test(&place);
    }
}

/// The two ends of a new terminal: the user's, and the program's.
pub fn terminal() -> (File, File) {
    let pair = nix::pty::openpty(None, None).unwrap();
    (pair.master.into(), pair.slave.into())
}
