//! The start and the end of an import, which one process does.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use super::plan::{MODULE, VERSION};
use super::stop::Stops;
use super::{Files, Plan, Sample, Stages, Tally};
use crate::build::Build;
use crate::job::Logic;
use crate::load::{Lease, Loader, Staging};
use crate::manifest::Manifest;
use crate::map::Counts;
use crate::storage::{Access, Location};
use crate::timestamps::check_computed_timestamps;
use crate::write::{conclude, for_workers};
use crate::{Error, ErrorKind, Job, Mode, Options, Report, Result, random_name};

/// A lost task then costs minutes, not hours.
const MAX_RANGE_BYTES: u64 = 4 << 30;

/// An import that has begun. It holds a staging directory, which it removes if it is dropped.
pub struct Import {
    plan: Plan,
    staging: Staging,
    lease: Held,
}

struct Held(Option<Lease>);

impl Drop for Held {
    fn drop(&mut self) {
        let _ = self.0.take().map(Lease::remove);
    }
}

impl Import {
    /// At first each region is a range. Whatever changes the ranges makes a new plan.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Whether the table's regions are still to be chosen, or are too few to keep this many workers busy.
    pub fn wants_sample(&self, workers: usize) -> bool {
        self.plan.target.choose_splits || self.plan.ranges() < workers
    }

    /// Joins neighbouring ranges until there are at most this many, for input that is small beside its table.
    pub fn join_ranges(&mut self, ranges: usize) {
        let (all, plan) = (self.plan.ranges(), &mut self.plan);
        let kept = ranges.clamp(1, all);
        plan.cuts = (1..kept).map(|index| std::mem::take(&mut plan.cuts[index * all / kept - 1])).collect();
        plan.id = random_id();
    }

    /// Cuts the keys into ranges of equal size, and a new table into regions.
    pub fn cut(&mut self, sample: Sample, workers: usize) {
        let (keys, plan) = (sample.into_keys(), &mut self.plan);
        plan.target.choose_splits_from(&keys);
        let workers = workers.max(keys.bytes.div_ceil(2 * MAX_RANGE_BYTES) as usize);
        let ranges = for_workers(&keys, &plan.target.layout.splits, workers.max(1), Options::default().batch_bytes);
        plan.cuts =
            BTreeSet::from_iter(ranges.iter().filter_map(|range| range.end)).into_iter().map(Vec::from).collect();
        plan.id = random_id();
    }
}

fn random_id() -> u64 {
    uuid::Uuid::new_v4().as_u64_pair().1
}

impl Stages<'_> {
    /// Checks the table and the mapper, and fixes the plan. The job's own paths are not read.
    ///
    /// Here [`Options::rejects`] names a new or empty directory on HDFS, which gets a file for each part with bad records.
    pub fn begin(&self, job: &Job) -> Result<Import> {
        let Stages { engine, options, monitor } = *self;
        if options.verify || options.mode == Mode::Put {
            return Err(Error::job("an import in stages has no put mode, and cannot verify"));
        }
        let (build, cluster) = (Build::without_input(job, options, monitor)?, engine.cluster()?);
        let (target, existing) = build.target_in(cluster)?;
        let mapper = OnceLock::from(engine.mapper(job, monitor)?);
        let staging = Staging::open(cluster, &engine.storage, options, existing.as_ref().map(|table| &table.name))?;
        let (lease, plan) = staging.lease(&job.table.name, &random_name(), monitor)?.filled_by(|dir| {
            Stops::of(dir).create()?;
            if let Logic::Module(module) = &job.map.logic {
                dir.join(MODULE).replace_with(module.bytes()?, Access::Private)?;
            }
            Ok(Plan {
                version: VERSION.into(),
                id: random_id(),
                job: job.source.clone(),
                advice: job.advice.bad_records.to_string(),
                timestamp: build.timestamp,
                max_errors: build.max_errors(),
                cuts: target.layout.splits.clone(),
                target,
                dir: dir.uri()?,
                rejects: self.rejects_dir(dir)?,
                user: (!cluster.has_kerberos).then(|| cluster.client.user().into()),
                mapper,
            })
        })?;
        Ok(Import { plan, staging, lease: Held(Some(lease)) })
    }

    fn rejects_dir(&self, staging: &Location) -> Result<Option<String>> {
        let Some(path) = &self.options.rejects else { return Ok(None) };
        let dir = self.engine.storage.locate(&path.to_string_lossy())?;
        if dir.local_path().is_some() && staging.local_path().is_none() {
            return Err(Error::job(format!("other machines cannot write their rejects to {dir}"))
                .help("name a directory that starts with hdfs://"));
        }
        dir.check_unused()?;
        dir.create_dirs(Access::Usual).and_then(|()| dir.uri()).map(Some)
    }

    /// Judges the counts and the duplicates as an import on one machine would, and loads the files.
    ///
    /// It takes one tally for each part, and the files of one sorter for each range that has a run.
    pub fn load(&self, import: Import, tallies: &[Tally], files: Vec<Files>) -> Result<Report> {
        let (Stages { engine, options, monitor }, Import { plan, staging, mut lease }) = (*self, import);
        let loader = Loader { cluster: engine.cluster()?, staging: &staging, options, monitor };
        let (dir, mut tallies) = (plan.dir(engine)?, Vec::from_iter(tallies));
        tallies.sort_by_key(|tally| tally.number);
        self.judge_records(&plan, &Stops::of(&dir), &tallies)?;
        check_complete(&tallies, &files)?;

        let name_of = |number| match tallies.binary_search_by_key(&number, |tally| tally.number) {
            Ok(index) => tallies[index].name.clone(),
            Err(_) => format!("part {number}"),
        };
        let (settled, built): (Vec<_>, Vec<_>) = files.into_iter().map(|files| (files.settled, files.built)).unzip();
        let written = (settled.into_iter().flatten().collect(), built.concat());
        let built = conclude(written, &plan.target.layout, &plan.job()?, &name_of, monitor)?;
        let mut manifest = Manifest::new(plan.target.layout, built, Some(plan.timestamp));
        check_computed_timestamps(manifest.files.iter().map(|file| file.ages), &options.allow)?;
        loader.seal(&mut manifest, &dir)?;
        lease.0.take().map_or(Ok(()), |lease| loader.finish(lease, manifest, || Ok(())))?;
        Ok(monitor.report())
    }

    fn judge_records(&self, plan: &Plan, stops: &Stops, tallies: &[&Tally]) -> Result<()> {
        let (stopped, mut counts, mut mapper) = (stops.first()?, Counts::default(), None::<crate::MapperUsage>);
        for tally in tallies.iter().take_while(|tally| stopped.is_none_or(|stopped| tally.number <= stopped)) {
            counts.add(&tally.counts);
            tally.mapper.iter().for_each(|usage| mapper.get_or_insert_default().add(usage));
            tally.notes.iter().for_each(|note| self.monitor.note(note));
        }
        self.monitor.update(|report| {
            (report.table, report.timestamp) = (plan.target.layout.name.clone(), Some(plan.timestamp));
            (report.input_files, report.mapper) = (tallies.len() as u64, mapper);
            (report.records, report.accepted) = (counts.records(), counts.accepted);
            (report.rejected, report.filtered) = (counts.rejected, counts.filtered);
        });
        stopped.map_or_else(
            || counts.judge(plan.max_errors, "any of its parts", self.monitor),
            |part| Err(stops.error_of(part)),
        )
    }
}

/// A part that gives other records when it is mapped again can leave some sorters with the one, and some with the other.
fn check_complete(tallies: &[&Tally], files: &[Files]) -> Result<()> {
    let sum = |digests: &mut dyn Iterator<Item = u64>| digests.fold(0, u64::wrapping_add);
    let mut ranges = BTreeSet::new();
    let fault = if let Some(pair) = tallies.windows(2).find(|pair| pair[0].number == pair[1].number) {
        format!("part {} is counted twice", pair[0].number)
    } else if let Some(range) = files.iter().flat_map(|files| &files.ranges).find(|range| !ranges.insert(**range)) {
        format!("range {range} was written twice")
    } else if sum(&mut tallies.iter().map(|tally| tally.digest)) != sum(&mut files.iter().map(|files| files.digest)) {
        "the files do not hold the cells that were mapped".into()
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::Input, fault).help(
        "a task that is run again must get the same records; if the input can change or is random, save it first",
    ))
}
