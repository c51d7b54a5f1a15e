//! Finds the delete marker that hides a cell. The table is asked only once a cell is missing.

use hbulk_base::Result;
use hbulk_hfile::{Cell, CellKind};
use hbulk_table::as_file_cell;

use super::reader::Reader;

#[derive(Clone, Copy)]
pub(crate) struct Marker {
    pub(crate) kind: CellKind,
    pub(crate) timestamp: i64,
}

pub(crate) struct Markers<'a> {
    /// Its scan is raw.
    reader: Reader<'a>,
    /// The newest marker for the whole of the last cell's family, and for its column.
    of_family: Option<Marker>,
    of_column: Option<Marker>,
    /// That cell's row, family and qualifier.
    last: [Vec<u8>; 3],
}

impl<'a> Markers<'a> {
    pub(crate) fn new(reader: Reader<'a>) -> Markers<'a> {
        Markers { reader, of_family: None, of_column: None, last: Default::default() }
    }

    /// Cells come in HBase's order, in which a marker comes before all that it hides.
    pub(crate) fn hiding(&mut self, cell: &Cell) -> Result<Vec<Marker>> {
        let place = [cell.row, cell.family, cell.qualifier];
        if place[..2] != self.last[..2] {
            self.of_family = None;
        }
        if place != self.last {
            self.of_column = None;
            self.last = place.map(Vec::from);
        }
        self.reader.pass_to_row(cell.row)?;
        let is_due = |held: &hbulk_hbase::Cell| [held.row(), held.family(), held.qualifier()] <= place;
        while let Some(held) = self.reader.next_if(is_due)? {
            let held = as_file_cell(&held)?;
            let newest = match held.kind {
                _ if held.family != cell.family => continue,
                CellKind::DeleteFamily => &mut self.of_family,
                CellKind::DeleteColumn if held.qualifier == cell.qualifier => &mut self.of_column,
                _ => continue,
            };
            newest.get_or_insert(Marker { kind: held.kind, timestamp: held.timestamp });
        }
        let markers = self.of_family.into_iter().chain(self.of_column);
        Ok(markers.filter(|marker| marker.timestamp >= cell.timestamp).collect())
    }
}
