//! What runs share: clients and the compiled built-in mapper. Each is made when it is first needed.

use std::sync::{Arc, OnceLock};

use hbulk_base::{Result, Watch};
use hbulk_fs::Storage;
use hbulk_hbase::TableName;
use hbulk_load::{LoadOptions, Loader, ThisHost};
use hbulk_source::Source;

use crate::cluster::Cluster;
use crate::environment::Environment;
use crate::job::Job;
use crate::map::Compiler;

pub(crate) struct Connections {
    pub(crate) environment: Environment,
    pub(crate) storage: Arc<Storage>,
    pub(crate) compiler: Compiler,
    cluster: OnceLock<Cluster>,
}

impl Connections {
    pub(crate) fn new(environment: Environment, storage: Storage) -> Connections {
        let compiler = Compiler::new(environment.cache_dir.clone());
        Connections { environment, storage: Arc::new(storage), compiler, cluster: OnceLock::new() }
    }

    pub(crate) fn cluster(&self) -> Result<&Cluster> {
        if let Some(known) = self.cluster.get() {
            return Ok(known);
        }
        let connected = Cluster::connect(&self.environment)?;
        Ok(self.cluster.get_or_init(|| connected))
    }

    pub(crate) fn source_of(&self, job: &Job) -> Source {
        match &job.batches {
            Some(batches) => Source::Stream(batches.clone()),
            None => Source::Files(self.storage.clone()),
        }
    }

    /// `staging` is the directory that the user chose. An `existing` table lets the servers be asked with fewer rights.
    pub(crate) fn loader<'a>(
        &'a self,
        staging: Option<&str>,
        existing: Option<&TableName>,
        options: LoadOptions,
        watch: &'a Watch,
    ) -> Result<Loader<'a>> {
        let cluster = self.cluster()?;
        let staging = cluster.staging_place(&self.storage, staging, existing)?.open()?;
        Ok(Loader { servers: &cluster.client, host: &ThisHost, staging, options, watch })
    }
}
