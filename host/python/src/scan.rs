//! Cells, as Arrow batches or as tuples.

use std::sync::{Arc, Mutex, PoisonError};

use hbulk::arrow::array::{
    ArrayBuilder, ArrayRef, AsArray, BinaryBuilder, Int64Builder, RecordBatch, RecordBatchIterator, StringBuilder,
};
use hbulk::arrow::datatypes::Int64Type;
use hbulk::arrow::error::ArrowError;
use hbulk::{Column, Selection};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList};

use crate::call::{Feed, OrRaise};
use crate::engine::Engine;
use crate::options::parsed;
use crate::stream;

const BATCH_BYTES: usize = 1 << 20;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Narrowing<'py> {
    start: Vec<u8>,
    stop: Option<Vec<u8>>,
    prefix: Vec<u8>,
    columns: Vec<String>,
    limit: Option<u64>,
    time_range: (Option<i64>, Option<i64>),
    versions: Bound<'py, PyAny>,
    raw: bool,
}

/// One pass over the cells.
#[pyclass(frozen, module = "hbulk._native")]
pub struct Cells {
    /// It is fetched at once, so that a wrong source raises the right exception.
    first: Mutex<Option<RecordBatch>>,
    /// It ends with an empty batch or an error.
    feed: Arc<Feed<hbulk::Result<RecordBatch>>>,
}

#[pymethods]
impl Cells {
    #[new]
    fn new(py: Python, engine: &Engine, source: String, narrowing: Narrowing) -> PyResult<Cells> {
        let Narrowing { start, stop, prefix, columns, limit, time_range, versions, raw } = narrowing;
        let (engine, mut selection) = (engine.0.clone(), Selection::default());
        (selection.start, selection.stop, selection.prefix, selection.max_rows) = (start, stop, prefix, limit);
        (selection.from, selection.to) = time_range;
        selection.columns = columns.iter().map(|column| Column::parse(column)).collect();
        selection.versions = Some(parsed(&versions)?);
        selection.raw = raw;
        let feed = Feed::start(move |batches| {
            let sent = engine.scan(&source, &selection).and_then(|mut cells| {
                loop {
                    let batch = next_batch(&mut cells)?;
                    if (batch.num_rows() == 0) | batches.send(Ok(batch)).is_err() {
                        return Ok(());
                    }
                }
            });
            let _ = sent.map_err(|error| batches.send(Err(error)));
        })?;
        Ok(Cells { first: Mutex::new(Some(feed.next(py, || Ok(()))?.or_raise(py)?)), feed: Arc::new(feed) })
    }

    /// Empty after the last cell.
    fn next_tuples<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let batch = self.take_first().map_or_else(|| self.feed.next(py, || Ok(()))?.or_raise(py), Ok)?;
        let bytes = |column, row| batch.column(column).as_binary::<i32>().value(row);
        let text = |column, row| batch.column(column).as_string::<i32>().value(row);
        let timestamp = |row| batch.column(3).as_primitive::<Int64Type>().value(row);
        let cell = |row| (bytes(0, row), text(1, row), bytes(2, row), timestamp(row), text(4, row), bytes(5, row));
        PyList::new(py, (0..batch.num_rows()).map(cell))
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let first = self.take_first().ok_or_else(|| PyValueError::new_err("these cells have been read"))?;
        let (feed, schema) = (self.feed.clone(), first.schema());
        let wait = move || loop {
            match feed.poll() {
                Ok(None) => {}
                Ok(Some(batch)) => return batch.map_err(|error| ArrowError::ExternalError(error.into())),
                Err(crash) => return Err(ArrowError::ExternalError(crash.into())),
            }
        };
        let all = [Ok(first)].into_iter().chain(std::iter::repeat_with(wait));
        let batches = all.take_while(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0)).fuse();
        stream::export(py, RecordBatchIterator::new(batches, schema))
    }
}

impl Cells {
    fn take_first(&self) -> Option<RecordBatch> {
        self.first.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

fn next_batch(cells: &mut hbulk::Cells) -> hbulk::Result<RecordBatch> {
    let [mut rows, mut qualifiers, mut values] = [(); 3].map(|()| BinaryBuilder::new());
    let (mut families, mut timestamps, mut kinds) = (StringBuilder::new(), Int64Builder::new(), StringBuilder::new());
    let mut bytes = 0;
    while bytes < BATCH_BYTES
        && let Some(cell) = cells.next_cell()?
    {
        rows.append_value(cell.row);
        families.append_value(String::from_utf8_lossy(cell.family));
        qualifiers.append_value(cell.qualifier);
        timestamps.append_value(cell.timestamp);
        kinds.append_value(cell.kind.to_string());
        values.append_value(cell.value);
        bytes += 32 + cell.row.len() + cell.qualifier.len() + cell.value.len();
    }
    let columns: [(_, &mut dyn ArrayBuilder); 6] = [
        ("row", &mut rows),
        ("family", &mut families),
        ("qualifier", &mut qualifiers),
        ("timestamp", &mut timestamps),
        ("type", &mut kinds),
        ("value", &mut values),
    ];
    let finished = columns.map(|(name, builder)| (name, builder.finish() as ArrayRef));
    Ok(RecordBatch::try_from_iter(finished).expect("the columns are of one length"))
}
