//! The test servers, for other languages.
//!
//! `servers KIND` prints a store's URL, and keeps its servers until standard input ends. For a line of
//! `kill`, `start`, `freeze` or `resume` there, it does that to each server and prints `done`.
//!
//! `servers KIND COMMAND...` runs the command instead, with the URL in `SERVER_URL` and the first
//! server's process id in `SERVER_ID`.
//!
//! KIND is `redis`, `secure` (TLS and a password; its URL has options), `cluster`, or `memcached` (two).
//!
//! With `flaky-` before it, the URL leads through a proxy that delays, cuts or drops about one round trip in
//! ten, by the number in `SEED`. A line of `calm` stops that, and one of `storm` starts it again.

use std::process::{Command, ExitCode};

use sluicegate_servers::{Cluster, Proxy, SecureRedis, Server, Weather};

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let command = arguments.get(1..).unwrap_or_default();
    let kind = arguments.first().map_or("", String::as_str);
    let serve = |url: &str, servers: &mut [Server]| serve(url, servers, kind.starts_with("flaky-"), command);
    match kind.trim_start_matches("flaky-") {
        "redis" => {
            let server = Server::redis("");
            serve(&server.url(), &mut [server])
        }
        "secure" => {
            let mut secure = SecureRedis::start(false);
            serve(&secure.url(), std::slice::from_mut(&mut secure.server))
        }
        "cluster" => {
            let mut cluster = Cluster::start();
            serve(&cluster.url(), &mut cluster.nodes)
        }
        "memcached" => {
            let mut pair = [Server::memcached(&[]), Server::memcached(&[])];
            serve(&format!("{},{}", pair[0].url(), pair[1].address()), &mut pair)
        }
        _ => {
            eprintln!("usage: servers [flaky-]redis|secure|cluster|memcached [COMMAND...]");
            ExitCode::from(2)
        }
    }
}

fn serve(url: &str, servers: &mut [Server], is_flaky: bool, command: &[String]) -> ExitCode {
    // A proxy before no servers leaves the URL as it is.
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().expect("SEED is a number"));
    let proxy = Proxy::start(servers.iter().filter(|_| is_flaky).map(Server::port), seed);
    proxy.set_weather(Weather::STORM);
    let url = proxy.reroute(url);
    if let [program, arguments @ ..] = command {
        let mut command = Command::new(program);
        command.args(arguments).env("SERVER_URL", url).env("SERVER_ID", servers[0].id().to_string());
        let status = command.status().unwrap_or_else(|error| panic!("can't run {program}: {error}"));
        return ExitCode::from(status.code().unwrap_or(1) as u8);
    }
    println!("{url}");
    for line in std::io::stdin().lines().map(Result::unwrap) {
        match line.trim() {
            "kill" => servers.iter_mut().for_each(Server::kill),
            "start" => servers.iter_mut().for_each(Server::start),
            "freeze" => servers.iter().for_each(Server::freeze),
            "resume" => servers.iter().for_each(Server::resume),
            "calm" => proxy.set_weather(Weather::CALM),
            "storm" => proxy.set_weather(Weather::STORM),
            other => panic!("{other:?} is not one of kill, start, freeze, resume, calm and storm"),
        }
        println!("done");
    }
    ExitCode::SUCCESS
}
