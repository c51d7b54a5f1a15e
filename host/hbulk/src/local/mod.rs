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
use crate::job::Destination;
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

    fn find_table(&self, destination: &Destination, mode: Mode) -> Result<Option<Existing>> {
        let cluster = self.connections.cluster()?;
        match mode {
            Mode::Bulk => cluster.find(&destination.name),
            Mode::Put => {
                find_for_puts(cluster, destination, false, &self.options.guards(mode, &cluster.site), self.watch)
            }
        }
    }

    /// For a run that needs no cluster. One that is merely configured may be down, but one that was named must answer.
    fn table_if_in_reach(&self, destination: &Destination, mode: Mode, reach: &mut Reach) -> Result<Option<Existing>> {
        let environment = &self.connections.environment;
        if self.options.offline || !environment.names_a_cluster() || reach.has_failed {
            return Ok(None);
        }
        match self.find_table(destination, mode) {
            Err(error) if !environment.names_servers() && !reach.has_answered => {
                let why = error.message();
                self.watch.note(format!("built by the job's [table] alone, as the cluster could not be asked: {why}"));
                reach.has_failed = true;
                Ok(None)
            }
            found => {
                reach.has_answered = true;
                found
            }
        }
    }
}

/// What has come of asking a cluster that need not be there. Once it has answered, a table that was not found is absent.
#[derive(Default)]
struct Reach {
    has_answered: bool,
    has_failed: bool,
}
