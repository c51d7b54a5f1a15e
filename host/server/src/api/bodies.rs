//! Request bodies, each within a limit of size and of silence.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use axum::http::HeaderMap;
use axum::http::header::CONTENT_LENGTH;
use bytesize::ByteSize;
use futures::{Stream, StreamExt};
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;

use super::Service;
use super::gate::Share;
use crate::Tenant;
use crate::error::{Kind, Problem, Result};
use crate::store::over_quota;

pub const MAX_TEXT_BYTES: u64 = 256 << 10;
const MAX_SILENCE: Duration = Duration::from_secs(30);

pub async fn in_time<T, E: Display>(wait: impl Future<Output = Result<T, E>>) -> Result<T> {
    let silent = |_| Kind::BadRequest.because(format!("nothing of the body came for {MAX_SILENCE:?}"));
    let unreadable = |error| Kind::BadRequest.because(format!("cannot read the body: {error}"));
    tokio::time::timeout(MAX_SILENCE, wait).await.map_err(silent)?.map_err(unreadable)
}

async fn next<E: Display>(body: &mut (impl Stream<Item = Result<Bytes, E>> + Unpin)) -> Result<Option<Bytes>> {
    in_time(async { body.next().await.transpose() }).await
}

pub fn announced_bytes(headers: &HeaderMap) -> u64 {
    headers.get(CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok()).unwrap_or(0)
}

pub fn check_size(what: &str, bytes: u64, limit: u64) -> Result<()> {
    if bytes > limit { Err(Kind::TooLarge.because(format!("{what} may have {}", ByteSize(limit)))) } else { Ok(()) }
}

pub async fn text<E: Display>(what: &str, mut body: impl Stream<Item = Result<Bytes, E>> + Unpin) -> Result<String> {
    let mut bytes = Vec::new();
    while let Some(chunk) = next(&mut body).await? {
        bytes.extend_from_slice(&chunk);
        check_size(what, bytes.len() as u64, MAX_TEXT_BYTES)?;
    }
    String::from_utf8(bytes).map_err(|_| Kind::BadRequest.because(format!("{what} must be UTF-8")))
}

pub fn parsed<T: DeserializeOwned>(what: &str, text: &str) -> Result<T> {
    let text = if text.trim().is_empty() { "{}" } else { text };
    serde_json::from_str(text).map_err(|error| Kind::BadRequest.because(format!("{what} is not as expected: {error}")))
}

/// JSON, whatever the content type says. No body at all is an empty object.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        const WHAT: &str = "a JSON body";
        check_size(WHAT, announced_bytes(request.headers()), MAX_TEXT_BYTES)?;
        parsed("the body", &text(WHAT, request.into_body().into_data_stream()).await?).map(JsonBody)
    }
}

/// A file that counts towards the quota while it arrives, until this is dropped.
pub struct Received {
    share: Arc<Share>,
    pub bytes: u64,
    pub sha256: String,
}

impl Drop for Received {
    fn drop(&mut self) {
        self.share.arriving_bytes.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// Streams a body to a new file, and syncs it.
pub async fn receive<E: Display>(
    service: &Service,
    tenant: &Tenant,
    mut body: impl Stream<Item = Result<Bytes, E>> + Unpin,
    path: &Path,
) -> Result<Received> {
    let mut received = Received { share: service.gate.share(Some(tenant)), bytes: 0, sha256: String::new() };
    let room = service.store.room(tenant)?;
    let mut hash = Sha256::new();
    let mut file = tokio::io::BufWriter::with_capacity(256 << 10, tokio::fs::File::create(path).await?);
    while let Some(chunk) = next(&mut body).await? {
        let len = chunk.len() as u64;
        received.bytes += len;
        if received.share.arriving_bytes.fetch_add(len, Ordering::Relaxed) + len > room {
            return Err(over_quota(tenant));
        }
        hash.update(&chunk);
        file.write_all(&chunk).await?;
    }
    file.flush().await?;
    file.into_inner().sync_all().await?;
    received.sha256 = format!("{:x}", hash.finalize());
    Ok(received)
}
