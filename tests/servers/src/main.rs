//! The test servers, for other languages.
//!
//! `servers KIND` prints a store's URL, and keeps its servers until standard input ends. For a line of
//! `kill`, `start`, `freeze` or `resume` there, it does that to each server and prints `done`.
//!
//! `servers KIND COMMAND...` runs the command instead, with the URL in `SERVER_URL` and the first
//! server's process id in `SERVER_ID`.
//!
//! KIND is `redis`, `secure` (TLS and a password; its URL has options), `cluster`, or `memcached` (two).

use std::process::{Command, ExitCode};

use sluicegate_servers::{Cluster, SecureRedis, Server};

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let command = arguments.get(1..).unwrap_or_default();
    match arguments.first().map(String::as_str) {
        Some("redis") => {
            let server = Server::redis("");
            serve(&server.url(), &mut [server], command)
        }
        Some("secure") => {
            let mut secure = SecureRedis::start(false);
            serve(&secure.url(), std::slice::from_mut(&mut secure.server), command)
        }
        Some("cluster") => {
            let mut cluster = Cluster::start();
            serve(&cluster.url(), &mut cluster.nodes, command)
        }
        Some("memcached") => {
            let mut pair = [Server::memcached(&[]), Server::memcached(&[])];
            serve(&format!("{},{}", pair[0].url(), pair[1].address()), &mut pair, command)
        }
        _ => {
            eprintln!("usage: servers redis|secure|cluster|memcached [COMMAND...]");
            ExitCode::from(2)
        }
    }
}

fn serve(url: &str, servers: &mut [Server], command: &[String]) -> ExitCode {
    if let [program, arguments @ ..] = command {
        let mut command = Command::new(program);
        command.args(arguments).env("SERVER_URL", url).env("SERVER_ID", servers[0].id().to_string());
        let status = command.status().unwrap_or_else(|error| panic!("can't run {program}: {error}"));
        return ExitCode::from(status.code().unwrap_or(1) as u8);
    }
    println!("{url}");
    for line in std::io::stdin().lines().map(Result::unwrap) {
        servers.iter_mut().for_each(|server| match line.trim() {
            "kill" => server.kill(),
            "start" => server.start(),
            "freeze" => server.freeze(),
            "resume" => server.resume(),
            other => panic!("{other:?} is not one of kill, start, freeze and resume"),
        });
        println!("done");
    }
    ExitCode::SUCCESS
}
