//! The library's front: one method for each command.

use std::sync::OnceLock;
use std::time::Duration;

use hbulk_hbase::TableName;
use hbulk_sandbox::{Limits, Mapper};

use crate::build::Build;
use crate::cluster::Cluster;
use crate::import::Import;
use crate::job::Logic;
use crate::load::checks::hidden_versions;
use crate::load::{self, Loader, Source, Staging};
use crate::manifest::Manifest;
use crate::scan::{HFiles, TableScan, count_by_column, count_rows};
use crate::storage::{Access, Storage};
use crate::table::Layout;
use crate::threads::on_worker;
use crate::verify::Verifier;
use crate::write::Directory;
use crate::{
    Cells, Count, Environment, Error, ErrorKind, Export, Hints, ImportTsv, Inspection, Job, Monitor, Options, Preview,
    Report, Result, Selection, Stage, Unfinished, Verification,
};

const BUILT_IN_MAPPER: &[u8] = include_bytes!("../builtin/mapper.wasm");

/// A job cannot change these, so they leave room for the largest record.
fn built_in_limits() -> Limits {
    Limits { time: Duration::from_secs(120), memory_bytes: 3 << 30, output_bytes: usize::MAX, ..Limits::default() }
}

/// Runs jobs, several at once if need be, each within the threads and memory of its own [`Options`].
///
/// It connects to a file system or a cluster when first needed.
pub struct Engine {
    environment: Environment,
    pub(crate) storage: Storage,
    built_in: OnceLock<Result<Mapper>>,
    cluster: OnceLock<Cluster>,
}

impl Engine {
    pub fn new(environment: Environment) -> Engine {
        Engine {
            storage: Storage::new(environment.clone()),
            environment,
            built_in: OnceLock::new(),
            cluster: OnceLock::new(),
        }
    }

    /// Puts the job's cells in its table, which is created if there is none. It goes on with an unfinished import of the
    /// same job and input.
    pub fn import(&self, job: &Job, options: &Options, monitor: &Monitor) -> Result<Report> {
        let (build, mapper) = (Build::new(job, &self.storage, options, monitor)?, &|| self.mapper(job, monitor));
        Import { build, cluster: self.cluster()?, storage: &self.storage, mapper }.run()?;
        Ok(monitor.report())
    }

    /// Finishes the import that [`Options::id`] names, if all its files were written. It reads no input.
    ///
    /// `None` means that this import has loaded nothing, or has long finished. What it left half written is removed.
    /// [`ErrorKind::Mismatch`] means that the table may have lost some of what was loaded. [`Engine::import`] then
    /// compares it with the input, and starts over if it must.
    pub fn resume(&self, job: &Job, options: &Options, monitor: &Monitor) -> Result<Option<Report>> {
        if options.id.is_none() || options.verify {
            return Err(Error::job("resuming needs the import's id, and cannot verify"));
        }
        // The timestamp was judged when the import began, and is in its files.
        let options = &Options { timestamp: None, ..options.clone() };
        let (identity, cluster) = (Build::without_input(job, options, monitor)?.identity(), self.cluster()?);
        let existing = cluster.client.describe(&job.table.name)?.map(|_| &job.table.name);
        let staging = &Staging::open(cluster, &self.storage, options, existing)?;
        let lease = staging.lease(&job.table.name, &identity, monitor)?;
        let Some(manifest) = Manifest::read(&lease.dir)? else { return lease.remove().map(|()| None) };
        let loader = Loader { cluster, staging, options, monitor };
        loader.take_up_without_input(&lease, &manifest)?;
        loader.finish(lease, manifest, || Ok(()))?;
        Ok(Some(monitor.report()))
    }

    /// Compiles the job's mapper, which shows whether it is one. It runs nothing.
    pub fn compile(&self, job: &Job, monitor: &Monitor) -> Result<()> {
        self.mapper(job, monitor).map(drop)
    }

    /// Writes `out/<family>/<file>` and `out/_manifest.json`. `out` must be new or empty, and stays so on failure.
    pub fn build(&self, job: &Job, out: &str, options: &Options, monitor: &Monitor) -> Result<Report> {
        let build = Build::new(job, &self.storage, options, monitor)?;
        let out = self.storage.locate(out)?;
        let exists = out.check_unused()?;
        let target = build.target(
            self.existing_for_build(&job.table.name, options, monitor)?,
            self.environment.site().ok().as_ref(),
        )?;
        build.check_spill_dir()?;
        // HBase's tools skip this name, so what a killed build leaves behind is never loaded.
        let draft = out.join("_building");
        let ours = if exists { &draft } else { &out };
        ours.removed_on_failure(|| {
            draft.create_dirs(Access::Usual)?;
            let mut manifest = build.write(
                &build.map(self.mapper(job, monitor)?, target)?,
                &Directory::new(draft.clone(), Access::Usual),
            )?;
            monitor.tell_of_hidden_versions(hidden_versions(&manifest.table.descriptor()?, manifest.depths())?);
            // A load reads the files in full, and picks its own.
            manifest.files.iter_mut().for_each(|file| file.witnesses.clear());
            manifest.write(&out, Access::Usual)?;
            draft.list()?.iter().try_for_each(|family| draft.join(&family.name).rename_to(&out.join(&family.name)))?;
            draft.remove()
        })?;
        Ok(monitor.report())
    }

    /// Loads a directory of HFiles, ours or anyone's, and leaves it whole. Or it finishes a load in a staging directory.
    pub fn load(&self, dir: &str, table: Option<&str>, options: &Options, monitor: &Monitor) -> Result<Report> {
        let (dir, cluster) = (self.storage.locate(dir)?, self.cluster()?);
        let open_staging = |table: &str, options| {
            let name = table.parse().map_err(Error::job)?;
            Staging::open(cluster, &self.storage, options, cluster.describe(&name)?.map(|_| &name))
        };
        if let Some(unfinished) = load::unfinished(&dir)? {
            let beside = Options { staging: Some(dir.parent().uri()?), ..options.clone() };
            Loader { cluster, staging: &open_staging(&unfinished.table, &beside)?, options, monitor }
                .resume(&dir, table)?;
        } else {
            let source = Source::check(&dir, table, options, monitor)?;
            Loader { cluster, staging: &open_staging(&source.manifest.table.name, options)?, options, monitor }
                .load_copy(&source)?;
        }
        Ok(monitor.report())
    }

    /// Compares the table with a directory of HFiles. What differs is part of the result.
    pub fn verify(&self, dir: &str, table: Option<&str>, options: &Options, monitor: &Monitor) -> Result<Verification> {
        let (files, cluster) = (HFiles::at(&self.storage.locate(dir)?)?, self.cluster()?);
        let name = table.or(files.manifest.as_ref().map(|manifest| manifest.table.name.as_str()));
        let name = name.ok_or_else(|| {
            Error::job(format!("{dir} has no manifest that names its table")).help("name it: hbulk verify DIR TABLE")
        })?;
        monitor.update(|report| report.table = name.into());
        let table = cluster.existing(&name.parse().map_err(Error::job)?)?;
        Verifier { cluster, table: &table, options, monitor }.against_files(&files, &cluster.layout(&table)?.splits)
    }

    /// The unfinished loads in the staging directory, or in `dir`. If that is a build, those of its files.
    pub fn unfinished(&self, dir: Option<&str>, options: &Options) -> Result<Vec<Unfinished>> {
        let usual = || Staging::locate(self.cluster()?, &self.storage, options, None).map(|(_, root)| root);
        let Some(dir) = dir.map(|dir| self.storage.locate(dir)).transpose()? else {
            return load::unfinished_in(&usual()?);
        };
        match Manifest::read(&dir)? {
            Some(build) => {
                Ok(load::unfinished_in(&usual()?)?.into_iter().filter(|load| load.dir.ends_with(&build.id)).collect())
            }
            None if dir.status()?.is_none() => Err(Error::new(ErrorKind::Input, format!("{dir} does not exist"))),
            None => load::unfinished_in(&dir),
        }
    }

    /// The first `count` records with their cells, and the faults in a longer stretch of the input. It writes nothing.
    pub fn preview(&self, job: &Job, count: usize, options: &Options, monitor: &Monitor) -> Result<Preview> {
        let build = Build::new(job, &self.storage, options, monitor)?;
        let target = build.target(self.existing_for_build(&job.table.name, options, monitor)?, None)?;
        on_worker(|| crate::preview::preview(&build, self.mapper(job, monitor)?, &target.layout, count))
    }

    /// The text of a job file that fits `input`.
    pub fn suggest_job(&self, input: &str, hints: &Hints) -> Result<String> {
        crate::init::suggest_job(input, hints, &self.storage)
    }

    /// Does what HBase's ImportTsv would: writes HFiles to its `bulk.output`, or else fills the table.
    pub fn import_tsv(&self, command: &ImportTsv, options: &Options, monitor: &Monitor) -> Result<Report> {
        let (input, out) = command.paths(&self.storage, &self.environment, monitor)?;
        let (job, options) = (command.job(&input)?, command.options(options));
        if !command.may_create_table && self.cluster()?.describe(&job.table.name)?.is_none() {
            return Err(Error::from(hbulk_hbase::Error::TableNotFound(job.table.name))
                .help("create it, or leave out -Dcreate.table=no"));
        }
        match out {
            _ if command.is_dry_run() => {
                let scratch = tempfile::tempdir()
                    .map_err(|error| Error::new(ErrorKind::Storage, format!("no temporary directory: {error}")))?;
                self.build(&job, &scratch.path().to_string_lossy(), &options, monitor)
            }
            Some(out) => self.build(&job, &out, &options, monitor),
            None => self.import(&job, &options, monitor),
        }
    }

    /// Every cell of an HFile or a directory of them, or what a reader of `table:NAME` sees, in HBase's order.
    pub fn scan(&self, source: &str, selection: &Selection) -> Result<Cells<'_>> {
        selection.check()?;
        match source.strip_prefix("table:") {
            Some(name) => Cells::of_table(self.cluster()?, &name.parse().map_err(Error::job)?, selection),
            None => Cells::of_files(&self.storage.locate(source)?, selection),
        }
    }

    /// Counts the rows of a table, and with `by_column` those that have each column. It fetches no value.
    pub fn count(
        &self,
        table: &str,
        selection: &Selection,
        by_column: bool,
        options: &Options,
        monitor: &Monitor,
    ) -> Result<Count> {
        let scan = TableScan::open(self.cluster()?, table, selection, options, monitor)?;
        if by_column { count_by_column(&scan) } else { count_rows(&scan) }
    }

    /// Writes a table's cells to a directory, whole or not at all. The report has the statement with which Hive reads it.
    pub fn export(&self, export: &Export, options: &Options, monitor: &Monitor) -> Result<Report> {
        export.check()?;
        let options = &Options { rate: options.rate.or(export.rate), ..options.clone() };
        let scan = TableScan::open(self.cluster()?, &export.table, &export.selection, options, monitor)?;
        export.run(&scan, &self.storage.locate(&export.out)?, monitor)?;
        Ok(monitor.report())
    }

    /// Reads an HFile, or every one below a directory, and checks it in full. Faults in files are part of the result.
    pub fn inspect(&self, source: &str, options: &Options) -> Result<Inspection> {
        crate::inspect::inspect(&self.storage.locate(source)?, options.threads.get())
    }

    /// A build needs no cluster. One that is merely configured may be down, but one that was named must answer.
    fn existing_for_build(&self, table: &TableName, options: &Options, monitor: &Monitor) -> Result<Option<Layout>> {
        if options.offline || !self.environment.names_a_cluster() {
            return Ok(None);
        }
        match self
            .cluster()
            .and_then(|cluster| cluster.describe(table)?.map(|table| cluster.layout(&table)).transpose())
        {
            Err(error) if !self.environment.names_servers() => {
                monitor.note(format!(
                    "built by the job's [table] alone, as the cluster could not be asked: {}",
                    error.message()
                ));
                Ok(None)
            }
            other => other,
        }
    }

    pub(crate) fn cluster(&self) -> Result<&Cluster> {
        match self.cluster.get() {
            Some(known) => Ok(known),
            None => Cluster::connect(&self.environment).map(|connected| self.cluster.get_or_init(|| connected)),
        }
    }

    pub(crate) fn mapper(&self, job: &Job, monitor: &Monitor) -> Result<Mapper> {
        if let Logic::Module(module) = &job.map.logic {
            module.check_is_current()?;
        }
        self.compile_as_it_is(job, monitor)
    }

    pub(crate) fn compile_as_it_is(&self, job: &Job, monitor: &Monitor) -> Result<Mapper> {
        if let Logic::Module(module) = &job.map.logic {
            return monitor.stage(Stage::Compile, 0, || module.compile(self.environment.cache_dir.as_deref()));
        }
        let compile = || Mapper::compile(BUILT_IN_MAPPER, built_in_limits(), self.environment.cache_dir.as_deref());
        self.built_in.get_or_init(|| compile().map_err(|error| Error::new(ErrorKind::Mapper, error))).clone()
    }
}
