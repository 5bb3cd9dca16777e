//! Five requests a minute for each client, and one report at a time.

use std::net::SocketAddr;
use std::time::Duration;

use axum::{Extension, Router, routing::get};
use sluicegate::{Decision, InFlightLimiter, Limiter, Store};
use sluicegate_tower::RateLimitLayer;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let store = Store::open_default()?;
    let api = Limiter::new("axum-example", "5/minute", &store)?;
    let reports = InFlightLimiter::new("axum-example", 1, &store)?;
    let app = Router::new()
        .route("/", get(hello))
        .route("/report", get(report).layer(RateLimitLayer::new(reports)))
        .layer(RateLimitLayer::new(api));

    let port = std::env::var("PORT").unwrap_or_else(|_| "8000".to_owned());
    let listener = tokio::net::TcpListener::bind(format!("127.0.0.1:{port}")).await?;
    println!("http://{}/", listener.local_addr()?);
    // Without the connection's address, every client would share one key.
    axum::serve(listener, app.into_make_service_with_connect_info::<SocketAddr>()).await?;
    Ok(())
}

async fn hello(Extension(decision): Extension<Decision>) -> String {
    format!("Hello. You have {} requests left.\n", decision.remaining())
}

async fn report() -> &'static str {
    tokio::time::sleep(Duration::from_secs(2)).await;
    "Here is your report.\n"
}
