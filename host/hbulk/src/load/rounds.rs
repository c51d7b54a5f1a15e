//! Offers the regions their files, round after round, until all are loaded.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use hbulk_hbase::Region;

use super::PARALLEL_REGIONS;
use super::handoff::{Cause, Handoff, Refusal};
use super::recut::Recut;
use crate::error::counted;
use crate::manifest::{BuiltFile, Manifest};
use crate::scan::FileCells;
use crate::storage::Access;
use crate::table::Framing;
use crate::threads::{lock, try_map};
use crate::{Monitor, Options, Result};

/// How long rounds go on while no file gets loaded: after a passing fault, and after a refusal that gives no reason.
const PATIENCE: Duration = Duration::from_secs(180);
const SHORT_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Rounds<'a> {
    pub(super) handoff: &'a Handoff<'a>,
    pub(super) manifest: &'a mut Manifest,
    /// The names of the files that are in the table.
    pub(super) loaded: Mutex<HashSet<String>>,
    pub(super) options: &'a Options,
    pub(super) monitor: &'a Monitor,
}

/// The gravest refusal of a round, and the region that gave it.
type Refused = (Refusal, Option<Region>);

/// What came of offering a region its ZSTD files in the other framing.
#[derive(PartialEq, Eq)]
enum Trial {
    Taken,
    Refused,
    Undecided,
}

impl Rounds<'_> {
    /// `loaded` are the files that an earlier run handed over.
    pub(super) fn run(mut self, loaded: Vec<&BuiltFile>) -> Result<()> {
        self.count_loaded(loaded);
        let mut last_progress = Instant::now();
        let mut pause = Duration::from_millis(100);
        let mut may_try_framing = true;
        while !self.waiting().is_empty() {
            let before = lock(&self.loaded).len();
            let Some((Refusal { error, mut cause }, region)) = self.round()? else { continue };
            // To a call with a token, a server gives no reason.
            let may_be_framing = cause == Cause::Unreadable || (cause == Cause::Unknown && self.handoff.sends_tokens());
            if let Some(region) = region.filter(|_| may_try_framing && may_be_framing) {
                let trial = self.try_other_framing(&region)?;
                may_try_framing = trial == Trial::Undecided;
                if trial != Trial::Refused {
                    cause = Cause::Passing;
                }
            }
            if lock(&self.loaded).len() > before {
                last_progress = Instant::now();
            }
            let patience = match cause {
                Cause::Passing => PATIENCE,
                Cause::Unknown => SHORT_PATIENCE,
                Cause::Unreadable | Cause::Final => return Err(error),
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

    fn waiting_for(&self, region: &Region) -> Vec<&BuiltFile> {
        self.waiting().into_iter().filter(|file| region.contains(&file.last_row)).collect()
    }

    /// Offers each region its files once.
    fn round(&mut self) -> Result<Option<Refused>> {
        self.monitor.check_cancelled()?;
        let regions = match self.handoff.client.regions(self.handoff.table) {
            Err(error) if error.is_transient() => {
                return Ok(Some((Refusal { error: error.into(), cause: Cause::Passing }, None)));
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
            let refusal = self.offer(region, files)?;
            Ok(refusal.map(|refusal| (refusal, Some(Region::clone(region)))))
        })?;
        Ok(refusals.into_iter().flatten().max_by_key(|(refusal, _)| refusal.cause))
    }

    fn offer(&self, region: &Region, files: &[&BuiltFile]) -> Result<Option<Refusal>> {
        let (taken, refusal) = self.handoff.offer(region, files)?;
        self.count_loaded(taken);
        Ok(refusal)
    }

    /// A server refuses ZSTD in the framing that its codec does not read, and no call tells which that is. The files
    /// change for good only once a region has taken the other.
    fn try_other_framing(&mut self, region: &Region) -> Result<Trial> {
        let refused = self.zstd_files(self.waiting_for(region))?;
        let Some(other) = refused.first().map(|(_, framing)| framing.other()) else { return Ok(Trial::Refused) };
        let originals = not_framed(refused, other);
        let copies = Recut::Framed(other).write(self.handoff.dir, &originals, self.options, self.monitor)?;
        self.replace(&originals, &copies)?;
        let refusal = self.offer(region, &self.waiting_for(region))?;
        if !copies.iter().any(|copy| lock(&self.loaded).contains(&copy.name)) {
            self.replace(&copies, &originals)?;
            self.remove(&copies)?;
            let is_passing = refusal.is_some_and(|refusal| refusal.cause == Cause::Passing);
            return Ok(if is_passing { Trial::Undecided } else { Trial::Refused });
        }
        self.remove(&originals)?;
        let rest = not_framed(self.zstd_files(self.waiting())?, other);
        self.rewrite(&rest, Recut::Framed(other))?;
        self.monitor.note(format!(
            "HBase refused the ZSTD files, and took them in the other framing; \
             save that step with zstd_framing = \"{other}\" in [table]"
        ));
        Ok(Trial::Taken)
    }

    fn zstd_files(&self, files: Vec<&BuiltFile>) -> Result<Vec<(BuiltFile, Framing)>> {
        let mut found = Vec::new();
        for file in files {
            if let Some(framing) = FileCells::open(&file.within(self.handoff.dir))?.description().zstd_framing {
                found.push((file.clone(), framing.into()));
            }
        }
        Ok(found)
    }

    fn rewrite(&mut self, files: &[BuiltFile], how: Recut) -> Result<()> {
        let pieces = how.write(self.handoff.dir, files, self.options, self.monitor)?;
        self.replace(files, &pieces)?;
        self.remove(files)
    }

    /// The manifest changes in one step, so a run that is killed here has the old files or the new, never both.
    fn replace(&mut self, old: &[BuiltFile], new: &[BuiltFile]) -> Result<()> {
        let replaced: HashSet<_> = old.iter().map(|file| &file.name).collect();
        self.manifest.files.retain(|file| !replaced.contains(&file.name));
        self.manifest.files.extend_from_slice(new);
        self.manifest.write(self.handoff.dir, Access::Private)?;
        self.monitor.update(|report| report.describe(self.manifest));
        Ok(())
    }

    fn remove(&self, files: &[BuiltFile]) -> Result<()> {
        files.iter().try_for_each(|file| file.within(self.handoff.dir).remove())
    }

    fn count_loaded(&self, files: Vec<&BuiltFile>) {
        self.monitor.advance(files.len() as u64);
        self.monitor.update(|report| report.loaded_files += files.len() as u64);
        lock(&self.loaded).extend(files.into_iter().map(|file| file.name.clone()));
    }
}

fn not_framed(files: Vec<(BuiltFile, Framing)>, wanted: Framing) -> Vec<BuiltFile> {
    files.into_iter().filter(|(_, framing)| *framing != wanted).map(|(file, _)| file).collect()
}
