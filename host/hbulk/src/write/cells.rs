//! Sorted cells as HBase's, from runs or from the files that those became.

use hbulk_base::Result;
use hbulk_fs::Location;
use hbulk_hfile::{Cell, CellKind, ttl_tag};
use hbulk_sort::{CellSink, KeyRange, Sorted, for_workers};
use hbulk_store::read_rows;
use hbulk_table::{Layout, Manifest};
use hbulk_wire::run::{Op, Place};

use crate::plan::Output;
use crate::resources::Resources;

/// Threads can read different ranges at once.
pub(crate) enum SortedCells<'a> {
    Runs {
        sorted: &'a Sorted,
        output: &'a Output,
    },
    /// The work is divided at some of `splits`. `cells` is 0 if that is not known.
    Files {
        files: Vec<Location>,
        splits: &'a [Vec<u8>],
        cells: u64,
    },
}

impl<'a> SortedCells<'a> {
    pub(crate) fn of_files(manifest: &'a Manifest, dir: &Location) -> Self {
        let files = manifest.files.iter().map(|file| file.within(dir)).collect();
        SortedCells::Files { files, splits: &manifest.table.splits, cells: manifest.cells() }
    }

    /// For progress.
    pub(super) fn count(&self) -> u64 {
        match self {
            SortedCells::Runs { sorted, .. } => sorted.cells,
            SortedCells::Files { cells, .. } => *cells,
        }
    }

    /// They cover all keys, and keep this many workers busy.
    pub(super) fn ranges(&self, workers: usize, resources: &Resources) -> Vec<KeyRange<'_>> {
        match self {
            SortedCells::Runs { sorted, output } => ranges_of(sorted, output, workers, resources),
            SortedCells::Files { splits, .. } => {
                let step = (splits.len() + 1).div_ceil(4 * workers);
                KeyRange::between(splits.iter().skip(step - 1).step_by(step).map(Vec::as_slice))
            }
        }
    }

    pub(crate) fn read(&self, range: KeyRange, mut take: impl FnMut(&Cell) -> Result<()>) -> Result<()> {
        match self {
            SortedCells::Runs { sorted, output } => {
                sorted.read(range, output.map.duplicates, &mut sink_of(&output.layout, take)).map(drop)
            }
            SortedCells::Files { files, .. } => read_rows(files, range.start, range.end, &mut take),
        }
    }
}

pub(super) fn ranges_of<'a>(
    sorted: &'a Sorted,
    output: &'a Output,
    workers: usize,
    resources: &Resources,
) -> Vec<KeyRange<'a>> {
    for_workers(sorted.keys(), &output.layout.splits, workers, resources.batch_bytes)
}

#[inline]
pub(crate) fn kind_of(op: Op) -> CellKind {
    match op {
        Op::Put => CellKind::Put,
        Op::DeleteVersion => CellKind::Delete,
        Op::DeleteColumn => CellKind::DeleteColumn,
        Op::DeleteFamily => CellKind::DeleteFamily,
    }
}

#[inline(always)]
pub(super) fn with_cell<T>(
    row: &[u8],
    family: &[u8],
    place: Place,
    ttl: Option<i64>,
    value: &[u8],
    take: impl FnOnce(&Cell) -> T,
) -> T {
    let tag = ttl.map(ttl_tag);
    let tags = tag.as_ref().map_or(&[][..], |tag| tag);
    take(&Cell {
        row,
        family,
        qualifier: place.qualifier,
        timestamp: place.timestamp.0,
        kind: kind_of(place.op.0),
        value,
        tags,
    })
}

/// Gives each cell to `take`.
pub(super) fn sink_of(layout: &Layout, take: impl FnMut(&Cell) -> Result<()>) -> impl CellSink {
    Each { layout, take }
}

struct Each<'a, F> {
    layout: &'a Layout,
    take: F,
}

impl<F: FnMut(&Cell) -> Result<()>> CellSink for Each<'_, F> {
    fn start_row(&mut self, _: &[u8]) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn cell(&mut self, row: &[u8], place: Place, ttl: Option<i64>, value: &[u8]) -> Result<()> {
        with_cell(row, self.layout.families[place.family as usize].name.as_bytes(), place, ttl, value, &mut self.take)
    }

    fn give_up(&mut self) {}
}
