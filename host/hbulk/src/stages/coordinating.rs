//! The start of an import, which one process does.

use std::sync::OnceLock;

use hbulk_base::{Error, Result, random_name};
use hbulk_fs::{Access, Location};
use hbulk_load::{Lease, Staging};
use hbulk_sort::for_workers;

use super::plan::{Cuts, VERSION};
use super::shared::Shared;
use super::{Plan, Sample, Stages};
use crate::job::{Destination, Job};
use crate::options::{Mode, Options};
use crate::plan::find_for_puts;
use crate::planner::{any_existing, plan_job};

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

    /// Whether a table's regions are still to be chosen, or are too few to keep this many workers busy.
    pub fn wants_sample(&self, workers: usize) -> bool {
        let Plan { inner, cuts, .. } = &self.plan;
        inner.targets.iter().any(|target| target.wants_regions) || cuts.iter().any(|cuts| cuts.ranges() < workers)
    }

    /// How many regions the job asks to be chosen from the sample, which then needs several records for each.
    pub fn wanted_regions(&self) -> Option<u32> {
        self.plan.inner.targets.iter().filter_map(|target| target.region_count).max()
    }

    /// Joins neighbouring ranges until each table has at most this many, for input that is small beside them.
    pub fn join_ranges(&mut self, ranges: usize) {
        for cuts in &mut self.plan.cuts {
            let all = cuts.ranges();
            let kept = ranges.clamp(1, all);
            cuts.0 = (1..kept).map(|index| cuts.0[index * all / kept - 1].clone()).collect();
        }
        self.plan.id = random_id();
    }

    /// Cuts each table's keys into ranges of equal size, and a new table into regions.
    pub fn cut(&mut self, sample: Sample, workers: usize) {
        let mut samples = sample.0.into_iter();
        for (target, cuts) in self.plan.inner.targets.iter_mut().zip(&mut self.plan.cuts) {
            let keys = samples.next().unwrap_or_default().keys();
            target.choose_regions(&keys);
            let workers = workers.max(keys.bytes.div_ceil(2 * MAX_RANGE_BYTES) as usize).max(1);
            let ranges = for_workers(&keys, &target.layout.splits, workers, Options::default().batch_bytes);
            cuts.0 = ranges.iter().filter_map(|range| range.end).map(Vec::from).collect();
            cuts.0.sort();
            cuts.0.dedup();
        }
        self.plan.id = random_id();
    }
}

fn random_id() -> u64 {
    uuid::Uuid::new_v4().as_u64_pair().1
}

impl Stages<'_> {
    /// Checks the tables and the mappers, and fixes the plan. The job's own paths are not read.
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
            let guards = options.guards(options.mode, &cluster.site);
            let find_table = |destination: &Destination| match options.mode {
                Mode::Bulk => cluster.find(&destination.name),
                Mode::Put => find_for_puts(cluster, destination, true, &guards, watch),
            };
            let (inner, existing) = plan_job(job, Vec::new(), connections, &options.for_plan(), watch, find_table)?;
            report.add_plan(&inner);
            for (target, table) in inner.targets.iter().zip(&existing) {
                target.check(table.as_ref(), &guards)?;
            }
            let mut modules = Vec::new();
            for output in &inner.outputs {
                connections.compiler.mapper_of(output, watch)?;
                modules.push(connections.compiler.wasm_of(output)?);
            }

            let loader = connections.loader(options.staging.as_deref(), any_existing(&existing), options, watch)?;
            let lease = loader.begin(&inner.tables()?, &random_name())?.into_lease()?;
            let shared = Shared { dir: lease.dir().clone() };
            let lease = Held(Some(lease));
            shared.create(&modules)?;
            let plan = Plan {
                version: VERSION.into(),
                id: random_id(),
                cuts: inner.targets.iter().map(|target| Cuts(target.layout.splits.clone())).collect(),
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
