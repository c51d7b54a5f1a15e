//! The scheduler for one machine: a pool of threads, with the runs in memory.
//!
//! `pipeline` takes a plan through map and write. `import`, `build` and `preview` each choose a sink and a commit for
//! it. `load` commits files that are already there, and `copy` those that it writes from a table or a snapshot.

mod build;
mod copy;
mod import;
mod load;
mod pipeline;
mod preview;

use hbulk_base::{Result, Watch};
use hbulk_hbase::TableName;
use hbulk_load::Loader;
pub use preview::{Outcome, OwnedCell, Preview, PreviewedRecord};

use crate::cluster::Existing;
use crate::commit::OnLoaded;
use crate::connections::Connections;
use crate::job::Job;
use crate::options::{Mode, Options};
use crate::plan::find_for_puts;
use crate::report::Report;

/// One run. It adds the counts that its stages return to the report, which so tells how far a failed run got.
pub(crate) struct Scheduler<'a> {
    pub(crate) connections: &'a Connections,
    pub(crate) options: &'a Options,
    pub(crate) watch: &'a Watch,
    pub(crate) on_loaded: OnLoaded<'a>,
    pub(crate) report: &'a mut Report,
}

impl<'a> Scheduler<'a> {
    /// `staging` is the directory that the user chose.
    fn loader(&self, staging: Option<&str>, existing: Option<&TableName>) -> Result<Loader<'a>> {
        self.connections.loader(staging, existing, self.options, self.watch)
    }

    fn find_table(&self, job: &Job, mode: Mode) -> Result<Option<Existing>> {
        let cluster = self.connections.cluster()?;
        match mode {
            Mode::Bulk => cluster.find(&job.table_name()?),
            Mode::Put => find_for_puts(cluster, job, false, &self.options.guards(mode, &cluster.site), self.watch),
        }
    }

    /// For a run that needs no cluster. One that is merely configured may be down, but one that was named must answer.
    ///
    /// `if_absent` is called if the cluster has no such table.
    fn table_if_in_reach(&self, job: &Job, mode: Mode, if_absent: impl FnOnce()) -> Result<Option<Existing>> {
        let environment = &self.connections.environment;
        if self.options.offline || !environment.names_a_cluster() {
            return Ok(None);
        }
        // A bad name is the job's fault, and not the cluster's.
        job.table_name()?;
        match self.find_table(job, mode) {
            Err(error) if !environment.names_servers() => {
                let why = error.message();
                self.watch.note(format!("built by the job's [table] alone, as the cluster could not be asked: {why}"));
                Ok(None)
            }
            Ok(None) => {
                if_absent();
                Ok(None)
            }
            other => other,
        }
    }
}
