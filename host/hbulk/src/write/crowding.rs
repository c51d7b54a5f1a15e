//! Notices keys that crowd into few regions, whose servers would then do all the work.

use hbulk_table::{Layout, Manifest, region_bytes};

/// With fewer rows than these, chance alone crowds them.
const MIN_ROWS: u64 = 20;
const MIN_ROWS_PER_REGION: u64 = 3;

/// Crowded means that a quarter of the regions, or one, get three times their share of the cells, or nine tenths of all.
pub(crate) fn is_crowded(manifest: &Manifest, rows: u64) -> bool {
    let Manifest { files, table: Layout { splits, .. }, .. } = manifest;
    let regions = splits.len() + 1;
    let per_region = region_bytes(splits, files.iter().map(|file| (&*file.first_cell.row, file.cells)));
    let mut cells: Vec<u64> = per_region.iter().map(|region| region.bytes).collect();
    cells.sort_unstable();
    let few = (regions / 4).max(1);
    let share = cells[regions - few..].iter().sum::<u64>() as f64 / cells.iter().sum::<u64>() as f64;
    let is_crowded = regions > 1 && share >= (3.0 * few as f64 / regions as f64).min(0.9);
    is_crowded && rows >= MIN_ROWS.max(MIN_ROWS_PER_REGION * regions as u64)
}
