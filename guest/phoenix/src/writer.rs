//! Writes a row as UPSERT does.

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
        let (values, key, packed, offsets, spans) = Default::default();
        Ok(RowWriter { layout, targets, values, key, packed, offsets, spans })
    }

    /// `encode` adds the bytes of the column with this index, which are none for NULL. It returns false if the column
    /// is given no value at all.
    #[inline]
    pub fn write(
        &mut self,
        out: &mut Output,
        encode: impl FnMut(usize, &Column, &mut Vec<u8>) -> Result<bool, Reject>,
    ) -> Result<(), Reject> {
        self.gather(encode)?;
        let RowWriter { layout, targets, values, key, packed, offsets, spans } = self;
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

    #[inline]
    fn gather(
        &mut self,
        mut encode: impl FnMut(usize, &Column, &mut Vec<u8>) -> Result<bool, Reject>,
    ) -> Result<(), Reject> {
        let Values { bytes, places } = &mut self.values;
        bytes.clear();
        places.clear();
        for (index, column) in self.layout.columns.iter().enumerate() {
            let start = bytes.len();
            let mut is_given = encode(index, column, bytes)?;
            if is_given && bytes.len() == start {
                match column.when_null {
                    WhenNull::Refused => {
                        return Err(format!("{} is NULL or empty, and the column is NOT NULL", column.name).into());
                    }
                    WhenNull::Skipped => is_given = false,
                    // So Phoenix does, though it then reads no NULL.
                    WhenNull::Stored => pad(&column.ty, 0, bytes),
                    WhenNull::Deleted => {}
                }
            }
            places.push(is_given.then_some(start..bytes.len()));
        }
        Ok(())
    }
}
