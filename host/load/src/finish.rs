//! Loads files that are on record.

use std::collections::HashSet;

use hbulk_base::{ErrorKind, Result, Stage, Watch, caught};
use hbulk_fs::{Access, Location};
use hbulk_hbase::{TableDescriptor, TableName};
use hbulk_table::{
    Manifest, create_table, enabled_table, existing_table, hidden_versions, lists_its_files, take_snapshot,
};

use crate::handoff::Handoff;
use crate::lease::{Lease, check_held};
use crate::loader::{Loader, Staged};
use crate::marks::Marks;
use crate::rounds::Rounds;

/// What a load did to one table, as far as it got.
pub struct LoadCounts {
    /// Its files may have been cut again.
    pub manifest: Manifest,
    pub table_created: bool,
    pub hidden_versions: u64,
    /// `None` until the table has been asked.
    pub regions: Option<u64>,
    pub loaded_files: u64,
}

/// Every file is in the table. The load stays on record until it is closed, so that a run which is killed meanwhile
/// is not loaded again.
pub struct Loaded {
    lease: Lease,
    watch: Watch,
}

/// One table's share of a load.
struct Part<'a> {
    table: TableName,
    dir: &'a Location,
    marks: Marks,
    counts: &'a mut LoadCounts,
}

impl Part<'_> {
    /// The names of the files that an earlier run handed over.
    fn loaded(&self) -> HashSet<String> {
        self.counts.manifest.files.iter().filter(|file| self.marks.has(file)).map(|file| file.name.clone()).collect()
    }
}

impl Loader<'_> {
    /// After a failure the files stay, for a later run to take up. The counts are by table.
    pub fn finish(&self, staged: Staged) -> (Vec<LoadCounts>, Result<Loaded>) {
        let Staged { lease, manifests } = staged;
        let dirs: Vec<_> = manifests.within(&lease.dir).map(|(_, dir)| dir).collect();
        let untouched = |manifest| LoadCounts {
            manifest,
            table_created: false,
            hidden_versions: 0,
            regions: None,
            loaded_files: 0,
        };
        let mut counts: Vec<_> = manifests.0.into_iter().map(untouched).collect();
        // It is on record, so any of its files may be in a table.
        let mut is_touched = true;
        let outcome = match caught(|| self.load_all(&lease, &dirs, &mut counts, &mut is_touched)) {
            Ok(()) => {
                tracing::debug!("step: finished");
                Ok(Loaded { lease, watch: self.watch.clone() })
            }
            Err(error) => Err(lease.stopped(error, is_touched)),
        };
        (counts, outcome)
    }

    /// Every table is made and checked before any gets a file.
    fn load_all(
        &self,
        lease: &Lease,
        dirs: &[Location],
        counts: &mut [LoadCounts],
        is_touched: &mut bool,
    ) -> Result<()> {
        let mut parts = Vec::new();
        for (dir, counts) in dirs.iter().zip(counts).filter(|(_, counts)| !counts.manifest.empty_input) {
            parts.push(Part { table: counts.manifest.table.table_name()?, marks: Marks::read(dir)?, dir, counts });
        }
        *is_touched = parts.iter().any(|part| !part.marks.is_empty());
        let tables: Vec<_> = parts.iter().map(|part| part.table.clone()).collect();
        let mut handoffs: Vec<_> =
            parts.iter().zip(&tables).map(|(part, table)| Handoff::new(self, table, part.dir)).collect();
        for handoff in &handoffs {
            *is_touched |= handoff.may_have_been_copied()?;
        }
        for (part, handoff) in parts.iter_mut().zip(&mut handoffs) {
            self.make_ready(part, handoff)?;
        }
        for (part, handoff) in parts.iter_mut().zip(&handoffs) {
            let outcome = self.hand_over(part, handoff);
            *is_touched |= handoff.has_touched_the_table();
            outcome?;
        }
        // A table may have been truncated or restored while a later one was loaded.
        for part in parts.iter().rev().skip(1) {
            self.check_all_are_held(part.dir, &part.counts.manifest)?;
        }
        if parts.iter().any(|part| part.counts.manifest.leaves_receipt) {
            self.staging.receipt_of(&lease.load).create_dirs(Access::Private)?;
        }
        Ok(())
    }

    fn make_ready(&self, part: &mut Part, handoff: &mut Handoff) -> Result<()> {
        handoff.prepare()?;
        let descriptor = self.table_for(&part.table, part.counts)?;
        // A server that dies at the wrong moment leaves a file off its list.
        let has_lists = descriptor.families.iter().any(|family| lists_its_files(&descriptor, family));
        handoff.keeps_copies = has_lists && !self.staging.is_copied;
        if part.loaded().is_empty() {
            self.snapshot_if_wanted(&part.table, part.dir, part.counts)?;
            Marks::write_epoch(part.dir, &self.servers.epoch(&part.table)?)?;
        }
        Ok(())
    }

    fn hand_over(&self, part: &mut Part, handoff: &Handoff) -> Result<()> {
        let loaded = part.loaded();
        let Part { dir, counts, .. } = part;
        let files = counts.manifest.files.len() as u64;
        let mut rounds = Rounds::new(self, handoff, &mut counts.manifest, loaded);
        let outcome = self.watch.stage(Stage::Load, files, || {
            rounds.run()?;
            self.check_all_are_held(dir, rounds.manifest())
        });
        counts.regions = rounds.regions();
        counts.loaded_files = rounds.loaded_files();
        outcome
    }

    /// Creates it if there is none. It may have been altered since the files were put on record, so it is checked again.
    fn table_for(&self, table: &TableName, counts: &mut LoadCounts) -> Result<TableDescriptor> {
        let manifest = &counts.manifest;
        let descriptor = match enabled_table(self.servers, table)? {
            Some(existing) => existing,
            None => {
                counts.table_created = create_table(self.servers, &manifest.table, self.watch)?;
                existing_table(self.servers, table)?
            }
        };
        let mut guards = self.options.guards.for_cells_of(manifest.table.phoenix.as_ref());
        guards.allowed.extend(&manifest.allowed);
        guards.check_table(&descriptor, manifest.families())?;
        counts.hidden_versions = hidden_versions(&descriptor, manifest)?;
        Ok(descriptor)
    }

    fn snapshot_if_wanted(&self, table: &TableName, dir: &Location, counts: &mut LoadCounts) -> Result<()> {
        if self.options.snapshot && counts.manifest.snapshot.is_none() && !counts.table_created {
            counts.manifest.snapshot = Some(take_snapshot(self.servers, table, self.watch)?);
            counts.manifest.write(dir, Access::Private)?;
        }
        Ok(())
    }

    /// The table may have been truncated or restored between two calls.
    fn check_all_are_held(&self, dir: &Location, manifest: &Manifest) -> Result<()> {
        let marks = Marks::read(dir)?;
        // Had the directory been taken, there would be no mark to doubt.
        check_held(dir)?;
        let is_proved = self.audit(manifest, &marks)?.iter().all(|file| manifest.is_unique(file));
        if is_proved { Ok(()) } else { self.rule_out_a_restore(manifest, &marks) }
    }
}

impl Loaded {
    /// `verified` is what came of reading the cells back, if they were. Without an answer the load stays on record.
    pub fn close(self, verified: Result<()>) -> Result<()> {
        match verified {
            Err(error) if error.kind() != ErrorKind::Mismatch => {
                let help = "every file is loaded; to verify them, run the same command again";
                Err(error.with_kind(ErrorKind::PartlyLoaded).help(help))
            }
            verdict => {
                if let Err(error) = self.lease.remove() {
                    self.watch.note(format!("everything is loaded, but {}", error.message()));
                }
                verdict.map_err(|error| error.with_kind(ErrorKind::PartlyLoaded))
            }
        }
    }
}
