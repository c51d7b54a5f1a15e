//! The sink that writes HFiles.

use std::sync::atomic::{AtomicBool, Ordering};

use hbulk_base::{Result, Stage, Watch, try_map};
use hbulk_fs::{Access, Location};
use hbulk_hfile::WriterOptions;
use hbulk_sort::{CellSink, KeyRange, Sorted};
use hbulk_store::{Directory, OpenFile};
use hbulk_table::{BuiltFile, Layout};
use hbulk_wire::run::Place;

use super::Written;
use super::cells::{ranges_of, with_cell};
use crate::plan::Output;
use crate::resources::Resources;

/// How many cells go by between looks at the watch.
const CELLS_PER_CHECK: u64 = 1 << 14;

/// Returns once every file is durable.
pub(crate) fn write_files(
    sorted: &Sorted,
    output: &Output,
    dir: &Location,
    access: Access,
    resources: &Resources,
    watch: &Watch,
) -> Result<Written> {
    let ranges = ranges_of(sorted, output, resources.workers, resources);
    let write_ranges = |dir: &Directory| {
        let writing = Writing { output, dir, has_tags: sorted.has_ttl, given_up: AtomicBool::new(false), watch };
        try_map(resources.workers, &ranges, |&range, go_on| {
            let mut sink = RegionFiles::new(&writing, range, go_on);
            let settled = sorted.read(range, output.map.duplicates, &mut sink)?;
            sink.close_files()?;
            Ok(Written { settled, files: sink.built })
        })
    };
    let parts = watch.stage(Stage::Write, sorted.cells, || Directory::fill(dir, access, watch, write_ranges))?;
    Ok(parts.into_iter().collect())
}

/// What all workers share.
struct Writing<'a> {
    output: &'a Output,
    dir: &'a Directory,
    has_tags: bool,
    /// Set at the first conflict.
    given_up: AtomicBool,
    watch: &'a Watch,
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
    /// This worker's last reading of `given_up`.
    is_idle: bool,
    go_on: &'a dyn Fn() -> Result<()>,
}

impl<'a> RegionFiles<'a> {
    fn new(writing: &'a Writing, range: KeyRange, go_on: &'a dyn Fn() -> Result<()>) -> Self {
        let Layout { splits, families, .. } = &writing.output.layout;
        RegionFiles {
            writing,
            splits: &splits[splits.partition_point(|split| **split <= *range.start)..],
            open: families.iter().map(|_| None).collect(),
            built: Vec::new(),
            unreported: 0,
            is_idle: writing.given_up.load(Ordering::Relaxed),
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
        let settings = &self.writing.output.layout.families[family];
        let options = WriterOptions { tags: self.writing.has_tags, ..self.writing.output.writer_options(settings)? };
        Ok(self.open[family].insert(self.writing.dir.create(&settings.name, options)?))
    }

    #[cold]
    fn check_in(&mut self) -> Result<()> {
        self.writing.watch.advance(std::mem::take(&mut self.unreported));
        self.is_idle = self.writing.given_up.load(Ordering::Relaxed);
        self.writing.watch.check_cancelled()?;
        (self.go_on)()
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
        let family = self.writing.output.layout.families[index].name.as_bytes();
        let file = match &mut self.open[index] {
            Some(file) => file,
            None => self.open_file(index)?,
        };
        with_cell(row, family, place, ttl, value, |cell| file.append(cell))
    }

    fn give_up(&mut self) {
        self.writing.given_up.store(true, Ordering::Relaxed);
        self.is_idle = true;
    }
}
