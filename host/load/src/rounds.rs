//! Offers the regions their files, round after round, until all are loaded.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;
use std::time::Duration;

use hbulk_base::{Result, counted, lock, try_map};
use hbulk_fs::Access;
use hbulk_hbase::{ListedRegion, Region, Rows};
use hbulk_store::FileCells;
use hbulk_table::{BuiltFile, Framing, Manifest, existing_table, family_of, rows_of, splits_of};

use crate::handoff::Handoff;
use crate::loader::Loader;
use crate::recut::Recut;
use crate::refusal::{Cause, Refusal};

/// How long rounds go on while no file gets loaded.
const PATIENCE: Duration = Duration::from_secs(180);

pub(crate) struct Rounds<'a> {
    loader: &'a Loader<'a>,
    handoff: &'a Handoff<'a>,
    manifest: &'a mut Manifest,
    /// The names of the files that are in the table.
    loaded: Mutex<HashSet<String>>,
    regions: Option<u64>,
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

impl<'a> Rounds<'a> {
    /// `loaded` are the names of the files that an earlier run handed over.
    pub(crate) fn new(
        loader: &'a Loader,
        handoff: &'a Handoff,
        manifest: &'a mut Manifest,
        loaded: HashSet<String>,
    ) -> Self {
        Rounds { loader, handoff, manifest, loaded: Mutex::new(loaded), regions: None }
    }

    pub(crate) fn manifest(&self) -> &Manifest {
        self.manifest
    }

    /// How many the table had at the first round.
    pub(crate) fn regions(&self) -> Option<u64> {
        self.regions
    }

    pub(crate) fn loaded_files(&self) -> u64 {
        lock(&self.loaded).len() as u64
    }

    pub(crate) fn run(&mut self) -> Result<()> {
        let host = self.loader.host;
        self.loader.watch.advance(self.loaded_files());
        let mut last_progress = host.uptime();
        let mut pause = Duration::from_millis(100);
        let mut may_try_framing = true;
        while !self.waiting().is_empty() {
            let before = self.loaded_files();
            let Some((Refusal { error, mut cause }, region)) = self.round()? else { continue };
            // To a call with a token, a server gives no reason.
            let is_unexplained = cause == Cause::Unknown;
            if is_unexplained {
                self.check_has_the_families()?;
            }
            let may_be_framing = cause == Cause::Unreadable || (is_unexplained && self.handoff.sends_token());
            if may_try_framing
                && may_be_framing
                && let Some(region) = region
            {
                let trial = self.try_other_framing(&region)?;
                may_try_framing = trial == Trial::Undecided;
                if trial != Trial::Refused {
                    cause = Cause::Passing;
                }
            }
            if self.loaded_files() > before {
                last_progress = host.uptime();
            } else if is_unexplained {
                self.handoff.try_the_other_form();
            }
            if cause >= Cause::Unreadable {
                return Err(error);
            }
            if host.uptime() - last_progress > PATIENCE {
                return Err(error.help(format!("no file was loaded for {PATIENCE:?}")));
            }
            host.sleep(pause);
            pause = (pause * 2).min(Duration::from_secs(2));
        }
        Ok(())
    }

    fn check_has_the_families(&self) -> Result<()> {
        let table = existing_table(self.loader.servers, self.handoff.table)?;
        self.manifest.families().into_iter().try_for_each(|family| family_of(&table, family).map(drop))
    }

    fn waiting(&self) -> Vec<&BuiltFile> {
        let loaded = lock(&self.loaded);
        self.manifest.files.iter().filter(|file| !loaded.contains(&file.name)).collect()
    }

    fn waiting_for(&self, region: &Region) -> Vec<&BuiltFile> {
        self.waiting().into_iter().filter(|file| region.contains(&file.last_row)).collect()
    }

    /// Offers each open region its files once.
    fn round(&mut self) -> Result<Option<Refused>> {
        self.loader.watch.check_cancelled()?;
        let rows = if self.regions.is_none() { Rows::ALL } else { rows_of(self.waiting()) };
        let regions = match self.loader.servers.regions(self.handoff.table, &rows) {
            Err(error) if error.is_transient() => {
                return Ok(Some((Refusal { error: error.into(), cause: Cause::Passing }, None)));
            }
            other => other?,
        };
        self.regions.get_or_insert(regions.len() as u64);
        let region_of = |row: &[u8]| regions.partition_point(|region| *region.rows.start <= *row) - 1;
        let crosses = |file: &&BuiltFile| region_of(&file.first_cell.row) != region_of(&file.last_row);
        let misfits: Vec<_> = self.waiting().into_iter().filter(crosses).cloned().collect();
        if !misfits.is_empty() {
            self.rewrite(&misfits, Recut::AtRows(&splits_of(&regions)))?;
            self.loader.watch.note(format!("cut {} again, to fit the table's regions", counted(misfits.len(), "file")));
        }

        let mut by_region = BTreeMap::<usize, Vec<&BuiltFile>>::new();
        for file in self.waiting() {
            by_region.entry(region_of(&file.last_row)).or_default().push(file);
        }
        let calls: Vec<_> = by_region.into_iter().map(|(index, files)| (&regions[index], files)).collect();
        let refusals = try_map(self.loader.options.calls, &calls, |(region, files), _| {
            self.loader.watch.check_cancelled()?;
            let refusal = match &region.open {
                Some(open) => self.offer(open, files)?,
                None => Some(self.closed(region)),
            };
            Ok(refusal.map(|refusal| (refusal, region.open.clone())))
        })?;
        Ok(refusals.into_iter().flatten().max_by_key(|(refusal, _)| refusal.cause))
    }

    fn closed(&self, region: &ListedRegion) -> Refusal {
        let table = self.handoff.table.clone();
        let error = hbulk_hbase::Error::RegionClosed { table, start: region.rows.start.clone() };
        tracing::debug!(%error, "waiting");
        Refusal { error: error.into(), cause: Cause::Passing }
    }

    fn offer(&self, region: &Region, files: &[&BuiltFile]) -> Result<Option<Refusal>> {
        let (taken, refusal) = self.handoff.offer(region, files)?;
        self.loader.watch.advance(taken.len() as u64);
        lock(&self.loaded).extend(taken.into_iter().map(|file| file.name.clone()));
        Ok(refusal)
    }

    /// A server refuses ZSTD in the framing that its codec does not read, and no call tells which that is. The files
    /// change for good only once a region has taken the other.
    fn try_other_framing(&mut self, region: &Region) -> Result<Trial> {
        let refused = self.zstd_files(self.waiting_for(region))?;
        let Some(other) = refused.first().map(|(_, framing)| framing.other()) else { return Ok(Trial::Refused) };
        let originals = not_framed(refused, other);
        let copies =
            Recut::Framed(other).write(self.handoff.dir, &originals, self.loader.options.workers, self.loader.watch)?;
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
        self.loader.watch.note(format!(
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
        let pieces = how.write(self.handoff.dir, files, self.loader.options.workers, self.loader.watch)?;
        self.replace(files, &pieces)?;
        self.remove(files)
    }

    /// The manifest changes in one step, so a run that is killed here has the old files or the new, never both.
    fn replace(&mut self, old: &[BuiltFile], new: &[BuiltFile]) -> Result<()> {
        let replaced: HashSet<_> = old.iter().map(|file| &file.name).collect();
        self.manifest.files.retain(|file| !replaced.contains(&file.name));
        self.manifest.files.extend_from_slice(new);
        self.manifest.write(self.handoff.dir, Access::Private)
    }

    fn remove(&self, files: &[BuiltFile]) -> Result<()> {
        files.iter().try_for_each(|file| file.within(self.handoff.dir).remove())
    }
}

fn not_framed(files: Vec<(BuiltFile, Framing)>, wanted: Framing) -> Vec<BuiltFile> {
    files.into_iter().filter(|(_, framing)| *framing != wanted).map(|(file, _)| file).collect()
}
