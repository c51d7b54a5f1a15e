//! Judges a server's certificate by the rules of HBase's own client, which differ from the web's.
//!
//! A certificate that is itself in the trust store needs no authority. It may be for the server's address or for its name.
//! If it has no alternative names, its common name counts.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, OtherError, RootCertStore, SignatureScheme};
use x509_parser::extensions::GeneralName;

use super::refusal::Refusal;
use crate::resolver;

type Verdict<T> = Result<T, rustls::Error>;

#[derive(Debug)]
pub(super) struct Trust {
    certificates: Vec<CertificateDer<'static>>,
    authorities: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

/// Whom we meant to reach.
#[derive(Debug)]
pub(super) struct Host {
    pub name: String,
    pub address: IpAddr,
    /// How long it may take to find a name for the address. `None` forbids that.
    pub lookup: Option<Duration>,
}

#[derive(Debug)]
pub(super) struct Verifier {
    pub trust: Arc<Trust>,
    /// `None` accepts any.
    pub host: Option<Host>,
}

impl Trust {
    pub fn new(certificates: Vec<CertificateDer<'static>>, provider: &CryptoProvider) -> Trust {
        let mut authorities = RootCertStore::empty();
        authorities.add_parsable_certificates(certificates.iter().cloned());
        Trust { certificates, authorities, algorithms: provider.signature_verification_algorithms }
    }
}

impl Host {
    fn check(&self, certificate: &CertificateDer, parsed: &ParsedCertificate) -> Verdict<()> {
        let (alternatives, common_name) = names_in(certificate);
        let is_for = |name: &str| match &common_name {
            Some(common) if alternatives.is_empty() => matches(common, name),
            _ => ServerName::try_from(name).is_ok_and(|name| verify_server_name(parsed, &name).is_ok()),
        };
        if is_for(&self.name) || is_for(&self.address.to_string()) || self.look_up().is_some_and(|name| is_for(&name)) {
            return Ok(());
        }
        let names = if alternatives.is_empty() { common_name.unwrap_or_default() } else { alternatives.join(", ") };
        let refusal = Refusal {
            problem: format!("has a certificate for {names:?}, which is not its host name"),
            fix: "reach it by such a name, or set hbase.client.netty.tls.verify.server.hostname to false".into(),
        };
        Err(CertificateError::Other(OtherError(Arc::new(refusal))).into())
    }

    /// Only for a server that was named by its address.
    fn look_up(&self) -> Option<String> {
        resolver::canonical_name(self.name.parse().ok()?, self.lookup?).ok()
    }
}

/// Its alternative names for hosts, and its common name.
fn names_in(certificate: &CertificateDer) -> (Vec<String>, Option<String>) {
    let Ok((_, parsed)) = x509_parser::parse_x509_certificate(certificate) else { return (Vec::new(), None) };
    let Ok(extension) = parsed.subject_alternative_name() else { return (Vec::new(), None) };
    let spell = |name: &GeneralName| match *name {
        GeneralName::DNSName(name) => Some(name.to_owned()),
        GeneralName::IPAddress(bytes) => {
            let address =
                <[u8; 4]>::try_from(bytes).map(IpAddr::from).or(<[u8; 16]>::try_from(bytes).map(IpAddr::from));
            Some(address.map_or_else(|_| "an address".into(), |address| address.to_string()))
        }
        _ => None,
    };
    let alternatives = extension.iter().flat_map(|names| &names.value.general_names).filter_map(spell).collect();
    let common_name = parsed.subject().iter_common_name().last().and_then(|name| name.as_str().ok());
    (alternatives, common_name.map(String::from))
}

/// A leading `*` stands for one label of a name.
fn matches(pattern: &str, name: &str) -> bool {
    match pattern.strip_prefix("*.") {
        Some(_) if name.parse::<IpAddr>().is_ok() => false,
        Some(domain) => name.split_once('.').is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(domain)),
        None => pattern.eq_ignore_ascii_case(name),
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        let Trust { certificates, authorities, algorithms } = &*self.trust;
        let parsed = ParsedCertificate::try_from(certificate)?;
        if !certificates.iter().any(|trusted| trusted == certificate) {
            verify_server_cert_signed_by_trust_anchor(&parsed, authorities, intermediates, now, algorithms.all)?;
        }
        if let Some(host) = &self.host {
            host.check(certificate, &parsed)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls12_signature(message, certificate, signed, &self.trust.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls13_signature(message, certificate, signed, &self.trust.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.trust.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_in_a_common_name_stands_for_one_label() {
        assert!(matches("*.a.test", "RS1.A.test") && matches("rs1.a.test", "RS1.a.test"));
        for name in ["a.test", "x.rs1.a.test", "rs1.b.test"] {
            assert!(!matches("*.a.test", name), "{name}");
        }
        assert!(!matches("*.0.0.1", "127.0.0.1"));
    }
}
