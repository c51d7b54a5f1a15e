//! The sink that writes HFiles.

use std::sync::atomic::{AtomicBool, Ordering};

use hbulk_base::{Result, Stage, Watch};
use hbulk_fs::{Access, Location};
use hbulk_hfile::WriterOptions;
use hbulk_sort::{CellSink, HeldCell, HeldRow, KeyRange, Sorted};
use hbulk_store::{Directory, OpenFile, Piece};
use hbulk_table::{BuiltFile, Layout};
use hbulk_wire::run::Place;

use super::Written;
use super::cells::{ranges_of, with_cell};
use super::columns::Qualifiers;
use crate::plan::Target;
use crate::resources::Resources;

/// How many cells go by between looks at the watch.
const CELLS_PER_CHECK: u64 = 1 << 14;

/// Returns once every file is durable.
pub(crate) fn write_files(
    sorted: &Sorted,
    target: &Target,
    dir: &Location,
    access: Access,
    resources: &Resources,
    watch: &Watch,
) -> Result<Written> {
    let ranges = ranges_of(sorted, target, resources.workers, resources);
    let writing = Writing { target, has_tags: sorted.has_ttl, given_up: AtomicBool::new(false) };
    let write_range = |&range: &KeyRange, piece: &Piece| {
        let mut sink = RegionFiles::new(&writing, range, piece);
        let settled = sorted.read(range, target.duplicates, &mut sink)?;
        sink.close_files()?;
        Ok(Written { settled, files: sink.built })
    };
    let directory = Directory::new(dir, access, watch);
    let parts = watch.stage(Stage::Write, sorted.cells, || directory.fill(resources.workers, &ranges, write_range))?;
    Ok(parts.into_iter().collect())
}

/// What all workers share.
struct Writing<'a> {
    target: &'a Target,
    has_tags: bool,
    /// Set at the first conflict.
    given_up: AtomicBool,
}

/// Writes one range of keys, with a file for each region and family that gets a cell.
struct RegionFiles<'a> {
    writing: &'a Writing<'a>,
    /// The region starts that lie ahead.
    splits: &'a [Vec<u8>],
    /// By family.
    open: Vec<Option<OpenFile>>,
    built: Vec<BuiltFile>,
    qualifiers: Qualifiers,
    unreported: u64,
    /// This worker's last reading of `given_up`.
    is_idle: bool,
    piece: &'a Piece<'a>,
}

impl<'a> RegionFiles<'a> {
    fn new(writing: &'a Writing, range: KeyRange, piece: &'a Piece) -> Self {
        let Layout { splits, families, .. } = &writing.target.layout;
        RegionFiles {
            writing,
            splits: &splits[splits.partition_point(|split| **split <= *range.start)..],
            open: families.iter().map(|_| None).collect(),
            built: Vec::new(),
            qualifiers: Qualifiers::default(),
            unreported: 0,
            is_idle: writing.given_up.load(Ordering::Relaxed),
            piece,
        }
    }

    fn close_files(&mut self) -> Result<()> {
        for file in self.open.iter_mut().filter_map(Option::take) {
            self.built.push(self.piece.close(file)?);
        }
        Ok(())
    }

    /// Takes what is quick to write after a cell of this family.
    #[inline(never)]
    fn later_columns(&mut self, row: &mut HeldRow, family: u32) {
        let Some(file) = &mut self.open[family as usize] else { return };
        if let Some(added) = file.append_columns(self.qualifiers.columns(*row, family), row.columns.len()) {
            self.unreported += added.cells as u64;
            row.go_on_from(&added.last_value.bytes[added.last_value.len..]);
        }
    }

    #[cold]
    fn open_file(&mut self, family: usize) -> Result<&mut OpenFile> {
        let settings = &self.writing.target.layout.families[family];
        let options = WriterOptions { tags: self.writing.has_tags, ..self.writing.target.writer_options(settings)? };
        Ok(self.open[family].insert(self.piece.create(&settings.name, options)?))
    }

    #[cold]
    fn check_in(&mut self) -> Result<()> {
        self.piece.advance(std::mem::take(&mut self.unreported));
        self.is_idle = self.writing.given_up.load(Ordering::Relaxed);
        self.piece.check()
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
        if self.unreported >= CELLS_PER_CHECK {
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

    #[inline]
    fn puts(&mut self, mut row: HeldRow) -> Result<()> {
        while let Some(HeldCell { cell, place, .. }) = row.next() {
            self.cell(row.key, place, cell.ttl, cell.value)?;
            if row.has_bare_next() && !self.is_idle {
                self.later_columns(&mut row, place.family);
            }
        }
        Ok(())
    }

    fn give_up(&mut self) {
        self.writing.given_up.store(true, Ordering::Relaxed);
        self.is_idle = true;
    }
}
