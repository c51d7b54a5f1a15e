//! Reads one HFile, with errors that name it.

use std::cmp::Reverse;

use hbulk_base::{Command, Error, ErrorKind, Result};
use hbulk_fs::Location;
use hbulk_hbase::Rows;
use hbulk_hbase::stored::{Half, compacted_files};
use hbulk_hfile::{Cell, Description, Reader, Verified, WriterOptions};

use crate::moving::Moving;
use crate::names::Name;

const SHARED_READ_AHEAD: u64 = 2 << 20;
const MIN_READ_AHEAD: u64 = 512 << 10;

/// An HFile, or the half of one that a region has from its parent.
#[derive(Clone)]
pub struct StoreFile {
    /// Where it may be. There is at least one.
    pub(crate) places: Vec<Location>,
    pub(crate) half: Option<Half>,
}

impl StoreFile {
    pub fn at(location: &Location) -> StoreFile {
        StoreFile { places: vec![location.clone()], half: None }
    }

    /// Gives the whole file, also for a half.
    pub fn open(&self) -> Result<FileCells> {
        self.open_beside(0)
    }

    /// The more `others` are open, the less it reads ahead.
    pub(crate) fn open_beside(&self, others: usize) -> Result<FileCells> {
        let read_ahead = SHARED_READ_AHEAD.checked_div(others as u64).unwrap_or(u64::MAX).max(MIN_READ_AHEAD);
        let file = Moving::open(&self.places, read_ahead)?;
        let location = file.location().clone();
        let reader = Reader::open(file).map_err(|error| unopened(&location, error))?;
        let sequence = Sequence::of(location.name(), &reader, matches!(self.half, Some(Half::From(_))));
        Ok(FileCells { location, sequence, reader })
    }

    pub(crate) fn rows(&self) -> Rows {
        match &self.half {
            Some(Half::Below(row)) => Rows { start: Vec::new(), stop: row.clone() },
            Some(Half::From(row)) => Rows { start: row.clone(), stop: Vec::new() },
            None => Rows::ALL,
        }
    }
}

pub struct FileCells {
    location: Location,
    reader: Reader<Moving>,
    /// Only a file from a region's store has one.
    sequence: Option<Sequence>,
}

#[derive(Clone, Copy)]
struct Sequence {
    id: u64,
    /// As in a bulk-loaded file, whose cells have none of their own.
    stands_for_every_cell: bool,
    file_bytes: u64,
    loaded_ms: Option<u64>,
}

/// Of cells with equal keys, a region server gives the one for which this is greatest.
pub(crate) type Precedence<'a> = (u64, u64, Reverse<u64>, Option<u64>, &'a str);

impl Sequence {
    fn of(name: &str, reader: &Reader<Moving>, is_upper_half: bool) -> Option<Sequence> {
        let number = |key| Some(u64::from_be_bytes(reader.file_info(key)?.try_into().ok()?));
        let in_name = name.rsplit_once("SeqId_").and_then(|(_, rest)| rest.split('_').next()?.parse().ok());
        let loaded_ms = number("BULKLOAD_TIMESTAMP");
        let was_loaded = in_name.is_some() || loaded_ms.is_some();
        let keeps_ids = was_loaded && reader.file_info("SKIP_RESET_SEQ_ID").is_some_and(|flag| flag != [0]);
        let id: u64 = in_name.or_else(|| number("MAX_SEQ_ID_KEY"))?;
        Some(Sequence {
            id: id.saturating_add(u64::from(is_upper_half) + u64::from(keeps_ids)),
            stands_for_every_cell: was_loaded && !keeps_ids,
            file_bytes: reader.description().bytes,
            loaded_ms,
        })
    }
}

impl FileCells {
    pub fn open(location: &Location) -> Result<FileCells> {
        StoreFile::at(location).open()
    }

    /// Where it was found.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// That of the current cell.
    pub(crate) fn precedence(&self) -> Option<Precedence<'_>> {
        let Sequence { id, stands_for_every_cell, file_bytes, loaded_ms } = self.sequence?;
        let of_cell = if stands_for_every_cell { id } else { self.reader.mvcc() };
        Some((of_cell, id, Reverse(file_bytes), loaded_ms, self.location.name()))
    }

    /// The names of the files that the compaction which wrote this one has replaced.
    pub(crate) fn replaced_files(&self) -> Vec<String> {
        self.reader.file_info("COMPACTION_EVENT_KEY").and_then(compacted_files).unwrap_or_default()
    }

    pub(crate) fn landmarks(&mut self, wanted: usize) -> Result<Vec<Vec<u8>>> {
        self.reader.landmarks(wanted).map_err(|error| failed(&self.location, error))
    }

    pub fn for_each(mut self, take: &mut dyn FnMut(&Cell) -> Result<()>) -> Result<()> {
        while let Some(cell) = self.next_cell()? {
            take(&cell)?;
        }
        Ok(())
    }

    pub(crate) fn seek_row(&mut self, row: &[u8]) -> Result<()> {
        self.reader.seek_row(row).map_err(|error| failed(&self.location, error))
    }

    /// Returns whether there is another cell.
    #[inline]
    pub(crate) fn advance(&mut self) -> Result<bool> {
        self.reader.advance().map_err(|error| failed(&self.location, error))
    }

    #[inline]
    pub fn next_cell(&mut self) -> Result<Option<Cell<'_>>> {
        self.advance()?;
        Ok(self.reader.cell())
    }

    #[inline(always)]
    pub(crate) fn current(&self) -> Option<Cell<'_>> {
        self.reader.cell()
    }

    /// Shows every cell, and checks all that HBase would take on trust.
    pub fn verify(&mut self, mut visit: impl FnMut(&Cell)) -> Result<Verified> {
        self.reader.verify(|cell, _| visit(cell)).map_err(|error| failed(&self.location, error))
    }

    pub fn description(&self) -> Description {
        self.reader.description()
    }

    pub fn writer_options(&self) -> WriterOptions {
        self.reader.writer_options()
    }
}

/// A store also has small files that stand for others. HBase knows them by their names.
fn unopened(location: &Location, error: hbulk_hfile::Error) -> Error {
    const FILE_NAME_LEN: usize = 32;
    let name = Name::parse(location.name()).filter(|name| name.file.len() >= FILE_NAME_LEN);
    let what = match name.filter(|_| error.kind() != hbulk_hfile::ErrorKind::Io) {
        Some(name) if name.parent.is_some() => "a reference to another region's file, from a split or a merge",
        Some(name) if name.link.is_some() => "a link to another file, from a split or a snapshot",
        _ => return failed(location, error),
    };
    Error::new(ErrorKind::Format, format!("{location} is {what}, and holds no cell itself"))
        .help("a major compaction of the table replaces it with its cells; leaving it out would lose them")
        .advise(
            "or take a snapshot of the table, which {} reads whole",
            Command::Copy.with(&["snapshot:NAME", "TABLE"]),
        )
}

#[cold]
fn failed(location: &Location, error: hbulk_hfile::Error) -> Error {
    let kind = if error.kind() == hbulk_hfile::ErrorKind::Io { ErrorKind::Storage } else { ErrorKind::Format };
    Error::new(kind, format!("{location}: {error}"))
}
