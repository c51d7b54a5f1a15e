//! Commits files that are already there: a build, anyone's HFiles, or an unfinished load.

use hbulk_base::{Command, Error, ErrorKind, Result, Risk, fingerprint};
use hbulk_fs::Location;
use hbulk_hbase::{Rows, TableName};
use hbulk_hfile::CellKind;
use hbulk_load::{Loader, Prebuilt, Staged, ThisHost, unfinished};
use hbulk_store::HFiles;
use hbulk_table::{Manifest, enabled_table, rows_of};

use super::Scheduler;
use crate::commit;
use crate::job::Job;
use crate::planner::destinations_of;
use crate::schema::Schema;
use crate::write::{MayLose, SortedCells, Verification, verify};

impl Scheduler<'_> {
    pub(crate) fn load(&mut self, dir: &str, table: Option<&str>) -> Result<()> {
        let dir = self.locate_files(dir)?;
        let cluster = self.connections.cluster()?;
        let if_it_exists = |table: &str| -> Result<Option<TableName>> {
            let name = table.parse().map_err(Error::job)?;
            Ok(enabled_table(&cluster.client, &name)?.map(|_| name))
        };

        if let Some(load) = unfinished(&dir, &ThisHost)? {
            let loader = self.loader(Some(&dir.parent().uri()?), if_it_exists(&load.table)?.as_ref())?;
            return self.commit(&loader, loader.resume_at(&dir, table)?);
        }
        if let Some(table) = table
            && holds_nothing(&dir)?
        {
            let nothing = Error::new(ErrorKind::Input, format!("{dir} holds no HFile"));
            nothing.unless_allowed(Risk::Empty, &self.options.allow)?;
            self.report.table = table.into();
            self.report.empty_input = true;
            return Ok(());
        }
        let files = Prebuilt::check(&dir, table, self.options.resources().workers, self.watch)?;
        let mut existing = None;
        for manifest in files.iter().map(Prebuilt::manifest) {
            self.report.add_files(manifest);
            existing = existing.or(if_it_exists(&manifest.table.name)?);
        }
        let loader = self.loader(self.options.staging.as_deref(), existing.as_ref())?;
        match loader.begin_copy(&files)? {
            Some(begun) => self.commit(&loader, loader.stage_copy(begun, &files)?),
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
        self.report.add_job(job);
        let name = destinations_of(job, self.connections)?.swap_remove(0).name;
        let exists = self.connections.cluster()?.client.describe(&name)?.is_some();
        let loader = self.loader(self.options.staging.as_deref(), exists.then_some(&name))?;
        let Some(staged) = loader.resume(loader.begin(&[name], &fingerprint([id]))?)? else { return Ok(false) };
        self.commit(&loader, staged)?;
        Ok(true)
    }

    fn locate_files(&mut self, dir: &str) -> Result<Location> {
        self.report.input = vec![dir.into()];
        let found = self.connections.locate_files(dir)?;
        if found.local_path().is_some() {
            self.connections.note_hidden_twin(dir, self.watch);
        }
        self.report.input = vec![found.to_string()];
        Ok(found)
    }

    fn commit(&mut self, loader: &Loader, staged: Staged) -> Result<()> {
        commit::load(
            loader,
            staged,
            self.connections.cluster()?,
            &self.options.resources(),
            self.on_loaded,
            self.report,
        )?
        .close(Ok(()))
    }

    /// Compares each table with its HFiles in a directory.
    pub(crate) fn verify(&mut self, dir: &str, table: Option<&str>) -> Result<Verification> {
        for HFiles { files, manifest, .. } in HFiles::by_table(&self.locate_files(dir)?, table)? {
            let Some(name) = table.or(manifest.as_ref().map(|manifest| manifest.table.name.as_str())) else {
                let message = format!("{dir} has no manifest that names its table");
                return Err(Error::job(message).advise("name it: {}", Command::Verify.with(&["DIR", "TABLE"])));
            };
            self.report.of_table(name);
            self.report.empty_input = manifest.as_ref().is_some_and(|manifest| manifest.empty_input);
            let found = self.compare(name, files, manifest.as_ref())?;
            self.report.add_verification(name, found);
        }
        Ok(self.report.whole_verification().unwrap_or_default())
    }

    fn compare(&self, name: &str, files: Vec<Location>, manifest: Option<&Manifest>) -> Result<Verification> {
        let client = &self.connections.cluster()?.client;
        if manifest.is_some_and(|manifest| manifest.empty_input) {
            return Ok(Verification::default());
        }
        let table = Schema::of(client, &name.parse().map_err(Error::job)?, &[])?;
        let rows = manifest.map_or(Rows::ALL, |manifest| rows_of(&manifest.files));
        let cells = SortedCells::Files { files, rows, cells: manifest.map_or(0, Manifest::cells) };
        let may_lose = match self.options.allow.contains(&Risk::Late) {
            true => MayLose::ToNewerCells { markers: vec![CellKind::DeleteColumn, CellKind::DeleteFamily] },
            false => MayLose::Never,
        };
        verify(&cells, client, &table, &may_lose, &self.options.resources(), self.watch)
    }
}

/// As the output of another tool's job that had no input.
fn holds_nothing(dir: &Location) -> Result<bool> {
    Ok(dir.status()?.is_some_and(|entry| entry.is_dir) && !Manifest::is_in(dir)? && dir.visible_files()?.is_empty())
}
