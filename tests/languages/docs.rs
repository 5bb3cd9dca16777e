//! The manual: each example is a whole program that runs. `make docs` checks the links. `DOCS_PAGE=guides/http` runs
//! only the pages whose path contains that text.
//!
//! An example is a server if the page's next code block is a `console` block with a `curl` command in it:
//!
//! ````text
//! ```console
//! $ uvicorn app:app --port 8000 &
//! $ curl -i localhost:8000/
//! HTTP/1.1 429 Too Many Requests
//! ...
//! retry-after: 60
//! ...
//! ```
//! ````
//!
//! - The example is saved as `app.py`, `app.mjs`, `index.php` or `example.cs`, in a folder with a store of its own.
//! - A first command that ends in `&` starts the server. Without one, the example is run as a program, or by
//!   `php -d ffi.enable=true -S`.
//! - A free port replaces the one after `localhost:` in every command. The server also finds it in `PORT` and in
//!   `ASPNETCORE_URLS`.
//! - Bash runs each command, with `sluicegate` on its `PATH`. A command continues after a line that ends in `\`.
//! - The standard output must be the lines below the command, in which `...` stands for any text. Case and the kind
//!   of white space are ignored, and so are the seconds in `Retry-After`, `retry_after` and `t=`, which count down.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use sluicegate::{Limiter, Store};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::{output_of, root};

struct Example {
    page: PathBuf,
    code: String,
    /// The `console` block that follows a server.
    session: Option<String>,
}

fn pages() -> Vec<(PathBuf, String)> {
    let only = env::var("DOCS_PAGE").unwrap_or_default();
    let docs = WalkDir::new(root().join("docs")).into_iter().map(|entry| entry.unwrap().into_path());
    docs.chain([root().join("README.md")])
        .filter(|path| path.extension() == Some("md".as_ref()) && path.to_string_lossy().contains(&only))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// The language and the code of each fenced block.
fn blocks(text: &str) -> Vec<(String, String)> {
    let mut blocks = Vec::new();
    let mut events = Parser::new(text);
    while let Some(event) = events.next() {
        if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event {
            let code = |event| if let Event::Text(text) = event { Some(text.into_string()) } else { None };
            blocks.push((language.into_string(), events.by_ref().map_while(code).collect()));
        }
    }
    blocks
}

/// Every block that is fenced as `language`. The whole manual has at least one.
fn examples(language: &str) -> Vec<Example> {
    let mut examples = Vec::new();
    for (page, text) in pages() {
        let blocks = blocks(&text);
        for (index, (_, code)) in blocks.iter().enumerate().filter(|(_, block)| block.0 == language) {
            let next = blocks.get(index + 1).filter(|next| next.0 == "console" && next.1.contains("curl "));
            let session = next.map(|next| next.1.clone());
            examples.push(Example { page: page.clone(), code: code.clone(), session });
        }
    }
    assert!(!examples.is_empty() || env::var("DOCS_PAGE").is_ok(), "the manual has no {language} block");
    examples
}

/// Each command of a `console` block, with the output that it should have.
fn steps(session: &str) -> Vec<(String, String)> {
    let mut steps: Vec<(String, String)> = Vec::new();
    for line in session.lines() {
        if let Some(command) = line.strip_prefix("$ ") {
            steps.push((command.to_owned(), String::new()));
        } else {
            let (command, output) = steps.last_mut().expect("a console block begins with `$ `");
            let text = if command.ends_with('\\') { command } else { output };
            text.extend(["\n", line]);
        }
    }
    steps
}

fn normalised(output: &str) -> String {
    let mut text = output.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    for label in ["retry-after: ", "\"retry_after\": ", "\"retry_after\":", ";t="] {
        let mut parts = text.split(label);
        let first = parts.next().unwrap().to_owned();
        text = parts.fold(first, |text, part| text + label + part.trim_start_matches(char::is_numeric));
    }
    text
}

fn output_matches(expected: &str, output: &str) -> bool {
    let (expected, output) = (normalised(expected), normalised(output));
    let parts: Vec<_> = expected.split("...").map(str::trim).collect();
    let [first, middle @ .., last] = parts.as_slice() else { return expected == output };
    let rest = output.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle.iter().fold(rest, |rest, part| Some(rest?.split_once(part)?.1)).is_some()
}

/// A command in an example's folder, whose store, metrics and `PATH` are the example's own.
fn command_in(folder: &Path, line: &str) -> Command {
    let tools = [folder.join("bin"), root().join(".tools/python/bin"), root().join("target/debug")];
    let path = env::var_os("PATH").unwrap();
    let mut bash = Command::new("bash");
    bash.args(["-c", line])
        .current_dir(folder)
        .stdin(Stdio::null())
        .env("PATH", env::join_paths(tools.into_iter().chain(env::split_paths(&path))).unwrap())
        .env("PYTHONPATH", root().join("target/python/site"))
        .env("SLUICEGATE_STORE", format!("shared://{}/limits?size=1MB", folder.display()))
        .env("SLUICEGATE_METRICS", folder.join("metrics"))
        .env("no_proxy", "localhost,127.0.0.1");
    bash
}

/// Ends a server and its workers when it is dropped.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = Command::new("bash").args(["-c", &format!("kill -KILL -- -{}", self.0.id())]).output();
        let _ = self.0.wait();
    }
}

fn run_session(folder: &Path, default_start: &str, session: &str) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let port = address.port().to_string();
    let after_host = session.split_once("localhost:").expect("a session calls localhost:PORT").1;
    let shown_port: String = after_host.chars().take_while(char::is_ascii_digit).collect();
    let mut steps = steps(session).into_iter().peekable();
    let start = steps.next_if(|(command, _)| command.ends_with('&'));
    let start = start.map_or(default_start.to_owned(), |(command, _)| command.replace(&shown_port, &port));

    let log = File::create(folder.join("server.log")).unwrap();
    let logged = || fs::read_to_string(folder.join("server.log")).unwrap();
    let mut command = command_in(folder, start.trim_end_matches('&'));
    command.env("PORT", &port).env("ASPNETCORE_URLS", format!("http://{address}"));
    let mut server =
        Server(command.stdout(log.try_clone().unwrap()).stderr(log).process_group(0).spawn().unwrap());
    let deadline = Instant::now() + Duration::from_secs(120);
    while TcpStream::connect(("localhost", address.port())).is_err() {
        let starting = server.0.try_wait().unwrap().is_none() && Instant::now() < deadline;
        assert!(starting, "`{start}` didn't listen on port {port}\n{}", logged());
        thread::sleep(Duration::from_millis(20));
    }

    for (command, expected) in steps {
        let output = command_in(folder, &command.replace(&shown_port, &port)).output().unwrap();
        let printed =
            String::from_utf8_lossy(&output.stdout).replace(&format!(":{port}"), &format!(":{shown_port}"));
        assert!(
            output_matches(&expected, &printed),
            "$ {command}\nexpected:{expected}\nprinted:\n{printed}\n{}\nthe server logged:\n{}",
            String::from_utf8_lossy(&output.stderr),
            logged()
        );
    }
}

fn run_examples(fence: &str, binding: &str, file: &str) {
    let runner = root().join("bindings").join(binding).join("run");
    for Example { page, code, session } in examples(fence) {
        println!("{}:\n{code}", page.display());
        let temporary = TempDir::new().unwrap();
        let folder = temporary.path();
        fs::write(folder.join(file), code).unwrap();
        fs::create_dir(folder.join("bin")).unwrap();
        let mut start = format!("'{}' {file}", runner.display());
        if binding == "php" {
            let autoload = root().join("bindings/php/tests/psr15/autoload.php");
            fs::create_dir(folder.join("vendor")).unwrap();
            fs::write(folder.join("vendor/autoload.php"), format!("<?php require_once {autoload:?};"))
                .unwrap();
            if session.is_some() {
                start = format!("php -d ffi.enable=true -S 127.0.0.1:$PORT {file}");
            }
        } else if binding == "python" {
            symlink(&runner, folder.join("bin/python")).unwrap();
        } else if binding == "node" || binding == "dotnet" {
            // `node app.mjs` and `dotnet run` use this checkout's packages.
            let shim = folder.join("bin").join(binding);
            fs::write(&shim, format!("#!/bin/sh\nPATH=${{PATH#*:}} exec {start}\n")).unwrap();
            fs::set_permissions(shim, fs::Permissions::from_mode(0o755)).unwrap();
        }
        match session {
            Some(session) => run_session(folder, &start, &session),
            None => drop(output_of(&mut command_in(folder, &start))),
        }
    }
}

#[test]
fn a_sessions_output_must_match_but_for_wildcards_and_countdowns() {
    assert!(output_matches(
        "\nHTTP/1.1 429 ...\nRetry-After: 60\n...",
        "HTTP/1.1 429 x\r\nretry-after: 59\r\n\r\n{}"
    ));
    assert!(!output_matches("200\n429", "200\n200\n429"));
    assert!(!output_matches("...\nRateLimit: \"api\";r=1;t=60\n...", "RateLimit: \"api\";r=0;t=60"));
    assert!(!output_matches("", "unexpected"));
}

#[test]
fn the_c_examples_run() {
    run_examples("c", "c", "example.c");
}

#[test]
fn the_python_examples_run() {
    run_examples("python", "python", "app.py");
}

#[test]
fn the_node_examples_run() {
    run_examples("js", "node", "app.mjs");
}

#[test]
fn the_php_examples_run() {
    run_examples("php", "php", "index.php");
}

#[test]
fn the_dotnet_examples_run() {
    run_examples("csharp", "dotnet", "example.cs");
}

#[test]
fn the_mruby_examples_run() {
    run_examples("ruby", "mruby", "example.rb");
}

#[test]
fn the_servers_examples_run() {
    for Example { code, session, .. } in examples("toml") {
        let (Some(session), folder) = (session, TempDir::new().unwrap()) else { continue };
        fs::write(folder.path().join("limits.toml"), code).unwrap();
        run_session(folder.path(), "false", &session);
    }
}

#[test]
fn the_rule_examples_are_valid() {
    let store = Store::open("memory://").unwrap();
    for line in examples("rules").iter().flat_map(|example| example.code.lines()) {
        // A comment follows two spaces.
        Limiter::new("example", line.split("  ").next().unwrap(), &store).expect(line);
    }
}
