//! Whom a TLS connection trusts, and what it shows of itself.

use std::io;
use std::path::Path;
use std::sync::Arc;

use rustls::client::Resumption;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore};
use sluicegate_core::quote;

use crate::Error;
use crate::store::url::TlsFiles;

#[derive(Clone)]
pub(crate) struct Tls {
    files: TlsFiles,
    /// Empty if there is a `ca=`.
    system_roots: Arc<RootCertStore>,
    at_first: Arc<ClientConfig>,
}

impl Tls {
    pub(crate) fn load(files: &TlsFiles) -> Result<Self, Error> {
        let mut roots = RootCertStore::empty();
        if files.ca.is_none() {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        Ok(Self { at_first: configure(files, &roots)?, files: files.clone(), system_roots: roots.into() })
    }

    /// The files are read again, because certificates are renewed. A process that has given up the right
    /// to read them keeps what they held at first.
    pub(super) fn session(&self, host: &str) -> io::Result<ClientConnection> {
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let config = configure(&self.files, &self.system_roots).unwrap_or_else(|_| self.at_first.clone());
        ClientConnection::new(config, name).map_err(io::Error::other)
    }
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
