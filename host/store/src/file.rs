//! Finds HFiles, and reads one with errors that name it.

use std::cmp::Reverse;
use std::sync::LazyLock;

use hbulk_base::{Error, ErrorKind, Result};
use hbulk_fs::{Location, Readable};
use hbulk_hfile::{Cell, Description, Reader, Verified, WriterOptions};
use hbulk_table::Manifest;
use regex::Regex;

/// One HFile, or those below a directory.
pub struct HFiles {
    pub files: Vec<Location>,
    pub is_dir: bool,
    /// It rules, so that a missing file is noticed. Its files are in the same order.
    pub manifest: Option<Manifest>,
}

impl HFiles {
    pub fn at(location: &Location) -> Result<HFiles> {
        let absent = |what| Error::new(ErrorKind::Input, format!("{location} {what}"));
        if !location.status()?.ok_or_else(|| absent("does not exist"))?.is_dir {
            return Ok(HFiles { files: vec![location.clone()], is_dir: false, manifest: None });
        }
        if let Some(manifest) = Manifest::read(location)? {
            let files = manifest.files.iter().map(|file| file.within(location)).collect();
            return Ok(HFiles { files, is_dir: true, manifest: Some(manifest) });
        }
        // A region's directory has this one beside its families.
        let is_log = |file: &Location| file.path()[location.path().len()..].contains("/recovered.edits/");
        let files: Vec<_> =
            location.visible_files()?.into_iter().map(|(file, _)| file).filter(|file| !is_log(file)).collect();
        if files.is_empty() {
            Err(absent("holds no HFile"))
        } else {
            Ok(HFiles { files, is_dir: true, manifest: None })
        }
    }
}

pub struct FileCells {
    location: Location,
    reader: Reader<Box<dyn Readable>>,
    /// Only a file from a region's store has one.
    sequence: Option<Sequence>,
}

#[derive(Clone, Copy)]
struct Sequence {
    id: u64,
    /// If so, the id stands for every cell.
    was_bulk_loaded: bool,
    file_bytes: u64,
}

impl Sequence {
    fn of(name: &str, reader: &Reader<Box<dyn Readable>>) -> Option<Sequence> {
        let in_name = name.rsplit_once("SeqId_").and_then(|(_, rest)| rest.split('_').next()?.parse().ok());
        let in_info = || Some(u64::from_be_bytes(reader.file_info("MAX_SEQ_ID_KEY")?.try_into().ok()?));
        let id = in_name.or_else(in_info)?;
        Some(Sequence { id, was_bulk_loaded: in_name.is_some(), file_bytes: reader.description().bytes })
    }
}

impl FileCells {
    pub fn open(location: &Location) -> Result<FileCells> {
        let reader = Reader::open(location.open()?).map_err(|error| unopened(location, error))?;
        Ok(FileCells { location: location.clone(), sequence: Sequence::of(location.name(), &reader), reader })
    }

    /// Of current cells with equal keys, a region server gives the one for which this is greatest.
    pub(crate) fn precedence(&self) -> Option<(u64, u64, Reverse<u64>)> {
        let Sequence { id, was_bulk_loaded, file_bytes } = self.sequence?;
        // A compaction clears the ids of old cells.
        let of_cell = Some(self.reader.mvcc()).filter(|&own| own > 0 && !was_bulk_loaded);
        Some((of_cell.unwrap_or(id), id, Reverse(file_bytes)))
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
    const FILE: &str = "[0-9a-f]{32}(_SeqId_[0-9]+_)?";
    static STAND_IN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = format!(r"^(?<link>.+=[0-9a-f]+-)?{FILE}(?<reference>\.[0-9a-f]+)?$");
        Regex::new(&pattern).expect("the pattern is valid")
    });
    let parts = STAND_IN.captures(location.name()).filter(|_| error.kind() != hbulk_hfile::ErrorKind::Io);
    let what = match parts {
        Some(parts) if parts.name("reference").is_some() => {
            "a reference to another region's file, from a split or a merge"
        }
        Some(parts) if parts.name("link").is_some() => "a link to another file, from a split or a snapshot",
        _ => return failed(location, error),
    };
    Error::new(ErrorKind::Format, format!("{location} is {what}, and holds no cell itself"))
        .help("a major compaction of the table replaces it with its cells; leaving it out would lose them")
}

fn failed(location: &Location, error: hbulk_hfile::Error) -> Error {
    let kind = if error.kind() == hbulk_hfile::ErrorKind::Io { ErrorKind::Storage } else { ErrorKind::Format };
    Error::new(kind, format!("{location}: {error}"))
}
