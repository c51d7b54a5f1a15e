//! Files on local disk, HDFS and S3, behind one blocking interface.

mod draft;
mod hdfs;
mod hdfs_sink;
mod local;
mod location;
mod pipe;
mod s3;
mod s3_draft;
mod stream;

use std::collections::{HashMap, hash_map};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
pub(crate) use draft::Draft;
use hbulk_hbase::FsToken;
pub(crate) use location::Location;

use crate::threads::lock;
use crate::{Environment, Error, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) is_dir: bool,
    /// 0 for what has no size, such as a pipe.
    pub(crate) len: u64,
    /// Known only where users have names that HBase shares.
    pub(crate) owner: Option<String>,
    pub(crate) mode: u32,
    /// 0 for what has no content that stays, such as a pipe.
    pub(crate) modified_ms: i64,
    /// If there is one, it changes whenever the file is written or replaced, and is more exact than `modified_ms`.
    pub(crate) stamp: String,
    /// Both are 0 but on HDFS.
    pub(crate) replicas: u64,
    pub(crate) block_bytes: u64,
}

impl Entry {
    /// Whether a file was left alone between two looks at it.
    pub(crate) fn is_same_content(&self, other: &Entry) -> bool {
        let is_same_time = self.modified_ms == other.modified_ms;
        self.len == other.len && self.stamp == other.stamp && (is_same_time || !self.stamp.is_empty())
    }
}

/// Who may use a new file or directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// Whoever the umask lets.
    Usual,
    Private,
}

impl Access {
    fn dir_mode(self) -> u32 {
        if self == Access::Private { 0o700 } else { 0o777 }
    }

    fn file_mode(self) -> u32 {
        self.dir_mode() & 0o666
    }
}

pub(crate) trait Source: Read + Seek + Send {
    /// Fetches no more than these bytes, and may move the position.
    fn read_range(&mut self, offset: u64, len: usize) -> io::Result<Bytes> {
        let mut bytes = vec![0; len];
        self.seek(SeekFrom::Start(offset)).and_then(|_| self.read_exact(&mut bytes)).map(|()| bytes.into())
    }
}

impl Source for std::fs::File {}

/// A file that is being written. Dropping it does not complete it.
pub(crate) trait Sink: Write + Send {
    /// Starts to make the file durable, which can take long and needs no processor.
    fn finish(self: Box<Self>) -> io::Result<Closing>;
}

/// Waits until a finished file is durable.
pub(crate) type Closing = Box<dyn FnOnce() -> io::Result<()> + Send>;

trait FileSystem: Send + Sync {
    /// What stands before a path in a URI.
    fn prefix(&self) -> &str;
    fn status(&self, path: &str) -> io::Result<Entry>;
    fn list(&self, path: &str) -> io::Result<Vec<Entry>>;
    fn open(&self, path: &str) -> io::Result<Box<dyn Source>>;
    /// As `open`, but fails for a file whose end cannot be read yet.
    fn open_whole(&self, path: &str, _listed: &Entry) -> io::Result<Box<dyn Source>> {
        self.open(path)
    }
    /// `None` if it can only be read.
    fn writable(&self) -> Option<&dyn Writable> {
        None
    }
    /// `None` if a draft can simply be renamed into place.
    fn own_draft(&self, _target: &Location, _may_replace: bool) -> Option<Box<dyn Draft>> {
        None
    }
}

trait Writable {
    /// Fails if the file exists.
    fn create(&self, path: &str, access: Access) -> io::Result<Box<dyn Sink>>;
    fn create_dirs(&self, path: &str, access: Access) -> io::Result<()>;
    /// Fails if its parent is missing, and not if it exists.
    fn create_dir(&self, path: &str, access: Access) -> io::Result<()>;
    /// Atomic. It replaces a file at `to`.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    fn remove(&self, path: &str, recursive: bool) -> io::Result<()>;
    fn touch(&self, path: &str) -> io::Result<()>;
    /// With which HBase can act as us. `None` where there is no security.
    fn delegation_token(&self, renewer: &str) -> io::Result<Option<FsToken>>;
    fn set_mode(&self, path: &str, mode: u32) -> io::Result<()>;
    /// Lets one user read and write, through an access control list. Returns false if there are none here.
    fn share(&self, path: &str, user: &str, is_dir: bool) -> io::Result<bool>;
}

/// Turns paths and URIs into locations, and keeps one client for each file system.
pub(crate) struct Storage {
    environment: Environment,
    remote: Mutex<HashMap<String, Arc<dyn FileSystem>>>,
}

impl Storage {
    pub(crate) fn new(environment: Environment) -> Storage {
        Storage { environment, remote: Mutex::default() }
    }

    /// As in Hadoop, the path within a URI is taken as it stands, with no percent decoding.
    pub(crate) fn locate(&self, text: &str) -> Result<Location> {
        let Some((scheme, rest)) = split_scheme(text) else { return Ok(Location::new(Arc::new(local::Local), text)) };
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => ("", rest),
        };
        let path = if path.is_empty() { "/" } else { path };
        let scheme = scheme.to_ascii_lowercase();
        match &*scheme {
            "file" if matches!(authority, "" | "localhost") => Ok(Location::new(Arc::new(local::Local), path)),
            "hdfs" | "viewfs" => {
                let prefix = if authority.is_empty() {
                    self.required_default_hdfs()?
                } else {
                    format!("{scheme}://{authority}")
                };
                Ok(Location::new(
                    self.connected(prefix, |prefix| Ok(Arc::new(hdfs::Hdfs::new(prefix, &self.environment)?)))?,
                    path,
                ))
            }
            "s3" | "s3a" if !authority.is_empty() => {
                let connect = |prefix| Ok(Arc::new(s3::S3::new(prefix, authority, &self.environment)?) as _);
                Ok(Location::new(self.connected(format!("{scheme}://{authority}"), connect)?, path))
            }
            _ => Err(Error::job(format!("{text}: hbulk cannot reach this kind of location"))
                .help("a path is local, or starts with hdfs:// or s3://BUCKET")),
        }
    }

    /// `-` is standard input.
    pub(crate) fn locate_input(&self, text: &str) -> Result<Location> {
        if text == "-" { Ok(Location::new(Arc::new(pipe::Pipe::Stdin), "")) } else { self.locate(text) }
    }

    fn connected(
        &self,
        prefix: String,
        connect: impl FnOnce(String) -> Result<Arc<dyn FileSystem>>,
    ) -> Result<Arc<dyn FileSystem>> {
        match lock(&self.remote).entry(prefix.clone()) {
            hash_map::Entry::Occupied(known) => Ok(known.get().clone()),
            hash_map::Entry::Vacant(new) => Ok(new.insert(connect(prefix)?).clone()),
        }
    }

    /// As `hdfs://host:port`.
    pub(crate) fn default_hdfs(&self) -> Result<Option<String>> {
        let site = self.environment.hadoop_site()?;
        let default = site.get("fs.defaultFS").or_else(|| site.get("fs.default.name"));
        let default = default.filter(|uri| uri.starts_with("hdfs://") || uri.starts_with("viewfs://"));
        Ok(default.map(|uri| uri.trim_end_matches('/').to_owned()))
    }

    fn required_default_hdfs(&self) -> Result<String> {
        self.default_hdfs()?.ok_or_else(|| {
            Error::job("a path starts with hdfs:/// but no default HDFS is configured")
                .help("set HADOOP_CONF_DIR to the directory of core-site.xml, or write hdfs://HOST:PORT/path")
        })
    }
}

/// Splits `hdfs://host/path` into `hdfs` and `//host/path`.
pub(crate) fn split_scheme(text: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = text.split_once(':')?;
    let is_scheme = !scheme.is_empty() && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (is_scheme && rest.starts_with('/')).then_some((scheme, rest))
}
