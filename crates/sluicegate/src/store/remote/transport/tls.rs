//! Whom a TLS connection trusts, and what it shows of itself.

use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rustls::client::Resumption;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use sluicegate_core::quote;

use crate::model::Error;
use crate::os::socket::Socket;
use crate::store::backend::misconfigured;
use crate::store::url::TlsFiles;

/// A server that is this slow to begin its first handshake is asked whether it speaks plain text.
const SUSPICIOUS_SILENCE: Duration = Duration::from_millis(100);
const IS_PLAIN: &str =
    "it doesn't speak TLS: begin the URL with redis in place of rediss, or give its TLS port";

#[derive(Clone)]
pub(crate) struct Tls {
    files: TlsFiles,
    /// Empty if there is a `ca=`.
    system_roots: Arc<RootCertStore>,
    at_first: Arc<ClientConfig>,
    has_worked: Arc<AtomicBool>,
}

impl Tls {
    pub(crate) fn load(files: &TlsFiles) -> Result<Self, Error> {
        let mut roots = RootCertStore::empty();
        if files.ca.is_none() {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        let at_first = configure(files, &roots)?;
        Ok(Self { at_first, files: files.clone(), system_roots: roots.into(), has_worked: Arc::default() })
    }

    pub(super) fn handshake(
        &self,
        host: &str,
        mut socket: Socket,
        timeout: Duration,
    ) -> io::Result<StreamOwned<ClientConnection, Socket>> {
        let mut session = self.session(host)?;
        if !self.has_worked.load(Relaxed) {
            socket.start_countdown(SUSPICIOUS_SILENCE.min(timeout));
            session.write_tls(&mut socket)?;
            // A plain Redis waits for the rest of what it takes for a command, so it would only ever time out.
            if socket.wait_until_readable().is_err() && answers_in_plain_text(&socket).unwrap_or(false) {
                return Err(misconfigured(IS_PLAIN));
            }
        }
        socket.start_countdown(timeout);
        while session.is_handshaking() {
            session.complete_io(&mut socket).map_err(|error| {
                match error.get_ref().and_then(|it| it.downcast_ref()) {
                    Some(rustls::Error::InvalidMessage(_)) => misconfigured(IS_PLAIN),
                    Some(refusal) => misconfigured(refusal),
                    None => error,
                }
            })?;
        }
        self.has_worked.store(true, Relaxed);
        Ok(StreamOwned::new(session, socket))
    }

    /// The files are read again, because certificates are renewed. A process that has given up the right
    /// to read them keeps what they held at first.
    fn session(&self, host: &str) -> io::Result<ClientConnection> {
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let config = configure(&self.files, &self.system_roots).unwrap_or_else(|_| self.at_first.clone());
        ClientConnection::new(config, name).map_err(io::Error::other)
    }
}

/// Sends `PING` on a second connection. No password goes with it.
fn answers_in_plain_text(first: &Socket) -> io::Result<bool> {
    let mut second = Socket::tcp(first.peer().ok_or(ErrorKind::NotConnected)?, SUSPICIOUS_SILENCE)?;
    let mut reply = [0];
    second.write_all(b"PING\r\n")?;
    second.read_exact(&mut reply)?;
    Ok(matches!(&reply, b"+" | b"-"))
}

fn configure(files: &TlsFiles, system_roots: &RootCertStore) -> Result<Arc<ClientConfig>, Error> {
    let mut roots = system_roots.clone();
    if let Some(path) = &files.ca {
        roots.add_parsable_certificates(certificates("ca", path)?);
    }
    if roots.is_empty() {
        return Err(Error::config(
            "there is no certificate authority to trust: give one's PEM file as ca=FILE",
        ));
    }
    // Named here, so that the process's own default provider is neither needed nor set.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in seconds")]
    let provider = rustls::crypto::ring::default_provider();
    let builder = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .map_err(Error::config)?
        .with_root_certificates(roots);
    let mut config = match (&files.cert, &files.key) {
        (None, None) => builder.with_no_client_auth(),
        (Some(cert), key) => {
            let key = key.as_ref().unwrap_or(cert);
            let secret = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable("key", key, &error))?;
            builder
                .with_client_auth_cert(certificates("cert", cert)?, secret)
                .map_err(|error| Error::config(format!("cert= and key= can't be used: {error}")))?
        }
        (None, Some(_)) => return Err(Error::config("key= needs its certificate: add cert=FILE")),
    };
    // The cache of sessions has a lock, which a forked child could inherit locked.
    config.resumption = Resumption::disabled();
    Ok(config.into())
}

fn certificates(option: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .and_then(|all| if all.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(all) })
        .map_err(|error| unreadable(option, path, &error))
}

fn unreadable(option: &str, path: &Path, error: &pem::Error) -> Error {
    Error::config(format!(
        "{option}= must be a PEM file, but {} gives: {error}",
        quote(&path.to_string_lossy())
    ))
}
