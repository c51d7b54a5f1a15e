//! Cells as people read them.

use hbulk_base::{Inert, counted};
use hbulk_hfile::{CellKind, Printable};

use crate::local::OwnedCell;

const MAX_VALUE_BYTES: usize = 200;

impl OwnedCell {
    /// The value or the kind of marker, with what is unusual about the self.
    pub fn content(&self, usual_timestamp: Option<i64>) -> String {
        let value = match self.kind {
            CellKind::Put if self.value.is_empty() => "(empty)".into(),
            CellKind::Put => readable(&self.value),
            marker => format!("({marker})"),
        };
        let time =
            jiff::Timestamp::from_millisecond(self.timestamp).map(|time| format!(", {time}")).unwrap_or_default();
        let remarks = [
            as_number(&self.value),
            (Some(self.timestamp) != usual_timestamp).then(|| format!("at {}{time}", self.timestamp)),
            self.ttl.map(|ttl| format!("TTL {ttl} ms")),
        ];
        remarks.into_iter().flatten().fold(value, |text, remark| format!("{text}  ({remark})"))
    }
}

fn as_text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| text.chars().all(|c| !c.is_control() || "\t\r\n".contains(c)))
}

/// The start of some bytes: text as it is, and anything else as the HBase shell prints it.
pub fn readable(bytes: &[u8]) -> String {
    let shown = match as_text(bytes) {
        Some(text) => Inert(&text[..text.floor_char_boundary(MAX_VALUE_BYTES)]).to_string(),
        None => Printable(&bytes[..bytes.len().min(MAX_VALUE_BYTES)]).to_string(),
    };
    if bytes.len() > MAX_VALUE_BYTES { format!("{shown}... ({})", counted(bytes.len(), "byte")) } else { shown }
}

/// What Java's `Bytes` would read, for a binary value of a number's width. A tiny float is most likely an integer.
fn as_number(value: &[u8]) -> Option<String> {
    let is_usual = |float: f64| (1e-12..1e24).contains(&float.abs());
    match *Some(value).filter(|value| as_text(value).is_none())? {
        [0] => Some("boolean false, or tinyint 0".into()),
        [0xFF] => Some("boolean true, or tinyint -1".into()),
        [a, b] => Some(format!("smallint {}", i16::from_be_bytes([a, b]))),
        [a, b, c, d] => {
            let float = f32::from_be_bytes([a, b, c, d]);
            let int = i32::from_be_bytes([a, b, c, d]);
            Some(if is_usual(float.into()) { format!("float {float:?}, or int {int}") } else { format!("int {int}") })
        }
        _ => {
            let long = i64::from_be_bytes(value.try_into().ok()?);
            let double = f64::from_bits(long as u64);
            Some(if is_usual(double) {
                format!("double {double:?}, or bigint {long}")
            } else {
                format!("bigint {long}")
            })
        }
    }
}
