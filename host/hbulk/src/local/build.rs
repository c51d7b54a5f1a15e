//! A build: the files go into a directory of the user's.

use hbulk_base::Result;
use hbulk_fs::{Access, Draft};
use hbulk_table::{Manifest, hidden_versions};

use super::Scheduler;
use super::pipeline::Pipeline;
use crate::job::Job;
use crate::options::{Mode, PlanOptions};

/// HBase's tools skip this name, so what a killed build leaves behind is never loaded.
const DRAFT: &str = "_building";

impl Scheduler<'_> {
    /// `out` must be new or empty, and stays so on failure.
    pub(crate) fn build(&mut self, job: &Job, out: &str) -> Result<()> {
        let out = self.connections.storage.locate(out)?;
        let exists = out.check_unused()?;
        let options = PlanOptions { mode: Mode::Bulk, ..self.options.for_plan() };
        let mut is_absent = false;
        let (mut pipeline, _) = Pipeline::plan(self, job, &options, |scheduler| {
            scheduler.table_if_in_reach(job, Mode::Bulk, || is_absent = true)
        })?;
        // The files may be meant for another table, or another cluster.
        if is_absent && let Err(refusal) = pipeline.plan.output()?.layout.check_may_create() {
            self.watch.note(format!("a load will fail while {}", refusal.message()));
        }
        pipeline.check_spill_dir()?;

        let draft = Draft::at(out.join(DRAFT), &out);
        let built = draft.fill(|dir| {
            dir.create_dirs(Access::Usual)?;
            let mut manifest = pipeline.write_files(dir, Access::Usual, self.report)?;
            self.report.hidden_versions = hidden_versions(&manifest.table.descriptor()?, &manifest)?;
            // A load reads the files in full, and picks its own.
            for file in &mut manifest.files {
                file.witnesses.clear();
            }
            manifest.write(dir, Access::Usual)?;
            // With the manifest there, a missing family is noticed.
            draft.publish_entries(Manifest::FILE_NAME)
        });
        built.map_err(|error| if exists { error } else { error.after_cleanup(out.remove()) })
    }
}
