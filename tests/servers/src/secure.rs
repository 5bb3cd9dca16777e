//! A Redis with TLS, a password, a restricted user and a Unix socket.

use std::process::Command;

use tempfile::TempDir;

use crate::{Port, Server};

/// The default user's password is `hunter2`. The user `limiter`, whose password is `p@ss/w:rd#?`, has only
/// the permissions that the manual lists. TLS needs a client certificate only if that was asked for.
pub struct SecureRedis {
    /// With its plain port.
    pub server: Server,
    tls: Port,
    files: TempDir,
}

impl SecureRedis {
    /// The ACL rules in the manual.
    pub const PERMISSIONS: &str = "~sluicegate:* +eval +evalsha +time +get +getrange +mget +set +del +scan +select +asking \
        +cluster|slots +zadd +zcount +zrange +zrem +zremrangebyscore +zscore +pexpire";

    /// Makes a certificate authority, and certificates for `localhost` and for a client.
    pub fn start(needs_client_certificate: bool) -> Self {
        let (tls, files) = (Port::reserve(), TempDir::new().unwrap());
        let issued =
            "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost";
        for (name, signing) in [("ca", ""), ("other-ca", ""), ("server", issued), ("client", issued)] {
            let arguments = format!(
                "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name} \
                 -keyout {name}.key -out {name}.crt {signing}"
            );
            let made = Command::new("openssl")
                .args(arguments.split_whitespace())
                .current_dir(&files)
                .output()
                .unwrap();
            assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        }
        let (port, folder) = (tls.number(), files.path().display());
        let clients = if needs_client_certificate { "yes" } else { "no" };
        let server = Server::redis(&format!(
            "tls-port {port}\ntls-cert-file {folder}/server.crt\ntls-key-file {folder}/server.key\n\
             tls-ca-cert-file {folder}/ca.crt\ntls-auth-clients {clients}\nunixsocket {folder}/redis.sock\n\
             requirepass hunter2\nuser limiter on >p@ss/w:rd#? {}",
            Self::PERMISSIONS
        ));
        let secure = Self { server, tls, files };
        crate::eventually("the socket is made", || std::path::Path::new(&secure.file("redis.sock")).exists());
        secure
    }

    /// The port that speaks TLS.
    pub fn tls_port(&self) -> u16 {
        self.tls.number()
    }

    /// The path of `redis.sock`, or of the `.crt` or `.key` of `ca`, `other-ca`, `server` or `client`.
    pub fn file(&self, name: &str) -> String {
        self.files.path().join(name).display().to_string()
    }

    /// The URL for the restricted user over TLS. It has options already.
    pub fn url(&self) -> String {
        format!(
            "rediss://limiter:p%40ss%2Fw%3Ard%23%3F@localhost:{}?ca={}",
            self.tls_port(),
            self.file("ca.crt")
        )
    }
}
