//! Arrow batches as records.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use hbulk_base::{Error, ErrorKind, Result, lock};
use hbulk_expr::{Field, Type};
use hbulk_wire::batch::Span;

use super::binding::{check_path, root_of};
use super::expansion::slices;
use super::file::Piece;
use super::guard::guarded;
use super::marks::unreadable_in;
use super::restore::{Purpose, Restored, restore};
use super::values::Values;
use crate::input::Input;
use crate::projection::Projection;
use crate::reader::Chunk;
use crate::reading::{BATCHES_PER_SLICE, Reading};
use crate::records::{Preamble, Records, Rows};
use crate::split::Split;

/// Short values are copied at a fixed size.
const SPARE_BYTES: usize = 16;

pub(crate) struct Shape<'a> {
    pub(crate) input: &'a Input<'a>,
    pub(crate) split: &'a Split,
    projection: Projection,
    /// One for each field that is read.
    reads: Vec<Read>,
    /// The places in `reads` to which the job's `trim` and `null` apply.
    tidied: Vec<usize>,
    /// How the file is read again for its bad rows. With none, a bad record takes its row along.
    reading: Option<Arc<Reading>>,
}

struct Read {
    /// Its place among a batch's columns. `None` if the file lacks it.
    column: Option<usize>,
    /// Whether a struct's JSON has its NULL members.
    tells_nulls: bool,
}

impl<'a> Shape<'a> {
    /// `fields` start with one for each column of `schema`.
    pub(crate) fn new(input: &'a Input, split: &'a Split, schema: &SchemaRef, fields: Vec<Field>) -> Result<Self> {
        let demand = input.demand;
        for path in demand.paths() {
            for in_items in [None].into_iter().chain(path.within_items.iter().map(Some)) {
                let named = in_items.unwrap_or(path);
                let is_in_other_files =
                    split.columns.as_ref().is_some_and(|it| it.paths.contains(&named.name.to_lowercase()));
                match check_path(path, in_items, split, schema, &fields) {
                    Err(_) if is_in_other_files => input.note(lacking(&named.name)),
                    checked => checked.map_err(|error| demand.locate(named, error))?,
                }
            }
        }
        let projection = Projection::new(input, split, fields)?;
        input.keep_spelling(&projection.schema);
        let mut reads = Vec::new();
        for &index in &projection.own_reads {
            let name = &projection.schema.fields[index as usize].name;
            let column = schema.fields().get(index as usize);
            if let Some(what) = column.and_then(|column| unreadable_in(column)) {
                return Err(unreadable(split, name, what));
            }
            if column.is_none() {
                input.note(lacking(name));
            }
            let is_spread =
                || demand.paths().iter().any(|it| it.is_spread && root_of(it).to_lowercase() == name.to_lowercase());
            reads.push(Read {
                column: column.map(|_| index as usize),
                tells_nulls: demand.deletes_nulls() && is_spread(),
            });
        }
        Ok(Shape { input, split, projection, reads, tidied: Vec::new(), reading: None })
    }

    /// From now on, batches have only the columns that are read. Gives those, in order.
    pub(super) fn leave_out_unread_columns(&mut self, reading: Reading) -> Vec<usize> {
        let mut decoded: Vec<usize> = self.reads.iter().filter_map(|read| read.column).collect();
        decoded.sort_unstable();
        decoded.dedup();
        for column in self.reads.iter_mut().filter_map(|read| read.column.as_mut()) {
            *column = decoded.partition_point(|other| other < column);
        }
        self.reading = Some(Arc::new(reading));
        decoded
    }

    /// Applies the job's `trim` and `null` to every text column.
    pub(crate) fn tidying_text(mut self) -> Self {
        if self.input.spec.trim || self.input.spec.null.is_some() {
            let Projection { schema, own_reads, .. } = &self.projection;
            let is_text = |index: &usize| schema.fields[own_reads[*index] as usize].ty == Type::Text;
            self.tidied = (0..own_reads.len()).filter(is_text).collect();
        }
        self
    }

    pub(crate) fn chunk(self: &Arc<Self>, piece: Piece<'a>, first_row: u64) -> Box<dyn Chunk + 'a> {
        Box::new(ColumnarChunk { piece, first_row, shape: self.clone() })
    }

    fn values(&self, restored: &Restored, rows: &Range<usize>) -> Result<Vec<Values>> {
        let zone = self.input.demand.zone();
        let of_read = |read: &Read| {
            let Some(column) = read.column else { return Ok(Values::nulls(rows.len())) };
            let array = restored.batch.column(column).slice(rows.start, rows.len());
            let values = Values::new(restored.batch.schema_ref().field(column), &array, &zone, read.tells_nulls)?;
            let within = restored.faults[column].iter().filter(|(row, _)| rows.contains(row));
            Ok(values.with_faults(within.map(|(row, reason)| (row - rows.start, *reason))))
        };
        guarded(self.split, || self.reads.iter().map(of_read).collect::<Result<_, arrow::error::ArrowError>>())
    }

    /// Cuts the rows into batches of about the usual size.
    fn convert(&self, batch: &RecordBatch, columns: &[Values], first_row: u64, take: Take) -> Result<()> {
        let mut sizes = vec![0; batch.num_rows()];
        columns.iter().for_each(|column| column.add_sizes(&mut sizes));
        let mut faults = BTreeMap::new();
        for (column, &read) in columns.iter().zip(&self.projection.own_reads) {
            for (row, reason) in column.faults() {
                faults.entry(row).or_insert((&*self.projection.schema.fields[read as usize].name, reason));
            }
        }
        let (mut start, mut bytes) = (0, 0);
        for (row, &size) in sizes.iter().enumerate() {
            if size > self.input.spec.max_record_size {
                return Err(self.too_large(first_row + row as u64));
            }
            bytes += size;
            if bytes >= self.input.batch_bytes || row + 1 == sizes.len() {
                let mut records = Records::new(self.projection.schema.clone(), Preamble::Columnar, None);
                records.rows =
                    Some(self.reading.clone().map_or_else(|| Rows::Kept(batch.clone(), first_row), Rows::InFile));
                let data = self.fill(&mut records, columns, start..row + 1, first_row, bytes);
                let bad = faults
                    .range(start..=row)
                    .map(|(row, (name, reason))| (row - start, format!("in `{name}`, {reason}")));
                records.take_out(bad.collect());
                take(self.projection.complete(records, data))?;
                (start, bytes) = (row + 1, 0);
            }
        }
        Ok(())
    }

    /// Gives the data, which has about this many `bytes`.
    fn fill(
        &self,
        records: &mut Records,
        columns: &[Values],
        rows: Range<usize>,
        first_row: u64,
        bytes: usize,
    ) -> Vec<u8> {
        let mut data = Vec::with_capacity(bytes + SPARE_BYTES);
        let mut spans = vec![[0; Span::ENCODED_LEN]; rows.len() * columns.len()];
        for (index, column) in columns.iter().enumerate() {
            column.append(rows.clone(), &mut data, &mut spans[index..], columns.len());
        }
        for &index in &self.tidied {
            for span in spans[index..].iter_mut().step_by(columns.len()) {
                *span = tidy(self.input, Span::from_bytes(*span), &data).to_bytes();
            }
        }
        records.batch.count = rows.len() as u32;
        records.batch.spans = spans.into_flattened();
        records.sources = rows.map(|row| (first_row + row as u64, Span::NULL)).collect();
        data
    }

    fn too_large(&self, line: u64) -> Error {
        let limit = bytesize::ByteSize(self.input.spec.max_record_size as u64);
        Error::new(ErrorKind::BadRecords, format!("the row is larger than {limit}"))
            .at_line(self.split, line)
            .help("raise max_record_size in [input]")
    }
}

fn lacking(name: &str) -> String {
    format!("`{name}` is NULL in the files that lack it")
}

fn unreadable(split: &Split, name: &str, what: &str) -> Error {
    Error::job(format!("{split}: `{name}` holds {what}, whose stored form means nothing by itself"))
        .help("have its writer convert it to text, as with astype(\"string\") in pandas or cast(x AS string) in Spark")
        .help(format!("or leave it out of the job, as with * EXCEPT ({})", hbulk_expr::quote_name(name)))
}

type Take<'t> = &'t mut dyn FnMut(Records) -> Result<()>;

struct ColumnarChunk<'a> {
    piece: Piece<'a>,
    first_row: u64,
    shape: Arc<Shape<'a>>,
}

impl Chunk for ColumnarChunk<'_> {
    fn split(self: Box<Self>, take: Take) -> Result<()> {
        let ColumnarChunk { piece, mut first_row, shape } = *self;
        let Shape { input, split, reads, projection, .. } = &*shape;
        let max_bytes = BATCHES_PER_SLICE * input.batch_bytes as u64;
        let columns: Vec<usize> = reads.iter().filter_map(|read| read.column).collect();
        lock(&input.sightings).add_records(piece.rows, projection.schema.own_names());
        for stored in piece.batches {
            let stored = stored?;
            let restored = guarded(split, || restore(&stored, |_| Purpose::Mapping))?;
            for rows in guarded(split, || Ok::<_, Error>(slices(&restored.batch, &columns, max_bytes)))? {
                let values = shape.values(&restored, &rows)?;
                shape.convert(&restored.batch.slice(rows.start, rows.len()), &values, first_row, take)?;
                first_row += rows.len() as u64;
            }
        }
        Ok(())
    }
}

fn tidy(input: &Input, span: Span, data: &[u8]) -> Span {
    let start = span.start as usize;
    let kept = span.get(data).and_then(|value| input.spec.tidied(data, start..start + value.len()));
    kept.map_or(Span::NULL, |kept| Span::between(kept.start, kept.end))
}
