//! Arrow batches as records.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, SchemaRef};
use hbulk_base::{Error, ErrorKind, Result};
use hbulk_expr::{Field, Path, Step, Type};
use hbulk_wire::batch::Span;

use super::expansion::slices;
use super::guarded;
use super::values::{Values, type_of};
use crate::input::Input;
use crate::projection::Projection;
use crate::reader::Chunk;
use crate::records::{Preamble, Records};
use crate::sightings::no_such_field;
use crate::split::Split;

const MAX_BATCH_ROWS: u64 = 8192;
/// Rows are decoded and converted in slices that become at most this many batches.
pub(super) const BATCHES_PER_SLICE: u64 = 4;

pub(crate) struct Shape<'a> {
    pub(crate) input: &'a Input<'a>,
    pub(crate) split: &'a Split,
    projection: Projection,
    /// For each field that is read, its place among a batch's columns.
    columns: Vec<usize>,
    /// The places in `columns` to which the job's `trim` and `null` apply.
    tidied: Vec<usize>,
    /// Whether a bad record takes its row along, as it cannot be read again.
    keeps_rows: bool,
}

pub(crate) fn rows_per_batch(input: &Input, rows: u64, bytes: u64) -> usize {
    ((input.batch_bytes as u64).saturating_mul(rows) / bytes.max(1)).clamp(1, MAX_BATCH_ROWS) as usize
}

/// `given` are names for the columns, by position.
pub(crate) fn fields_of(
    input: &Input,
    split: &Split,
    schema: &SchemaRef,
    given: Option<&[String]>,
) -> Result<Vec<Field>> {
    let columns = schema.fields();
    let names = match given {
        Some(names) if names.len() == columns.len() => names.to_vec(),
        Some(names) => {
            let message = format!("{split} has {} columns, and the job's fields are {}", columns.len(), names.len());
            return Err(Error::job(message));
        }
        None => columns.iter().map(|column| input.spell(column.name().trim())).collect(),
    };
    let mut seen = HashSet::new();
    if let Some(name) = names.iter().find(|name| !seen.insert(name.to_lowercase())) {
        return Err(Error::job(format!("{split}: two columns are named `{name}`"))
            .help("name all columns with fields in [input]"));
    }
    let types = columns.iter().map(|column| type_of(column.data_type()));
    Ok(names.into_iter().zip(types).map(|(name, ty)| Field { name, ty, starred: true }).collect())
}

/// A misspelt member of a struct would otherwise be NULL in every record.
fn check_path(path: &Path, split: &Split, schema: &SchemaRef, fields: &[Field]) -> Result<()> {
    let [Step::Key(root), steps @ ..] = &path.steps[..] else { return Ok(()) };
    let Some(index) = fields.iter().position(|field| field.name.to_lowercase() == root.to_lowercase()) else {
        return Ok(());
    };
    let message = || format!("{split} has no field `{}`", path.name);
    let mut within = schema.field(index).data_type();
    for step in steps {
        within = match (within, step) {
            (DataType::List(item) | DataType::LargeList(item), Step::Index(_)) => item.data_type(),
            (DataType::Struct(members), Step::Key(key)) => match members.find(key) {
                Some((_, member)) => member.data_type(),
                None => return Err(no_such_field(message(), key, members.iter().map(|member| member.name().as_str()))),
            },
            (DataType::List(_) | DataType::LargeList(_) | DataType::Struct(_), _) => return Err(Error::job(message())),
            _ => break,
        };
    }
    Ok(())
}

impl<'a> Shape<'a> {
    pub(crate) fn new(input: &'a Input, split: &'a Split, schema: &SchemaRef, fields: Vec<Field>) -> Result<Self> {
        for path in input.demand.paths() {
            check_path(path, split, schema, &fields).map_err(|error| input.demand.locate(path, error))?;
        }
        let projection = Projection::new(input, split, fields)?;
        input.keep_spelling(&projection.schema);
        let columns = projection.own_reads.iter().map(|&read| read as usize).collect();
        Ok(Shape { input, split, projection, columns, tidied: Vec::new(), keeps_rows: false })
    }

    /// From now on, batches have only the columns that are read. Gives those, in order.
    pub(super) fn leave_out_unread_columns(&mut self) -> Vec<usize> {
        let mut read = self.columns.clone();
        read.sort_unstable();
        for column in &mut self.columns {
            *column = read.partition_point(|other| other < column);
        }
        read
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

    pub(crate) fn keeping_rows(self) -> Self {
        Shape { keeps_rows: true, ..self }
    }

    pub(crate) fn chunk(self: &Arc<Self>, batch: RecordBatch, first_row: u64) -> Box<dyn Chunk + 'a> {
        Box::new(ColumnarChunk { batch, first_row, shape: self.clone() })
    }

    fn convert(&self, batch: &RecordBatch, first_row: u64, take: &mut dyn FnMut(Records) -> Result<()>) -> Result<()> {
        let Shape { input, split, projection, .. } = self;
        let zone = input.demand.zone();
        let convert = |&column: &usize| Values::new(batch.schema_ref().field(column), batch.column(column), &zone);
        let columns: Vec<Values> = guarded(split, || self.columns.iter().map(convert).collect::<Result<_, _>>())?;
        let mut rows = (0..batch.num_rows()).peekable();
        let mut spans = Vec::new();
        while rows.peek().is_some() {
            let mut records = Records::new(projection.schema.clone(), Preamble::Columnar, None);
            records.rows = self.keeps_rows.then(|| (batch.clone(), first_row));
            let mut data = Vec::new();
            while let Some(row) = rows.next_if(|_| data.len() < input.batch_bytes) {
                let line = first_row + row as u64;
                let start = data.len();
                spans.clear();
                let added =
                    columns.iter().try_for_each(|column| column.append(row, &mut data).map(|span| spans.push(span)));
                if data.len() - start > input.spec.max_record_size {
                    return Err(self.too_large(line));
                }
                if let Err(reason) = added {
                    records.reject(line, b"", reason.into(), None);
                    continue;
                }
                for &index in &self.tidied {
                    spans[index] = tidy(input, spans[index], &data);
                }
                records.push(line, Span::NULL, spans.iter().copied());
            }
            take(projection.complete(records, data))?;
        }
        Ok(())
    }

    fn too_large(&self, line: u64) -> Error {
        let limit = bytesize::ByteSize(self.input.spec.max_record_size as u64);
        Error::new(ErrorKind::BadRecords, format!("the row is larger than {limit}"))
            .at_line(self.split, line)
            .help("raise max_record_size in [input]")
    }
}

struct ColumnarChunk<'a> {
    batch: RecordBatch,
    first_row: u64,
    shape: Arc<Shape<'a>>,
}

impl Chunk for ColumnarChunk<'_> {
    fn split(self: Box<Self>, take: &mut dyn FnMut(Records) -> Result<()>) -> Result<()> {
        let Shape { input, split, columns, .. } = &*self.shape;
        let max_bytes = BATCHES_PER_SLICE * input.batch_bytes as u64;
        for rows in guarded(split, || Ok::<_, Error>(slices(&self.batch, columns, max_bytes)))? {
            let slice = self.batch.slice(rows.start, rows.len());
            self.shape.convert(&slice, self.first_row + rows.start as u64, take)?;
        }
        Ok(())
    }
}

fn tidy(input: &Input, span: Span, data: &[u8]) -> Span {
    let start = span.start as usize;
    let kept = span.get(data).and_then(|value| input.spec.tidied(data, start..start + value.len()));
    kept.map_or(Span::NULL, |kept| Span::between(kept.start, kept.end))
}
