//! How large the rows of a Parquet file become, as far as its footer says.

use parquet::basic::Encoding;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};

use crate::columnar::expansion::VALUE_BYTES;

/// Of these top-level columns.
pub(super) fn leaves_of(metadata: &ParquetMetaData, columns: &[usize]) -> Vec<usize> {
    let schema = metadata.file_metadata().schema_descr();
    let is_read = |leaf: &usize| columns.binary_search(&schema.get_column_root_idx(*leaf)).is_ok();
    (0..schema.num_columns()).filter(is_read).collect()
}

/// Whether values repeat the start of the one before, which the decoder spells out. pyarrow leaves that out of the
/// size that it records.
pub(super) fn hides_its_size(metadata: &ParquetMetaData, columns: &[usize]) -> bool {
    let leaves = leaves_of(metadata, columns);
    let mut chunks = metadata.row_groups().iter().flat_map(|group| leaves.iter().map(|&leaf| group.column(leaf)));
    chunks.any(|chunk| chunk.encodings().any(|encoding| encoding == Encoding::DELTA_BYTE_ARRAY))
}

/// The size of an average row with these top-level columns, in the row group where that is largest.
pub(super) fn row_bytes(metadata: &ParquetMetaData, columns: &[usize]) -> u64 {
    let leaves = leaves_of(metadata, columns);
    let expanded = |chunk: &ColumnChunkMetaData| {
        let bytes = chunk.uncompressed_size().max(chunk.unencoded_byte_array_data_bytes().unwrap_or(0));
        (chunk.num_values() as u64).saturating_mul(VALUE_BYTES).saturating_add(bytes as u64)
    };
    let groups = metadata.row_groups().iter().map(|group| {
        let bytes = leaves.iter().map(|&leaf| expanded(group.column(leaf))).fold(0, u64::saturating_add);
        bytes / (group.num_rows() as u64).max(1)
    });
    groups.max().unwrap_or(0)
}
