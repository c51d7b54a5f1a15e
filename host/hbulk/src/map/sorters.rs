//! A sorter for each table of a plan. They share one budget.

use hbulk_base::{Result, Watch};
use hbulk_sort::{Budget, Sorted, Sorter, SpillCounts};

use crate::plan::{Plan, Target};

pub(crate) struct Sorters(Vec<Sorter>);

impl Sorters {
    /// `adjust` may set each up further.
    pub(crate) fn new(
        plan: &Plan,
        budget: Budget,
        watch: &Watch,
        adjust: impl Fn(Sorter, &Target) -> Sorter,
    ) -> Sorters {
        let model = Sorter::new(budget, plan.timestamp, watch);
        Sorters(plan.targets.iter().map(|target| adjust(model.sibling(), target)).collect())
    }

    /// `push` gives cells to the sorter of this target. The others may then have to spill.
    pub(crate) fn push<T>(&self, target: usize, push: impl FnOnce(&Sorter) -> Result<T>) -> Result<T> {
        let pushed = push(&self.0[target])?;
        for (_, other) in self.0.iter().enumerate().filter(|(number, _)| *number != target) {
            other.make_room()?;
        }
        Ok(pushed)
    }

    pub(super) fn spill_counts(&self) -> SpillCounts {
        let add = |sum: SpillCounts, own: SpillCounts| SpillCounts {
            files: sum.files + own.files,
            bytes: sum.bytes + own.bytes,
        };
        self.0.iter().map(Sorter::spill_counts).fold(SpillCounts::default(), add)
    }

    /// By target.
    pub(crate) fn finish(self) -> Vec<Sorted> {
        self.0.into_iter().map(Sorter::finish).collect()
    }
}

/// For a sorter whose sample chooses the regions. A number of them can be had from few records only if each is sampled.
pub(crate) fn with_sample(sorter: Sorter, target: &Target) -> Sorter {
    if target.wants_regions && target.region_count.is_some() { sorter.sampling_every_row() } else { sorter }
}
