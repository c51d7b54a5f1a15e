//! Offers the regions their files, round after round, until all are loaded.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use hbulk_hbase::Region;

use super::handoff::{Cause, Handoff, Refusal, loaded_names};
use super::recut::Recut;
use crate::error::counted;
use crate::manifest::{BuiltFile, Manifest};
use crate::table::Framing;
use crate::threads::{lock, try_map};
use crate::{Monitor, Options, Result};

/// These calls wait on servers, and need no processor here.
const PARALLEL_REGIONS: usize = 16;
/// How long rounds go on while no file gets loaded: after a passing fault, and after a refusal that gives no reason.
const PATIENCE: Duration = Duration::from_secs(180);
const SHORT_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Rounds<'a> {
    pub(super) handoff: &'a Handoff<'a>,
    pub(super) manifest: Manifest,
    /// The names of the files that are in the table.
    pub(super) loaded: Mutex<HashSet<String>>,
    pub(super) options: &'a Options,
    pub(super) monitor: &'a Monitor,
}

impl Rounds<'_> {
    /// `gone` are the files that an earlier run handed over.
    pub(super) fn run(mut self, gone: Vec<&BuiltFile>) -> Result<()> {
        let known = loaded_names(self.handoff.dir)?;
        let (sure, unsure): (Vec<_>, Vec<_>) = gone.into_iter().partition(|file| known.contains(&file.name));
        self.count_loaded(sure);
        self.count_loaded(self.handoff.confirm_all(unsure)?);
        let (mut last_progress, mut pause, mut may_reframe) = (Instant::now(), Duration::from_millis(100), true);
        while !self.waiting().is_empty() {
            let before = lock(&self.loaded).len();
            let Some(Refusal { error, cause }) = self.round()? else { continue };
            if lock(&self.loaded).len() > before {
                last_progress = Instant::now();
            }
            if matches!(cause, Cause::Unknown | Cause::Files) && std::mem::take(&mut may_reframe) && self.reframe()? {
                last_progress = Instant::now();
                continue;
            }
            let patience = match cause {
                Cause::Passing => PATIENCE,
                Cause::Unknown => SHORT_PATIENCE,
                Cause::Files | Cause::Rights => return Err(error),
            };
            if last_progress.elapsed() > patience {
                return Err(error.help(format!("no file was loaded for {patience:?}")));
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_secs(2));
        }
        Ok(())
    }

    fn waiting(&self) -> Vec<&BuiltFile> {
        let loaded = lock(&self.loaded);
        self.manifest.files.iter().filter(|file| !loaded.contains(&file.name)).collect()
    }

    /// Offers each region its files once, and gives the gravest refusal.
    fn round(&mut self) -> Result<Option<Refusal>> {
        self.monitor.check_cancelled()?;
        let regions = match self.handoff.client.regions(self.handoff.table) {
            Err(error) if error.is_transient() => {
                return Ok(Some(Refusal { error: error.into(), cause: Cause::Passing }));
            }
            other => other?,
        };
        self.monitor.update(|report| report.regions = regions.len() as u64);
        let region_of = |row: &[u8]| regions.partition_point(|region| *region.start <= *row) - 1;
        let crosses = |file: &&BuiltFile| region_of(&file.first_cell.row) != region_of(&file.last_row);
        let misfits: Vec<_> = self.waiting().into_iter().filter(crosses).cloned().collect();
        if !misfits.is_empty() {
            let splits: Vec<_> = regions[1..].iter().map(|region| region.start.clone()).collect();
            self.rewrite(&misfits, Recut::AtRows(&splits))?;
            self.monitor.note(format!("cut {} again, to fit the table's regions", counted(misfits.len(), "file")));
        }

        let mut by_region = BTreeMap::<usize, Vec<&BuiltFile>>::new();
        self.waiting().into_iter().for_each(|file| by_region.entry(region_of(&file.last_row)).or_default().push(file));
        let calls: Vec<(&Region, _)> = by_region.into_iter().map(|(index, files)| (&regions[index], files)).collect();
        let refusals = try_map(PARALLEL_REGIONS, &calls, |(region, files), _| {
            self.monitor.check_cancelled()?;
            let (taken, refusal) = self.handoff.offer(region, files)?;
            self.count_loaded(taken);
            Ok(refusal)
        })?;
        Ok(refusals.into_iter().flatten().max_by_key(|refusal| refusal.cause))
    }

    /// A server refuses ZSTD in the framing that its codec does not read. Returns whether any such file is waiting.
    fn reframe(&mut self) -> Result<bool> {
        let mut found = (Vec::new(), Framing::Hadoop);
        for file in self.waiting() {
            if let Some(framing) =
                crate::scan::FileCells::open(&file.within(self.handoff.dir))?.description().zstd_framing
            {
                found.0.push(file.clone());
                found.1 = Framing::from(framing).other();
            }
        }
        let (files, framing) = found;
        if !files.is_empty() {
            self.rewrite(&files, Recut::Framed(framing))?;
            self.monitor.note(format!(
                "HBase refused the ZSTD files, so they were written again in the other framing; \
                 if they then load, save that step with zstd_framing = \"{framing}\" in [table]"
            ));
        }
        Ok(!files.is_empty())
    }

    fn rewrite(&mut self, files: &[BuiltFile], how: Recut) -> Result<()> {
        how.apply(self.handoff.dir, &mut self.manifest, files, self.options, self.monitor)?;
        self.monitor.update(|report| report.describe(&self.manifest));
        Ok(())
    }

    fn count_loaded(&self, files: Vec<&BuiltFile>) {
        self.monitor.advance(files.len() as u64);
        self.monitor.update(|report| report.loaded_files += files.len() as u64);
        lock(&self.loaded).extend(files.into_iter().map(|file| file.name.clone()));
    }
}
