//! The keys and values of one JSON object, or the columns of one family, in one field.
//!
//! Layout, for each: a `u32` length and the key, then a `u32` length and the value. Lengths are little-endian, and
//! `0xFFFFFFFF` is a null, which has no bytes.

const NULL: u32 = u32::MAX;

pub fn push(out: &mut Vec<u8>, key: &[u8], value: Option<&[u8]>) {
    out.extend_from_slice(&(key.len() as u32).to_le_bytes());
    out.extend_from_slice(key);
    out.extend_from_slice(&value.map_or(NULL, |value| value.len() as u32).to_le_bytes());
    out.extend_from_slice(value.unwrap_or_default());
}

/// Takes the next key and value off `bytes`.
pub fn next<'a>(bytes: &mut &'a [u8]) -> Option<(&'a [u8], Option<&'a [u8]>)> {
    Some((part(bytes)??, part(bytes)?))
}

fn part<'a>(bytes: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?) {
        NULL => Some(None),
        len => bytes.split_off(..len as usize).map(Some),
    }
}
