//! Accepts connections, with or without TLS.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use crate::Config;

const MAX_CONNECTIONS: usize = 4096;
const MAX_CONNECTIONS_PER_ADDRESS: usize = 256;
/// For the handshake, for a request's headers, and between requests.
const PATIENCE: Duration = Duration::from_secs(20);
const MAX_HEADER_BYTES: usize = 64 << 10;

pub struct Listener {
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
}

impl Listener {
    pub async fn bind(Config { listen, tls, .. }: &Config) -> Result<Listener> {
        #[allow(deprecated, reason = "the other provider needs far more of a C toolchain, and minutes to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let acceptor = |(chain, key): &(_, _)| {
            let chain = CertificateDer::pem_file_iter(chain)?.collect::<Result<_, _>>()?;
            let builder = rustls::ServerConfig::builder_with_provider(provider);
            let builder = builder.with_safe_default_protocol_versions()?.with_no_client_auth();
            anyhow::Ok(TlsAcceptor::from(Arc::new(
                builder.with_single_cert(chain, PrivateKeyDer::from_pem_file(key)?)?,
            )))
        };
        let tls = tls
            .as_ref()
            .map(acceptor)
            .transpose()
            .context("cannot use --tls-cert and --tls-key, which name PEM files")?;
        if tls.is_none() && !listen.ip().is_loopback() {
            tracing::warn!("tokens and data cross the network in the clear: pass --tls-cert and --tls-key");
        }
        Ok(Listener {
            socket: TcpListener::bind(listen).await.with_context(|| format!("cannot listen on {listen}"))?,
            tls,
        })
    }

    pub fn url(&self) -> Result<String> {
        Ok(format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.socket.local_addr()?))
    }

    pub async fn run(self, router: Router) -> Result<()> {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut open = Connections::default();
        loop {
            let accepted = tokio::select! {
                accepted = self.socket.accept() => accepted,
                _ = interrupt.recv() => return Ok(()),
                _ = terminate.recv() => return Ok(()),
            };
            let Ok((stream, peer)) = accepted.inspect_err(|cause| tracing::warn!(%cause, "cannot accept a connection"))
            else {
                sleep(Duration::from_millis(100)).await;
                continue;
            };
            let Some(slot) = open.admit(peer.ip()) else { continue };
            let router = router.clone();
            let tls = self.tls.clone();
            let _ = stream.set_nodelay(true);
            tokio::spawn(async move {
                let _slot = slot;
                let Some(tls) = tls else { return converse(stream, router).await };
                if let Ok(Ok(stream)) = timeout(PATIENCE, tls.accept(stream)).await {
                    converse(stream, router).await;
                }
            });
        }
    }
}

/// Each open connection holds a clone of its address's `Arc`.
#[derive(Default)]
struct Connections(HashMap<IpAddr, Arc<()>>);

impl Connections {
    fn admit(&mut self, address: IpAddr) -> Option<Arc<()>> {
        let count = |slots: &Arc<()>| Arc::strong_count(slots) - 1;
        self.0.retain(|_, slots| count(slots) > 0);
        let all: usize = self.0.values().map(count).sum();
        let own = self.0.entry(address).or_default();
        (all < MAX_CONNECTIONS && count(own) < MAX_CONNECTIONS_PER_ADDRESS).then(|| own.clone())
    }
}

async fn converse(stream: impl AsyncRead + AsyncWrite + Unpin, router: Router) {
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(MAX_HEADER_BYTES);
    let _ = builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)).await;
}
