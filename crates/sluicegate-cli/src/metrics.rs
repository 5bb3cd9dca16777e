//! `metrics`.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::ExitCode;

use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use serde_json::{Value, json};
use sluicegate::{Store, host, operator};

use crate::doctor::Room;
use crate::failure::{self, Failure, Outcome};
use crate::os;
use crate::output::Output;
use crate::store::{self, StoreUrl};

const TEXT_FORMAT: &str = "text/plain; version=0.0.4; charset=utf-8";

#[derive(clap::Args)]
#[command(
    after_help = "The counts are those of all of this user's processes on this machine, in any store. With a server in \
    --store or SLUICEGATE_STORE, its memory is reported too."
)]
pub struct Arguments {
    /// Serve them at /metrics on this port of 127.0.0.1, or at ADDRESS:PORT
    #[arg(long, value_name = "PORT", value_parser = parse_address)]
    listen: Option<SocketAddr>,
}

pub fn metrics(arguments: &Arguments, url: &StoreUrl, output: &mut Output) -> Outcome {
    let servers = url.locate()?.is_remote().then(|| url.open_existing()).transpose()?;
    let Some(path) = operator::metrics_file() else {
        return Err(Failure::Other(
            "each process keeps its own metrics here, because SLUICEGATE_METRICS is off: call metrics() in the application"
                .into(),
        ));
    };
    if !path.exists() {
        let missing = format!(
            "there are no metrics at {path:?}, looking as {}: run this as the application's user, or set SLUICEGATE_METRICS \
             to its file{}",
            os::this_user(),
            store::files_of_other_users(&path, "-metrics")
        );
        // An exporter may well start before the application has made a call.
        match arguments.listen {
            Some(_) => failure::warn(&missing, output.is_json),
            None => return Err(Failure::Other(missing)),
        }
    } else if let Some(why) = operator::check_metrics_file() {
        return Err(Failure::Other(why));
    }
    match arguments.listen {
        Some(address) => serve(address, servers, output)?,
        None if output.is_json => {
            output.either(
                &serde_json::from_str::<Value>(&host::machine_metrics_json()).unwrap_or_default(),
                "",
            )?;
        }
        None => output.write_all(scrape(servers.as_ref()).as_bytes())?,
    }
    Ok(ExitCode::SUCCESS)
}

/// This makes no metrics file, which an application of another user could then not use. A server that fails is left out.
fn scrape(servers: Option<&Store>) -> String {
    if !operator::metrics_file().is_some_and(|path| path.exists()) {
        return String::new();
    }
    let rooms = servers.and_then(|store| Room::of(store).ok()).unwrap_or_default();
    // A store's only server has the same label as the store's other metrics.
    let only = servers.filter(|_| rooms.len() == 1);
    let label = |place| only.map_or(place, |store| store.url().to_owned());
    operator::metrics_with_servers(rooms.into_iter().map(|room| (label(room.place), room.used, room.size)))
}

fn serve(address: SocketAddr, servers: Option<Store>, output: &mut Output) -> Result<(), Failure> {
    let failed = |error| Failure::Other(format!("can't listen on {address}: {error}"));
    let listener = TcpListener::bind(address).map_err(failed)?;
    let url = format!("http://{}/metrics", listener.local_addr().map_err(failed)?);
    output.either(&json!({ "url": url }), &format!("serving {url}"))?;
    output.flush()?;

    let answer = async move || match tokio::task::spawn_blocking(move || scrape(servers.as_ref())).await {
        Ok(text) => Ok(([(CONTENT_TYPE, TEXT_FORMAT)], text)),
        Err(_) => Err(StatusCode::INTERNAL_SERVER_ERROR),
    };
    let run = async {
        listener.set_nonblocking(true)?;
        axum::serve(
            tokio::net::TcpListener::from_std(listener)?,
            Router::new().route("/metrics", get(answer)),
        )
        .await
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(2).build();
    runtime.and_then(|runtime| runtime.block_on(run)).map_err(failed)
}

pub fn parse_address(text: &str) -> Result<SocketAddr, String> {
    let text = text.trim().to_ascii_lowercase();
    let port = text.trim_start_matches("localhost").trim_start_matches(':').parse::<u16>();
    let address = port.map(|port| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse());
    address.map_err(|_| "write a port such as 9464, or an address and a port such as 0.0.0.0:9464".to_owned())
}
