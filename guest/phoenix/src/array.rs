//! Arrays. Items of a fixed width simply follow each other. For others the layout is, big-endian:
//!
//! ```text
//! array  = (nulls? item 00)*, 00 00, offset*, i32 where the offsets start, i32 count, 01
//! nulls  = 00, 01 for every 255 of them, and 256 - n for the other n
//! offset = i16, less 32767. Or i32 if the last is above 65534, and the count is then negative
//! ```
//!
//! The offset of a NULL is where the item before it ends. In a descending key, the items and the zeros after them are
//! inverted.

use hbulk_wire::append;

use crate::types::DataType;
use crate::value::Unfit;

const VERSION: u8 = 1;
const SHORT_BIAS: i64 = i16::MAX as i64;

/// Takes the items one by one.
#[derive(Debug, Default)]
pub struct Builder {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Builder {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    /// `write` gives the item's bytes, which are none for NULL.
    pub fn push<E>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<(), E>) -> Result<(), E> {
        write(&mut self.bytes)?;
        self.ends.push(self.bytes.len());
        Ok(())
    }

    /// An array with no item gives no bytes, which is NULL.
    pub fn write(&self, ty: &DataType, out: &mut Vec<u8>) -> Result<(), Unfit> {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        let items = starts.zip(&self.ends).map(|(start, &end)| &self.bytes[start..end]);
        match ty.item().width() {
            Some(width) if width * self.ends.len() != self.bytes.len() => return Err("has a NULL, which cannot be in"),
            Some(_) => append(out, &self.bytes),
            None => write_varying(items, 0, out),
        }
        Ok(())
    }
}

/// `mask` is FF for a descending key.
pub(crate) fn write_varying<'a>(items: impl Iterator<Item = &'a [u8]>, mask: u8, out: &mut Vec<u8>) {
    let start = out.len();
    let mut offsets = Vec::new();
    let mut nulls = 0;
    for item in items {
        if !item.is_empty() && nulls > 0 {
            out.push(0);
            out.resize(out.len() + nulls / 255, 1);
            out.extend((nulls % 255 > 0).then_some((256 - nulls % 255) as u8));
        }
        offsets.push((out.len() - start) as i64);
        nulls = if item.is_empty() { nulls + 1 } else { 0 };
        if !item.is_empty() {
            out.extend(item.iter().chain(&[0]).map(|byte| byte ^ mask));
        }
    }
    let Some(&last) = offsets.last() else { return };
    out.extend([mask; 2]);
    write_end(&offsets, (last <= 2 * SHORT_BIAS).then_some(SHORT_BIAS), VERSION, start, out);
}

/// From the offsets on. With a `bias` they are short. The whole starts at `start`.
pub(crate) fn write_end(offsets: &[i64], bias: Option<i64>, version: u8, start: usize, out: &mut Vec<u8>) {
    let place = (out.len() - start) as i32;
    for &offset in offsets {
        match bias {
            Some(bias) => out.extend(((offset - bias) as i16).to_be_bytes()),
            None => out.extend((offset as i32).to_be_bytes()),
        }
    }
    let count = offsets.len() as i32;
    out.extend([place, if bias.is_some() { count } else { -count }].map(i32::to_be_bytes).as_flattened());
    out.push(version);
}

/// Gives what comes before the offsets, and those. `None` if the end is damaged, or of another version.
pub(crate) fn read_end(bytes: &[u8], bias: i64, version: u8) -> Option<(&[u8], impl Iterator<Item = i64> + Clone)> {
    let (rest, count) = bytes.strip_suffix(&[version])?.split_last_chunk()?;
    let (rest, place) = rest.split_last_chunk()?;
    let (body, offsets) = rest.split_at_checked(usize::try_from(i32::from_be_bytes(*place)).ok()?)?;
    let count = i32::from_be_bytes(*count);
    let width = if count < 0 { 4 } else { 2 };
    let offset = move |bytes: &[u8]| match *bytes {
        [a, b, c, d] => i32::from_be_bytes([a, b, c, d]).into(),
        _ => i64::from(i16::from_be_bytes([bytes[0], bytes[1]])) + bias,
    };
    let is_whole = offsets.len() as u64 == u64::from(count.unsigned_abs()) * width as u64;
    is_whole.then(|| (body, offsets.chunks_exact(width).map(offset)))
}

/// Each item's bytes, which are none for NULL. `None` if `bytes` are no array of this type.
pub fn items<'a>(ty: &DataType, bytes: &'a [u8]) -> Option<Vec<&'a [u8]>> {
    match ty.item().width() {
        Some(width) => bytes.len().is_multiple_of(width).then(|| bytes.chunks(width).collect()),
        None => read_varying(bytes),
    }
}

/// The items are as they are stored, so perhaps inverted.
pub(crate) fn read_varying(bytes: &[u8]) -> Option<Vec<&[u8]>> {
    let (body, offsets) = read_end(bytes, SHORT_BIAS, VERSION)?;
    let offsets: Vec<_> = offsets.map(|offset| usize::try_from(offset).ok()).collect::<Option<_>>()?;
    let end = body.len().checked_sub(2)?;
    let mut nulls = 0;
    let mut items = Vec::with_capacity(offsets.len());
    for (index, &start) in offsets.iter().enumerate() {
        let stretch = body.get(start..offsets.get(index + 1).copied().unwrap_or(end))?;
        // The last of some NULLs is followed by their count. An item can only look like that if it is bytes.
        let count = nulls + 1;
        let has_length_of_count = stretch.len() == 1 + usize::div_ceil(count, 255);
        let ends_as_count = stretch.last() == Some(&if count % 255 == 0 { 1 } else { (256 - count % 255) as u8 });
        let is_null = stretch.is_empty() || has_length_of_count && stretch[0] == 0 && ends_as_count;
        nulls = if stretch.is_empty() { count } else { 0 };
        items.push(if is_null { &[][..] } else { &stretch[..stretch.len() - 1] });
    }
    Some(items)
}
