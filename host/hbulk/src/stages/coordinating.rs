//! The start of an import, which one process does.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use hbulk_base::{Error, Result, random_name};
use hbulk_fs::{Access, Location};
use hbulk_load::{Lease, Staging};
use hbulk_sort::{Sample, for_workers};

use super::plan::VERSION;
use super::shared::Shared;
use super::{Plan, Stages};
use crate::inherited::with_input_families;
use crate::job::Job;
use crate::options::{Mode, Options};
use crate::plan;

/// A lost task then costs minutes, not hours.
const MAX_RANGE_BYTES: u64 = 4 << 30;

/// An import that has begun. It holds a staging directory, which it removes if it is dropped.
pub struct Import {
    pub(super) plan: Plan,
    pub(super) staging: Staging,
    pub(super) lease: Held,
    pub(super) verifies: bool,
    pub(super) job_file: Option<String>,
}

pub(super) struct Held(pub(super) Option<Lease>);

impl Drop for Held {
    fn drop(&mut self) {
        if let Some(lease) = self.0.take() {
            // What stays is listed as unfinished.
            let _ = lease.remove();
        }
    }
}

impl Import {
    /// At first each region is a range. Whatever changes the ranges makes a new plan.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Whether the table's regions are still to be chosen, or are too few to keep this many workers busy.
    pub fn wants_sample(&self, workers: usize) -> bool {
        self.plan.inner.outputs.iter().any(|output| output.wants_regions) || self.plan.ranges() < workers
    }

    /// How many regions the job asks to be chosen from the sample, which then needs several records for each.
    pub fn wanted_regions(&self) -> Option<u32> {
        self.plan.inner.outputs.iter().filter_map(|output| output.region_count).max()
    }

    /// Joins neighbouring ranges until there are at most this many, for input that is small beside its table.
    pub fn join_ranges(&mut self, ranges: usize) {
        let all = self.plan.ranges();
        let kept = ranges.clamp(1, all);
        let cuts = (1..kept).map(|index| self.plan.cuts[index * all / kept - 1].clone()).collect();
        self.set_cuts(cuts);
    }

    /// Cuts the keys into ranges of equal size, and a new table into regions.
    pub fn cut(&mut self, sample: Sample, workers: usize) {
        let keys = sample.keys();
        self.plan.inner.choose_regions(&keys);
        let workers = workers.max(keys.bytes.div_ceil(2 * MAX_RANGE_BYTES) as usize).max(1);
        let mut cuts = BTreeSet::new();
        for output in &self.plan.inner.outputs {
            let ranges = for_workers(&keys, &output.layout.splits, workers, Options::default().batch_bytes);
            cuts.extend(ranges.iter().filter_map(|range| range.end).map(Vec::from));
        }
        self.set_cuts(cuts.into_iter().collect());
    }

    fn set_cuts(&mut self, cuts: Vec<Vec<u8>>) {
        self.plan.cuts = cuts;
        self.plan.id = random_id();
    }
}

fn random_id() -> u64 {
    uuid::Uuid::new_v4().as_u64_pair().1
}

impl Stages<'_> {
    /// Checks the table and the mapper, and fixes the plan. The job's own paths are not read.
    ///
    /// Here [`Options::rejects`] names a new or empty directory on HDFS or S3, which gets a file for each part with bad records.
    pub fn begin(&self, job: &Job) -> Result<Import> {
        self.monitor.run(|watch, report| {
            let Stages { options, .. } = *self;
            let connections = self.connections();
            report.job.clone_from(&job.file);
            if options.replace {
                return Err(Error::job("only an import on one machine can replace a table's cells"));
            }
            let cluster = connections.cluster()?;
            let name = job.table_name()?;
            let guards = options.guards(options.mode, &cluster.site);
            let existing = match options.mode {
                Mode::Bulk => cluster.find(&name)?,
                Mode::Put => plan::find_for_puts(cluster, job, true, &guards, watch)?,
            };
            let layout = existing.as_ref().map(|table| &table.layout);
            let job = &with_input_families(job, existing.is_some(), connections)?;
            let inner = plan::Plan::new(job, Vec::new(), layout, Some(&cluster.site), &options.for_plan(), watch)?;
            let output = inner.output()?;
            report.add_plan(&inner, output);
            match &existing {
                Some(table) => output.check_table(&table.descriptor, &guards, &job.spans)?,
                None => output.layout.check_may_create()?,
            }
            connections.compiler.mapper_of(output, &job.spans, watch)?;

            let loader = connections.loader(options.staging.as_deref(), existing.map(|_| &name), options, watch)?;
            let lease = loader.begin(&name, &random_name())?.into_lease();
            let shared = Shared { dir: lease.dir().clone() };
            let lease = Held(Some(lease));
            shared.create(connections.compiler.wasm_of(output, &job.spans)?)?;
            let plan = Plan {
                version: VERSION.into(),
                id: random_id(),
                cuts: output.layout.splits.clone(),
                inner,
                dir: shared.dir.uri()?,
                rejects: self.rejects_dir(&shared.dir)?,
                user: (!cluster.has_kerberos).then(|| cluster.client.user().into()),
                splits: OnceLock::new(),
            };
            Ok(Import { plan, staging: loader.staging, lease, verifies: options.verify, job_file: job.file.clone() })
        })
    }

    fn rejects_dir(&self, staging: &Location) -> Result<Option<String>> {
        let Some(path) = &self.options.rejects else { return Ok(None) };
        let dir = self.connections().storage.locate(&path.to_string_lossy())?;
        if dir.local_path().is_some() && staging.local_path().is_none() {
            return Err(Error::job(format!("other machines cannot write their rejects to {dir}"))
                .help("name a directory that starts with hdfs:// or s3://"));
        }
        dir.check_unused()?;
        if dir.has_directories() {
            dir.create_dirs(Access::Usual)?;
        }
        Ok(Some(dir.uri()?))
    }
}
