//! Real gateways, with the settings in `examples/gateways`, in front of a small application.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::{fs, thread};

use sluicegate_servers::{Port, Server, eventually};

use crate::clients::{Reply, send};
use crate::served::Served;

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn example(name: &str) -> String {
    fs::read_to_string(root().join("examples/gateways").join(name)).unwrap()
}

pub struct Gateway(Server);

impl Gateway {
    pub fn envoy(served: &Served, settings: &str) -> Self {
        let program = root().join(".tools/envoy/bin/envoy");
        Self::start(
            served,
            settings,
            &format!("{} --disable-hot-restart --concurrency 1 -c FILE", program.display()),
        )
    }

    /// `settings` are those of its `http` block.
    pub fn nginx(served: &Served, settings: &str) -> Self {
        let folders =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|it| format!("{it}_temp_path {it};"));
        let main = "daemon off; master_process off; pid pid; events {}";
        let whole = format!("{main} http {{ access_log off; {}\n{settings} }}", folders.concat());
        Self::start(served, &whole, "/usr/sbin/nginx -e stderr -p . -c FILE")
    }

    pub fn caddy(served: &Served, settings: &str) -> Self {
        let command = "env XDG_CONFIG_HOME=. XDG_DATA_HOME=. caddy run --adapter caddyfile --config FILE";
        Self::start(served, settings, command)
    }

    pub fn traefik(served: &Served, flags: &str) -> Self {
        let command = "traefik --global.checknewversion=false --global.sendanonymoususage=false \
            --entrypoints.web.address=127.0.0.1:8000 --providers.file.filename=FILE";
        Self::start(served, &example("traefik.yml"), &format!("{command} {flags}"))
    }

    fn start(served: &Served, settings: &str, command: &str) -> Self {
        let (port, application) = (Port::reserve(), application());
        let port_of = |address: &str| address.rsplit(':').next().unwrap().to_owned();
        let ports = [
            ("8000", port.number().to_string()),
            ("8080", port_of(&served.http)),
            ("8081", port_of(&served.grpc)),
            ("3000", application.to_string()),
        ];
        let with_ports = |text: &str| -> String {
            let words = text.split_inclusive(|letter: char| !letter.is_ascii_digit());
            let replace = |word: &str| {
                let digits = word.trim_end_matches(|letter: char| !letter.is_ascii_digit());
                let port = ports.iter().find(|port| port.0 == digits);
                port.map_or(word.to_owned(), |(shown, real)| word.replace(shown, real))
            };
            words.map(replace).collect()
        };
        // Envoy is given no time-out that a busy machine could reach.
        served.setup.write("gateway.yaml", with_ports(settings).replace("timeout: 0.5s", "timeout: 60s"));
        let file = served.setup.path("gateway.yaml");
        let command =
            command.replace(":8000", &format!(":{}", port.number())).replace("FILE", file.to_str().unwrap());
        let gateway = Self(Server::http(port, &command.split_whitespace().collect::<Vec<_>>()));
        eventually("the gateway has read its routes", || gateway.send("GET /", &[]).status == 200);
        gateway
    }

    pub fn send(&self, line: &str, headers: &[&str]) -> Reply {
        send(&self.address(), line, headers, "")
    }

    pub fn address(&self) -> String {
        self.0.address()
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        if thread::panicking() {
            println!("the gateway logged:\n{}", fs::read_to_string(self.0.folder().join("log")).unwrap());
        }
    }
}

/// It answers everything with 200, and says that the answer took 40 tokens.
fn application() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let head = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let length = head
                .filter_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse::<u64>().ok())
                .sum();
            let _ = reader.take(length).read_to_end(&mut Vec::new());
            let _ = stream.write_all(
                b"HTTP/1.1 200 OK\r\nConnection: close\r\nX-Tokens: 40\r\nContent-Length: 2\r\n\r\nok",
            );
        }
    });
    port
}
