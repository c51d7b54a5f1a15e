//! What all of a client's TLS connections share, and one such connection.

use std::io::{self, Read, Write};
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustls::client::{ResolvesClientCert, Resumption};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::ServerName;
use rustls::sign::CertifiedKey;
use rustls::{ClientConfig, ClientConnection, ConfigBuilder, RootCertStore, SignatureScheme, WantsVerifier, version};

use super::refusal::{Certificate, Refusal};
use super::settings::Tls;
use super::store;
use super::verifier::{Host, Trust, Verifier};
use crate::Error;

pub(crate) struct Context {
    builder: ConfigBuilder<ClientConfig, WantsVerifier>,
    trust: Arc<Trust>,
    identity: Option<Arc<CertifiedKey>>,
    verifies_host: bool,
    looks_up_names: bool,
    /// Once a server has sent data, one that hangs up is no longer taken to refuse our certificate.
    has_worked: Arc<AtomicBool>,
}

pub(crate) struct Session {
    connection: ClientConnection,
    offer: Arc<Offer>,
    has_read: bool,
    has_worked: Arc<AtomicBool>,
}

/// Our certificate, for one connection.
#[derive(Debug)]
struct Offer {
    identity: Option<Arc<CertifiedKey>>,
    was_asked_for: AtomicBool,
}

impl Context {
    /// Reads the stores.
    pub fn new(tls: &Tls) -> Result<Context, Error> {
        let provider = Arc::new(provider(&tls.cipher_suites));
        let is_enabled =
            |name: &str| tls.protocols.is_empty() || tls.protocols.iter().any(|own| own == name || own == "TLS");
        let versions = [("TLSv1.3", &version::TLS13), ("TLSv1.2", &version::TLS12)];
        let versions: Vec<_> =
            versions.into_iter().filter(|(name, _)| is_enabled(name)).map(|(_, version)| version).collect();
        let builder = ClientConfig::builder_with_provider(provider.clone()).with_protocol_versions(&versions);
        let builder = builder.map_err(|_| Error::Tls {
            problem: "hbase.rpc.tls.enabledProtocols and hbase.rpc.tls.ciphersuites leave nothing that hbulk has"
                .into(),
            fix: "allow TLSv1.3, or TLSv1.2 with a suite that has ECDHE and GCM".into(),
        })?;
        Ok(Context {
            builder,
            trust: Arc::new(Trust::new(store::trusted(tls.trust_store.as_ref())?, &provider)),
            identity: tls.key_store.as_ref().map(|keys| store::identity(keys, &provider)).transpose()?.map(Arc::new),
            verifies_host: tls.verifies_host,
            looks_up_names: tls.looks_up_names,
            has_worked: Arc::default(),
        })
    }

    /// `name` is the one by which `address` was found. `timeout` bounds a lookup of the address.
    pub fn shake_hands(
        &self,
        stream: &mut (impl Read + Write),
        name: &str,
        address: IpAddr,
        timeout: Duration,
    ) -> io::Result<Session> {
        let lookup = self.looks_up_names.then_some(timeout);
        let host = self.verifies_host.then(|| Host { name: name.into(), address, lookup });
        let verifier = Arc::new(Verifier { trust: self.trust.clone(), host });
        let offer = Arc::new(Offer { identity: self.identity.clone(), was_asked_for: AtomicBool::new(false) });
        let builder = self.builder.clone().dangerous().with_custom_certificate_verifier(verifier);
        let mut config = builder.with_client_cert_resolver(offer.clone());
        config.resumption = Resumption::disabled();

        let announced = ServerName::try_from(name.to_owned()).unwrap_or(address.into());
        let connection = ClientConnection::new(Arc::new(config), announced).map_err(io::Error::other)?;
        let mut session = Session { connection, offer, has_read: false, has_worked: self.has_worked.clone() };
        while session.connection.is_handshaking() {
            session.connection.complete_io(stream).map_err(|cause| session.explain(cause))?;
        }
        Ok(session)
    }
}

impl Session {
    /// Whether the peer answers the first message of a handshake in kind. It is sent nothing else.
    pub fn is_spoken_on(stream: &mut (impl Read + Write), address: IpAddr) -> bool {
        const ALERT_OR_HANDSHAKE: [u8; 2] = [21, 22];
        let mut greet = || -> Option<u8> {
            let builder = ClientConfig::builder_with_provider(Arc::new(provider(&[])));
            let builder = builder.with_safe_default_protocol_versions().ok()?;
            let config = builder.with_root_certificates(RootCertStore::empty()).with_no_client_auth();
            ClientConnection::new(Arc::new(config), address.into()).ok()?.write_tls(stream).ok()?;
            let mut kind = [0];
            stream.read_exact(&mut kind).ok()?;
            Some(kind[0])
        };
        greet().is_some_and(|kind| ALERT_OR_HANDSHAKE.contains(&kind))
    }

    pub fn read(&mut self, stream: &mut (impl Read + Write), buffer: &mut [u8]) -> io::Result<usize> {
        let read = rustls::Stream::new(&mut self.connection, stream).read(buffer);
        if !self.has_read && matches!(read, Ok(1..)) {
            self.has_read = true;
            self.has_worked.store(true, Ordering::Relaxed);
        }
        read.map_err(|cause| self.explain(cause))
    }

    pub fn write_all(&mut self, stream: &mut (impl Read + Write), bytes: &[u8]) -> io::Result<()> {
        let mut stream = rustls::Stream::new(&mut self.connection, stream);
        let written = stream.write_all(bytes).and_then(|()| stream.flush());
        written.map_err(|cause| self.explain(cause))
    }

    /// False if it holds data that nobody has read, or the peer's goodbye.
    pub fn is_drained(&self) -> bool {
        self.connection.wants_read()
    }

    fn explain(&self, cause: io::Error) -> io::Error {
        let certificate = match (self.offer.was_asked_for.load(Ordering::Relaxed), &self.offer.identity) {
            (false, _) => Certificate::NotAskedFor,
            (true, None) => Certificate::Missing,
            (true, Some(_)) => Certificate::Shown,
        };
        match Refusal::of(&cause, certificate, self.has_worked.load(Ordering::Relaxed)) {
            Some(refusal) if !self.has_read => io::Error::other(refusal),
            _ => cause,
        }
    }
}

impl ResolvesClientCert for Offer {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.was_asked_for.store(true, Ordering::Relaxed);
        self.identity.clone()
    }

    fn has_certs(&self) -> bool {
        self.identity.is_some()
    }
}

fn provider(wanted: &[String]) -> CryptoProvider {
    #[allow(deprecated, reason = "the other provider needs far more of a C toolchain, and minutes to build")]
    let mut provider = ring::default_provider();
    provider.cipher_suites.retain(|suite| {
        let name = suite.suite().as_str().unwrap_or_default().replace("TLS13_", "TLS_");
        wanted.is_empty() || wanted.contains(&name)
    });
    provider
}
