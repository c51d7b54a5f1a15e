//! Commits files that are already there: a build, anyone's HFiles, or an unfinished load.

use hbulk_base::{Command, Error, Result, fingerprint};
use hbulk_hbase::TableName;
use hbulk_load::{Loader, Prebuilt, Staged, ThisHost, unfinished};
use hbulk_store::HFiles;
use hbulk_table::{Manifest, enabled_table, existing_table, layout_of};

use super::Scheduler;
use crate::commit;
use crate::job::Job;
use crate::write::{SortedCells, Verification, verify};

impl Scheduler<'_> {
    pub(crate) fn load(&mut self, dir: &str, table: Option<&str>) -> Result<()> {
        let dir = self.connections.storage.locate(dir)?;
        let cluster = self.connections.cluster()?;
        let if_it_exists = |table: &str| -> Result<Option<TableName>> {
            let name = table.parse().map_err(Error::job)?;
            Ok(enabled_table(&cluster.client, &name)?.map(|_| name))
        };

        if let Some(load) = unfinished(&dir, &ThisHost)? {
            let loader = self.loader(Some(&dir.parent().uri()?), if_it_exists(&load.table)?.as_ref())?;
            return self.commit(&loader, loader.resume_at(&dir, table)?);
        }
        let files = Prebuilt::check(&dir, table, self.options.resources().workers, self.watch)?;
        self.report.add_files(files.manifest());
        let existing = if_it_exists(&files.manifest().table.name)?;
        let loader = self.loader(self.options.staging.as_deref(), existing.as_ref())?;
        match loader.stage_copy(&files)? {
            Some(staged) => self.commit(&loader, staged),
            None => {
                self.report.already_loaded = true;
                Ok(())
            }
        }
    }

    /// Returns false if the import has no files on record.
    pub(crate) fn resume(&mut self, job: &Job) -> Result<bool> {
        let (Some(id), false) = (&self.options.id, self.options.verify) else {
            return Err(Error::job("resuming needs the import's id, and cannot verify"));
        };
        self.report.table = job.table();
        let name = job.table_name()?;
        let exists = self.connections.cluster()?.client.describe(&name)?.is_some();
        let loader = self.loader(self.options.staging.as_deref(), exists.then_some(&name))?;
        let Some(staged) = loader.resume(loader.begin(&name, &fingerprint([id]))?)? else { return Ok(false) };
        self.commit(&loader, staged)?;
        Ok(true)
    }

    fn commit(&mut self, loader: &Loader, staged: Staged) -> Result<()> {
        commit::load(loader, staged, self.on_loaded, self.report)?.close(Ok(()))
    }

    /// Compares the table with a directory of HFiles.
    pub(crate) fn verify(&mut self, dir: &str, table: Option<&str>) -> Result<Verification> {
        let HFiles { files, manifest, .. } = HFiles::at(&self.connections.storage.locate(dir)?)?;
        let client = &self.connections.cluster()?.client;
        let Some(name) = table.or(manifest.as_ref().map(|manifest| manifest.table.name.as_str())) else {
            let message = format!("{dir} has no manifest that names its table");
            return Err(Error::job(message).advise("name it: {}", Command::Verify.with(&["DIR", "TABLE"])));
        };
        self.report.table = name.into();
        let table = existing_table(client, &name.parse().map_err(Error::job)?)?;
        let splits = layout_of(client, &table)?.splits;
        let cells = SortedCells::Files { files, splits: &splits, cells: manifest.as_ref().map_or(0, Manifest::cells) };
        let verification = verify(&cells, client, &table, &self.options.resources(), self.watch)?;
        self.report.add_verification(&verification);
        Ok(verification)
    }
}
