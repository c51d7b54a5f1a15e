//! Files with a schema, through Arrow: Parquet, ORC and Avro. A record's "line" is its row's number, from 1.
//!
//! A format decodes values as they are stored, and says what they mean. Workers restore them and make records.

mod avro;
mod binding;
mod calendar;
mod clock;
mod expansion;
mod file;
mod guard;
mod marks;
mod meaning;
mod nested;
mod opening;
mod orc;
mod parquet;
mod ranges;
mod restore;
mod rows;
mod shape;
mod spelling;
mod values;
mod writers;

use std::sync::Arc;

pub(crate) use binding::fields_of;
pub(crate) use file::Piece;
use file::Pieces;
pub(crate) use guard::guarded;
pub use guard::is_decoding_untrusted_file;
use hbulk_base::Result;
use hbulk_fs::Storage;
pub(crate) use rows::RowWriter;
pub(crate) use shape::Shape;
pub use writers::PROLEPTIC_METADATA;

use crate::input::Input;
use crate::reader::{Chunk, Reader};
use crate::split::{InputFile, KnownColumns, Split};
use crate::stored::unreadable;

pub(crate) struct ColumnarReader<'a> {
    pieces: Pieces<'a>,
    shape: Arc<Shape<'a>>,
    /// If the file says.
    rows: Option<u64>,
    rows_read: u64,
}

pub(crate) fn open<'a>(input: &'a Input, file: &InputFile<'a>) -> Result<ColumnarReader<'a>> {
    let reading = input.reading();
    let opened = opening::open(file, &reading, input.watch)?;
    let schema = opened.schema();
    let fields = fields_of(input, file.split, &schema, input.spec.fields.as_deref())?;
    let mut shape = Shape::new(input, file.split, &schema, fields)?;
    let decoded = match file.is_pipe() {
        true => Vec::from_iter(0..schema.fields().len()),
        false => shape.leave_out_unread_columns(reading),
    };
    let rows = opened.rows();
    Ok(ColumnarReader { pieces: opened.read(&decoded)?, shape: Arc::new(shape), rows, rows_read: 0 })
}

impl<'a> Reader<'a> for ColumnarReader<'a> {
    fn next(&mut self) -> Result<Option<Box<dyn Chunk + 'a>>> {
        let Shape { input, split, .. } = &*self.shape;
        let Some(piece) = self.pieces.next().transpose()? else {
            return match self.rows.filter(|&rows| rows != self.rows_read) {
                Some(rows) => Err(unreadable(split, format!("it should have {rows} rows, and has {}", self.rows_read))),
                None => Ok(None),
            };
        };
        let first_row = self.rows_read + 1;
        self.rows_read += piece.rows;
        if let Some(rows) = self.rows {
            input.watch.advance((split.bytes() as f64 * piece.rows as f64 / rows.max(1) as f64) as u64);
        }
        Ok(Some(self.shape.chunk(piece, first_row)))
    }
}

/// What these files have of the job's paths. It looks at the first, and then from the last back, since new columns are
/// in new files. It stops once it has found all.
pub(crate) fn known_columns(input: &Input, storage: &Storage, splits: &[&Split]) -> Result<KnownColumns> {
    let mut known = KnownColumns::default();
    let reading = input.reading();
    for split in splits.iter().take(1).chain(splits.iter().skip(1).rev()) {
        if input.demand.paths().iter().all(|path| known.paths.contains(&path.name.to_lowercase())) {
            break;
        }
        input.watch.check_cancelled()?;
        let file = InputFile::of(split, storage)?;
        let schema = opening::open(&file, &reading, input.watch).map_err(|error| file.explain(error))?.schema();
        binding::look_for_paths(input, split, &schema, &mut known)?;
    }
    Ok(known)
}
