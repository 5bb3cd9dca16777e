//! A stand-in for Dragonfly: a real Redis, whose scripts are run by Lua 5.4. They are not atomic, so it suits one client.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::os::fd::{AsRawFd, OwnedFd};
use std::process::Command;
use std::thread;

use crate::{Port, Server, process};

/// It listens until the process ends.
pub struct Lua54Redis {
    port: Port,
    _redis: Server,
}

impl Lua54Redis {
    /// Unless it `runs_keyless_scripts`, it refuses those, as ElastiCache Serverless does.
    pub fn start(runs_keyless_scripts: bool) -> Self {
        let (port, redis) = (Port::reserve(), Server::redis(""));
        let (listener, address) = (TcpListener::bind(("127.0.0.1", port.number())).unwrap(), redis.address());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let address = address.clone();
                thread::spawn(move || serve(client, &address, runs_keyless_scripts));
            }
        });
        Self { port, _redis: redis }
    }

    /// The store's URL.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port.number())
    }
}

/// Lua has no sockets. So its standard input and output are the client's, and it reaches Redis through two pipes.
fn serve(client: TcpStream, address: &str, runs_keyless_scripts: bool) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut redis = TcpStream::connect(address)?;
    let ((mut commands, to_redis), (from_redis, mut replies)) = (io::pipe()?, io::pipe()?);
    let path = |descriptor| format!("/proc/{}/fd/{descriptor}", std::process::id());
    let mut lua = Command::new("lua5.4");
    lua.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/src/lua_5_4.lua"));
    lua.env("TO_REDIS", path(to_redis.as_raw_fd())).env("FROM_REDIS", path(from_redis.as_raw_fd()));
    lua.env("RUNS_KEYLESS_SCRIPTS", runs_keyless_scripts.to_string());
    lua.stdin(OwnedFd::from(client.try_clone()?)).stdout(OwnedFd::from(client));
    let (mut child, mut same_redis) = (process::spawn(lua)?, redis.try_clone()?);
    thread::spawn(move || relay(&mut commands, &mut redis));
    thread::spawn(move || relay(&mut same_redis, &mut replies));
    child.wait().map(drop)
}

/// `io::copy` would splice, and hold the pipe's lock while it waits for the socket.
fn relay(from: &mut dyn io::Read, to: &mut dyn io::Write) -> io::Result<u64> {
    io::copy(from, to)
}
