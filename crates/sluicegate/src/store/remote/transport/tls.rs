//! Whom a TLS connection trusts, and what it shows of itself.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rustls::client::{Resumption, WebPkiServerVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use sluicegate_core::quote;

use super::Address;
use super::verifier::Verifier;
use crate::model::Error;
use crate::os::process::PerProcess;
use crate::os::socket::Socket;
use crate::os::sync::Mutex;
use crate::store::backend::misconfigured;
use crate::store::url::TlsSettings;

/// A server that is this slow to begin its first handshake is asked whether it speaks plain text.
const SUSPICIOUS_SILENCE: Duration = Duration::from_millis(100);
const IS_PLAIN: &str =
    "it doesn't speak TLS: begin the URL with redis in place of rediss, or give its TLS port";

const UNTRUSTED: &str = "give its authority's certificate, or its own, as ca=FILE, or the name that it is for as server_name=NAME";

#[derive(Clone)]
pub(crate) struct Tls {
    settings: TlsSettings,
    /// The URL's hosts. A node that is announced by its address usually has a certificate for one of them.
    url_hosts: Vec<String>,
    /// The names that a Cluster has announced beside its nodes' addresses.
    node_names: Arc<PerProcess<Mutex<BTreeMap<Address, String>>>>,
    /// Empty if there is a `ca=`.
    system_roots: Arc<RootCertStore>,
    at_first: Arc<Loaded>,
    has_worked: Arc<AtomicBool>,
}

/// What the files hold.
struct Loaded {
    provider: Arc<CryptoProvider>,
    authorities: Option<Arc<WebPkiServerVerifier>>,
    exact: Vec<CertificateDer<'static>>,
    own: Option<Arc<CertifiedKey>>,
}

impl Tls {
    pub(crate) fn load(settings: &TlsSettings, addresses: &[Address]) -> Result<Self, Error> {
        let mut roots = RootCertStore::empty();
        if settings.ca.is_none() && !settings.is_unverified {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        let host =
            |address: &Address| if let Address::Tcp(host, _) = address { Some(host.clone()) } else { None };
        Ok(Self {
            at_first: read_files(settings, &roots)?.into(),
            settings: settings.clone(),
            url_hosts: addresses.iter().filter_map(host).collect(),
            node_names: Arc::new(PerProcess::new()),
            system_roots: roots.into(),
            has_worked: Arc::default(),
        })
    }

    /// A node that has been verified says that the one at `address` has this name.
    pub(crate) fn note_name(&self, address: &Address, name: String) {
        self.node_names.get_or_init(Mutex::default).lock().insert(address.clone(), name);
    }

    pub(super) fn handshake(
        &self,
        (host, port): (&str, u16),
        mut socket: Socket,
        timeout: Duration,
    ) -> io::Result<StreamOwned<ClientConnection, Socket>> {
        let mut session = self.session(host, port)?;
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
                    Some(rustls::Error::InvalidCertificate(fault)) => {
                        misconfigured(format_args!("invalid peer certificate: {}", in_words(fault)))
                    }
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
    fn session(&self, host: &str, port: u16) -> io::Result<ClientConnection> {
        let loaded =
            read_files(&self.settings, &self.system_roots).map_or_else(|_| self.at_first.clone(), Arc::new);
        let mut names = self.names(host, port);
        let name = names.next().ok_or_else(|| misconfigured("its name can't be in a certificate"))?;
        let verifier = Verifier {
            authorities: loaded.authorities.clone(),
            exact: loaded.exact.clone(),
            other_names: names.collect(),
            algorithms: loaded.provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(loaded.provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match &loaded.own {
            Some(own) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own.clone()))),
            None => builder.with_no_client_auth(),
        };
        // The cache of sessions has a lock, which a forked child could inherit locked.
        config.resumption = Resumption::disabled();
        ClientConnection::new(config.into(), name).map_err(io::Error::other)
    }

    /// What a server's certificate may be for. The handshake asks for the first.
    ///
    /// Unless `server_name` is set, a node that a Cluster or Sentinel names may have a certificate for its own address, for
    /// the host name that the Cluster announces, or for any host in the URL.
    fn names(&self, host: &str, port: u16) -> impl Iterator<Item = ServerName<'static>> + use<> {
        let announced =
            self.node_names.get_or_init(Mutex::default).lock().get(&Address::Tcp(host.into(), port)).cloned();
        let names = match &self.settings.server_name {
            Some(name) => vec![name.clone()],
            None if self.url_hosts.iter().any(|other| other == host) && announced.is_none() => {
                vec![host.into()]
            }
            None => announced.into_iter().chain([host.into()]).chain(self.url_hosts.clone()).collect(),
        };
        let mut names: Vec<_> =
            names.into_iter().filter_map(|name| ServerName::try_from(name).ok()).collect();
        // An address can't be asked for.
        names.sort_by_key(|name| matches!(name, ServerName::IpAddress(_)));
        names.into_iter()
    }
}

/// What is wrong with a server's certificate, and the fix. rustls has only an identifier for these faults.
fn in_words(fault: &CertificateError) -> String {
    let cause = match fault {
        // rustls doesn't export the type of this error.
        CertificateError::Other(other) if format!("{other:?}").contains("CaUsedAsEndEntity") => {
            return "it is self-signed, or is an authority's own: give a copy of it as ca=FILE, or write verify=off to take \
                    any certificate"
                .to_owned();
        }
        CertificateError::Other(other) if format!("{other:?}").contains("UnsupportedCertVersion") => {
            return "it is older than X.509 version 3: issue it again with a subjectAltName".to_owned();
        }
        CertificateError::UnknownIssuer | CertificateError::BadSignature => {
            "no trusted authority has signed it"
        }
        fault => &fault.to_string(),
    };
    format!("{cause}: {UNTRUSTED}")
}

/// Sends `PING` on a second connection. No password goes with it.
fn answers_in_plain_text(first: &Socket) -> io::Result<bool> {
    let mut second = Socket::tcp(first.peer().ok_or(ErrorKind::NotConnected)?, SUSPICIOUS_SILENCE)?;
    let mut reply = [0];
    second.write_all(b"PING\r\n")?;
    second.read_exact(&mut reply)?;
    Ok(matches!(&reply, b"+" | b"-"))
}

fn read_files(settings: &TlsSettings, system_roots: &RootCertStore) -> Result<Loaded, Error> {
    // Named here, so that the process's own default provider is neither needed nor set.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in seconds")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let exact = settings.ca.as_ref().map_or(Ok(Vec::new()), |path| certificates("ca", path))?;
    let mut roots = system_roots.clone();
    roots.add_parsable_certificates(exact.clone());
    let no_roots =
        |_| Error::config("there is no certificate authority to trust: give one's PEM file as ca=FILE");
    let build = || {
        WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build().map_err(no_roots)
    };
    let authorities = (!settings.is_unverified).then(build).transpose()?;
    let own = match (&settings.cert, &settings.key) {
        (None, None) => None,
        (Some(cert), key) => {
            let key = key.as_ref().unwrap_or(cert);
            let secret = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable("key", key, &error))?;
            let own = CertifiedKey::from_der(certificates("cert", cert)?, secret, &provider);
            Some(own.map_err(|error| Error::config(format!("cert= and key= can't be used: {error}")))?.into())
        }
        (None, Some(_)) => return Err(Error::config("key= needs its certificate: add cert=FILE")),
    };
    Ok(Loaded { provider, authorities, exact, own })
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
