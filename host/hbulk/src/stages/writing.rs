//! From the runs of a range of keys to HFiles in the staging directory.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::stop::Stops;
use super::{Plan, Run, Stages, run};
use crate::manifest::BuiltFile;
use crate::sort::{self, Settled};
use crate::storage::Access;
use crate::write::{Directory, Writing};
use crate::{Result, Stage};

/// Takes runs in any order, and spills them past the memory budget.
pub struct Sorter<'a> {
    stages: Stages<'a>,
    plan: &'a Plan,
    sorter: sort::Sorter<'a>,
    files: Files,
}

/// The HFiles that a [`Sorter`] wrote, and what it found on the way.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Files {
    pub(super) ranges: BTreeSet<u32>,
    /// Of the cells that it took.
    pub(super) digest: u64,
    pub(super) settled: Vec<Settled>,
    pub(super) built: Vec<BuiltFile>,
}

impl<'a> Stages<'a> {
    pub fn sorter(&self, plan: &'a Plan) -> Sorter<'a> {
        let sorter = sort::Sorter::new(self.options, plan.timestamp, self.monitor);
        Sorter { stages: *self, plan, sorter, files: Files::default() }
    }
}

impl Sorter<'_> {
    pub fn push(&mut self, run: &Run) -> Result<()> {
        self.stages.monitor.check_cancelled()?;
        if run.plan != self.plan.id {
            return Err(run::damaged());
        }
        let digest = self.sorter.push_piece(&run.piece, self.plan.target.layout.families.len())?;
        self.files.digest = self.files.digest.wrapping_add(digest.ok_or_else(run::damaged)?);
        self.files.ranges.insert(run.range);
        Ok(())
    }

    /// Merges the runs and settles their duplicates. The files have new names, so no attempt can harm another's.
    pub fn write(self) -> Result<Files> {
        let Sorter { stages: Stages { engine, options, monitor }, plan, sorter, files } = self;
        let (job, dir, sorted) = (&plan.job()?, plan.dir(engine)?, &sorter.finish());
        if sorted.cells == 0 || Stops::of(&dir).first()?.is_some() {
            return Ok(files);
        }
        let dir = &Directory::new(dir, Access::Private);
        let writing = Writing { sorted, target: &plan.target, job, dir, options, monitor };
        let (settled, built) = monitor.stage(Stage::Write, sorted.cells, || writing.run())?;
        Ok(Files { settled, built, ..files })
    }
}
