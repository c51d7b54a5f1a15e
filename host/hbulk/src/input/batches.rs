//! Arrow record batches, as the input of a job.

use std::fmt;
use std::sync::{Arc, Mutex};

use arrow::array::RecordBatchReader;

use super::InputFile;
use crate::job::Format;
use crate::storage::{Entry, Location};
use crate::threads::lock;
use crate::{Error, Result};

/// A stream of Arrow record batches. It can be read once.
///
/// Columns are fields, with the types that they have in Parquet. A record's line is its row's number, from 1.
#[derive(Clone)]
pub struct Batches {
    name: String,
    reader: Arc<Mutex<Option<Box<dyn RecordBatchReader + Send>>>>,
}

impl fmt::Debug for Batches {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Batches").field(&self.name).finish()
    }
}

impl Batches {
    /// `name` stands where a file's name would: in errors, and as the field `_file`.
    pub fn new(name: impl Into<String>, reader: impl RecordBatchReader + Send + 'static) -> Batches {
        Batches { name: name.into(), reader: Arc::new(Mutex::new(Some(Box::new(reader)))) }
    }

    pub(super) fn take(&self) -> Result<Box<dyn RecordBatchReader + Send>> {
        let spent = || Error::job(format!("{} has already been read", self.name)).help("give each run its own batches");
        lock(&self.reader).take().ok_or_else(spent)
    }

    pub(super) fn as_file(&self) -> InputFile {
        InputFile {
            number: 0,
            location: Location::of_stream(&self.name),
            batches: Some(self.clone()),
            entry: Entry::default(),
            format: Format::Parquet,
            codec: None,
            partition_path: String::new(),
            partitions: Vec::new(),
        }
    }
}
