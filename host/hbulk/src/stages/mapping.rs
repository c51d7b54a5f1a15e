//! From a part of the input to runs, or to a sample of its keys.

use std::fs::{self, File};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::stop::Stops;
use super::{Plan, Run, Sample, Stages};
use crate::build::Build;
use crate::input::{self, InputFile, MAX_FILES};
use crate::map::{Counts, Rejects};
use crate::sort::{KeyRange, Sorter};
use crate::storage::{Access, Location};
use crate::{Batches, Error, ErrorKind, Job, MapperUsage, MaxErrors, Options, Result};

/// A part of an import's input.
pub enum Part {
    /// One file, read as the job's `[input]` says.
    File(String),
    Batches(Batches),
}

/// What became of a part's records.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub(super) number: usize,
    pub(super) name: String,
    pub(super) counts: Counts,
    /// Of the cells in its runs.
    pub(super) digest: u64,
    pub(super) mapper: Option<MapperUsage>,
    pub(super) notes: Vec<String>,
}

impl Stages<'_> {
    /// Maps a part, and gives `take` its runs in the order of their keys. The parts' numbers give the input's order.
    ///
    /// A fault of the records, the job or the mapper is no error here. It ends the import, and [`Stages::load`] returns it.
    pub fn map(&self, plan: &Plan, number: usize, part: Part, mut take: impl FnMut(Run)) -> Result<Tally> {
        if number >= MAX_FILES {
            return Err(Error::job(format!("this is part {number}, and an import takes {MAX_FILES}")));
        }
        let (job, stops) = (plan.job()?, Stops::of(&plan.dir(self.engine)?));
        let mut tally = Tally { number, ..Tally::default() };
        if stops.first()?.is_some_and(|first| first < number) {
            return Ok(tally);
        }
        let options = Options { max_errors: Some(plan.max_errors), ..self.options.clone() };
        let sorter = Sorter::new(&options, plan.timestamp, self.monitor);
        let mapped = self.file_of(&job, number, part).and_then(|file| {
            tally.name = file.to_string();
            let build = Build {
                job: &job,
                options: &options,
                monitor: self.monitor,
                files: vec![file],
                timestamp: plan.timestamp,
            };
            self.map_keeping_rejects(plan, &build, &sorter, &mut tally.counts)
        });
        let report = self.monitor.report();
        (tally.mapper, tally.notes) = (report.mapper, report.notes);
        match mapped {
            Err(error) if is_final(&error) => return stops.add(number, &error).map(|()| tally),
            other => other?,
        }

        let (sorted, mut start) = (sorter.finish(), &[][..]);
        for (range, end) in (0..).zip(plan.cuts.iter().map(|cut| Some(&cut[..])).chain([None])) {
            let digest = sorted.pieces(KeyRange { start, end }, options.batch_bytes / 2, |piece| {
                take(Run { plan: plan.id, range, piece });
                self.monitor.check_cancelled()
            })?;
            tally.digest = tally.digest.wrapping_add(digest);
            start = end.unwrap_or_default();
        }
        Ok(tally)
    }

    /// Maps records that were drawn at random, as `fraction` of a part. What is wrong with them is left to [`Stages::map`].
    pub fn sample(&self, plan: &Plan, drawn: Part, fraction: f64) -> Result<Sample> {
        if !(f64::MIN_POSITIVE..=1.0).contains(&fraction) {
            return Err(Error::job(format!("a sample is a fraction above 0 and up to 1, not {fraction}")));
        }
        let (job, options) =
            (plan.job()?, Options { max_errors: Some(MaxErrors::Percent(100.0)), ..self.options.clone() });
        let sorter = Sorter::new(&options, plan.timestamp, self.monitor).sampling_more_densely(fraction);
        // These records are counted when they are mapped in earnest.
        let monitor = &self.monitor.aside();
        let mapped = self.file_of(&job, 0, drawn).and_then(|file| {
            let build = Build { job: &job, options: &options, monitor, files: vec![file], timestamp: plan.timestamp };
            let mapper = plan.mapper(&job, self.engine, monitor)?;
            build.map_into(&sorter, mapper, &plan.target.layout, None, &mut Counts::default())
        });
        match mapped {
            Err(error) if !is_final(&error) => Err(error),
            _ => Ok(Sample::of(sorter.finish().keys, fraction)),
        }
    }

    fn file_of(&self, job: &Job, number: usize, part: Part) -> Result<InputFile> {
        let mut spec = job.input.clone();
        match part {
            Part::File(path) => spec.paths = vec![path],
            Part::Batches(batches) => spec.batches = Some(batches),
        }
        match <[_; 1]>::try_from(input::list(&spec, &self.engine.storage)?) {
            Ok([file]) => Ok(InputFile { number, ..file }),
            Err(files) => Err(Error::job(format!("a part is one file, and {} has {}", spec.paths[0], files.len()))),
        }
    }

    /// Rejects are written locally and then renamed into place, so that a repeated part replaces its own.
    fn map_keeping_rejects(&self, plan: &Plan, build: &Build, sorter: &Sorter, counts: &mut Counts) -> Result<()> {
        let (mapper, layout) = (plan.mapper(build.job, self.engine, self.monitor)?, &plan.target.layout);
        let Some(target) = &plan.rejects else { return build.map_into(sorter, mapper, layout, None, counts) };
        let target = self.engine.storage.locate(target)?;
        let scratch = target.attempt("prepare", tempfile::tempdir_in(self.options.spill_dir()))?;
        let path = scratch.path().join(Rejects::name_of_part(build.files[0].number, &build.files[0]));
        let rejects = Rejects::create(&path, &build.files)?.bound_for(target.to_string());
        let mapped = build.map_into(sorter, mapper, layout, Some(rejects), counts);
        if counts.rejected > 0 {
            upload(scratch.path(), &target)?;
        }
        mapped
    }
}

/// Whether trying again would give the same error.
fn is_final(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Job | ErrorKind::BadRecords | ErrorKind::Mapper)
}

/// The reasons get a name that readers of the directory skip.
fn upload(dir: &Path, target: &Location) -> Result<()> {
    for entry in target.attempt("fill", fs::read_dir(dir).and_then(Iterator::collect::<std::io::Result<Vec<_>>>))? {
        let name = entry.file_name().to_string_lossy().into_owned();
        let file = target.join(&if name.ends_with(".reasons") { format!("_{name}") } else { name });
        file.replace_with(file.attempt("write", File::open(entry.path()))?, Access::Usual)?;
    }
    Ok(())
}
