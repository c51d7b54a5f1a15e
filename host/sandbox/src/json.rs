//! Batches and cells as JSON, for guests that are interpreted.
//!
//! An interpreter takes microseconds to slice or encode one value, and its native JSON code a tenth of that. So such a
//! guest gets its values as JSON and answers in JSON, in any order, and the host makes a run of the answer.
//! docs/mapper-interface.md has the layouts.

use std::fmt;

use hbulk_wire::append;
use hbulk_wire::batch::Span;
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::loose::{Loose, LooseRow, Text};
use crate::{Batch, Error, Kind};

/// `kinds` are those of the fields that are read.
pub(crate) fn batch_as_json(batch: &Batch, kinds: &[Kind]) -> Batch {
    let mut data = Vec::with_capacity(batch.data.len() + batch.spans.len() / 2);
    let known_text = text_at_start(&batch.data);
    for (span, kind) in batch.spans.as_chunks().0.iter().zip(kinds.iter().cycle()) {
        data.push(if data.is_empty() { b'[' } else { b',' });
        let span = Span::from_bytes(*span);
        let as_text = known_text.get(span.start as usize..).and_then(|rest| rest.get(..span.len as usize));
        let text = match (span.get(&batch.data), kind) {
            (Some(value), Kind::Text | Kind::Decimal | Kind::Json) if as_text.is_some() && !needs_escapes(value) => {
                data.push(b'"');
                append(&mut data, value);
                data.push(b'"');
                continue;
            }
            (value, Kind::Text | Kind::Decimal | Kind::Json) => value.map(String::from_utf8_lossy),
            (value, _) => value.map(|value| hex::encode(value).into()),
        };
        serde_json::to_writer(&mut data, &text).expect("a Vec takes any text");
    }
    data.extend_from_slice(if data.is_empty() { b"[]" } else { b"]" });
    Batch { count: batch.count, spans: Vec::new(), data }
}

/// Lines come first in a batch, and numbers such as `_line` after them.
fn text_at_start(data: &[u8]) -> &str {
    let up_to_fault = |fault: simdutf8::compat::Utf8Error| simdutf8::basic::from_utf8(&data[..fault.valid_up_to()]);
    simdutf8::compat::from_utf8(data).or_else(up_to_fault).unwrap_or_default()
}

#[inline]
fn needs_escapes(text: &[u8]) -> bool {
    text.iter().fold(false, |any, &byte| any | (byte < 0x20) | (byte == b'"') | (byte == b'\\'))
}

/// A string's UTF-8, or the bytes of `["hex"]`.
struct Bytes<'a>(Text<'a>);

struct JsonRow<'a> {
    row: LooseRow<'a>,
    cells: Vec<(u32, Text<'a>)>,
}

#[derive(Deserialize)]
struct Answer<'a>(#[serde(borrow)] Vec<(u32, Bytes<'a>)>, #[serde(borrow)] Vec<JsonRow<'a>>);

pub(crate) fn from_json(json: &[u8]) -> Result<Loose<'_>, Error> {
    let malformed = |why| Error::Malformed(crate::guest::shortened(format!("its JSON does not fit: {why}")));
    let Answer(columns, rows) = serde_json::from_slice(json).map_err(malformed)?;
    let mut loose =
        Loose { columns: columns.into_iter().map(|(family, name)| (family, name.0)).collect(), ..Loose::default() };
    for JsonRow { row, cells } in rows {
        loose.rows.push(LooseRow { cells: loose.cells.len()..loose.cells.len() + cells.len(), ..row });
        loose.cells.extend(cells);
    }
    Ok(loose)
}

impl<'de: 'a, 'a> Deserialize<'de> for Bytes<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(BytesVisitor)
    }
}

struct BytesVisitor;

impl<'a> Visitor<'a> for BytesVisitor {
    type Value = Bytes<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string, or hex digits in a list")
    }

    fn visit_borrowed_bytes<E>(self, text: &'a [u8]) -> Result<Bytes<'a>, E> {
        Ok(Bytes((text.is_ascii() || str::from_utf8(text).is_ok()).then_some(text.into())))
    }

    fn visit_bytes<E>(self, text: &[u8]) -> Result<Bytes<'a>, E> {
        Ok(Bytes(str::from_utf8(text).is_ok().then(|| text.to_vec().into())))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Bytes<'a>, A::Error> {
        let digits: &str = next(&mut list)?;
        hex::decode(digits).map(|bytes| Bytes(Some(bytes.into()))).map_err(de::Error::custom)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for JsonRow<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(RowVisitor)
    }
}

struct RowVisitor;

impl<'a> Visitor<'a> for RowVisitor {
    type Value = JsonRow<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a row")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<JsonRow<'a>, A::Error> {
        // JavaScript's numbers are too narrow for every timestamp, so these are digits in a string.
        let number = |digits: Option<&str>| digits.map(str::parse).transpose().map_err(de::Error::custom);
        let (record, Bytes(key)) = (next(&mut list)?, next(&mut list)?);
        let (timestamp, ttl) = (number(next(&mut list)?)?, number(next(&mut list)?)?);
        let mut cells = Vec::new();
        while let Some(code) = list.next_element()? {
            cells.push((code, next::<Bytes, _>(&mut list)?.0));
        }
        Ok(JsonRow { row: LooseRow { record, key, timestamp, ttl, cells: 0..0 }, cells })
    }
}

fn next<'a, T: Deserialize<'a>, A: SeqAccess<'a>>(list: &mut A) -> Result<T, A::Error> {
    list.next_element()?.ok_or_else(|| de::Error::custom("a list is too short"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_that_does_not_fit_is_refused_and_a_broken_string_rejects_its_record() {
        let run = |json: &str, rejects: &mut Vec<_>| Ok(from_json(json.as_bytes())?.into_run(5, 1000, rejects)?.run);
        for json in ["", "[[], [[0]]]", r#"[[], [[0, "k", null, null, 0, "v"]]]"#, r#"[[[0, ["xy"]]], []]"#] {
            assert!(matches!(run(json, &mut Vec::new()), Err(Error::Malformed(_))), "{json}");
        }
        let repeated = format!(r#"[[[0, "q"]], [[0, "{}", null, null{}]]]"#, "k".repeat(100), r#", 0, """#.repeat(10));
        assert!(matches!(run(&repeated, &mut Vec::new()), Err(Error::TooMuchOutput(1000))));

        let mut rejects = Vec::new();
        let json = r#"[[[0, "q"]], [[1, "l", null, null, 0, "\ud800"], [0, ["6b"], null, null, 0, "v"]]]"#;
        assert_eq!(run(json, &mut rejects).unwrap(), b"\x04\0\0\0\0\0\0\0\x01\0k\0\0\x01v");
        assert_eq!(rejects.iter().map(|(record, _)| *record).collect::<Vec<_>>(), [1]);
    }
}
