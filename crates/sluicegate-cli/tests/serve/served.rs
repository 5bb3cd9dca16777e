//! A server of a test's own.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use sluicegate_servers::eventually;
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_sluicegate");
pub const API: &str = "[limiters.api]\nrules = \"3/hour\"\n";
/// Its clock stands still, so every wait in an answer is exact.
pub const STILL: &str = "memory://?clock=manual";

/// A scratch folder with the files, and how to run the command there.
pub struct Setup {
    folder: TempDir,
    pub store: String,
    pub token: Option<&'static str>,
}

impl Setup {
    /// The store is a shared file in the folder.
    pub fn new(toml: &str) -> Self {
        Self::of_file("limits.toml", toml)
    }

    pub fn of_file(name: &str, content: impl AsRef<[u8]>) -> Self {
        let folder = TempDir::new().unwrap();
        fs::create_dir(folder.path().join("config")).unwrap();
        let store = format!("shared://{}/limits?size=4MB&timeout=30s", folder.path().display());
        let setup = Self { folder, store, token: None };
        setup.write(&format!("config/{name}"), content);
        setup
    }

    pub fn on(self, store: &str) -> Self {
        Self { store: store.into(), ..self }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// In one step, as a careful editor does.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path("new"), content).unwrap();
        fs::rename(self.path("new"), self.path(name)).unwrap();
    }

    /// Any program, with this store. It is killed if the test's thread ends.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new("setpriv");
        command
            .args(["--pdeathsig", "KILL", program])
            .current_dir(&self.folder)
            .env_remove("SLUICEGATE_TOKEN");
        command.env("SLUICEGATE_STORE", &self.store).env("SLUICEGATE_METRICS", self.path("metrics"));
        command.envs(self.token.map(|token| ("SLUICEGATE_TOKEN", token)));
        command
    }

    /// Runs the command to its end, and gives its exit status and all that it printed.
    pub fn run(&self, arguments: &str) -> (i32, String) {
        let output = self.command(PROGRAM).args(arguments.split_whitespace()).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    pub fn check(&self, flags: &str) -> (i32, String) {
        self.run(&format!("serve --config config --check {flags}"))
    }

    pub fn serve(self, flags: &str) -> Served {
        self.serve_at("0", flags)
    }

    pub fn serve_at(self, http: &str, flags: &str) -> Served {
        let mut command = self.command(PROGRAM);
        command.args(["serve", "--json", "--config", "config", "--http", http, "--grpc", "0"]);
        command.args(flags.split_whitespace()).stdout(Stdio::piped());
        let mut child = command.stderr(File::create(self.path("log")).unwrap()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let [http, grpc] = ["http", "grpc"].map(|protocol| {
            let line = lines.next().unwrap_or_else(|| panic!("{:?}", fs::read_to_string(self.path("log"))));
            serde_json::from_str::<Value>(&line.unwrap()).unwrap()[protocol].as_str().unwrap().to_owned()
        });
        Served { child, http, grpc, setup: self }
    }
}

pub struct Served {
    child: Child,
    pub http: String,
    pub grpc: String,
    pub setup: Setup,
}

impl Served {
    pub fn log(&self) -> String {
        fs::read_to_string(self.setup.path("log")).unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id() as i32), signal).unwrap();
    }

    pub fn ending(&mut self) -> ExitStatus {
        eventually("the server has ended", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            println!("the server logged:\n{}", self.log());
        }
    }
}
