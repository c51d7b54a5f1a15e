//! An import: the cells go into their table, as files or as puts.

use hbulk_base::{Error, ErrorKind, Result, fingerprint};
use hbulk_fs::{Access, Location};
use hbulk_hbase::{Right, Rows, TableDescriptor, TableName};
use hbulk_load::{Originals, Supply};
use hbulk_sort::KeyRange;
use hbulk_table::{Manifest, splits_of};

use super::Scheduler;
use super::pipeline::Pipeline;
use crate::commit;
use crate::job::Job;
use crate::options::Mode;
use crate::report::Report;
use crate::write::{FEW_CELLS, check_may_replace};

impl Scheduler<'_> {
    pub(crate) fn import(&mut self, job: &Job) -> Result<()> {
        let name = job.table_name()?;
        if self.options.replace && self.options.mode == Mode::Put {
            return Err(Error::job("puts cannot switch a region at once, so only files can replace a table's cells"));
        }
        let find_table = |scheduler: &Scheduler| scheduler.find_table(job, scheduler.options.mode);
        let (pipeline, existing) = Pipeline::plan(self, job, &self.options.for_plan(), find_table)?;
        let cluster = self.connections.cluster()?;
        let output = pipeline.plan.output()?;
        let guards = self.options.guards(self.options.mode, &cluster.site);
        match &existing {
            Some(table) => output.check_table(&table.descriptor, &guards, &job.spans)?,
            None => output.layout.check_may_create()?,
        }
        if existing.is_some() && self.options.verify {
            cluster.client.require(&name, Right::Read, &[])?;
        }
        if let Some(table) = existing.as_ref().filter(|_| self.options.replace) {
            check_may_replace(&cluster.client, &table.descriptor, &guards)?;
        }
        pipeline.check_spill_dir()?;
        match self.options.mode {
            Mode::Bulk => self.import_files(job, pipeline, existing.as_ref().map(|table| &table.descriptor)),
            Mode::Put => self.import_puts(pipeline, existing.is_some().then_some(&name)),
        }
    }

    /// An unfinished load of the same job and input is taken up. Its input is then mapped again only if the table must
    /// be compared with it, or has lost what was loaded.
    fn import_files(&mut self, job: &Job, mut pipeline: Pipeline, existing: Option<&TableDescriptor>) -> Result<()> {
        let name = job.table_name()?;
        let loader = self.loader(self.options.staging.as_deref(), existing.map(|_| &name))?;
        let id = match &self.options.id {
            Some(given) => fingerprint([given]),
            None => pipeline.identity(job)?,
        };
        let begun = loader.begin(&name, &id)?;
        if let Some(earlier) = begun.timestamp() {
            pipeline.plan.timestamp = earlier;
        }
        let replaced = existing.filter(|_| self.options.replace);
        let staged = loader.stage(begun, &mut FromInput { pipeline: &mut pipeline, report: self.report, replaced })?;
        if !self.options.verify {
            pipeline.drop_cells();
        }
        let loaded = commit::load(&loader, staged, self.on_loaded, self.report)?;
        loaded.close(self.verify_if_wanted(&mut pipeline))
    }

    fn import_puts(&mut self, mut pipeline: Pipeline, existing: Option<&TableName>) -> Result<()> {
        let cluster = self.connections.cluster()?;
        pipeline.map_once(self.report)?;
        if let Some(table) = existing
            && pipeline.cells()?.count() > FEW_CELLS
        {
            pipeline.plan.divide_at(&splits_of(&cluster.client.regions(table, &Rows::ALL)?));
        }
        let manifest = pipeline.survey(self.report)?;
        let options = self.options.for_puts(&cluster.site);
        let cells = pipeline.cells()?;
        commit::check_row_deletes(&cells, pipeline.plan.output()?, cluster)?;
        commit::put(&cells, &manifest, cluster, &options, &pipeline.resources, self.watch, self.report)?;
        self.verify_if_wanted(&mut pipeline).map_err(|error| error.with_kind(ErrorKind::PartlyLoaded))
    }

    fn verify_if_wanted(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        if !self.options.verify {
            return Ok(());
        }
        pipeline.map_once(self.report)?;
        if pipeline.is_empty() {
            return Ok(());
        }
        let cluster = self.connections.cluster()?;
        commit::confirm(
            &pipeline.cells()?,
            pipeline.plan.output()?,
            cluster,
            &pipeline.resources,
            self.watch,
            self.report,
        )
    }
}

struct FromInput<'p, 'a> {
    pipeline: &'p mut Pipeline<'a>,
    report: &'p mut Report,
    replaced: Option<&'p TableDescriptor>,
}

impl Supply for FromInput<'_, '_> {
    fn write(&mut self, dir: &Location) -> Result<Manifest> {
        let mut manifest = match self.replaced {
            Some(table) => self.pipeline.write_replacement(table, dir, self.report)?,
            None => self.pipeline.write_files(dir, Access::Private, self.report)?,
        };
        commit::record_import(&mut manifest, &self.pipeline.plan, self.report);
        Ok(manifest)
    }

    fn originals(&mut self) -> Result<Originals<'_>> {
        if self.replaced.is_some() {
            // The markers were made of the table as it was, and can only be made anew.
            return Err(Error::new(ErrorKind::Mismatch, "the table may lack some of its delete markers"));
        }
        self.pipeline.map_once(self.report)?;
        let cells = self.pipeline.cells()?;
        Ok(Box::new(move |file, take| {
            let end = file.end_row();
            let rows = KeyRange { start: &file.first_cell.row, end: Some(&end) };
            cells.read(rows, |cell| if cell.family == file.family.as_bytes() { take(cell) } else { Ok(()) })
        }))
    }
}
