//! `serve`. The server itself is the crate `sluicegate-serve`.

use std::io::Write;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use sluicegate::Store;
use sluicegate_serve::{Address, Permission, Protocol, Server, Settings, Tls, Token};

use crate::failure::{self, Failure, Outcome};
use crate::metrics::parse_address;
use crate::output::Output;
use crate::store::StoreUrl;

pub const AFTER_HELP: &str = "\
With neither --http nor --grpc, it listens on ports 8080 and 8081 of 127.0.0.1. An address that other machines can reach \
needs a token, in SLUICEGATE_TOKEN or --token-file, or --client-ca.

Example:
  echo 'limiters.api.rules = \"100/minute\"' > limits.toml
  sluicegate serve --config limits.toml --http 8080";

#[derive(clap::Args)]
pub struct Arguments {
    /// The limits: a TOML file, a YAML file of envoyproxy/ratelimit, or a folder of them; may be repeated
    #[arg(long, required = true, value_name = "PATH")]
    config: Vec<PathBuf>,
    /// Serve the JSON API, forward auth, health and metrics at PORT, ADDRESS:PORT or unix:PATH
    #[arg(long, value_name = "ADDRESS", value_parser = parse_listener)]
    http: Vec<Address>,
    /// Serve Envoy's rate-limit service at PORT, ADDRESS:PORT or unix:PATH
    #[arg(long, value_name = "ADDRESS", value_parser = parse_listener)]
    grpc: Vec<Address>,
    /// Check the files and the flags, and exit
    #[arg(long)]
    check: bool,
    /// Turn on some of these in the JSON API: refund, reset, block, overrides, keys
    #[arg(long, value_name = "OPERATIONS", value_delimiter = ',')]
    allow: Vec<Permission>,
    /// Require one of the tokens in this file, which has one on each line
    #[arg(long, value_name = "PATH")]
    token_file: Option<PathBuf>,
    /// Use TLS, with this certificate chain in PEM
    #[arg(long, value_name = "PATH", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key
    #[arg(long, value_name = "PATH", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Require a client certificate that one of these authorities has signed
    #[arg(long, value_name = "PATH", requires = "tls_cert")]
    client_ca: Option<PathBuf>,
    /// Let other machines call with no token or certificate
    #[arg(long)]
    allow_unauthenticated: bool,
    /// The most connections to each address
    #[arg(long, default_value_t = 4096, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    max_connections: u32,
    /// After SIGTERM, go on serving for this long while /readyz fails
    #[arg(long, value_name = "DURATION", value_parser = sluicegate::parse_duration)]
    drain_delay: Option<Duration>,
}

pub fn serve(arguments: Arguments, url: &StoreUrl, output: &mut Output) -> Outcome {
    let failed = |error: sluicegate_serve::Error| Failure::Other(error.to_string());
    if arguments.check {
        // Opening a server's store connects to nothing, but opening a shared file would make it.
        let store = if url.is_remote()? { url.open_to_serve()? } else { Store::open("memory://")? };
        let config = sluicegate_serve::check(&settings(arguments, store, output.is_json)?).map_err(failed)?;
        output.either(&Value::from_iter(config.summary()), &format!("ok ({})", config.in_words()))?;
        return Ok(ExitCode::SUCCESS);
    }
    let server = Server::bind(settings(arguments, url.open_to_serve()?, output.is_json)?).map_err(failed)?;
    for (protocol, address) in server.addresses() {
        let (protocol, address) = (protocol.as_str(), address.to_string());
        output.either(&json!({ protocol: address }), &format!("serving {protocol} on {address}"))?;
    }
    output.flush()?;
    server.run();
    Ok(ExitCode::SUCCESS)
}

fn settings(arguments: Arguments, store: Store, as_json: bool) -> Result<Settings, Failure> {
    let Arguments { mut http, mut grpc, client_ca, .. } = arguments;
    if http.is_empty() && grpc.is_empty() {
        [http, grpc] = [8080, 8081].map(|port| vec![Address::Tcp((Ipv4Addr::LOCALHOST, port).into())]);
    }
    let listeners = http
        .into_iter()
        .map(|it| (Protocol::Http, it))
        .chain(grpc.into_iter().map(|it| (Protocol::Grpc, it)));
    // An empty variable is refused as a token: it is more likely a secret that failed to arrive than a wish for none.
    let token = match (arguments.token_file, std::env::var_os("SLUICEGATE_TOKEN")) {
        (Some(_), Some(_)) => {
            return Err(Failure::Other("give --token-file or SLUICEGATE_TOKEN, not both".into()));
        }
        (file, variable) => {
            file.map(Token::File).or(variable.map(|it| Token::Variable(it.to_string_lossy().into())))
        }
    };
    Ok(Settings {
        configs: arguments.config,
        store,
        listeners: listeners.collect(),
        token,
        tls: arguments.tls_cert.zip(arguments.tls_key).map(|(certificate, key)| Tls {
            certificate,
            key,
            client_ca,
        }),
        allows_unauthenticated: arguments.allow_unauthenticated,
        permissions: arguments.allow,
        max_connections: arguments.max_connections,
        drain_delay: arguments.drain_delay.unwrap_or_default(),
        log: Arc::new(move |line| failure::log(line, as_json)),
    })
}

fn parse_listener(text: &str) -> Result<Address, String> {
    match text.trim().strip_prefix("unix:") {
        Some(path) if !path.is_empty() => Ok(Address::Unix(path.strip_prefix("//").unwrap_or(path).into())),
        _ => parse_address(text)
            .map(Address::Tcp)
            .map_err(|_| "write a port such as 8080, an address such as 0.0.0.0:8080, or unix:PATH".into()),
    }
}
