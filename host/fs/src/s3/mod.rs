//! S3, or anything that speaks its protocol.

mod output;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use hbulk_base::{Error, ErrorKind, Result};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::Path;
use object_store::{ClientConfigKey, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig};
use output::Uploads;

use crate::location::Location;
use crate::runtime::Runtime;
use crate::site::Settings;
use crate::stream::StreamSource;
use crate::system::{Entry, FileSystem, Output, Readable};

/// Hadoop's settings, and the variables that mean the same.
const HADOOP_SETTINGS: [(&str, &str); 5] = [
    ("fs.s3a.endpoint", "AWS_ENDPOINT"),
    ("fs.s3a.endpoint.region", "AWS_REGION"),
    ("fs.s3a.access.key", "AWS_ACCESS_KEY_ID"),
    ("fs.s3a.secret.key", "AWS_SECRET_ACCESS_KEY"),
    ("fs.s3a.session.token", "AWS_SESSION_TOKEN"),
];

#[derive(Clone)]
pub(crate) struct S3 {
    prefix: String,
    pub(crate) store: AmazonS3,
    runtime: Arc<Runtime>,
}

impl S3 {
    pub(crate) fn new(prefix: String, bucket: &str, settings: &Settings) -> Result<S3> {
        let failed =
            |error: &dyn std::fmt::Display| Error::new(ErrorKind::Storage, format!("cannot use {prefix}: {error}"));
        // It fails only if the embedding program has chosen a provider already.
        #[allow(deprecated, reason = "the other provider needs far more of a C toolchain, and minutes to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let site = settings.site()?;
        let from_site =
            HADOOP_SETTINGS.iter().filter_map(|(setting, variable)| Some((variable.to_string(), site.get(setting)?)));
        // A download may take any time. Each wait within it has a deadline.
        let mut builder =
            AmazonS3Builder::new().with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), "30days");
        for (name, mut value) in from_site.chain(settings.aws.0.clone()).filter(|(_, value)| !value.is_empty()) {
            let Ok(key) = name.to_ascii_lowercase().parse() else { continue };
            if name.contains("ENDPOINT") && !value.contains("://") {
                value.insert_str(0, "https://");
            }
            if name.contains("ENDPOINT") && value.starts_with("http://") {
                builder = builder.with_allow_http(true);
            }
            builder = builder.with_config(key, value);
        }
        let retry = RetryConfig { max_retries: 6, retry_timeout: Duration::from_secs(60), ..RetryConfig::default() };
        let store = builder.with_bucket_name(bucket).with_retry(retry).build().map_err(|error| failed(&error))?;
        Ok(S3 { runtime: Runtime::start().map_err(|error| failed(&error))?, prefix, store })
    }

    pub(crate) fn wait<T: Send>(&self, call: impl Future<Output = object_store::Result<T>> + Send) -> io::Result<T> {
        self.runtime.wait(async { call.await.map_err(to_io) })
    }
}

fn to_io(error: object_store::Error) -> io::Error {
    let is_missing = matches!(error, object_store::Error::NotFound { .. });
    io::Error::new(if is_missing { io::ErrorKind::NotFound } else { io::ErrorKind::Other }, error)
}

pub(crate) fn key(path: &str) -> io::Result<Path> {
    Path::parse(path).map_err(io::Error::other)
}

/// Without an object, it is a directory.
fn entry(key: &Path, object: Option<&ObjectMeta>) -> Entry {
    let (len, modified_ms) = object.map_or((0, 0), |object| (object.size, object.last_modified.timestamp_millis()));
    Entry {
        name: key.filename().unwrap_or_default().into(),
        is_dir: object.is_none(),
        len,
        modified_ms,
        // Times have only seconds. A listing and a look at one object may quote the tag differently.
        stamp: object.and_then(|object| object.e_tag.as_deref()).unwrap_or_default().trim_matches('"').into(),
        ..Entry::default()
    }
}

impl FileSystem for S3 {
    fn prefix(&self) -> &str {
        &self.prefix
    }

    /// A directory is a prefix that some key has.
    fn status(&self, path: &str) -> io::Result<Entry> {
        let key = key(path)?;
        let object = if key.as_ref().is_empty() {
            Err(io::ErrorKind::NotFound.into())
        } else {
            self.wait(self.store.head(&key))
        };
        match object {
            Ok(object) if object.size > 0 => Ok(entry(&key, Some(&object))),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            empty_or_missing => match self.wait(self.store.list(Some(&key)).try_next())? {
                Some(_) => Ok(entry(&key, None)),
                None => empty_or_missing.map(|empty| entry(&key, Some(&empty))),
            },
        }
    }

    fn list(&self, path: &str) -> io::Result<Vec<Entry>> {
        let dir = key(path)?;
        let found = self.wait(self.store.list_with_delimiter(Some(&dir)))?;
        // Some tools mark a directory with an empty object of its own name.
        let files = found
            .objects
            .iter()
            .filter(|object| object.location != dir)
            .map(|object| entry(&object.location, Some(object)));
        Ok(found.common_prefixes.iter().map(|below| entry(below, None)).chain(files).collect())
    }

    fn own_output(&self, target: &str, may_replace: bool) -> Option<Box<dyn Output>> {
        let target = Location::new(Arc::new(self.clone()), target);
        Some(Box::new(Uploads::new(self.clone(), target, may_replace)))
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn Readable>> {
        let store = self.store.clone();
        let object = self.wait(self.store.head(&key(path)?))?;
        Ok(StreamSource::boxed(object.size, self.runtime.clone(), move |range| {
            // An object that is replaced meanwhile must not be read half old and half new.
            let options =
                GetOptions { range: Some(range.into()), if_match: object.e_tag.clone(), ..GetOptions::default() };
            let store = store.clone();
            let key = object.location.clone();
            let body = async move { store.get_opts(&key, options).await.map(|response| response.into_stream()) };
            stream::once(body).try_flatten().map_err(to_io).boxed()
        }))
    }
}
