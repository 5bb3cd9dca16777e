//! Who may call: tokens, TLS, and the check that keeps web pages out.

use std::fmt::Display;
use std::net::IpAddr;
use std::sync::Arc;

use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, HOST};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use subtle::{Choice, ConstantTimeEq};
use tokio_rustls::TlsAcceptor;

use crate::error::Error;
use crate::files::{File, Files};
use crate::matching::host_name;
use crate::settings::{Protocol, Settings};

/// For forward auth, where `Authorization` is the client's own.
const TOKEN_HEADER: &str = "sluicegate-token";
const MIN_TOKEN: usize = 16;

pub(crate) struct Access {
    /// Any one of them will do. With none, callers need no token.
    tokens: Vec<String>,
    /// For HTTP, and for gRPC.
    tls: Option<[Arc<ServerConfig>; 2]>,
    /// Whether callers need a token or a certificate.
    pub(crate) authenticates: bool,
}

impl Access {
    pub(crate) fn new(settings: &Settings, files: &Files) -> Result<Self, Error> {
        let files = files.secrets.as_ref().map_err(Error::clone)?;
        let authenticates = files.token.is_some() || files.client_ca.is_some();
        if let Some((protocol, address)) = settings.listeners.iter().find(|(_, address)| !address.is_local())
            && !(authenticates || settings.allows_unauthenticated)
        {
            return Err(Error(format!(
                "anyone who can reach --{} {address} could use up any key's limit: require a token with SLUICEGATE_TOKEN or \
                 --token-file, or client certificates with --client-ca. On a network that you trust, pass \
                 --allow-unauthenticated",
                protocol.as_str()
            )));
        }
        let tls = files.identity.as_ref().map(|(chain, key)| tls(chain, key, files.client_ca.as_ref()));
        let with_alpn = |config: &ServerConfig, name: &[u8]| {
            let mut config = config.clone();
            config.alpn_protocols = vec![name.into()];
            Arc::new(config)
        };
        Ok(Self {
            tokens: files.token.as_ref().map_or(Ok(Vec::new()), tokens)?,
            tls: tls.transpose()?.map(|config| [with_alpn(&config, b"http/1.1"), with_alpn(&config, b"h2")]),
            authenticates,
        })
    }

    pub(crate) fn tls(&self, protocol: Protocol) -> Option<TlsAcceptor> {
        self.tls
            .as_ref()
            .map(|[http, grpc]| if protocol == Protocol::Http { http } else { grpc }.clone().into())
    }

    /// True if no token is needed. The time that this takes depends only on the tokens' lengths.
    pub(crate) fn has_token(&self, headers: &HeaderMap) -> bool {
        if self.tokens.is_empty() {
            return true;
        }
        let bearer = headers.get(AUTHORIZATION).and_then(|value| value.as_bytes().split_at_checked(7));
        let bearer =
            bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"bearer ")).map(|(_, rest)| rest);
        let given = headers.get(TOKEN_HEADER).map(|value| value.as_bytes()).or(bearer).unwrap_or_default();
        let matches = self.tokens.iter().map(|token| token.as_bytes().ct_eq(given.trim_ascii()));
        matches.fold(Choice::from(0), |any, it| any | it).into()
    }
}

/// A web page can point its own host name at 127.0.0.1 (DNS rebinding), but its requests then have that name in `Host`.
pub(crate) fn names_this_machine(headers: &HeaderMap) -> bool {
    // Browsers always send one.
    let Some(host) = headers.get(HOST) else { return true };
    let name = host_name(&String::from_utf8_lossy(host.as_bytes()));
    name == "localhost" || name.parse::<IpAddr>().is_ok()
}

/// No message may quote the file.
fn tokens(file: &File) -> Result<Vec<String>, Error> {
    let advice = format!(
        "a token is {MIN_TOKEN} or more ASCII characters with no spaces, as from `openssl rand -hex 32`"
    );
    let text = file.text()?;
    let lines = text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty());
    let token = |(line, number): (&str, usize)| {
        let is_good = line.len() >= MIN_TOKEN && line.bytes().all(|byte| byte.is_ascii_graphic());
        if is_good { Ok(line.to_owned()) } else { Err(file.mistake(number, &advice)) }
    };
    let tokens = lines.map(token).collect::<Result<Vec<_>, _>>()?;
    if tokens.is_empty() { Err(file.mistake(1, &advice)) } else { Ok(tokens) }
}

fn tls(chain: &File, key: &File, client_ca: Option<&File>) -> Result<ServerConfig, Error> {
    #[allow(deprecated, reason = "it is the library's provider, and builds in seconds for every platform")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ServerConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| unusable(chain, error))?;
    let builder = match client_ca {
        None => builder.with_no_client_auth(),
        Some(file) => {
            let mut roots = RootCertStore::empty();
            certificates(file)?
                .into_iter()
                .try_for_each(|it| roots.add(it))
                .map_err(|it| unusable(file, it))?;
            let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider).build();
            builder.with_client_cert_verifier(verifier.map_err(|error| unusable(file, error))?)
        }
    };
    // The parser's own message could quote a line of the key.
    let secret = PrivateKeyDer::from_pem_slice(key.text()?.as_bytes());
    let secret = secret.map_err(|_| unusable(key, "it has no unencrypted private key in PEM"))?;
    builder.with_single_cert(certificates(chain)?, secret).map_err(|error| unusable(key, error))
}

fn certificates(file: &File) -> Result<Vec<CertificateDer<'static>>, Error> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(file.text()?.as_bytes()).collect();
    found.ok().filter(|found| !found.is_empty()).ok_or_else(|| unusable(file, "it has no certificate in PEM"))
}

fn unusable(file: &File, why: impl Display) -> Error {
    Error(format!("can't use {:?} for TLS: {why}", file.path))
}
