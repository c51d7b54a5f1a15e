//! Handing files to a region server.

use std::fmt;

use crate::connection::{Call, Service};
use crate::{Client, Error, Region, Right, Scope, TableName, proto};

/// An HDFS delegation token, with which a secured server acts as the caller.
#[derive(Clone, PartialEq, Eq)]
pub struct FsToken {
    pub identifier: Vec<u8>,
    pub password: Vec<u8>,
    pub kind: String,
    pub service: String,
}

/// Leaves out the secret.
impl fmt::Debug for FsToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FsToken").field("kind", &self.kind).field("service", &self.service).finish_non_exhaustive()
    }
}

impl Client {
    /// Asks the region's server to move these files, each a family and a URI, into the region.
    ///
    /// The request is sent at most once. `Ok(false)` means that a file does not fit the region, and that none was
    /// moved. After an error any number of them may have been, and the server may still be at work.
    ///
    /// The server acts as its own user, who must be able to write to each file and its directory. Never run two calls
    /// on one region at once: the files of one may get no sequence id.
    ///
    /// A server that has only the token form throws nothing: it too answers `Ok(false)`, and moves no file. So if files
    /// that fit their region are refused, try [`Client::bulk_load_with_token`].
    pub fn bulk_load(&self, region: &Region, files: &[(Vec<u8>, String)]) -> Result<bool, Error> {
        self.send_bulk_load(region, files, None, None)
    }

    /// As [`Client::bulk_load`], but the server acts as the caller. A secured cluster needs `fs_token` for that.
    ///
    /// Each file should already be at `<token_dir>/<family>/<name>`, spelt with the same URI, and be writable by the
    /// server's user. The directory is never cleaned up. Most failures come as `Ok(false)`, **after which some files
    /// may have been loaded**. HBase 1 ignores both tokens.
    pub fn bulk_load_with_token(
        &self,
        region: &Region,
        files: &[(Vec<u8>, String)],
        token_dir: &str,
        fs_token: Option<&FsToken>,
    ) -> Result<bool, Error> {
        if token_dir.is_empty() {
            return Err(Error::InvalidRequest("the token directory of a bulk load is empty".into()));
        }
        self.send_bulk_load(region, files, Some(token_dir), fs_token)
    }

    fn send_bulk_load(
        &self,
        region: &Region,
        files: &[(Vec<u8>, String)],
        token_dir: Option<&str>,
        fs_token: Option<&FsToken>,
    ) -> Result<bool, Error> {
        if files.is_empty() {
            // The server would answer "loaded".
            return Err(Error::InvalidRequest("a bulk load needs at least one file".into()));
        }
        let files = files
            .iter()
            .map(|(family, path)| proto::bulk_load_request::File { family: family.clone(), path: path.clone() });
        let fs_token = fs_token.cloned().map(|FsToken { identifier, password, kind, service }| {
            proto::bulk_load_request::FsToken { identifier, password, kind, service }
        });
        let request = proto::BulkLoadRequest {
            region: region.specifier(),
            files: files.collect(),
            assign_seq_num: true,
            fs_token,
            token: token_dir.map(String::from),
        };
        let timeout = self.config.bulk_load_timeout;
        let call = Call { server: &region.server, service: Service::Region, method: "BulkLoadHFile", timeout };
        let explain = |error| match region.table() {
            Some(table) => self.explain(error, Right::Create, Scope::Table(table), "load files"),
            None => error,
        };
        let reply: proto::BulkLoadResponse = self.send(call, &request).map_err(explain)?.message;
        reply.loaded.ok_or_else(|| call.malformed("it does not say whether the files were loaded"))
    }

    /// The cluster's `hbase.rootdir`, such as `hdfs://namenode:8020/hbase`.
    ///
    /// No call gives it directly, so this has the meta region's server make a staging directory, reads its path, and
    /// has it removed. Under access control that takes the CREATE right on `hbase:meta`; see [`Client::root_dir_of`].
    /// HBase 1 has no such call, which gives [`Error::NeedsHBase2`].
    pub fn root_dir(&self) -> Result<String, Error> {
        self.retry(|| self.probe_root_dir(&TableName::meta(), &self.meta_region()?))
    }

    /// As [`Client::root_dir`], through an existing table, and needing no more rights than loading into it.
    pub fn root_dir_of(&self, table: &TableName) -> Result<String, Error> {
        self.retry(|| self.probe_root_dir(table, &self.read_any_open_region(table)?))
    }

    fn probe_root_dir(&self, table: &TableName, region: &Region) -> Result<String, Error> {
        let prepare = self.ordinary_call(&region.server, Service::Region, "PrepareBulkLoad");
        let request = proto::PrepareBulkLoadRequest { table: table.to_proto(), region: region.specifier() };
        let token = match self.send::<proto::PrepareBulkLoadResponse>(prepare, &request) {
            Err(error) if error.is_unknown_method() => {
                let fix = "set hbase.rootdir, as a full URI, in the hbase-site.xml under HBASE_CONF_DIR";
                return Err(Error::NeedsHBase2("asking the servers for hbase.rootdir", fix));
            }
            Err(error) => {
                let purpose = "ask for hbase.rootdir, which hbase-site.xml does not give";
                return Err(self.explain(error, Right::Create, Scope::Table(table.clone()), purpose));
            }
            Ok(reply) => reply.message.token,
        };
        // Cleanup deletes any path it is given, recursively, so it gets nothing that is not plainly a token.
        let root = root_of(&token).ok_or_else(|| prepare.malformed(format!("{token:?} is no staging directory")))?;
        let request = proto::CleanupBulkLoadRequest { token: token.clone(), region: region.specifier() };
        if let Err(error) = self.send::<proto::Empty>(Call { method: "CleanupBulkLoad", ..prepare }, &request) {
            tracing::warn!(%error, token, "an empty staging directory is left behind");
        }
        Ok(root.into())
    }
}

/// A token is `<root>/staging/<user>__<table>__<random>`.
fn root_of(token: &str) -> Option<&str> {
    let (parent, name) = token.rsplit_once('/')?;
    parent.strip_suffix("/staging").filter(|root| name.contains("__") && root.contains(':'))
}
