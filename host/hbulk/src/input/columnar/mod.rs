//! Parquet, ORC and streams of batches, all through Arrow. A record's "line" is its row's number, from 1.

mod expansion;
mod file;
mod nested;
mod rows;
mod spelling;
mod values;

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, SchemaRef};
pub use file::is_decoding_untrusted_file;
use file::{ColumnarFile, Decoded, unreadable};
use hbulk_expr::{Field, Step, Type};
use hbulk_wire::batch::Span;
pub(crate) use rows::RowWriter;
use values::Values;

use super::projection::Projection;
use super::{Chunk, Input, InputFile, Preamble, Reader, Records};
use crate::error::did_you_mean;
use crate::{Error, ErrorKind, Result};

const MAX_BATCH_ROWS: u64 = 8192;
/// Rows are decoded and converted in slices that become at most this many batches.
const BATCHES_PER_SLICE: u64 = 4;

struct Shape<'a> {
    input: &'a Input<'a>,
    file: &'a InputFile,
    projection: Projection,
    /// For each field that is read, its place among the decoded columns.
    columns: Vec<usize>,
}

pub(super) struct ColumnarReader<'a> {
    batches: Decoded<'a>,
    shape: Arc<Shape<'a>>,
    schema: SchemaRef,
    /// What is left of a batch that was too large, and how many rows to take of it at once.
    rest: Option<(RecordBatch, usize)>,
    rows: Option<u64>,
    rows_read: u64,
}

pub(super) fn open<'a>(input: &'a Input, file: &'a InputFile) -> Result<ColumnarReader<'a>> {
    let opened = ColumnarFile::open(file)?;
    let fields = fields(input, file, &opened)?;
    check_paths(input, file, &fields, &opened)?;
    let projection = Projection::new(input, file, fields)?;
    input.keep_spellings(&projection.schema);
    let mut decoded: Vec<_> = projection.own_reads.iter().map(|&read| read as usize).collect();
    decoded.sort_unstable();
    let place =
        |read: usize| if file.batches.is_some() { read } else { decoded.partition_point(|&other| other < read) };
    let columns = projection.own_reads.iter().map(|&read| place(read as usize)).collect();
    let (rows, schema) = (opened.rows, opened.schema.clone());
    let fitting_rows = rows_per_batch(input, BATCHES_PER_SLICE, opened.row_bytes(&decoded));
    let batch_rows = rows_per_batch(input, rows.unwrap_or(0), opened.data_bytes).min(fitting_rows);
    let batches = opened.with_views()?.read(&decoded, batch_rows)?;
    let shape = Arc::new(Shape { input, file, projection, columns });
    Ok(ColumnarReader { batches, shape, schema, rest: None, rows, rows_read: 0 })
}

fn rows_per_batch(input: &Input, rows: u64, bytes: u64) -> usize {
    ((input.batch_bytes as u64).saturating_mul(rows) / bytes.max(1)).clamp(1, MAX_BATCH_ROWS) as usize
}

/// `fields` in the job names the columns by position, for files in which Hive wrote `_col0`.
///
/// A job for files with no header has `fields` too, and batches may bring those names in any order.
fn fields(input: &Input, file: &InputFile, opened: &ColumnarFile) -> Result<Vec<Field>> {
    let columns = opened.schema.fields();
    let is_column = |name: &String| columns.iter().any(|column| column.name().trim().eq_ignore_ascii_case(name));
    let given = input.spec.fields.as_ref().filter(|names| file.batches.is_none() || !names.iter().any(is_column));
    let names: Vec<String> = match given {
        Some(names) if names.len() == columns.len() => names.clone(),
        Some(names) => {
            return Err(Error::job(format!(
                "{file} has {} columns, and the job's fields are {}",
                columns.len(),
                names.len()
            )));
        }
        None => columns.iter().map(|column| input.spelling(column.name().trim())).collect(),
    };
    let mut seen = std::collections::HashSet::new();
    if let Some(name) = names.iter().find(|name| !seen.insert(name.to_lowercase())) {
        return Err(Error::job(format!("{file}: two columns are named `{name}`"))
            .help("name all columns with fields in [input]"));
    }
    let field = |(name, column): (String, &Arc<arrow::datatypes::Field>)| Field {
        name,
        ty: values::type_of(column.data_type()),
        starred: true,
    };
    let mut fields: Vec<_> = names.into_iter().zip(columns).map(field).collect();
    // pandas adds these once rows have been filtered or sorted.
    let is_index = |field: &&mut Field| file.batches.is_some() && field.name.starts_with("__index_level_");
    fields.iter_mut().rev().take_while(is_index).for_each(|field| field.starred = false);
    Ok(fields)
}

/// A misspelt member of a struct would otherwise be NULL in every record.
fn check_paths(input: &Input, file: &InputFile, fields: &[Field], opened: &ColumnarFile) -> Result<()> {
    for path in input.demand.paths() {
        let [Step::Key(root), steps @ ..] = &path.steps[..] else { continue };
        let Some(index) = fields.iter().position(|field| field.name.to_lowercase() == root.to_lowercase()) else {
            continue;
        };
        let mut within = opened.schema.field(index).data_type();
        for step in steps {
            within = match (within, step) {
                (DataType::List(item) | DataType::LargeList(item), Step::Index(_)) => item.data_type(),
                (DataType::Struct(members), Step::Key(key)) => match members.find(key) {
                    Some((_, member)) => member.data_type(),
                    None => {
                        let error = input.demand.error_at(path, format!("{file} has no field `{}`", path.name));
                        return Err(
                            error.help_if(did_you_mean(key, members.iter().map(|member| member.name().as_str())))
                        );
                    }
                },
                (DataType::List(_) | DataType::LargeList(_) | DataType::Struct(_), _) => {
                    return Err(input.demand.error_at(path, format!("{file} has no field `{}`", path.name)));
                }
                _ => break,
            };
        }
    }
    Ok(())
}

impl ColumnarReader<'_> {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let Shape { input, file, .. } = &*self.shape;
        let (batch, step) = match self.rest.take() {
            Some(rest) => rest,
            None => match self.batches.next()? {
                Some(batch) if file.batches.is_some() => {
                    let shape = |schema: &SchemaRef| {
                        Vec::from_iter(
                            schema.fields().iter().map(|field| (field.name().clone(), field.data_type().clone())),
                        )
                    };
                    if shape(batch.schema_ref()) != shape(&self.schema) {
                        return Err(unreadable(file, format!("its columns change after row {}", self.rows_read)));
                    }
                    let size = |column: &arrow::array::ArrayRef| column.to_data().get_slice_memory_size().unwrap_or(0);
                    let bytes = batch.columns().iter().map(size).sum::<usize>();
                    let step = rows_per_batch(input, batch.num_rows() as u64, bytes as u64);
                    (batch, step)
                }
                other => return Ok(other),
            },
        };
        self.rest = (step < batch.num_rows()).then(|| (batch.slice(step, batch.num_rows() - step), step));
        Ok(Some(batch.slice(0, step.min(batch.num_rows()))))
    }
}

impl<'a> Reader<'a> for ColumnarReader<'a> {
    fn next(&mut self) -> Result<Option<Box<dyn Chunk + 'a>>> {
        let (batch, first_row) = (self.next_batch()?, self.rows_read + 1);
        let (Shape { input, file, .. }, rows) = (&*self.shape, self.rows.unwrap_or(self.rows_read));
        let Some(batch) = batch else {
            let short = || unreadable(file, format!("it should have {rows} rows, and has {}", self.rows_read));
            return if self.rows_read == rows { Ok(None) } else { Err(short()) };
        };
        self.rows_read += batch.num_rows() as u64;
        let share = || (file.entry.len as f64 * batch.num_rows() as f64 / rows.max(1) as f64) as u64;
        input.monitor.advance(if file.batches.is_some() { batch.num_rows() as u64 } else { share() });
        Ok(Some(Box::new(ColumnarChunk { batch, first_row, shape: self.shape.clone() })))
    }
}

struct ColumnarChunk<'a> {
    batch: RecordBatch,
    first_row: u64,
    shape: Arc<Shape<'a>>,
}

impl Chunk for ColumnarChunk<'_> {
    fn split(self: Box<Self>, take: &mut dyn FnMut(Records) -> Result<()>) -> Result<()> {
        let Shape { input, file, columns, .. } = &*self.shape;
        let max_bytes = BATCHES_PER_SLICE * input.batch_bytes as u64;
        for rows in file::guarded(file, || Ok::<_, Error>(expansion::slices(&self.batch, columns, max_bytes)))? {
            let slice = self.batch.slice(rows.start, rows.len());
            self.shape.split(&slice, self.first_row + rows.start as u64, take)?;
        }
        Ok(())
    }
}

impl Shape<'_> {
    fn split(&self, batch: &RecordBatch, first_row: u64, take: &mut dyn FnMut(Records) -> Result<()>) -> Result<()> {
        let Shape { input, file, projection, columns } = self;
        let zone = input.demand.zone();
        let convert = |&column: &usize| Values::new(batch.schema_ref().field(column), batch.column(column), &zone);
        let columns: Vec<Values> = file::guarded(file, || columns.iter().map(convert).collect::<Result<_, _>>())?;
        let is_tidied = file.batches.is_some() && (input.spec.trim || input.spec.null.is_some());
        let is_text = |&read: &u32| projection.schema.fields[read as usize].ty == Type::Text;
        let tidied: Vec<_> =
            projection.own_reads.iter().enumerate().filter(|(_, read)| is_tidied && is_text(read)).collect();
        let (mut rows, mut spans) = ((0..batch.num_rows()).peekable(), Vec::new());
        while rows.peek().is_some() {
            let (mut records, mut data) =
                (Records::new(projection.schema.clone(), Preamble::Columnar, None), Vec::new());
            records.rows = file.batches.as_ref().map(|_| (batch.clone(), first_row));
            while let Some(row) = rows.next_if(|_| data.len() < input.batch_bytes) {
                let (line, start) = (first_row + row as u64, data.len());
                spans.clear();
                let added =
                    columns.iter().try_for_each(|column| column.append(row, &mut data).map(|span| spans.push(span)));
                if data.len() - start > input.spec.max_record_size {
                    let message = format!(
                        "{file}:{line}: the row is larger than {}",
                        bytesize::ByteSize(input.spec.max_record_size as u64)
                    );
                    return Err(Error::new(ErrorKind::BadRecords, message).help("raise max_record_size in [input]"));
                }
                match added {
                    Ok(()) => {
                        tidied.iter().for_each(|&(index, _)| spans[index] = tidy(input, spans[index], &data));
                        records.push(line, Span::NULL, spans.iter().copied());
                    }
                    Err(reason) => records.reject(line, b"", reason.into(), None),
                }
            }
            take(projection.complete(records, data))?;
        }
        Ok(())
    }
}

fn tidy(input: &Input, span: Span, data: &[u8]) -> Span {
    let start = span.start as usize;
    let kept = span.get(data).and_then(|value| input.spec.tidied(data, start..start + value.len()));
    kept.map_or(Span::NULL, |kept| Span::between(kept.start, kept.end))
}
