//! Why TLS cannot work with a server. No retry would help, so it is told apart from a broken connection.

use std::io::{self, ErrorKind};

use rustls::{AlertDescription, CertificateError};

use crate::{Error, Server};

const KEY_STORE: &str = "hbase.rpc.tls.keystore.location";

/// It travels inside an [`io::Error`].
#[derive(Clone, Debug, thiserror::Error)]
#[error("{problem}")]
pub(super) struct Refusal {
    pub problem: String,
    pub fix: String,
}

/// What became of the server's request for a client certificate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Certificate {
    NotAskedFor,
    Missing,
    Shown,
}

impl Refusal {
    /// For a connection that failed before the server had sent any data. `None` if that may pass.
    pub fn of(cause: &io::Error, certificate: Certificate, has_ever_worked: bool) -> Option<Refusal> {
        let Some(failure) = cause.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>()) else {
            // The server's alert is lost if we write before we read it.
            let has_hung_up = !matches!(cause.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock);
            return Refusal::of_certificate(certificate, "it hung up").filter(|_| has_hung_up && !has_ever_worked);
        };
        let (problem, fix) = match failure {
            rustls::Error::InvalidCertificate(CertificateError::Other(other)) if other.0.is::<Refusal>() => {
                return other.0.downcast_ref().cloned();
            }
            rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::BadSignature) => (
                "does not have a certificate that we trust".into(),
                "set hbase.rpc.tls.truststore.location to a store with the authority that signed it",
            ),
            rustls::Error::InvalidCertificate(reason) => (
                format!("has a certificate that cannot be used: {reason}"),
                "check this machine's clock, and the certificate's dates and purposes",
            ),
            rustls::Error::InvalidMessage(_) => (
                "does not speak TLS".into(),
                "set hbase.client.netty.tls.enabled as the cluster does; TLS needs HBase 2.6",
            ),
            rustls::Error::AlertReceived(alert) if certificate != Certificate::NotAskedFor => {
                return Refusal::of_certificate(certificate, &format!("it said {alert:?}"));
            }
            rustls::Error::AlertReceived(AlertDescription::HandshakeFailure | AlertDescription::ProtocolVersion)
            | rustls::Error::PeerIncompatible(_) => (
                "has no protocol and cipher suite in common with us".into(),
                "compare hbase.rpc.tls.enabledProtocols and hbase.rpc.tls.ciphersuites; \
                 hbulk has TLS 1.3, and TLS 1.2 with ECDHE and GCM or ChaCha20",
            ),
            other => (format!("failed the handshake: {other}"), "check the server's log"),
        };
        Some(Refusal { problem, fix: fix.into() })
    }

    fn of_certificate(certificate: Certificate, sign: &str) -> Option<Refusal> {
        let (problem, fix) = match certificate {
            Certificate::NotAskedFor => return None,
            Certificate::Missing => (
                format!("demands a client certificate, and we have none ({sign})"),
                format!("set {KEY_STORE} and its password"),
            ),
            Certificate::Shown => (
                format!("refused our client certificate ({sign})"),
                format!("the one in {KEY_STORE} must be trusted by the server, and by default must name this machine"),
            ),
        };
        Some(Refusal { problem, fix })
    }
}

/// The error to give in place of `cause`, if that is a refusal.
pub(crate) fn refusal_in(cause: &io::Error, server: &Server) -> Option<Error> {
    let Refusal { problem, fix } = cause.get_ref()?.downcast_ref()?;
    Some(Error::Tls { problem: format!("HBase at {server} {problem}"), fix: fix.clone() })
}

pub(crate) fn demands_tls(server: &Server) -> Error {
    Error::Tls {
        problem: format!("HBase at {server} demands TLS, and it is off here"),
        fix: "set hbase.client.netty.tls.enabled to true in hbase-site.xml, with the hbase.rpc.tls stores".into(),
    }
}
