//! From a job to durable HFiles: the stages that `build` and `import` share.

use hbulk_hbase::TableDescriptor;
use hbulk_hfile::Cell;
use hbulk_sandbox::Mapper;
use serde::{Deserialize, Serialize};

use crate::cluster::Cluster;
use crate::environment::Site;
use crate::error::did_you_mean;
use crate::input::{self, InputFile};
use crate::job::{Duplicates, Splits, TableSpec};
use crate::load::checks::check_table;
use crate::manifest::{BuiltFile, Manifest};
use crate::map::{Bindings, Counts, Rejects, map_all};
use crate::sort::{KeyRange, Keys, Sorted, Sorter};
use crate::storage::Storage;
use crate::table::{Family, Framing, Layout};
use crate::threads::on_worker;
use crate::timestamps::{check_computed_timestamps, check_timestamp};
use crate::write::{Directory, Writing, auto_splits, conclude, sink_of};
use crate::{
    Error, ErrorKind, Job, MaxErrors, Mode, Monitor, Options, Result, Risk, Stage, fingerprint, now_ms, random_name,
};

/// A job whose mapping parses and whose input exists.
pub(crate) struct Build<'a> {
    pub(crate) job: &'a Job,
    pub(crate) options: &'a Options,
    pub(crate) monitor: &'a Monitor,
    pub(crate) files: Vec<InputFile>,
    pub(crate) timestamp: i64,
}

/// The table that files are built for.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Target {
    pub(crate) layout: Layout,
    /// The splits are still to be chosen, from the mapped keys.
    pub(crate) choose_splits: bool,
    pub(crate) zstd_framing: Framing,
}

impl Target {
    pub(crate) fn choose_splits_from(&mut self, keys: &Keys) {
        if std::mem::take(&mut self.choose_splits) {
            self.layout.splits = auto_splits(keys);
        }
    }
}

/// Every cell of a job, and the table that they are for.
pub(crate) struct Mapped {
    pub(crate) sorted: Sorted,
    pub(crate) target: Target,
}

impl Mapped {
    /// Gives `take` the cells within the family and the rows of `file`.
    pub(crate) fn read(
        &self,
        file: &BuiltFile,
        policy: Duplicates,
        take: &mut dyn FnMut(&Cell) -> Result<()>,
    ) -> Result<()> {
        let end = file.end_row();
        let range = KeyRange { start: &file.first_cell.row, end: Some(&end) };
        let of_family = |cell: &Cell| if cell.family == file.family.as_bytes() { take(cell) } else { Ok(()) };
        self.sorted.read(range, policy, &mut sink_of(&self.target.layout, of_family)).map(drop)
    }
}

impl<'a> Build<'a> {
    pub(crate) fn new(job: &'a Job, storage: &Storage, options: &'a Options, monitor: &'a Monitor) -> Result<Self> {
        let build = Build::without_input(job, options, monitor)?;
        let files = input::list(&job.input, storage)?;
        monitor.update(|report| {
            report.input_files = files.len() as u64;
            report.input_bytes = files.iter().map(|file| file.entry.len).sum();
        });
        Ok(Build { files, ..build })
    }

    pub(crate) fn without_input(job: &'a Job, options: &'a Options, monitor: &'a Monitor) -> Result<Self> {
        let timestamp = options.timestamp.unwrap_or_else(now_ms);
        check_timestamp(timestamp, &options.allow)?;
        monitor.update(|report| (report.table, report.timestamp) = (job.table.name.to_string(), Some(timestamp)));
        Ok(Build { job, options, monitor, files: Vec::new(), timestamp })
    }

    pub(crate) fn max_errors(&self) -> MaxErrors {
        self.options.max_errors.unwrap_or(self.job.input.max_errors)
    }

    /// Also gives the table, if it exists. Fails if it should not get these cells.
    pub(crate) fn target_in(&self, cluster: &Cluster) -> Result<(Target, Option<TableDescriptor>)> {
        let Build { job, options, .. } = self;
        let existing = cluster.describe(&job.table.name)?;
        let target =
            self.target(existing.as_ref().map(|table| cluster.layout(table)).transpose()?, Some(&cluster.site))?;
        let named = job.map.named_families();
        let all = target.layout.families.iter().map(|family| family.name.as_str());
        let written: Vec<_> =
            all.filter(|name| job.map.may_write_any_family() || named.iter().any(|(other, _)| other == name)).collect();
        if let Some(table) = &existing {
            check_table(table, &written, &cluster.site, options)?;
        }
        Ok((target, existing))
    }

    /// An `existing` table rules over the job's `[table]`. Fails if the mapped families cannot be written.
    pub(crate) fn target(&self, existing: Option<Layout>, site: Option<&Site>) -> Result<Target> {
        let spec = &self.job.table;
        let help = match existing {
            Some(_) => "add the family to the table, or map to one that it has",
            None => "add the family to [table], or map to one that it has",
        };
        let choose_splits = existing.is_none() && spec.splits == Splits::Auto;
        let layout =
            existing.inspect(|layout| self.note_unused_settings(spec, layout)).unwrap_or_else(|| self.new_table(spec));
        let Layout { name: table, families, .. } = &layout;
        // With puts, the servers write the files.
        let writable =
            |family: &Family| if self.options.mode == Mode::Put { Ok(()) } else { family.writer_options().map(drop) };
        if families.is_empty() {
            return Err(
                Error::job(format!("table {table} has no family")).help("add one to [table], such as families.cf = {}")
            );
        }
        families.iter().filter(|_| self.job.map.may_write_any_family()).try_for_each(writable)?;
        for (name, place) in &self.job.map.named_families() {
            let family = families.iter().find(|family| family.name == *name).ok_or_else(|| {
                let known: Vec<&str> = families.iter().map(|family| family.name.as_str()).collect();
                (place.error(format!("table {table} has no family `{name}`; it has {}", known.join(", "))))
                    .help(did_you_mean(name, known).unwrap_or_else(|| help.into()))
            })?;
            writable(family)?;
        }
        let configured = || Framing::of_codec(site.and_then(|site| site.get(Framing::SETTING)).as_deref());
        Ok(Target { layout, choose_splits, zstd_framing: spec.zstd_framing.unwrap_or_else(configured) })
    }

    fn new_table(&self, spec: &TableSpec) -> Layout {
        let mut families = spec.families.clone();
        if families.is_empty() {
            let mapped: std::collections::BTreeSet<_> =
                self.job.map.named_families().into_iter().map(|(name, _)| name).collect();
            families.extend(mapped.iter().map(|name| Family::with_defaults(name)));
        }
        let splits = if let Splits::At(keys) = &spec.splits { keys.clone() } else { Vec::new() };
        Layout { name: spec.name.to_string(), families, splits }
    }

    fn note_unused_settings(&self, spec: &TableSpec, table: &Layout) {
        let mut unused = Vec::new();
        if matches!(&spec.splits, Splits::At(keys) if *keys != table.splits) {
            unused.push("splits".to_owned());
        }
        for wanted in &spec.families {
            let Some(actual) = table.families.iter().find(|family| family.name == wanted.name) else {
                unused.push(format!("family {}", wanted.name));
                continue;
            };
            let differing =
                wanted.attributes.iter().filter(|(key, value)| !actual.get(key).eq_ignore_ascii_case(value));
            unused.extend(
                differing.map(|(key, value)| format!("{} {key} {value} (it has {})", wanted.name, actual.get(key))),
            );
        }
        if !unused.is_empty() {
            self.monitor
                .note(format!("the table exists, so these [table] settings were not used: {}", unused.join(", ")));
        }
    }

    pub(crate) fn bindings(&self, mapper: Mapper, layout: &Layout) -> Bindings<'a> {
        let families = layout.families.iter().map(|family| family.name.clone()).collect();
        Bindings::new(
            mapper.with_cell_limit(self.job.table.max_cell_size),
            &self.job.map,
            families,
            self.timestamp,
            self.monitor,
        )
    }

    /// The same for the same job and the same input, and never the same if that is stdin or a pipe.
    pub(crate) fn identity(&self) -> String {
        if let Some(id) = &self.options.id {
            return fingerprint([id]);
        }
        let describe = |file: &InputFile| match file.location.uri() {
            Ok(uri) if !file.is_pipe() => format!("{uri} {} {}", file.entry.len, file.entry.modified_ms),
            _ => random_name(),
        };
        let settings = format!("{} {:?} {:?}", self.job.identity(), self.options.timestamp, self.options.max_errors);
        fingerprint([settings].into_iter().chain(self.files.iter().map(describe)))
    }

    /// Spills take about half as much as plain input, so a quarter is surely needed.
    pub(crate) fn check_spill_dir(&self) -> Result<()> {
        let Build { options, files, .. } = self;
        let beyond_memory = files.iter().map(|file| file.entry.len).sum::<u64>().saturating_sub(options.memory as u64);
        if beyond_memory == 0 && options.spill_dir.is_none() {
            return Ok(());
        }
        let dir = options.spill_dir();
        let unfit = |why: &dyn std::fmt::Display| {
            Error::new(ErrorKind::Storage, format!("cannot spill sorted cells to {}: {why}", dir.display()))
                .help("pass --spill-dir with a directory that has room, or raise --memory")
        };
        let space = rustix::fs::fstatvfs(tempfile::tempfile_in(&dir).map_err(|error| unfit(&error))?)
            .map_err(|error| unfit(&error))?;
        let [free, needed] = [space.f_bavail.saturating_mul(space.f_frsize), beyond_memory / 4].map(bytesize::ByteSize);
        if free < needed && !options.allow.contains(&Risk::LowSpace) {
            let error = unfit(&format!("it has {free} free, and this input needs at least {needed}"));
            return Err(error.help("if the job keeps only a small part of its input, pass --allow low-space"));
        }
        Ok(())
    }

    /// Fails at a bad record past the allowed count. The other verdicts are left to [`Counts::judge`].
    pub(crate) fn map_into<'s>(
        &'s self,
        sorter: &Sorter,
        mapper: Mapper,
        layout: &Layout,
        rejects: Option<Rejects<'s>>,
        counts: &mut Counts,
    ) -> Result<()> {
        let (bindings, input_bytes) =
            (self.bindings(mapper, layout), self.files.iter().map(|file| file.entry.len).sum());
        self.monitor.stage(Stage::Map, input_bytes, || on_worker(|| map_all(self, &bindings, sorter, rejects, counts)))
    }

    pub(crate) fn map(&self, mapper: Mapper, mut target: Target) -> Result<Mapped> {
        let Build { options, monitor, files, .. } = self;
        let (sorter, mut counts) = (Sorter::new(options, self.timestamp, monitor), Counts::default());
        let rejects = options.rejects.as_deref().map(|path| Rejects::create(path, files)).transpose()?;
        self.map_into(&sorter, mapper, &target.layout, rejects, &mut counts)?;
        counts.judge(self.max_errors(), &input::describe(files), monitor)?;
        let sorted = sorter.finish();
        target.choose_splits_from(&sorted.keys);
        monitor.update(|report| report.regions = target.layout.splits.len() as u64 + 1);
        Ok(Mapped { sorted, target })
    }

    pub(crate) fn write(&self, Mapped { sorted, target }: &Mapped, dir: &Directory) -> Result<Manifest> {
        let Build { job, options, monitor, files, .. } = self;
        let writing = Writing { sorted, target, job, dir, options, monitor };
        let written = monitor.stage(Stage::Write, sorted.cells, || writing.run())?;
        let built = conclude(written, &target.layout, job, &|file| files[file].to_string(), monitor)?;
        check_computed_timestamps(built.iter().map(|file| file.ages), &options.allow)?;
        Ok(Manifest::new(target.layout.clone(), built, Some(self.timestamp)))
    }
}
