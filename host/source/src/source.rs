//! Where records come from.

use std::sync::Arc;

use hbulk_base::{Error, Result, Watch};
use hbulk_fs::{Entry, Storage};

use crate::batches::Batches;
use crate::demand::Demand;
use crate::format::Format;
use crate::input::Input;
use crate::listing::{Listing, list};
use crate::reader::{Chunk, Reader};
use crate::spec::InputSpec;
use crate::split::{InputFile, Spelling, Split};
use crate::{columnar, delimited, json, lines, stream};

#[derive(Clone)]
pub enum Source {
    /// Those that a job's paths name.
    Files(Arc<Storage>),
    Stream(Batches),
}

impl Source {
    pub fn list(&self, spec: &InputSpec) -> Result<Listing> {
        match self {
            Source::Files(storage) => list(spec, storage),
            Source::Stream(batches) => {
                Ok(Listing { splits: vec![Split::of_stream(batches.name())], ..Listing::default() })
            }
        }
    }

    /// In input order. It fails if a path gives no file.
    pub fn splits(&self, spec: &InputSpec) -> Result<Vec<Split>> {
        self.list(spec)?.into_splits()
    }

    /// Open the first split before any other, so that its header decides how names are spelt.
    pub fn open<'a>(&self, input: &'a Input, split: &'a Split) -> Result<Box<dyn Reader<'a> + 'a>> {
        if let Some(spelling) = &split.spelling {
            input.spelling.get_or_init(|| spelling.clone());
        }
        match self {
            Source::Stream(batches) => Ok(Box::new(stream::open(input, split, batches)?)),
            Source::Files(storage) => {
                let file = InputFile::of(split, storage)?;
                let reader = open_file(input, &file).map_err(|error| file.explain(error))?;
                Ok(Box::new(Watched { file, reader }))
            }
        }
    }

    /// How the split's header spells names. `None` if it has none, or if looking would use up its start.
    pub fn spelling_of(&self, split: &Split, spec: &InputSpec, demand: &dyn Demand) -> Result<Option<Spelling>> {
        const HEAD_BYTES: usize = 64 << 10;
        let storage = match self {
            Source::Stream(batches) => return Ok(batches.spelling()),
            Source::Files(storage) => storage,
        };
        let file = InputFile::of(split, storage)?;
        if file.is_pipe() || matches!(file.stored.format, Format::Jsonl | Format::Lines) {
            return Ok(None);
        }
        let watch = Watch::default();
        let input = Input::new(spec, HEAD_BYTES, demand, &watch)?;
        open_file(&input, &file)?;
        Ok(input.spelling.get().cloned())
    }

    /// The change of the split's file, if there was one to cause `error`.
    pub fn explain(&self, split: &Split, error: Error) -> Error {
        match self.file_of(split) {
            Some(file) => file.explain(error),
            None => error,
        }
    }

    /// The same for as long as the split has the same records. `None` for what can be read only once.
    pub fn identity(&self, split: &Split) -> Option<String> {
        let file = self.file_of(split).filter(|file| !file.is_pipe())?;
        let Entry { len, modified_ms, .. } = file.stored.entry;
        Some(format!("{} {len} {modified_ms}", file.location.uri().ok()?))
    }

    /// The one of `others` that is the same file as `split`, however their paths are spelt.
    pub fn find_among<'a>(&self, split: &Split, others: &'a [Split]) -> Option<&'a Split> {
        let own = self.file_of(split)?.location;
        let uri = own.uri().ok()?;
        let is_same = |other: &&Split| {
            let has_the_name = other.file().is_some_and(|file| file.entry.name == own.name());
            has_the_name && self.file_of(other).and_then(|file| file.location.uri().ok()).as_ref() == Some(&uri)
        };
        others.iter().find(is_same)
    }

    pub(crate) fn file_of<'a>(&self, split: &'a Split) -> Option<InputFile<'a>> {
        match self {
            Source::Files(storage) => InputFile::of(split, storage).ok(),
            Source::Stream(_) => None,
        }
    }
}

fn open_file<'a>(input: &'a Input, file: &InputFile<'a>) -> Result<Box<dyn Reader<'a> + 'a>> {
    Ok(match file.stored.format {
        Format::Csv | Format::Tsv => Box::new(delimited::open(input, file)?),
        Format::Jsonl => Box::new(json::open(input, file)?),
        Format::Lines => Box::new(lines::open(input, file)?),
        Format::Parquet | Format::Orc => Box::new(columnar::open(input, file)?),
    })
}

/// Fails at the end of a file that has changed since it was listed.
struct Watched<'a> {
    file: InputFile<'a>,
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
