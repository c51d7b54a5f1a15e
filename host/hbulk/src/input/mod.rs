//! Turns files into batches of records.
//!
//! Each format has two halves. A [`Reader`] cuts its file into chunks of whole records, which is serial and does as
//! little as it can. Any worker then splits a [`Chunk`] into fields.

mod batches;
mod columnar;
mod compression;
mod delimited;
mod files;
mod json;
mod lines;
mod projection;
mod records;
mod text;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

pub use batches::Batches;
pub(crate) use columnar::RowWriter;
pub use columnar::is_decoding_untrusted_file;
pub(crate) use compression::Codec;
pub(crate) use delimited::{Sniffed, sniff};
pub(crate) use files::{InputFile, MAX_FILES, describe, list};
use hbulk_expr::{Field, Path};
use jiff::tz::TimeZone;
pub(crate) use records::{BadRecord, Preamble, Records};

use crate::job::{Format, InputSpec};
use crate::{Error, Monitor, Result};

/// A batch has a span for each record and field, however short the record. This many take 4 MiB.
pub(crate) const MAX_BATCH_VALUES: usize = 1 << 19;

/// The fields of some records.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Schema {
    pub(crate) fields: Vec<Field>,
}

/// Whoever takes the records.
pub(crate) trait Demand: Sync {
    /// The fields that a batch must carry, in order. It fails if `schema` lacks one that is needed.
    fn reads(&self, schema: &Arc<Schema>, file: &InputFile) -> Result<Arc<[u32]>>;

    /// Whether `reads` knows every name that will be needed. If not, it cannot tell a title from the header.
    fn checks_names(&self) -> bool {
        true
    }

    /// The fields and paths that are asked for by name. JSON has no header, so these are what is looked for.
    fn paths(&self) -> &[Path] {
        &[]
    }

    /// Whether fields that nobody names are of use.
    fn takes_all(&self) -> bool {
        true
    }

    /// When JSON keys that nobody names come together in one field, rather than each in its own.
    fn spreading(&self) -> Spreading {
        Spreading::Never
    }

    /// In which to read times that have no zone of their own.
    fn zone(&self) -> TimeZone {
        TimeZone::UTC
    }

    /// An error at the place where `path` is named.
    fn error_at(&self, _path: &Path, message: String) -> Error {
        Error::job(message)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spreading {
    Never,
    /// Where few records share their keys, so that most fields would be NULL.
    IfSparse,
    /// Only so does a key that is null differ from one that is missing.
    Always,
}

pub(crate) trait Reader<'a>: Send {
    /// `None` at the end of the file. Where chunks end depends on the input alone.
    fn next(&mut self) -> Result<Option<Box<dyn Chunk + 'a>>>;
}

pub(crate) trait Chunk: Send {
    /// Gives the chunk's records in order, in one batch or several.
    fn split(self: Box<Self>, take: &mut dyn FnMut(Records) -> Result<()>) -> Result<()>;
}

/// Fails at the end of a file that has changed since it was listed.
struct Watched<'a> {
    file: &'a InputFile,
    reader: Box<dyn Reader<'a> + 'a>,
}

impl<'a> Reader<'a> for Watched<'a> {
    fn next(&mut self) -> Result<Option<Box<dyn Chunk + 'a>>> {
        let chunk = self.reader.next().map_err(|error| self.file.explain(error))?;
        if chunk.is_none() {
            self.file.check_unchanged()?;
        }
        Ok(chunk)
    }
}

/// What all readers of a job share.
pub(crate) struct Input<'a> {
    spec: &'a InputSpec,
    batch_bytes: usize,
    demand: &'a dyn Demand,
    pub(crate) monitor: &'a Monitor,
    /// The first header's names, by their lower case.
    spellings: OnceLock<HashMap<String, String>>,
    sightings: json::Sightings,
}

impl<'a> Input<'a> {
    pub(crate) fn new(spec: &'a InputSpec, batch_bytes: usize, demand: &'a dyn Demand, monitor: &'a Monitor) -> Self {
        let (batch_bytes, spellings, sightings) = (batch_bytes.max(1), OnceLock::new(), json::Sightings::default());
        Input { spec, batch_bytes, demand, monitor, spellings, sightings }
    }

    /// Open the first file before any other, so that its header decides how names are spelt.
    pub(crate) fn open(&'a self, file: &'a InputFile) -> Result<Box<dyn Reader<'a> + 'a>> {
        let opened = || -> Result<Box<dyn Reader<'a> + 'a>> {
            Ok(match file.format {
                Format::Csv | Format::Tsv => Box::new(delimited::open(self, file)?),
                Format::Jsonl => Box::new(json::open(self, file)?),
                Format::Lines => Box::new(lines::open(self, file)?),
                Format::Parquet | Format::Orc => Box::new(columnar::open(self, file)?),
            })
        };
        let reader = opened().map_err(|error| file.explain(error))?;
        Ok(Box::new(Watched { file, reader }))
    }

    /// Gives `take` each batch and its file's index, on this thread, while it returns true. Returns whether all was read.
    pub(crate) fn read_in_order(
        &'a self,
        files: &'a [InputFile],
        take: &mut dyn FnMut(usize, Records) -> Result<bool>,
    ) -> Result<bool> {
        let mut goes_on = true;
        for (index, file) in files.iter().enumerate() {
            let mut reader = self.open(file)?;
            while let Some(chunk) = reader.next()? {
                if !goes_on {
                    return Ok(false);
                }
                chunk.split(&mut |records| take(index, records).map(|wanted| goes_on = wanted))?;
            }
        }
        Ok(true)
    }

    /// Fails if JSON records were read and a named path is in none of them, which is how a misspelling shows there.
    pub(crate) fn check_paths_were_seen(&self) -> Result<()> {
        self.sightings.check(self.demand)
    }

    /// Names bind in any letter case, so `*` must not turn `Price` and `price` of two files into two columns.
    fn spelling(&self, name: &str) -> String {
        let known = self.spellings.get().and_then(|spellings| spellings.get(&name.to_lowercase()));
        known.map_or(name, String::as_str).to_owned()
    }

    fn keep_spellings(&self, schema: &Schema) {
        let names = schema.fields.iter().map(|field| (field.name.to_lowercase(), field.name.clone()));
        self.spellings.get_or_init(|| names.collect());
    }
}
