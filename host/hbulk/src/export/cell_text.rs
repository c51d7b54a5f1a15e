//! A line of text for each cell. Most of a line is as in an earlier one, and is spelt only once.

use hbulk_base::Result;
use hbulk_hfile::Cell;
use hbulk_table::ColumnNumbers;

use super::text::TextWriter;
use super::value::Value;

/// A table may have new qualifiers without end.
const MAX_COLUMNS: usize = 4096;

#[derive(Default)]
pub(super) struct CellText {
    /// The row and the family.
    head: Vec<u8>,
    columns: ColumnNumbers,
    /// By their numbers.
    qualifiers: Vec<Vec<u8>>,
    timestamp: Option<i64>,
    tail: Vec<u8>,
}

impl CellText {
    /// `decode` is given a field's index and its bytes. The first cell must start a family.
    #[inline(always)]
    pub(super) fn write<'c>(
        &mut self,
        cell: &Cell<'c>,
        starts_family: bool,
        decode: impl Fn(usize, &'c [u8]) -> Result<Value<'c>>,
        writer: &mut TextWriter,
    ) -> Result<()> {
        if starts_family {
            writer.fields_kept(0, &[decode(0, cell.row)?, decode(1, cell.family)?], &mut self.head);
        } else {
            writer.spelt(&self.head);
        }
        match self.qualifiers.get(self.columns.number_of(b"", cell.qualifier)) {
            Some(spelt) => writer.spelt(spelt),
            None => self.add_qualifier(decode(2, cell.qualifier)?, writer),
        }
        writer.field(3, &decode(3, cell.value)?);
        if self.timestamp.replace(cell.timestamp) == Some(cell.timestamp) {
            writer.spelt(&self.tail);
        } else {
            writer.fields_kept(4, &[Value::Integer(cell.timestamp)], &mut self.tail);
        }
        Ok(())
    }

    #[cold]
    fn add_qualifier(&mut self, qualifier: Value, writer: &mut TextWriter) {
        let mut spelt = Vec::new();
        writer.fields_kept(2, &[qualifier], &mut spelt);
        self.qualifiers.push(spelt);
        if self.qualifiers.len() == MAX_COLUMNS {
            self.qualifiers.clear();
            self.columns = ColumnNumbers::default();
        }
    }
}
