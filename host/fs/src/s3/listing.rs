//! Lists keys as they are.
//!
//! object_store fails a whole listing at a key that is no tidy path, such as `a//b`. So the keys in each reply are
//! percent-encoded on their way to it, and decoded when it has parsed the reply.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{ClientOptions, ObjectMeta};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::S3;

/// Each name is the rest of a key, after the prefix that was asked for.
#[derive(Default)]
pub(super) struct Listed {
    pub(super) objects: Vec<(String, ObjectMeta)>,
    /// With their slash.
    pub(super) folders: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    OneLevel,
    AllLevels,
    /// Enough to tell whether any key has the prefix.
    FirstObjects,
}

impl S3 {
    pub(super) fn list_below(&self, dir: &str, extent: Extent) -> io::Result<Listed> {
        let mut prefix = dir.strip_prefix('/').unwrap_or(dir).to_owned();
        if !prefix.is_empty() && !prefix.ends_with('/') {
            prefix.push('/');
        }
        let name_of = |encoded: &Path| {
            let xml = percent_decode_str(encoded.as_ref()).decode_utf8_lossy();
            let key = quick_xml::escape::unescape(&xml).map_err(io::Error::other)?;
            let stray = || io::Error::other(format!("the server lists {key:?} below {prefix:?}"));
            key.strip_prefix(&prefix).map(String::from).ok_or_else(stray)
        };
        let delimiter = (extent == Extent::OneLevel).then(|| "/".into());
        let mut options = PaginatedListOptions { delimiter, ..PaginatedListOptions::default() };
        let marker = IsListing::default();
        options.extensions.insert(marker.clone());
        let mut listed = Listed::default();
        loop {
            tracing::debug!("listing {}/{prefix}", self.prefix);
            let asked = Some(&*prefix).filter(|prefix| !prefix.is_empty());
            let page = self.wait(self.store.list_paginated(asked, options.clone())).map_err(|error| {
                let is_denied = marker.is_denied.load(Ordering::Relaxed);
                if is_denied { io::Error::new(io::ErrorKind::PermissionDenied, error) } else { error }
            })?;
            for folder in &page.result.common_prefixes {
                listed.folders.push(name_of(folder)?);
            }
            for object in page.result.objects {
                listed.objects.push((name_of(&object.location)?, object));
            }
            options.page_token = page.page_token.filter(|token| !token.is_empty());
            if options.page_token.is_none() || (extent == Extent::FirstObjects && !listed.objects.is_empty()) {
                listed.folders.dedup();
                return Ok(listed);
            }
        }
    }
}

/// Marks the requests whose replies are rewritten.
#[derive(Clone, Default)]
struct IsListing {
    /// The library's error for a listing does not tell.
    is_denied: Arc<AtomicBool>,
}

#[derive(Debug)]
pub(super) struct Connector;

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(KeyEncoder(ReqwestConnector::default().connect(options)?)))
    }
}

#[derive(Debug)]
struct KeyEncoder(HttpClient);

#[async_trait::async_trait]
impl HttpService for KeyEncoder {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let marker = request.extensions().get::<IsListing>().cloned();
        let response = self.0.execute(request).await?;
        let Some(marker) = marker else { return Ok(response) };
        marker.is_denied.store(response.status().as_u16() == 403, Ordering::Relaxed);
        if !response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let xml = String::from_utf8_lossy(&body.bytes().await?).into_owned();
        Ok(HttpResponse::from_parts(head, encode_after("<Prefix>", &encode_after("<Key>", &xml)).into()))
    }
}

/// Encodes the text that follows each `tag`. An XML parser would refuse the control characters that a key may hold.
fn encode_after(tag: &str, xml: &str) -> String {
    let mut pieces = xml.split(tag);
    let mut encoded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (text, rest) = piece.split_at(piece.find('<').unwrap_or(piece.len()));
        encoded.push_str(tag);
        encoded.extend(utf8_percent_encode(text, NON_ALPHANUMERIC));
        encoded.push_str(rest);
    }
    encoded
}
