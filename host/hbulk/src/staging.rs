//! Where HBase keeps its files, and so where ours wait for it.

use std::fmt;

use hbulk_base::{Error, ErrorKind, Result, Setting, without_login};
use hbulk_fs::{Location, Site, Storage, split_scheme};
use hbulk_hbase::{Client, StagingDir, TableName};
use hbulk_load::{CLUSTER_ID, ServerDirs, StagingPlace};

use crate::cluster::Cluster;

/// `hbase.rootdir`.
pub(crate) struct Root {
    /// Without any login.
    uri: String,
    /// `None` on a file system that cannot hold a staging directory, or that only the servers know.
    location: Option<Location>,
}

impl Root {
    /// An `existing` table lets the servers be asked with fewer rights.
    pub(crate) fn find(cluster: &Cluster, storage: &Storage, existing: Option<&TableName>) -> Result<Root> {
        if let Some(configured) = configured_root(&cluster.site).map(|uri| Root::at(uri, storage))
            && !configured.is_absent()?
        {
            return Ok(configured);
        }
        let asked = cluster.client.root_dir(existing).map_err(|error| {
            let is_denied = matches!(error, hbulk_hbase::Error::Denied(_));
            let advice = "or set hbase.rootdir in hbase-site.xml, and name the cluster there and nowhere else";
            Error::from(error).help_if(is_denied.then_some(advice))
        })?;
        Ok(Root::at(asked, storage))
    }

    fn at(uri: String, storage: &Storage) -> Root {
        let can_rename = ["hdfs", "viewfs", "file"].contains(&&*scheme_of(&uri));
        Root { location: can_rename.then(|| storage.locate(&uri).ok()).flatten(), uri: without_login(&uri) }
    }

    /// To read HBase's files there.
    pub(crate) fn dir(&self, storage: &Storage) -> Result<Location> {
        if scheme_of(&self.uri) == "file" && self.is_absent()? {
            let message = format!("HBase keeps its files in {}, which is not on this machine", self.uri);
            return Err(
                Error::new(ErrorKind::Storage, message).help("read the table through its servers, as table:NAME")
            );
        }
        storage.locate(&self.uri)
    }

    /// As that of stale files, or of a server's own disk.
    fn is_absent(&self) -> Result<bool> {
        self.location.as_ref().map_or(Ok(false), |root| root.join(CLUSTER_ID).is_missing())
    }

    /// `chosen` is a URI, or a path on the file system that holds the default directory.
    pub(crate) fn staging_place<'a>(
        self,
        cluster: &'a Cluster,
        storage: &Storage,
        chosen: Option<&str>,
        existing: Option<&'a TableName>,
    ) -> Result<StagingPlace<'a>> {
        let Cluster { client, site, has_kerberos } = cluster;
        let dir = match chosen {
            Some(uri) if split_scheme(uri).is_some() => self.spelt_alike(storage.locate(uri)?),
            Some(path) => self.by_default(storage, path)?,
            None if scheme_of(&self.uri) == "file" && self.is_absent()? => return Err(self.on_another_machine()),
            None => self.by_default(storage, &format!("/tmp/hbulk-{}", client.user()))?,
        };
        let is_hdfs = scheme_of(&self.uri) == "hdfs";
        if !dir.path().starts_with('/') || !dir.has_directories() || (is_hdfs && dir.local_path().is_some()) {
            let message = format!("{dir} cannot be the staging directory for {}", self.uri);
            return Err(Error::job(message).advise("pass {}, naming a full path on HDFS", Setting::Staging.to("DIR")));
        }
        let is_moved = is_hdfs && self.location.as_ref().is_some_and(|root| root.is_beside(&dir));
        Ok(StagingPlace {
            hbase_root: self.location,
            server_dirs: Some(Box::new(OfServers { client, existing })),
            dir,
            is_chosen: chosen.is_some(),
            is_copied: !is_moved,
            user: client.user().into(),
            has_permissions: site.flag("dfs.permissions.enabled", true),
            is_secured: *has_kerberos,
            data_umask: data_umask(site),
        })
    }

    /// A server copies from a file system that it does not know for its own.
    fn spelt_alike(&self, dir: Location) -> Location {
        match &self.location {
            Some(root) if root.is_beside(&dir) => root.with_path(dir.path()),
            _ => dir,
        }
    }

    /// HBase's own file system, or else the default one.
    fn by_default(&self, storage: &Storage, path: &str) -> Result<Location> {
        if let Some(root) = &self.location {
            return Ok(root.with_path(path));
        }
        if matches!(&*scheme_of(&self.uri), "hdfs" | "viewfs") {
            return Ok(storage.locate(&self.uri)?.with_path(path));
        }
        match storage.default_hdfs()? {
            Some(_) if path.starts_with('/') => storage.locate(&format!("hdfs://{path}")),
            _ => Err(Error::job(format!("HBase's root is {}, and files must wait for it on an HDFS", self.uri))
                .advise("set HADOOP_CONF_DIR, or pass {}", Setting::Staging.to("hdfs://HOST:PORT/DIR"))
                .advise("or pass {}, which needs no files", Setting::Mode.to("put"))),
        }
    }

    fn on_another_machine(&self) -> Error {
        let message = format!("HBase keeps its files in {}, which is not on this machine", self.uri);
        Error::new(ErrorKind::Storage, message)
            .advise("pass {}, naming a directory that both see under one path", Setting::Staging.to("DIR"))
            .advise("or pass {}, which needs no files", Setting::Mode.to("put"))
    }
}

impl fmt::Display for Root {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.uri)
    }
}

/// As a URI. Without a scheme or a host, it is on the default file system.
fn configured_root(site: &Site) -> Option<String> {
    let root = site.get("hbase.rootdir").filter(|root| !root.contains("${"))?;
    let path = match split_scheme(&root) {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("hdfs") && !has_host(rest) => rest,
        Some(_) => return Some(root),
        None => Some(&*root).filter(|path| path.starts_with('/'))?,
    };
    let default = site.get("fs.defaultFS").unwrap_or_else(|| "file:///".into());
    let (scheme, rest) = default.split_once("://")?;
    Some(format!("{scheme}://{}/{}", rest.split('/').next()?, path.trim_start_matches('/')))
}

fn has_host(after_scheme: &str) -> bool {
    after_scheme.strip_prefix("//").is_some_and(|rest| !rest.starts_with('/'))
}

fn scheme_of(uri: &str) -> String {
    split_scheme(uri).map_or("", |(scheme, _)| scheme).to_ascii_lowercase()
}

fn data_umask(site: &Site) -> u32 {
    let umask = site.get("hbase.data.umask").filter(|_| site.flag("hbase.data.umask.enable", false));
    umask.and_then(|octal| u32::from_str_radix(&octal, 8).ok()).unwrap_or(0)
}

struct OfServers<'a> {
    client: &'a Client,
    existing: Option<&'a TableName>,
}

impl ServerDirs for OfServers<'_> {
    fn make(&self) -> Result<StagingDir> {
        Ok(self.client.make_staging_dir(self.existing)?)
    }

    fn remove(&self, dir: StagingDir) {
        self.client.remove_staging_dir(dir);
    }
}
