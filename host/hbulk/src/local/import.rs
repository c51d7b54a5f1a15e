//! An import: the cells go into their tables, as files or as puts.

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
use crate::planner::any_existing;
use crate::report::Report;
use crate::write::{FEW_CELLS, check_may_replace};

impl Scheduler<'_> {
    pub(crate) fn import(&mut self, job: &Job) -> Result<()> {
        if self.options.replace && self.options.mode == Mode::Put {
            return Err(Error::job("puts cannot switch a region at once, so only files can replace a table's cells"));
        }
        let (pipeline, existing) = Pipeline::plan(self, job, &self.options.for_plan(), |scheduler, destination| {
            scheduler.find_table(destination, scheduler.options.mode)
        })?;
        let cluster = self.connections.cluster()?;
        let guards = self.options.guards(self.options.mode, &cluster.site);
        for (target, table) in pipeline.plan.targets.iter().zip(&existing) {
            target.check(table.as_ref(), &guards)?;
            let Some(table) = table else { continue };
            if self.options.verify {
                cluster.client.require(&table.name, Right::Read, &[])?;
            }
            if self.options.replace {
                check_may_replace(&cluster.client, table, &guards.for_cells_of(target.layout.phoenix.as_ref()))?;
            }
        }
        pipeline.check_spill_dir()?;
        match self.options.mode {
            Mode::Bulk => self.import_files(job, pipeline, &existing),
            Mode::Put => self.import_puts(pipeline, &existing),
        }
    }

    /// An unfinished load of the same job and input is taken up. Its input is then mapped again only if a table must
    /// be compared with it, or has lost what was loaded.
    fn import_files(&mut self, job: &Job, mut pipeline: Pipeline, existing: &[Option<TableDescriptor>]) -> Result<()> {
        let loader = self.loader(self.options.staging.as_deref(), any_existing(existing))?;
        let id = match &self.options.id {
            Some(given) => fingerprint([given]),
            None => pipeline.identity(job),
        };
        let begun = loader.begin(&pipeline.plan.tables()?, &id)?;
        if let Some(earlier) = begun.unfinished().and_then(|manifests| manifests.0[0].timestamp) {
            pipeline.plan.timestamp = earlier;
        }
        let replaced = if self.options.replace { existing } else { &[] };
        let staged = loader.stage(begun, &mut FromInput { pipeline: &mut pipeline, report: self.report, replaced })?;
        if !self.options.verify {
            pipeline.drop_cells();
        }
        let loaded = commit::load(
            &loader,
            staged,
            self.connections.cluster()?,
            &pipeline.resources,
            self.on_loaded,
            self.report,
        )?;
        loaded.close(self.verify_if_wanted(&mut pipeline))
    }

    fn import_puts(&mut self, mut pipeline: Pipeline, existing: &[Option<TableDescriptor>]) -> Result<()> {
        let cluster = self.connections.cluster()?;
        pipeline.map_once(self.report)?;
        let mut manifests = Vec::new();
        for (target, table) in existing.iter().enumerate() {
            if let Some(table) = table
                && pipeline.cells(target)?.count() > FEW_CELLS
            {
                pipeline.plan.targets[target].layout.splits =
                    splits_of(&cluster.client.regions(&table.name, &Rows::ALL)?);
            }
            manifests.push(pipeline.survey(target, self.report)?);
            commit::check_row_deletes(&pipeline.cells(target)?, &pipeline.plan.targets[target], cluster)?;
        }
        let options = self.options.for_puts(&cluster.site);
        let cells = pipeline.all_cells()?;
        let parts: Vec<_> = cells.iter().zip(&manifests).collect();
        commit::put(&parts, cluster, &options, &pipeline.resources, self.watch, self.report)?;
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
        commit::confirm(&pipeline.all_cells()?, &pipeline.plan, cluster, &pipeline.resources, self.watch, self.report)
    }
}

struct FromInput<'p, 'a> {
    pipeline: &'p mut Pipeline<'a>,
    report: &'p mut Report,
    /// By target. It is empty unless the import replaces.
    replaced: &'p [Option<TableDescriptor>],
}

impl<'p> FromInput<'p, '_> {
    /// The table's index among the targets, and the table itself if its cells are replaced.
    fn find(&self, table: &TableName) -> Result<(usize, Option<&'p TableDescriptor>)> {
        let Some(target) = self.pipeline.plan.tables()?.iter().position(|own| own == table) else {
            return Err(Error::job(format!(
                "an unfinished load with this id has files for {table}, and the job has none"
            )));
        };
        Ok((target, self.replaced.get(target).and_then(Option::as_ref)))
    }
}

impl Supply for FromInput<'_, '_> {
    fn write(&mut self, table: &TableName, dir: &Location) -> Result<Manifest> {
        let mut manifest = match self.find(table)? {
            (target, Some(replaced)) => self.pipeline.write_replacement(target, replaced, dir, self.report)?,
            (target, None) => self.pipeline.write_files(target, dir, Access::Private, self.report)?,
        };
        commit::record_import(&mut manifest, &self.pipeline.plan, self.report);
        Ok(manifest)
    }

    fn originals(&mut self, table: &TableName) -> Result<Originals<'_>> {
        let (target, None) = self.find(table)? else {
            // The markers were made of the table as it was, and can only be made anew.
            return Err(Error::new(ErrorKind::Mismatch, "the table may lack some of its delete markers"));
        };
        self.pipeline.map_once(self.report)?;
        let cells = self.pipeline.cells(target)?;
        Ok(Box::new(move |file, take| {
            let end = file.end_row();
            let rows = KeyRange { start: &file.first_cell.row, end: Some(&end) };
            cells.read(rows, |cell| if cell.family == file.family.as_bytes() { take(cell) } else { Ok(()) })
        }))
    }
}
