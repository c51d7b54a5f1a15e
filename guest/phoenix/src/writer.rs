//! Writes a row as UPSERT does.

use std::ops::Range;

use hbulk_sdk::{Output, Reject, Setup};
use hbulk_wire::append_start;
use hbulk_wire::batch::Span;

use crate::layout::{Column, Content, Layout, Values, WhenNull};
use crate::value::{Datum, decode, pad};
use crate::{key, packed};

#[derive(Debug)]
pub struct RowWriter {
    layout: Layout,
    /// By cell.
    targets: Vec<hbulk_sdk::Column>,
    values: Values,
    column_start: usize,
    /// These are kept only for their memory.
    key: Vec<u8>,
    packed: Vec<u8>,
    offsets: Vec<i64>,
    spans: Vec<(hbulk_sdk::Column, Span)>,
}

impl RowWriter {
    pub fn new(layout: Layout, setup: &mut Setup) -> Result<RowWriter, String> {
        let mut targets = Vec::new();
        for cell in &layout.cells {
            targets.push(setup.column(setup.family(&cell.family)?, cell.qualifier.clone()));
        }
        let values = Values { bytes: Vec::new(), places: vec![None; layout.columns.len()] };
        let (column_start, key, packed, offsets, spans) = Default::default();
        Ok(RowWriter { layout, targets, values, column_start, key, packed, offsets, spans })
    }

    /// Begins a row, and gives the indexes of its columns. One that is not ended is given no value.
    #[inline(always)]
    pub fn start(&mut self) -> Range<usize> {
        self.values.bytes.clear();
        self.values.places.fill(None);
        self.column_start = 0;
        0..self.values.places.len()
    }

    /// With the buffer to which its bytes are to be added. They are none for NULL.
    #[inline(always)]
    pub fn column(&mut self, index: usize) -> (&Column, &mut Vec<u8>) {
        (&self.layout.columns[index], &mut self.values.bytes)
    }

    #[inline(always)]
    pub fn end_column(&mut self, index: usize) -> Result<(), Reject> {
        if self.values.bytes.len() == self.column_start && !self.takes_null(index)? {
            return Ok(());
        }
        let end = self.values.bytes.len();
        self.values.places[index] = Some(std::mem::replace(&mut self.column_start, end)..end);
        Ok(())
    }

    /// False if it counts as no value.
    #[inline(never)]
    fn takes_null(&mut self, index: usize) -> Result<bool, Reject> {
        let column = &self.layout.columns[index];
        match column.when_null {
            WhenNull::Refused => {
                return Err(format!("{} is NULL or empty, and the column is NOT NULL", column.name).into());
            }
            WhenNull::Skipped => return Ok(false),
            // So Phoenix does, though it then reads no NULL.
            WhenNull::Stored => pad(&column.ty, 0, &mut self.values.bytes),
            WhenNull::Deleted => {}
        }
        Ok(true)
    }

    /// Ends the row.
    #[inline(never)]
    pub fn write(&mut self, out: &mut Output) -> Result<(), Reject> {
        let RowWriter { layout, targets, values, key, packed, offsets, spans, .. } = self;
        key::write(layout, values, key).map_err(|(column, why)| format!("{} {why}", column.name))?;
        let mut row = out.row(&key[..])?;
        if let Some(column) = layout.row_timestamp
            && let Some(Datum::Int(millis) | Datum::Time { millis, .. }) =
                decode(&layout.columns[column].ty, values.or_default(column, layout))
        {
            row.timestamp(millis).map_err(|reject| format!("{}: {}", layout.columns[column].name, reject.0))?;
        }

        spans.clear();
        for (cell, &target) in layout.cells.iter().zip(&*targets) {
            let start = values.bytes.len();
            match &cell.content {
                Content::Column(column) => match values.places[*column].clone() {
                    Some(place) if !place.is_empty() || layout.columns[*column].when_null == WhenNull::Stored => {
                        spans.push((target, Span::between(place.start, place.end)));
                    }
                    Some(_) if layout.writes_markers => {
                        row.put_spans(&values.bytes, spans);
                        spans.clear();
                        row.delete(target);
                    }
                    _ => {}
                },
                Content::Constant(bytes) => {
                    hbulk_wire::append(&mut values.bytes, bytes);
                    spans.push((target, Span::between(start, values.bytes.len())));
                }
                Content::Packed(columns) => {
                    packed.clear();
                    packed::write(columns.iter().map(|column| values.to_pack((*column)?, layout)), offsets, packed);
                    hbulk_wire::append(&mut values.bytes, packed);
                    spans.push((target, Span::between(start, values.bytes.len())));
                }
            }
        }
        append_start(&mut values.bytes, &[0; 32], 32);
        row.put_spans(&values.bytes, spans);
        Ok(())
    }
}
