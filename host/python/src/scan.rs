//! Cells, as Arrow batches or as tuples.

use std::sync::{Arc, Mutex, PoisonError};

use hbulk::api::{Running, Scan};
use hbulk::arrow::array::{AsArray, RecordBatch, RecordBatchIterator};
use hbulk::arrow::datatypes::Int64Type;
use hbulk::arrow::error::ArrowError;
use hbulk::{Column, Selection};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList};

use crate::call::{OrRaise, next};
use crate::engine::Engine;
use crate::options::parsed;
use crate::stream;
use crate::terms::Keywords;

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
    batches: Arc<Running<RecordBatch>>,
}

#[pymethods]
impl Cells {
    #[new]
    fn new(py: Python, engine: &Engine, source: String, narrowing: Narrowing) -> PyResult<Cells> {
        let Narrowing { start, stop, prefix, columns, limit, time_range, versions, raw } = narrowing;
        let mut selection = Selection::default();
        selection.start = start;
        selection.stop = stop;
        selection.prefix = prefix;
        selection.max_rows = limit;
        (selection.from, selection.to) = time_range;
        selection.columns = columns.iter().map(|column| Column::parse(column)).collect();
        selection.versions = Some(parsed(&versions)?);
        selection.raw = raw;
        let batches = engine.0.start_scan(Scan { source, selection }).or_raise(py)?;
        let first = next(py, &batches, || Ok(()))?.or_raise(py)?;
        Ok(Cells { first: Mutex::new(Some(first)), batches: Arc::new(batches) })
    }

    /// Empty after the last cell.
    fn next_tuples<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let batch = self.take_first().map_or_else(|| next(py, &self.batches, || Ok(()))?.or_raise(py), Ok)?;
        let bytes = |column, row| batch.column(column).as_binary::<i32>().value(row);
        let text = |column, row| batch.column(column).as_string::<i32>().value(row);
        let timestamp = |row| batch.column(3).as_primitive::<Int64Type>().value(row);
        let cell = |row| (bytes(0, row), text(1, row), bytes(2, row), timestamp(row), text(4, row), bytes(5, row));
        PyList::new(py, (0..batch.num_rows()).map(cell))
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let first = self.take_first().ok_or_else(|| PyValueError::new_err("these cells have been read"))?;
        let schema = first.schema();
        let batches = self.batches.clone();
        let wait = move || batches.wait().map_err(|error| ArrowError::ExternalError(error.worded(&Keywords).into()));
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
