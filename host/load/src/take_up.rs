//! Settles what an earlier run left open, and asks the table whether it still has what it took.

use hbulk_base::{Error, ErrorKind, Result, Stage, caught, counted, try_map};
use hbulk_fs::Location;
use hbulk_hbase::{Rows, TableName};
use hbulk_table::{BuiltFile, Manifest, Manifests, rows_of};

use crate::confirm::{Originals, Present};
use crate::handoff::Handoff;
use crate::lease::Lease;
use crate::loader::Loader;
use crate::marks::Marks;

impl Loader<'_> {
    /// Fails with [`ErrorKind::Mismatch`] if the table lacks files that were handed over. `compare` gets those for which
    /// their witnesses are no proof, if there are any.
    pub(crate) fn take_up(
        &self,
        lease: &Lease,
        manifest: &Manifest,
        dir: &Location,
        compare: impl FnOnce(&[BuiltFile]) -> Result<()>,
    ) -> Result<()> {
        match caught(|| self.settle(dir, manifest, compare)) {
            Ok(handed_over) => {
                let files = counted(handed_over, "file");
                let into = if dir.path() == lease.dir.path() {
                    String::new()
                } else {
                    format!(" into {}", manifest.table.name)
                };
                self.watch
                    .note(format!("went on with an unfinished load{into}, of which {files} had been handed over"));
                Ok(())
            }
            Err(lack) if lack.kind() == ErrorKind::Mismatch => Err(lease.explain(lack)),
            Err(error) => Err(lease.stopped(error, true)),
        }
    }

    pub(crate) fn take_up_without_input(&self, lease: &Lease, manifests: &Manifests) -> Result<()> {
        for (manifest, dir) in manifests.within(&lease.dir) {
            self.take_up(lease, manifest, &dir, |_| self.rule_out_a_restore(manifest, &Marks::read(&dir)?))?;
        }
        Ok(())
    }

    /// Gives how many files had been handed over.
    fn settle(
        &self,
        dir: &Location,
        manifest: &Manifest,
        compare: impl FnOnce(&[BuiltFile]) -> Result<()>,
    ) -> Result<usize> {
        let table = manifest.table.table_name()?;
        let handoff = Handoff::new(self, &table, dir);
        handoff.prepare()?;
        let mut unmarked = handoff.recover(&manifest.files)?;
        let marks = Marks::read(dir)?;
        unmarked.retain(|file| !marks.has(file));
        let handed_over = unmarked.len() + manifest.files.iter().filter(|file| marks.has(file)).count();
        if handed_over == 0 {
            return Ok(0);
        }
        let epoch = self.servers.epoch(&table)?;
        let mut in_doubt = self.audit(manifest, &marks)?;
        in_doubt.extend(handoff.confirm_all(unmarked)?);
        let unproved: Vec<_> = in_doubt.into_iter().filter(|file| !manifest.is_unique(file)).cloned().collect();
        if !unproved.is_empty() {
            compare(&unproved)?;
        }
        Marks::write_epoch(dir, &epoch)?;
        Ok(handed_over)
    }

    /// Asks the table for the witnesses of the marked files that it may have lost, and gives those files.
    pub(crate) fn audit<'m>(&self, manifest: &'m Manifest, marks: &Marks) -> Result<Vec<&'m BuiltFile>> {
        self.within_one_epoch(&manifest.table.table_name()?, &rows_of(&manifest.files), |present| {
            let in_doubt = marks.in_doubt(&manifest.files, &present.regions);
            try_map(self.options.calls, &in_doubt, |file, _| present.check_witnesses(file))?;
            Ok(in_doubt)
        })
    }

    /// A table that is restored while `ask` reads it may show some files before, and the others after.
    fn within_one_epoch<T>(&self, table: &TableName, rows: &Rows, ask: impl Fn(&Present) -> Result<T>) -> Result<T> {
        let mut epoch = self.servers.epoch(table)?;
        loop {
            let answer = ask(&Present::of(self.servers, self.host, table, rows)?)?;
            let after = self.servers.epoch(table)?;
            if after == epoch {
                return Ok(answer);
            }
            epoch = after;
        }
    }

    /// A snapshot can have every witness of a file, and differ elsewhere. A table is disabled to restore one.
    pub(crate) fn rule_out_a_restore(&self, manifest: &Manifest, marks: &Marks) -> Result<()> {
        let table = manifest.table.table_name()?;
        if !marks.are_all_older_than(&self.servers.epoch(&table)?) {
            return Ok(());
        }
        let message =
            format!("table {table} was disabled after it took some files, and must be compared with the input");
        Err(Error::new(ErrorKind::Mismatch, message))
    }

    /// Fails with [`ErrorKind::Mismatch`] unless the table holds every cell of `files`.
    pub(crate) fn compare(&self, table: &TableName, files: &[BuiltFile], originals: Originals) -> Result<()> {
        self.within_one_epoch(table, &rows_of(files), |present| {
            self.watch.stage(Stage::Check, files.len() as u64, || {
                try_map(self.options.workers, files, |file, _| {
                    self.watch.check_cancelled()?;
                    present.check_every_cell(file, &originals)?;
                    self.watch.advance(1);
                    Ok(())
                })
            })
        })?;
        Ok(())
    }
}
