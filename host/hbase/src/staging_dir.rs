//! The directories that region servers make for their callers: `<root>/staging/<user>__<table>__<random>`.

use crate::connection::Service;
use crate::{Client, Error, Region, Right, Scope, TableName, proto};

/// Anyone who knows its name may write to it. It stays until it is removed.
#[derive(Debug)]
pub struct StagingDir {
    uri: String,
    root: String,
    region: Region,
}

impl StagingDir {
    pub fn uri(&self) -> &str {
        &self.uri
    }

    pub fn name(&self) -> &str {
        self.uri.rsplit('/').next().unwrap_or_default()
    }
}

impl Client {
    /// The cluster's `hbase.rootdir`, such as `hdfs://namenode:8020/hbase`.
    ///
    /// No call gives it directly, so this has a staging directory made and removed. See [`Client::make_staging_dir`].
    pub fn root_dir(&self, existing: Option<&TableName>) -> Result<String, Error> {
        let dir = self.make_staging_dir(existing)?;
        let root = dir.root.clone();
        self.remove_staging_dir(dir);
        Ok(root)
    }

    /// Under access control this takes the CREATE right on the `existing` table, or without one on `hbase:meta`.
    /// HBase 1 has no such call, which gives [`Error::NeedsHBase2`].
    pub fn make_staging_dir(&self, existing: Option<&TableName>) -> Result<StagingDir, Error> {
        self.retry(|| match existing {
            Some(table) => self.make_staging_dir_at(table, &self.read_any_open_region(table)?),
            None => self.make_staging_dir_at(&TableName::meta(), &self.meta_region()?),
        })
    }

    /// One attempt.
    pub(crate) fn make_staging_dir_at(&self, table: &TableName, region: &Region) -> Result<StagingDir, Error> {
        let call = self.ordinary_call(&region.server, Service::Region, "PrepareBulkLoad");
        let request = proto::PrepareBulkLoadRequest { table: table.to_proto(), region: region.specifier() };
        let uri = match self.send::<proto::PrepareBulkLoadResponse>(call, &request) {
            Err(error) if error.is_unknown_method() => {
                let fix = "set hbase.rootdir, as a full URI, in the hbase-site.xml under HBASE_CONF_DIR";
                return Err(Error::NeedsHBase2("asking the servers for hbase.rootdir", fix));
            }
            Err(error) => {
                let purpose = "have HBase make a staging directory, or tell where its root is";
                return Err(self.explain(error, Right::Create, Scope::Table(table.clone()), purpose));
            }
            Ok(reply) => reply.message.token,
        };
        // Cleanup deletes any path it is given, recursively, so it gets nothing that is not plainly such a directory.
        let root = root_of(&uri).ok_or_else(|| call.malformed(format!("{uri:?} is no staging directory")))?.into();
        Ok(StagingDir { uri, root, region: region.clone() })
    }

    /// With all that is in it. A failure is only logged.
    pub fn remove_staging_dir(&self, StagingDir { uri, region, .. }: StagingDir) {
        let call = self.ordinary_call(&region.server, Service::Region, "CleanupBulkLoad");
        let request = proto::CleanupBulkLoadRequest { token: uri.clone(), region: region.specifier() };
        if let Err(error) = self.send::<proto::Empty>(call, &request) {
            tracing::warn!(%error, uri, "a staging directory is left behind");
        }
    }
}

fn root_of(uri: &str) -> Option<&str> {
    let (parent, name) = uri.rsplit_once('/')?;
    parent.strip_suffix("/staging").filter(|root| name.contains("__") && root.contains(':'))
}
