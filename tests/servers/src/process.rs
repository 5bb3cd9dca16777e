//! One server's process.

use std::fs::File;
use std::net::{SocketAddr, TcpStream, UdpSocket};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use redis::{FromRedisValue, RedisResult};
use socket2::{Domain, Socket, Type};
use tempfile::TempDir;

use crate::eventually;

/// A loopback port that nothing listens on, and that no other test takes while this lives.
pub struct Port(UdpSocket);

impl Port {
    /// From below the range that outgoing connections use. Holding the UDP port is the reservation.
    pub fn reserve() -> Self {
        loop {
            if let Some(port) = Self::claim(fastrand::u16(12_000..32_000)) {
                return port;
            }
        }
    }

    pub(crate) fn claim(number: u16) -> Option<Self> {
        // A store whose test is over may still be trying to reach its server, and must not find another test's.
        static USED: [AtomicBool; 1 << 16] = [const { AtomicBool::new(false) }; 1 << 16];
        if USED[usize::from(number)].swap(true, Relaxed) {
            return None;
        }
        let address = SocketAddr::from(([127, 0, 0, 1], number));
        // It doesn't listen, or a child that another test forks just now would keep the port busy.
        let probe = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        probe.set_reuse_address(cfg!(unix)).unwrap();
        UdpSocket::bind(address).ok().filter(|_| probe.bind(&address.into()).is_ok()).map(Self)
    }

    /// Its number.
    pub fn number(&self) -> u16 {
        self.0.local_addr().unwrap().port()
    }
}

/// A Redis, a Sentinel or a Memcached.
pub struct Server {
    scheme: &'static str,
    command: Vec<String>,
    child: Option<Child>,
    port: Port,
    folder: TempDir,
}

impl Server {
    /// A Redis that saves nothing, with more lines for its configuration file.
    pub fn redis(configuration: &str) -> Self {
        Self::redis_on(Port::reserve(), configuration, &[])
    }

    /// A Memcached that evicts nothing, with more flags.
    pub fn memcached(flags: &[&str]) -> Self {
        Self::evicting_memcached(&[&["-M"], flags].concat())
    }

    /// A Memcached as it comes, with more flags.
    pub fn evicting_memcached(flags: &[&str]) -> Self {
        let port = Port::reserve();
        // With a change of user, the process would lose the signal that ends it with its starter.
        let fixed =
            ["memcached", "-l", "127.0.0.1", "-t", "1", "-u", "root", "-p", &port.number().to_string()];
        let command = fixed.iter().chain(flags).map(|&word| word.to_owned()).collect();
        Self { scheme: "memcached", command, child: None, port, folder: TempDir::new().unwrap() }.started()
    }

    /// twemproxy, which shares keys out among these servers by a hash of the whole key.
    pub fn twemproxy(shards: &[Self]) -> Self {
        let (port, stats, folder) = (Port::reserve(), Port::reserve().number(), TempDir::new().unwrap());
        let servers: String = shards.iter().map(|shard| format!("    - {}:1\n", shard.address())).collect();
        let pool = format!(
            "pool:\n  listen: 127.0.0.1:{}\n  redis: true\n  hash: md5\n  servers:\n{servers}",
            port.number()
        );
        std::fs::write(folder.path().join("pool.yml"), pool).unwrap();
        let command = format!("/usr/sbin/nutcracker -c pool.yml -a 127.0.0.1 -s {stats}");
        Self {
            scheme: "redis",
            command: command.split(' ').map(str::to_owned).collect(),
            child: None,
            port,
            folder,
        }
        .started()
    }

    /// Any program that listens on `port`. It runs in an empty folder.
    pub fn http(port: Port, command: &[&str]) -> Self {
        let command = command.iter().map(|&word| word.to_owned()).collect();
        Self { scheme: "http", command, child: None, port, folder: TempDir::new().unwrap() }.started()
    }

    /// A Sentinel, with these lines in its configuration file.
    pub fn sentinel(configuration: &str) -> Self {
        Self::redis_on(Port::reserve(), configuration, &["--sentinel"])
    }

    pub(crate) fn redis_on(port: Port, configuration: &str, flags: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let fixed = format!("bind 127.0.0.1\nport {}\n", port.number());
        let saving = if flags.is_empty() { "save \"\"\nrepl-diskless-sync-delay 0\n" } else { "" };
        std::fs::write(folder.path().join("redis.conf"), [&fixed, saving, configuration, "\n"].concat())
            .unwrap();
        let program = std::env::var("REDIS_SERVER").unwrap_or_else(|_| "redis-server".to_owned());
        let command = [&program, "redis.conf"].iter().chain(flags).map(|&word| word.to_owned()).collect();
        Self { scheme: "redis", command, child: None, port, folder }.started()
    }

    fn started(mut self) -> Self {
        self.start();
        self
    }

    /// Its port.
    pub fn port(&self) -> u16 {
        self.port.number()
    }

    /// As `HOST:PORT`.
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port())
    }

    /// The URL of a store on this server alone.
    pub fn url(&self) -> String {
        format!("{}://{}", self.scheme, self.address())
    }

    /// Its working folder.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Its process id, while it runs.
    pub fn id(&self) -> u32 {
        self.child.as_ref().expect("the server is running").id()
    }

    /// Starts it after a [`kill`](Self::kill), empty and on the same port.
    pub fn start(&mut self) {
        assert!(self.child.is_none(), "the server is running already");
        let log = self.folder().join("log");
        let output = File::create(&log).unwrap();
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).current_dir(self.folder()).stdin(Stdio::null());
        command.stdout(output.try_clone().unwrap()).stderr(output);
        let mut child =
            spawn(command).unwrap_or_else(|error| panic!("can't run {}: {error}", self.command[0]));
        eventually("the server listens", || {
            assert!(child.try_wait().unwrap().is_none(), "{}", std::fs::read_to_string(&log).unwrap());
            TcpStream::connect(self.address()).is_ok()
        });
        self.child = Some(child);
    }

    /// As `kill -9`.
    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }

    /// Stops the process. The system goes on accepting its connections.
    pub fn freeze(&self) {
        let id = self.id() as libc::pid_t;
        // SAFETY: the id is that of a child that hasn't been reaped, and a null status is allowed.
        unsafe {
            libc::kill(id, libc::SIGSTOP);
            libc::waitpid(id, std::ptr::null_mut(), libc::WUNTRACED);
        }
    }

    /// Lets it go on after a [`freeze`](Self::freeze).
    pub fn resume(&self) {
        // SAFETY: takes only numbers, and the id is that of a child that hasn't been reaped.
        unsafe { libc::kill(self.id() as libc::pid_t, libc::SIGCONT) };
    }

    /// A plain connection to a Redis.
    pub fn connect(&self) -> RedisResult<redis::Connection> {
        let connection = redis::Client::open(self.url())?.get_connection()?;
        connection.set_read_timeout(Some(Duration::from_secs(30)))?;
        Ok(connection)
    }

    /// Sends a Redis a command whose words are separated by spaces.
    pub fn try_query<T: FromRedisValue>(&self, command: &str) -> RedisResult<T> {
        redis::Cmd::new().arg(command.split(' ').collect::<Vec<_>>()).query(&mut self.connect()?)
    }

    /// The same, for a command that must succeed.
    pub fn query<T: FromRedisValue>(&self, command: &str) -> T {
        self.try_query(command).unwrap_or_else(|error| panic!("{command}: {error}"))
    }

    /// A number from a Redis's `INFO`, such as `cmdstat_get:calls=`; 0 if it isn't there.
    pub fn statistic(&self, label: &str) -> u64 {
        let info: String = self.query("INFO everything");
        let digits =
            info.split_once(label).and_then(|(_, rest)| rest.split(|c: char| !c.is_ascii_digit()).next());
        digits.map_or(0, |digits| digits.parse().unwrap())
    }

    /// Waits until this replica has all that its master has now.
    pub fn catch_up_with(&self, master: &Self) {
        let offset = master.statistic("master_repl_offset:");
        eventually("the replica has caught up", || self.statistic("slave_repl_offset:") >= offset);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A child gets its death signal when the *thread* that started it ends, so a lasting one starts them all.
pub(crate) fn spawn(mut command: Command) -> std::io::Result<Child> {
    type Order = (Command, mpsc::Sender<std::io::Result<Child>>);
    static STARTER: LazyLock<mpsc::Sender<Order>> = LazyLock::new(|| {
        let (sender, orders) = mpsc::channel::<Order>();
        std::thread::spawn(|| {
            orders.into_iter().for_each(|(mut command, back)| back.send(command.spawn()).unwrap())
        });
        sender
    });
    // SAFETY: `prctl` is safe between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
    let (back, child) = mpsc::channel();
    STARTER.send((command, back)).unwrap();
    child.recv().unwrap()
}
