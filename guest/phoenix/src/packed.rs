//! A family's columns in one cell, which Phoenix calls SINGLE_CELL_ARRAY_WITH_OFFSETS.
//!
//! Layout: `x`, the values, and then the end of an array, with the version 3 and no bias. A column that was given no
//! value has its offset negated.

use hbulk_wire::append;

use crate::array::{read_end, write_end};

const VERSION: u8 = 3;

/// `offsets` is kept only for its memory.
pub(crate) fn write<'a>(values: impl Iterator<Item = Option<&'a [u8]>>, offsets: &mut Vec<i64>, out: &mut Vec<u8>) {
    let start = out.len();
    offsets.clear();
    offsets.push(0);
    out.push(b'x');
    for value in values {
        let offset = (out.len() - start) as i64;
        offsets.push(if value.is_some() { offset } else { -offset });
        append(out, value.unwrap_or_default());
    }
    let is_short = offsets.last().is_some_and(|&last| i16::try_from(last).is_ok());
    write_end(offsets, is_short.then_some(0), VERSION, start, out);
}

/// Gives `take` each value's place and its bytes, unless it is absent. `None` if the cell is damaged.
pub(crate) fn read<'a>(cell: &'a [u8], mut take: impl FnMut(usize, &'a [u8])) -> Option<()> {
    let (body, offsets) = read_end(cell, 0, VERSION)?;
    let ends = offsets.clone().skip(2).map(|offset| offset.unsigned_abs() as usize).chain([body.len()]);
    for (place, (start, end)) in offsets.skip(1).zip(ends).enumerate() {
        if let Ok(start) = usize::try_from(start) {
            take(place, body.get(start..end)?);
        }
    }
    Some(())
}
