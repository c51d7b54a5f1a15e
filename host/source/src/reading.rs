//! What a job has to say on how a file with a schema is decoded.

use jiff::tz::TimeZone;

const MAX_BATCH_ROWS: u64 = 8192;
/// Rows are decoded and converted in slices that become at most this many batches.
pub(crate) const BATCHES_PER_SLICE: u64 = 4;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Reading {
    /// It stands in for the writer's, where a file does not name that.
    pub(crate) zone: TimeZone,
    pub(crate) binary_as_string: bool,
    pub(crate) batch_bytes: usize,
}

impl Reading {
    /// `row_bytes` is what a row of the columns that are read becomes, and `data_bytes` the size of all `rows`.
    pub(crate) fn batch_rows(&self, rows: u64, data_bytes: u64, row_bytes: u64) -> usize {
        let fitting = rows_per_batch(self.batch_bytes, BATCHES_PER_SLICE, row_bytes);
        rows_per_batch(self.batch_bytes, rows, data_bytes).min(fitting)
    }
}

pub(crate) fn rows_per_batch(batch_bytes: usize, rows: u64, bytes: u64) -> usize {
    ((batch_bytes as u64).saturating_mul(rows) / bytes.max(1)).clamp(1, MAX_BATCH_ROWS) as usize
}
