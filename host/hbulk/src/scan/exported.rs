//! The SequenceFiles that HBase's Export writes: one for each region, with a value for each row or part of a row.

use std::sync::Arc;

use hbulk_base::{Error, ErrorKind, KeyText, Result, try_map};
use hbulk_fs::Location;
use hbulk_hbase::Rows;
use hbulk_hbase::stored::{ExportedCell, exported_row};
use hbulk_hfile::{Cell, CellKind, MAX_ROW_LEN};
use hbulk_source::SequenceValues;

const VALUE_CLASS: &str = "org.apache.hadoop.hbase.client.Result";
const OPENERS: usize = 8;

pub(super) fn is_exported(file: &Location) -> Result<bool> {
    Ok(SequenceValues::open(file, VALUE_CLASS)?.is_some())
}

/// Those with cells, in key order.
pub(super) struct ExportedFiles(Vec<ExportedFile>);

struct ExportedFile {
    location: Location,
    first_row: Vec<u8>,
    bytes: u64,
}

impl ExportedFiles {
    pub(super) fn at(location: &Location) -> Result<ExportedFiles> {
        let listed = match location.status()? {
            Some(entry) if !entry.is_dir => vec![(location.clone(), entry)],
            _ if location.join("_temporary").status()?.is_some() => {
                return Err(Error::new(ErrorKind::Input, format!("the Export to {location} has not ended"))
                    .help("wait for it, or if it has failed, run it again"));
            }
            _ => location.visible_files()?,
        };
        let found = try_map(OPENERS, &listed, |(location, entry), _| {
            let first_row = OpenFile::new(location)?.next_row()?.map(|cells| cells[0].row.to_vec());
            Ok(first_row.map(|first_row| ExportedFile { location: location.clone(), first_row, bytes: entry.len }))
        })?;
        let mut files: Vec<_> = found.into_iter().flatten().collect();
        files.sort_by(|a, b| a.first_row.cmp(&b.first_row));
        match files.windows(2).find(|pair| pair[0].first_row == pair[1].first_row) {
            Some(pair) => Err(overlap(&pair[0], &pair[1])),
            None => Ok(ExportedFiles(files)),
        }
    }

    /// The first row of each, and its size.
    pub(super) fn weights(&self) -> Vec<(Vec<u8>, u64)> {
        self.0.iter().map(|file| (file.first_row.clone(), file.bytes)).collect()
    }

    /// A file can only be read from its start.
    pub(super) fn cells(self: &Arc<Self>, rows: Rows) -> ExportedCells {
        let next_file = self.0.partition_point(|file| file.first_row <= rows.start).saturating_sub(1);
        ExportedCells { files: self.clone(), rows, next_file, open: None, row: Vec::new().into_iter(), current: None }
    }
}

fn overlap(one: &ExportedFile, other: &ExportedFile) -> Error {
    let message = format!("{} and {} hold the same rows, so they are not of one Export", one.location, other.location);
    Error::new(ErrorKind::Input, message).help("take one Export after the other, the oldest first")
}

struct OpenFile {
    location: Location,
    values: SequenceValues,
}

impl OpenFile {
    fn new(location: &Location) -> Result<OpenFile> {
        let foreign =
            || Error::new(ErrorKind::Input, format!("{location} lies among the files of an Export, and is none"));
        let values = SequenceValues::open(location, VALUE_CLASS)?.ok_or_else(foreign)?;
        Ok(OpenFile { location: location.clone(), values })
    }

    /// It has at least one cell.
    fn next_row(&mut self) -> Result<Option<Vec<ExportedCell>>> {
        while let Some(value) = self.values.next_value()? {
            let cells = exported_row(value).filter(|cells| cells.iter().all(|cell| as_cell(cell).is_some()));
            match cells.ok_or_else(|| self.unfit("a row is damaged, or was written by HBase 0.94"))? {
                cells if cells.is_empty() => {}
                cells => return Ok(Some(cells)),
            }
        }
        Ok(None)
    }

    fn unfit(&self, why: &str) -> Error {
        Error::new(ErrorKind::Format, format!("cannot read {}: {why}", self.location))
    }
}

#[inline]
fn as_cell(cell: &ExportedCell) -> Option<Cell<'_>> {
    let ExportedCell { row, family, qualifier, timestamp, kind, value, tags } = cell;
    let kind = CellKind::from_code(u8::try_from(*kind).ok()?)?;
    (1..=MAX_ROW_LEN).contains(&row.len()).then_some(Cell {
        row,
        family,
        qualifier,
        timestamp: *timestamp,
        kind,
        value,
        tags,
    })
}

pub(super) struct ExportedCells {
    files: Arc<ExportedFiles>,
    rows: Rows,
    next_file: usize,
    open: Option<OpenFile>,
    /// What is left of the last value.
    row: std::vec::IntoIter<ExportedCell>,
    current: Option<ExportedCell>,
}

impl ExportedCells {
    pub(super) fn advance(&mut self) -> Result<()> {
        loop {
            let next = self.next_cell()?;
            if let Some(((last, next), file)) =
                self.current().zip(next.as_ref().and_then(as_cell)).zip(self.open.as_ref())
                && last.cmp_key(&next).is_gt()
            {
                return Err(file.unfit(&format!("its cells are out of order at the row {}", KeyText(next.row))));
            }
            self.current = next.filter(|cell| self.rows.reaches(&cell.row));
            if self.current.as_ref().is_none_or(|cell| *self.rows.start <= *cell.row) {
                return Ok(());
            }
        }
    }

    fn next_cell(&mut self) -> Result<Option<ExportedCell>> {
        while self.row.len() == 0 {
            let following = self.files.0.get(self.next_file);
            match self.open.as_mut().map(OpenFile::next_row).transpose()?.flatten() {
                Some(cells) => {
                    match following.filter(|following| cells.iter().any(|cell| *following.first_row <= *cell.row)) {
                        Some(following) => return Err(overlap(&self.files.0[self.next_file - 1], following)),
                        None => self.row = cells.into_iter(),
                    }
                }
                None => {
                    let Some(following) = following.filter(|file| self.rows.reaches(&file.first_row)) else { break };
                    self.open = Some(OpenFile::new(&following.location)?);
                    self.next_file += 1;
                }
            }
        }
        Ok(self.row.next())
    }

    #[inline]
    pub(super) fn current(&self) -> Option<Cell<'_>> {
        as_cell(self.current.as_ref()?)
    }
}
