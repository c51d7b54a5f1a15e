//! Turns paths and URIs into locations, and keeps one client for each file system.

use std::collections::{HashMap, hash_map};
use std::sync::{Arc, Mutex};

use hbulk_base::{Error, Result, lock};

use crate::hdfs::Hdfs;
use crate::local::Local;
use crate::location::{Address, Location};
use crate::pipe::Stdin;
use crate::s3::S3;
use crate::site::Settings;
use crate::system::FileSystem;

pub struct Storage {
    settings: Settings,
    local: Arc<dyn FileSystem>,
    remote: Mutex<HashMap<String, Arc<dyn FileSystem>>>,
}

impl Storage {
    pub fn new(settings: Settings) -> Storage {
        Storage { settings, local: Arc::new(Local), remote: Mutex::default() }
    }

    /// Puts another file system in the place of the local disk.
    pub fn with_local(self, local: Arc<dyn FileSystem>) -> Storage {
        Storage { local, ..self }
    }

    pub fn local(&self, path: &str) -> Location {
        Location::new(self.local.clone(), path)
    }

    /// As in Hadoop, the path within a URI is taken as it stands, with no percent decoding.
    pub fn locate(&self, text: &str) -> Result<Location> {
        let Some((scheme, rest)) = split_scheme(text) else { return Ok(self.local(text)) };
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => ("", rest),
        };
        let path = if path.is_empty() { "/" } else { path };
        let scheme = scheme.to_ascii_lowercase();
        let prefix = format!("{scheme}://{authority}");
        let system = match &*scheme {
            "file" if matches!(authority, "" | "localhost") => self.local.clone(),
            "hdfs" | "viewfs" => {
                let prefix = if authority.is_empty() { self.required_default_hdfs()? } else { prefix };
                self.connected(prefix, |prefix| Ok(Arc::new(Hdfs::new(prefix, &self.settings)?)))?
            }
            "s3" | "s3a" if !authority.is_empty() => {
                self.connected(prefix, |prefix| Ok(Arc::new(S3::new(prefix, authority, &self.settings)?)))?
            }
            _ => {
                return Err(Error::job(format!("{text}: hbulk cannot reach this kind of location"))
                    .help("a path is local, or starts with hdfs:// or s3://BUCKET"));
            }
        };
        Ok(Location::new(system, path))
    }

    /// `-` is standard input.
    pub fn locate_input(&self, text: &str) -> Result<Location> {
        if text == "-" { Ok(Location::new(Arc::new(Stdin), "")) } else { self.locate(text) }
    }

    pub fn at(&self, address: &Address) -> Result<Location> {
        match address.local_path() {
            Some(path) => Ok(self.local(path)),
            None if address.is_stdin() => self.locate_input("-"),
            None => self.locate(&address.to_string()),
        }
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
    pub fn default_hdfs(&self) -> Result<Option<String>> {
        let site = self.settings.site()?;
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
pub fn split_scheme(text: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = text.split_once(':')?;
    let is_scheme = !scheme.is_empty() && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (is_scheme && rest.starts_with('/')).then_some((scheme, rest))
}
