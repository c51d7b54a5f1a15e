//! The end of an import, which the process that began it does.

use std::collections::BTreeSet;

use hbulk_base::{Error, ErrorKind, Result, Watch};
use hbulk_load::{Loader, ThisHost};
use hbulk_table::Manifest;

use super::shared::Shared;
use super::{Files, Import, Plan, Stages, Tally};
use crate::options::Mode;
use crate::report::Report;
use crate::write::{SortedCells, Written};
use crate::{commit, map};

impl Stages<'_> {
    /// Judges the counts and the duplicates as an import on one machine would, and commits the files.
    ///
    /// It takes one tally for each part, and the files of one sorter for each range that has a run. In the put mode it
    /// sends their cells, and to verify it reads them, so with either all data passes through this process.
    pub fn load(&self, import: Import, tallies: &[Tally], files: Vec<Files>) -> Result<Report> {
        self.monitor.run(|watch, report| {
            let watch = &watch.at_rate(self.options.rate);
            report.job.clone_from(&import.job_file);
            let shared = import.plan.shared(self.connections())?;
            let manifest = judge(&import.plan, &shared, tallies, files, watch, report)?;
            match import.plan.output()?.mode {
                Mode::Bulk => self.commit_files(import, manifest, &shared, watch, report),
                Mode::Put => self.commit_puts(&import, &manifest, &shared, watch, report),
            }
        })?;
        Ok(self.monitor.report())
    }

    fn commit_files(
        &self,
        import: Import,
        mut manifest: Manifest,
        shared: &Shared,
        watch: &Watch,
        report: &mut Report,
    ) -> Result<()> {
        let Import { plan, staging, mut lease, verifies, .. } = import;
        let cluster = self.connections().cluster()?;
        let resources = self.options.resources();
        report.add_new_files(&manifest);
        commit::record_import(&mut manifest, &plan.inner, report);
        // The servers take the files away.
        let copies = match (verifies || self.options.verify) && !manifest.empty_input {
            true => Some(shared.keep_copies(&manifest, resources.workers, watch)?),
            false => None,
        };

        let options = self.options.for_load(&cluster.site);
        let loader = Loader { servers: &cluster.client, host: &ThisHost, staging, options, watch };
        let lease = lease.0.take().ok_or_else(|| Error::new(ErrorKind::Internal, "the import has ended"))?;
        let staged = loader.stage_written(lease, manifest.clone())?;
        let loaded = commit::load(&loader, staged, &|report| self.monitor.tell_of_load(report), report)?;
        let Some(copies) = copies else { return loaded.close(Ok(())) };
        let cells = SortedCells::of_files(&manifest, &copies);
        loaded.close(commit::confirm(&cells, plan.output()?, cluster, &resources, watch, report))
    }

    /// No task may send a cell, as it may run twice, and as another may yet find a conflict.
    fn commit_puts(
        &self,
        import: &Import,
        manifest: &Manifest,
        shared: &Shared,
        watch: &Watch,
        report: &mut Report,
    ) -> Result<()> {
        let cluster = self.connections().cluster()?;
        let resources = self.options.resources();
        let cells = SortedCells::of_files(manifest, &shared.dir);
        commit::check_row_deletes(&cells, import.plan.output()?, cluster)?;
        commit::put(&cells, manifest, cluster, &self.options.for_puts(&cluster.site), &resources, watch, report)?;
        if manifest.empty_input || !(import.verifies || self.options.verify) {
            return Ok(());
        }
        let verified = commit::confirm(&cells, import.plan.output()?, cluster, &resources, watch, report);
        verified.map_err(|error| error.with_kind(ErrorKind::PartlyLoaded))
    }
}

fn judge(
    plan: &Plan,
    shared: &Shared,
    tallies: &[Tally],
    files: Vec<Files>,
    watch: &Watch,
    report: &mut Report,
) -> Result<Manifest> {
    let output = plan.output()?;
    report.add_plan(&plan.inner, output);
    let mut tallies = Vec::from_iter(tallies);
    tallies.sort_by_key(|tally| tally.number);

    let stop = shared.first_stop()?;
    let mut all = map::Tally::default();
    for tally in tallies.iter().take_while(|tally| stop.is_none_or(|stop| tally.number <= stop)) {
        all.add(&tally.mapped);
    }
    all.failure = stop.map(|part| shared.error_of(part));
    report.add_tally(&all);
    all.judge(&plan.inner, output, "any of its parts", watch)?;
    all.note_skipped(watch);
    if all.records.total() > 0 {
        plan.inner.note_missing_regions(watch);
    }

    check_complete(&tallies, &files)?;
    let written: Written = files.into_iter().map(|files| files.written).collect();
    report.add_written(&written);
    let name_of = |number| match tallies.binary_search_by_key(&number, |tally| tally.number) {
        Ok(index) => tallies[index].name.clone(),
        Err(_) => format!("part {number}"),
    };
    written.judge(&plan.inner, output, all.records.total(), &name_of)
}

/// A part that gives other records when it is mapped again can leave some sorters with the one, and some with the other.
fn check_complete(tallies: &[&Tally], files: &[Files]) -> Result<()> {
    let sum = |digests: &mut dyn Iterator<Item = u64>| digests.fold(0, u64::wrapping_add);
    let mut ranges = BTreeSet::new();
    let fault = if let Some(pair) = tallies.windows(2).find(|pair| pair[0].number == pair[1].number) {
        format!("part {} is counted twice", pair[0].number)
    } else if let Some(range) = files.iter().flat_map(|files| &files.ranges).find(|range| !ranges.insert(**range)) {
        format!("range {range} was written twice")
    } else if sum(&mut tallies.iter().map(|tally| tally.digest)) != sum(&mut files.iter().map(|files| files.digest)) {
        "the files do not hold the cells that were mapped".into()
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::Input, fault).help(
        "a task that is run again must get the same records; if the input can change or is random, save it first",
    ))
}
