//! From the runs of a range of keys to HFiles in the staging directory.

use std::collections::BTreeSet;

use hbulk_base::Result;
use hbulk_fs::Access;
use serde::{Deserialize, Serialize};

use super::{Plan, Run, Stages, run};
use crate::map::Sorters;
use crate::write::{Written, write_files};

/// Takes runs in any order, and spills them past the memory budget.
pub struct Sorter<'a> {
    stages: Stages<'a>,
    plan: &'a Plan,
    sorters: Sorters,
    files: Files,
}

/// The HFiles that a [`Sorter`] wrote, and what it found on the way.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Files {
    pub(super) ranges: BTreeSet<u32>,
    /// Of the cells that it took.
    pub(super) digest: u64,
    /// Each with the index of its target.
    pub(super) written: Vec<(usize, Written)>,
}

impl<'a> Stages<'a> {
    pub fn sorter(&self, plan: &'a Plan) -> Sorter<'a> {
        let sorters = self.new_sorters(plan, &self.monitor.watch(), |sorter, _| sorter);
        Sorter { stages: *self, plan, sorters, files: Files::default() }
    }
}

impl Sorter<'_> {
    pub fn push(&mut self, run: &Run) -> Result<()> {
        let digest = self.stages.monitor.run_stage(|watch| {
            watch.check_cancelled()?;
            let target =
                self.plan.target_of(run.range()).filter(|_| run.plan == self.plan.id).ok_or_else(run::damaged)?;
            let families = self.plan.checked()?.targets[target].layout.families.len();
            self.sorters.push(target, |sorter| sorter.push_piece(&run.piece, families))?.ok_or_else(run::damaged)
        })?;
        self.files.digest = self.files.digest.wrapping_add(digest);
        self.files.ranges.insert(run.range);
        Ok(())
    }

    /// Merges the runs and settles their duplicates. The files have new names, so no attempt can harm another's.
    pub fn write(self) -> Result<Files> {
        let Sorter { stages, plan, sorters, mut files } = self;
        stages.monitor.run_stage(|watch| {
            let shared = plan.shared(stages.connections())?;
            let plan = plan.checked()?;
            let resources = stages.options.resources();
            let watch = &watch.at_rate(stages.options.rate);
            for (number, (sorted, target)) in sorters.finish().into_iter().zip(&plan.targets).enumerate() {
                if sorted.cells > 0 && shared.first_stop()?.is_none() {
                    let dir = plan.dir_of(target, &shared.dir);
                    files
                        .written
                        .push((number, write_files(&sorted, target, &dir, Access::Private, &resources, watch)?));
                }
            }
            Ok(files)
        })
    }
}
