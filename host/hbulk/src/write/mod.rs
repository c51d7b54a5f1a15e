//! The write stage: workers take ranges of keys, merge them, and stream each into HFiles.

mod conflicts;
mod crowding;
mod files;
mod ranges;
mod sink;

use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use conflicts::{conflict_error, count_settled};
pub(crate) use files::{Directory, OpenFile};
use hbulk_hfile::WriterOptions;
use hbulk_wire::run::Place;
pub(crate) use ranges::{auto_splits, for_workers};
use sink::with_cell;
pub(crate) use sink::{kind_of, sink_of};

use crate::build::Target;
use crate::manifest::BuiltFile;
use crate::sort::{CellSink, KeyRange, Settled, Sorted};
use crate::table::Layout;
use crate::threads::try_map;
use crate::{Job, Monitor, Options, Result};

/// How many cells go by between looks at the monitor.
const CELLS_PER_CHECK: u64 = 1 << 14;

pub(crate) struct Writing<'a> {
    pub(crate) sorted: &'a Sorted,
    pub(crate) target: &'a Target,
    pub(crate) job: &'a Job,
    pub(crate) dir: &'a Directory,
    pub(crate) options: &'a Options,
    pub(crate) monitor: &'a Monitor,
}

/// After a conflict the files are incomplete.
type Written = (Vec<Settled>, Vec<BuiltFile>);

impl Writing<'_> {
    /// Returns once every file is durable.
    pub(crate) fn run(&self) -> Result<Written> {
        let workers = self.options.workers();
        let ranges = for_workers(&self.sorted.keys, &self.target.layout.splits, workers, self.options.batch_bytes);
        let given_up = AtomicBool::new(false);
        let written = try_map(workers, &ranges, |&range, go_on| {
            let mut sink = RegionFiles::new(self, range, &given_up, go_on);
            let settled = self.sorted.read(range, self.job.map.duplicates, &mut sink)?;
            sink.close_files()?;
            Ok((settled, sink.built))
        });
        let durable = self.dir.wait_until_durable();
        let (settled, built): (Vec<_>, Vec<_>) = written?.into_iter().unzip();
        durable.map(|()| (settled, built.concat()))
    }
}

/// Fails if there was a conflict, and else gives the files in order of their rows. `name_of` names an input file.
pub(crate) fn conclude(
    (settled, mut files): Written,
    layout: &Layout,
    job: &Job,
    name_of: &dyn Fn(usize) -> String,
    monitor: &Monitor,
) -> Result<Vec<BuiltFile>> {
    count_settled(settled, layout, job, name_of, monitor)?;
    files.sort_by(|a, b| (&a.first_cell.row, &a.family).cmp(&(&b.first_cell.row, &b.family)));
    monitor.update(|report| {
        report.count_files(&files, &layout.splits);
        report.regions = report.region_bytes.len() as u64;
        let is_crowded = crowding::is_crowded(&files, &layout.splits, report.rows);
        report.crowded_regions = is_crowded.then(|| report.region_bytes.clone());
    });
    Ok(files)
}

/// Writes one range of keys, with a file for each region and family that gets a cell.
struct RegionFiles<'a> {
    writing: &'a Writing<'a>,
    /// The region starts that lie ahead.
    splits: &'a [Vec<u8>],
    /// By family.
    open: Vec<Option<OpenFile>>,
    built: Vec<BuiltFile>,
    unreported: u64,
    /// Shared by all workers, and this worker's last reading of it.
    given_up: &'a AtomicBool,
    is_idle: bool,
    go_on: &'a dyn Fn() -> Result<()>,
}

impl<'a> RegionFiles<'a> {
    fn new(writing: &'a Writing, range: KeyRange, given_up: &'a AtomicBool, go_on: &'a dyn Fn() -> Result<()>) -> Self {
        let Layout { splits, families, .. } = &writing.target.layout;
        RegionFiles {
            writing,
            splits: &splits[splits.partition_point(|split| **split <= *range.start)..],
            open: families.iter().map(|_| None).collect(),
            built: Vec::new(),
            unreported: 0,
            given_up,
            is_idle: given_up.load(Ordering::Relaxed),
            go_on,
        }
    }

    fn close_files(&mut self) -> Result<()> {
        for file in self.open.iter_mut().filter_map(Option::take) {
            self.built.push(self.writing.dir.close(file)?);
        }
        Ok(())
    }

    #[cold]
    fn open_file(&mut self, family: usize) -> Result<&mut OpenFile> {
        let settings = &self.writing.target.layout.families[family];
        let options = WriterOptions {
            tags: self.writing.sorted.has_ttl,
            zstd_framing: self.writing.target.zstd_framing.into(),
            ..settings.writer_options()?
        };
        Ok(self.open[family].insert(self.writing.dir.create(&settings.name, options)?))
    }

    #[cold]
    fn check_in(&mut self) -> Result<()> {
        self.writing.monitor.advance(std::mem::take(&mut self.unreported));
        self.is_idle = self.given_up.load(Ordering::Relaxed);
        self.writing.monitor.check_cancelled().and_then(|()| (self.go_on)())
    }
}

impl CellSink for RegionFiles<'_> {
    #[inline]
    fn start_row(&mut self, key: &[u8]) -> Result<()> {
        if self.splits.first().is_some_and(|split| **split <= *key) {
            self.splits = &self.splits[self.splits.partition_point(|split| **split <= *key)..];
            self.close_files()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn cell(&mut self, row: &[u8], place: Place, ttl: Option<i64>, value: &[u8]) -> Result<()> {
        self.unreported += 1;
        if self.unreported == CELLS_PER_CHECK {
            self.check_in()?;
        }
        if self.is_idle {
            return Ok(());
        }
        let index = place.family as usize;
        let family = self.writing.target.layout.families[index].name.as_bytes();
        let file = match &mut self.open[index] {
            Some(file) => file,
            None => self.open_file(index)?,
        };
        with_cell(row, family, place, ttl, value, |cell| file.append(cell))
    }

    fn give_up(&mut self) {
        self.given_up.store(true, Ordering::Relaxed);
        self.is_idle = true;
    }
}
