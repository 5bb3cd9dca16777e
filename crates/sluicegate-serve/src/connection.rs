//! One connection, from its TLS handshake to its end.

use std::convert::Infallible;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::time::{sleep, timeout};

use crate::os::Stream;
use crate::settings::Protocol;
use crate::state::{READ_TIMEOUT, State};
use crate::{grpc, http};

/// Longer than gateways and HTTP clients keep an idle connection, so that it isn't closed just as they use it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(150);
/// Room for all the headers that a gateway passes on from its client.
const MAX_HEAD: usize = 128 << 10;
const MAX_STREAMS: u32 = 1024;
/// How long an unknown caller gets to finish a request, such as a health check, once its time is up.
const LAST_CALL: Duration = Duration::from_secs(1);

pub(crate) struct Connection {
    pub(crate) stream: Stream,
    /// Whether it was made to a loopback address, as a web page's on this machine would be.
    pub(crate) is_loopback: bool,
}

impl Connection {
    pub(crate) async fn serve(self, protocol: Protocol, state: Arc<State>, router: Router) {
        let Self { mut stream, is_loopback } = self;
        let tls = state.loaded().access.tls(protocol);
        if let Some(tls) = tls {
            stream = match timeout(READ_TIMEOUT, tls.accept(stream)).await {
                Ok(Ok(stream)) => Box::new(stream),
                // A probe that only connects is no error.
                Ok(Err(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                    return state.complain(&format!("a TLS handshake failed: {error}"));
                }
                _ => return,
            };
        }
        let (io, is_known) = (TokioIo::new(stream), Arc::new(AtomicBool::new(false)));
        match protocol {
            Protocol::Http => {
                let service = service_fn(|request| {
                    let answer = http::answer(&state, router.clone(), is_loopback, &is_known, request);
                    async { Ok::<_, Infallible>(answer.await) }
                });
                let mut builder = http1::Builder::new();
                builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(MAX_HEAD);
                drive(builder.serve_connection(io, service), |it| it.graceful_shutdown(), &state, &is_known)
                    .await;
            }
            Protocol::Grpc => {
                let service = service_fn(|request| {
                    let (state, is_known) = (state.clone(), is_known.clone());
                    async move { Ok::<_, Infallible>(grpc::answer(state, &is_known, request).await) }
                });
                let mut builder = http2::Builder::new(TokioExecutor::new());
                builder
                    .timer(TokioTimer::new())
                    .keep_alive_interval(IDLE_TIMEOUT)
                    .max_concurrent_streams(MAX_STREAMS);
                drive(builder.serve_connection(io, service), |it| it.graceful_shutdown(), &state, &is_known)
                    .await;
            }
        }
    }
}

/// Runs it until it ends. It is asked to end when the server stops, or if no request with the token has come in time.
async fn drive<C: Future>(connection: C, shut_down: fn(Pin<&mut C>), state: &State, is_known: &AtomicBool) {
    let mut connection = pin!(connection);
    let stays_unknown = async {
        sleep(READ_TIMEOUT).await;
        if is_known.load(Relaxed) {
            std::future::pending::<()>().await;
        }
    };
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = state.closing() => {}
        () = stays_unknown => {}
    }
    shut_down(connection.as_mut());
    if timeout(LAST_CALL, &mut connection).await.is_err() && is_known.load(Relaxed) {
        connection.await;
    }
}
