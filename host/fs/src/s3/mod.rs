//! S3, or anything that speaks its protocol.

mod listing;
mod output;
mod settings;

use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use hbulk_base::{Error, ErrorKind, Result};
use listing::{Connector, Extent, Listed};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::{Path, PathPart};
use object_store::{ClientConfigKey, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig};
use output::Uploads;

use crate::location::Location;
use crate::runtime::Runtime;
use crate::settings::AwsVariables;
use crate::site::Site;
use crate::stream::{Fetching, StreamSource};
use crate::system::{Entry, FileSystem, Objects, Output, Readable};

#[derive(Clone)]
pub(crate) struct S3 {
    prefix: String,
    bucket: String,
    store: AmazonS3,
    runtime: Arc<Runtime>,
}

impl S3 {
    pub(crate) fn new(prefix: String, bucket: &str, site: &Site, aws: &AwsVariables) -> Result<S3> {
        let failed =
            |error: &dyn std::fmt::Display| Error::new(ErrorKind::Storage, format!("cannot use {prefix}: {error}"));
        let runtime = Runtime::start().map_err(|error| failed(&error))?;
        let options =
            settings::options_for(bucket, site, aws).map_err(|why| failed(&why).help("set both keys in one place"))?;
        // A download may take any time. Each wait within it has a deadline.
        let mut builder =
            AmazonS3Builder::new().with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), "30days");
        for (key, value) in &options {
            builder = builder.with_config(*key, value);
        }
        if settings::has_plain_endpoint(&options) {
            builder = builder.with_allow_http(true);
        }
        let retry = RetryConfig { max_retries: 6, retry_timeout: Duration::from_secs(60), ..RetryConfig::default() };
        let builder = builder.with_bucket_name(bucket).with_retry(retry).with_http_connector(Connector);
        let store = builder.build().map_err(|error| failed(&error))?;
        Ok(S3 { prefix, bucket: bucket.into(), store, runtime })
    }

    fn wait<T: Send>(&self, call: impl Future<Output = object_store::Result<T>> + Send) -> io::Result<T> {
        self.runtime.wait(async { call.await.map_err(to_io) })
    }

    fn head(&self, path: &str) -> io::Result<Entry> {
        let key = key(path)?;
        if key.as_ref().is_empty() {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(file_entry(name_of(path), &self.wait(self.store.head(&key))?))
    }

    /// A directory is a prefix that some key has.
    fn look_at(&self, path: &str) -> io::Result<Entry> {
        match self.head(path) {
            Ok(file) if file.len > 0 => Ok(file),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            empty_or_missing if self.list_below(path, Extent::FirstObjects)?.objects.is_empty() => empty_or_missing,
            _ => Ok(dir_entry(name_of(path))),
        }
    }

    /// An object that is replaced meanwhile must not be read half old and half new.
    fn source(&self, path: &str, seen: &Entry) -> io::Result<Box<dyn Readable>> {
        let store = self.store.clone();
        let key = key(path)?;
        let tag = (!seen.stamp.is_empty()).then(|| format!("\"{}\"", seen.stamp));
        Ok(StreamSource::boxed(seen.len, Fetching::AsRead, self.runtime.clone(), move |range| {
            let options = GetOptions { range: Some(range.into()), if_match: tag.clone(), ..GetOptions::default() };
            let store = store.clone();
            let key = key.clone();
            let body = async move { store.get_opts(&key, options).await.map(|response| response.into_stream()) };
            stream::once(body).try_flatten().map_err(to_io).boxed()
        }))
    }
}

fn to_io(error: object_store::Error) -> io::Error {
    let is_missing = matches!(error, object_store::Error::NotFound { .. });
    io::Error::new(if is_missing { io::ErrorKind::NotFound } else { io::ErrorKind::Other }, error)
}

/// It is joined part by part, as `Path::parse` refuses the empty one in `a//b`.
fn key(path: &str) -> io::Result<Path> {
    let refusal = || {
        io::Error::other(
            "hbulk cannot ask for a key that starts with /, or has ., .. or a control character in its path",
        )
    };
    let text = path.strip_prefix('/').unwrap_or(path);
    if text.starts_with('/') {
        return Err(refusal());
    }
    text.split('/').try_fold(Path::default(), |key, part| Ok(key.join(PathPart::parse(part).map_err(|_| refusal())?)))
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

fn dir_entry(name: &str) -> Entry {
    Entry { name: name.into(), is_dir: true, ..Entry::default() }
}

fn file_entry(name: &str, object: &ObjectMeta) -> Entry {
    Entry {
        name: name.into(),
        len: object.size,
        modified_ms: object.last_modified.timestamp_millis(),
        // Times have only seconds. A listing and a look at one object may quote the tag differently.
        stamp: object.e_tag.as_deref().unwrap_or_default().trim_matches('"').into(),
        ..Entry::default()
    }
}

impl FileSystem for S3 {
    fn prefix(&self) -> &str {
        &self.prefix
    }

    fn identity(&self) -> &str {
        &self.bucket
    }

    fn status(&self, path: &str) -> io::Result<Entry> {
        let missing = match self.look_at(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && path.contains("//") => error,
            other => return other,
        };
        // Hadoop would take the two slashes for one, so this must not pass for input that was never written.
        let tidy: String = path.split('/').filter(|part| !part.is_empty()).flat_map(|part| ["/", part]).collect();
        match self.look_at(&tidy) {
            Ok(_) => Err(io::Error::other(format!("on S3 every slash counts; did you mean {}{tidy}?", self.prefix))),
            Err(_) => Err(missing),
        }
    }

    fn list(&self, path: &str) -> io::Result<Vec<Entry>> {
        let Listed { objects, folders } = self.list_below(path, Extent::OneLevel)?;
        let folders = folders.iter().map(|folder| match folder.trim_end_matches('/') {
            "" => dir_entry(Entry::UNNAMED),
            name => dir_entry(name),
        });
        // Some tools mark a directory with an empty object of its own name.
        let files = objects.iter().filter(|(name, _)| !name.is_empty()).map(|(name, object)| file_entry(name, object));
        Ok(folders.chain(files).collect())
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn Readable>> {
        self.source(path, &self.head(path)?)
    }

    fn open_whole(&self, path: &str, listed: &Entry) -> io::Result<Box<dyn Readable>> {
        if listed.stamp.is_empty() { self.open(path) } else { self.source(path, listed) }
    }

    fn objects(&self) -> Option<&dyn Objects> {
        Some(self)
    }
}

impl Objects for S3 {
    fn put(&self, path: &str, content: &mut dyn Read) -> io::Result<()> {
        output::upload(self, &key(path)?, content)
    }

    fn delete(&self, path: &str) -> io::Result<()> {
        self.wait(self.store.delete(&key(path)?))
    }

    fn output(&self, target: &str, may_replace: bool) -> Box<dyn Output> {
        let target = Location::new(Arc::new(self.clone()), target);
        Box::new(Uploads::new(self.clone(), target, may_replace))
    }
}
