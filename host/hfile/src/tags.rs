//! A cell's tags: a run of u16 length of type and payload, type byte, payload.

use crate::wire::Fields;

/// The field is a u16, but one of HBase's readers takes it as signed.
const MAX_TAGS_LEN: usize = i16::MAX as usize;
/// A label expression, the format of one, and one as text.
const VISIBILITY: [u8; 3] = [2, 4, 7];
const MOB_REFERENCE: u8 = 5;
const MOB_TABLE: u8 = 6;
const TTL: u8 = 8;

/// The tag that makes a cell expire this long after its timestamp.
pub fn ttl_tag(milliseconds: i64) -> [u8; 11] {
    let mut tag = [0, 9, TTL, 0, 0, 0, 0, 0, 0, 0, 0];
    tag[3..].copy_from_slice(&milliseconds.to_be_bytes());
    tag
}

/// The milliseconds in the first TTL tag among a cell's tags.
///
/// ```
/// use hbulk_hfile::{ttl_of, ttl_tag};
///
/// assert_eq!(ttl_of(&[&[0, 2, 70, b'x'][..], &ttl_tag(5000)].concat()), Some(5000));
/// assert_eq!(ttl_of(&[0, 2, 70, b'x']), None);
/// ```
pub fn ttl_of(tags: &[u8]) -> Option<i64> {
    find(tags, TTL)?.try_into().ok().map(i64::from_be_bytes)
}

/// Whether a cell with these tags holds the name of a MOB file in place of its value.
pub fn is_mob_pointer(tags: &[u8]) -> bool {
    find(tags, MOB_REFERENCE).is_some()
}

/// The name of the table that wrote a MOB pointer's file.
pub fn mob_table_of(tags: &[u8]) -> Option<&[u8]> {
    find(tags, MOB_TABLE)
}

/// Appends the tags that are not about MOB files.
pub fn append_without_mob_tags(tags: &[u8], out: &mut Vec<u8>) {
    for (kind, payload) in each(tags).filter(|(kind, _)| ![MOB_REFERENCE, MOB_TABLE].contains(kind)) {
        out.extend((1 + payload.len() as u16).to_be_bytes());
        out.push(kind);
        out.extend_from_slice(payload);
    }
}

pub fn has_visibility_label(tags: &[u8]) -> bool {
    each(tags).any(|(kind, _)| VISIBILITY.contains(&kind))
}

fn find(tags: &[u8], wanted: u8) -> Option<&[u8]> {
    each(tags).find(|(kind, _)| *kind == wanted).map(|(_, payload)| payload)
}

/// Types and payloads, up to the first tag that is malformed.
fn each(tags: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    let mut fields = Fields(tags);
    std::iter::from_fn(move || {
        let (len, rest) = fields.0.split_first_chunk()?;
        fields.0 = rest;
        let (kind, payload) = fields.bytes(u16::from_be_bytes(*len).into()).ok()?.split_first()?;
        Some((*kind, payload))
    })
}

/// Whether HBase can walk these tags.
pub(crate) fn are_valid(tags: &[u8]) -> bool {
    let walked: usize = each(tags).map(|(_, payload)| 3 + payload.len()).sum();
    walked == tags.len() && walked <= MAX_TAGS_LEN
}
