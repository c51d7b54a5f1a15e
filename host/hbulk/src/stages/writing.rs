//! From the runs of a range of keys to HFiles in the staging directory.

use std::collections::BTreeSet;

use hbulk_base::Result;
use hbulk_fs::Access;
use serde::{Deserialize, Serialize};

use super::{Plan, Run, Stages, run};
use crate::write::{Written, write_files};

/// Takes runs in any order, and spills them past the memory budget.
pub struct Sorter<'a> {
    stages: Stages<'a>,
    plan: &'a Plan,
    sorter: hbulk_sort::Sorter,
    files: Files,
}

/// The HFiles that a [`Sorter`] wrote, and what it found on the way.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Files {
    pub(super) ranges: BTreeSet<u32>,
    /// Of the cells that it took.
    pub(super) digest: u64,
    pub(super) written: Written,
}

impl<'a> Stages<'a> {
    pub fn sorter(&self, plan: &'a Plan) -> Sorter<'a> {
        let sorter = self.new_sorter(plan, &self.monitor.watch());
        Sorter { stages: *self, plan, sorter, files: Files::default() }
    }
}

impl Sorter<'_> {
    pub fn push(&mut self, run: &Run) -> Result<()> {
        let digest = self.stages.monitor.run_stage(|watch| {
            watch.check_cancelled()?;
            if run.plan != self.plan.id {
                return Err(run::damaged());
            }
            self.sorter.push_piece(&run.piece, self.plan.output()?.layout.families.len())?.ok_or_else(run::damaged)
        })?;
        self.files.digest = self.files.digest.wrapping_add(digest);
        self.files.ranges.insert(run.range);
        Ok(())
    }

    /// Merges the runs and settles their duplicates. The files have new names, so no attempt can harm another's.
    pub fn write(self) -> Result<Files> {
        let Sorter { stages, plan, sorter, files } = self;
        stages.monitor.run_stage(|watch| {
            let output = plan.output()?;
            let shared = plan.shared(stages.connections())?;
            let sorted = sorter.finish();
            if sorted.cells == 0 || shared.first_stop()?.is_some() {
                return Ok(files);
            }
            let resources = stages.options.resources();
            let watch = &watch.at_rate(stages.options.rate);
            let written = write_files(&sorted, output, &shared.dir, Access::Private, &resources, watch)?;
            Ok(Files { written, ..files })
        })
    }
}
