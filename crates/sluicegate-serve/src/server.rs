//! Listening, and stopping cleanly.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::Router;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::runtime::{self, Runtime};
use tokio::sync::{Notify, Semaphore};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::config::Config;
use crate::connection::Connection;
use crate::error::Error;
use crate::files::Files;
use crate::os::{self, Signal, Signals, UnixSocket};
use crate::settings::{Address, Protocol, Settings};
use crate::state::{Loaded, Phase, State};
use crate::{http, reload};

/// How long open attempts get to end. One that is still open then fails, which could lock out a user who is logging in.
const ATTEMPTS_TIMEOUT: Duration = Duration::from_secs(3);
/// How long the requests in progress get to finish. With its neighbours, it is within the 30 seconds that Kubernetes waits.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(5);
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
const BACKLOG: u32 = 4096;
/// The open files that the store and the server need besides the connections.
const SPARE_FILES: u64 = 256;
const BUSY: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

/// Checks all that starting a server would, short of listening.
pub fn check(settings: &Settings) -> Result<Arc<Config>, Error> {
    Ok(Loaded::new(settings, &Files::read(settings))?.config)
}

/// A server that listens, and has yet to answer.
pub struct Server {
    state: Arc<State>,
    files: Files,
    listeners: Vec<Listener>,
    signals: Signals,
    runtime: Runtime,
}

struct Listener {
    protocol: Protocol,
    address: Address,
    socket: Socket,
}

enum Socket {
    Tcp(TcpListener),
    Unix(UnixSocket),
}

impl Server {
    /// Reads the files, and takes the addresses.
    pub fn bind(mut settings: Settings) -> Result<Self, Error> {
        let files = Files::read(&settings);
        let loaded = Loaded::new(&settings, &files)?;
        fit_connections_to_open_files(&mut settings);
        let failed = |error| Error(format!("can't start the server: {error}"));
        let mut builder = runtime::Builder::new_multi_thread();
        let runtime = builder.enable_all().build().map_err(failed)?;
        let (signals, listeners) = {
            let _context = runtime.enter();
            let signals = Signals::new().map_err(failed)?;
            let bind = |(protocol, address): &(Protocol, Address)| {
                Listener::bind(*protocol, address)
                    .map_err(|error| Error(format!("can't listen on {address}: {error}")))
            };
            (signals, settings.listeners.iter().map(bind).collect::<Result<_, _>>()?)
        };
        Ok(Self { state: State::new(settings, loaded).into(), files, listeners, signals, runtime })
    }

    /// Where it listens. For port 0, this has the port that the system chose.
    pub fn addresses(&self) -> impl Iterator<Item = (Protocol, &Address)> {
        self.listeners.iter().map(|listener| (listener.protocol, &listener.address))
    }

    /// Serves until the signal to stop, and then drains. A second signal cuts that short.
    pub fn run(self) {
        let Self { state, files, listeners, mut signals, runtime } = self;
        sluicegate::set_blocking_hook(|sleep| tokio::task::block_in_place(sleep));
        runtime.block_on(async {
            let (router, reload) = (http::router(state.clone()), Arc::new(Notify::new()));
            tokio::spawn(reload::keep_loading(state.clone(), files, reload.clone()));
            tokio::spawn(check_store(state.clone()));
            let serving: JoinSet<_> =
                listeners.into_iter().map(|it| it.serve(state.clone(), router.clone())).collect();
            let mut stop = async || {
                while signals.next().await != Signal::Stop {
                    reload.notify_one();
                }
            };
            stop().await;
            tokio::select! {
                () = drain(&state, serving) => {}
                () = stop() => {}
            }
            // Whatever is left when the time is up runs out in the store.
            let _ = timeout(RELEASE_TIMEOUT, end_handles(&state)).await;
        });
        runtime.shutdown_timeout(Duration::from_secs(1));
    }
}

/// Otherwise a wrong password would show only with the first call.
async fn check_store(state: Arc<State>) {
    if let Err(error) = state.settings.store.ping_async().await {
        state.log(&format!("error: {error}"));
    }
}

async fn drain(state: &State, serving: JoinSet<()>) {
    state.phase.send_replace(Phase::Leaving);
    sleep(state.settings.drain_delay).await;
    let attempts_end = async {
        while !state.attempts.is_empty() {
            sleep(ATTEMPTS_TIMEOUT / 100).await;
        }
    };
    let _ = timeout(ATTEMPTS_TIMEOUT, attempts_end).await;
    state.phase.send_replace(Phase::Closing);
    if timeout(DRAIN_TIMEOUT, serving.join_all()).await.is_err() {
        state.log(&format!(
            "some requests were cut off, {} seconds after the signal to stop",
            DRAIN_TIMEOUT.as_secs()
        ));
    }
}

/// No caller can end them once the server has gone.
async fn end_handles(state: &State) {
    let leases = state.leases.remove_all().into_iter();
    let mut ending: JoinSet<_> = leases.map(|lease| async move { lease.release_async().await }).collect();
    for attempt in state.attempts.remove_all() {
        ending.spawn(attempt.fail_async());
    }
    ending.join_all().await;
}

/// Past the system's limit, a connection would wait in place of being refused, and the store could open no socket.
fn fit_connections_to_open_files(settings: &mut Settings) {
    let listeners = settings.listeners.len().max(1) as u64;
    let allowed = os::allow_open_files(listeners * u64::from(settings.max_connections) + SPARE_FILES);
    let each = (allowed.saturating_sub(SPARE_FILES) / listeners).max(1);
    if each < settings.max_connections.into() {
        (settings.log)(&format!(
            "the process may open only {allowed} files, so each address takes {each} connections"
        ));
        settings.max_connections = each as u32;
    }
}

impl Listener {
    fn bind(protocol: Protocol, address: &Address) -> io::Result<Self> {
        let (address, socket) = match address {
            Address::Tcp(address) => {
                let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
                // On Windows this option would let another program take the port.
                socket.set_reuseaddr(cfg!(unix))?;
                socket.bind(*address)?;
                (Address::Tcp(socket.local_addr()?), Socket::Tcp(socket.listen(BACKLOG)?))
            }
            Address::Unix(path) => (address.clone(), Socket::Unix(UnixSocket::bind(path)?)),
        };
        Ok(Self { protocol, address, socket })
    }

    /// It ends when the server is closing and its last connection has ended.
    async fn serve(self, state: Arc<State>, router: Router) {
        let (protocol, max) = (self.protocol, state.settings.max_connections);
        let room = Arc::new(Semaphore::new(max as usize));
        let accept_all = async {
            loop {
                match self.accept(&state, &room).await {
                    Ok(Some((connection, permit))) => {
                        let (state, router) = (state.clone(), router.clone());
                        tokio::spawn(async move {
                            state.metrics.connections.fetch_add(1, Relaxed);
                            connection.serve(protocol, state.clone(), router).await;
                            state.metrics.connections.fetch_sub(1, Relaxed);
                            drop(permit);
                        });
                    }
                    Ok(None) => {
                        state.metrics.refused_connections.fetch_add(1, Relaxed);
                        state.complain(&format!("{} has {max} connections, and refuses more", self.address));
                    }
                    Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                    Err(error) => {
                        state.complain(&format!("can't accept a connection on {}: {error}", self.address));
                        sleep(ACCEPT_PAUSE).await;
                    }
                }
            }
        };
        tokio::select! {
            () = accept_all => {}
            () = state.closing() => {}
        }
        drop(self);
        let _ = room.acquire_many(max).await;
    }

    /// `None` for a connection that there was no room for, and that has been closed.
    async fn accept(
        &self,
        state: &State,
        room: &Arc<Semaphore>,
    ) -> io::Result<Option<(Connection, tokio::sync::OwnedSemaphorePermit)>> {
        let permit = || room.clone().try_acquire_owned().ok();
        match &self.socket {
            Socket::Unix(socket) => {
                let stream = socket.accept().await?;
                Ok(permit().map(|permit| (Connection { stream, is_loopback: false }, permit)))
            }
            Socket::Tcp(socket) => {
                let (stream, _) = socket.accept().await?;
                let Some(permit) = permit() else {
                    if self.protocol == Protocol::Http && state.settings.tls.is_none() {
                        say_busy(stream);
                    }
                    return Ok(None);
                };
                // These fail only if the connection has, which its first read then shows.
                let _ = stream.set_nodelay(true);
                let is_loopback = stream.local_addr().ok().is_none_or(|it| Address::Tcp(it).is_local());
                Ok(Some((Connection { stream: Box::new(stream), is_loopback }, permit)))
            }
        }
    }
}

/// It never waits: a new socket has room for so few bytes.
fn say_busy(stream: TcpStream) {
    let _ = stream.into_std().and_then(|mut stream| stream.write(BUSY));
}
