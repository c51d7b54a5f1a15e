//! A build: the files go into a directory of the user's.

use hbulk_base::Result;
use hbulk_fs::{Access, Draft, Location};
use hbulk_table::{Manifest, Manifests, hidden_versions};

use super::pipeline::Pipeline;
use super::{Reach, Scheduler};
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
        let mut reach = Reach::default();
        let (mut pipeline, existing) = Pipeline::plan(self, job, &options, |scheduler, destination| {
            scheduler.table_if_in_reach(destination, Mode::Bulk, &mut reach)
        })?;
        // The files may be meant for another table, or another cluster.
        for (target, table) in pipeline.plan.targets.iter().zip(&existing) {
            if let (true, None, Err(refusal)) = (reach.has_answered, table, target.layout.check_may_create()) {
                self.watch.note(format!("a load will fail while {}", refusal.message()));
            }
        }
        pipeline.check_spill_dir()?;

        let draft = Draft::at(out.join(DRAFT), &out);
        let built = draft.fill(|dir| {
            let targets = 0..pipeline.plan.targets.len();
            let manifests =
                targets.map(|target| self.build_table(&mut pipeline, target, dir)).collect::<Result<_>>()?;
            Manifests(manifests).write(dir, Access::Usual)?;
            // With the manifest there, a missing family is noticed.
            draft.publish_entries(Manifest::FILE_NAME)
        });
        built.map_err(|error| if exists { error } else { error.after_cleanup(out.remove()) })
    }

    fn build_table(&mut self, pipeline: &mut Pipeline, target: usize, dir: &Location) -> Result<Manifest> {
        let dir = pipeline.plan.dir_of(&pipeline.plan.targets[target], dir);
        dir.create_dirs(Access::Usual)?;
        let mut manifest = pipeline.write_files(target, &dir, Access::Usual, self.report)?;
        let hidden = hidden_versions(&manifest.table.descriptor()?, &manifest)?;
        self.report.of_table(&manifest.table.name).hidden_versions = hidden;
        // A load reads the files in full, and picks its own.
        for file in &mut manifest.files {
            file.witnesses.clear();
        }
        Ok(manifest)
    }
}
