//! JSON values as slices of their record, so that numbers keep their own text.

use std::borrow::Cow;
use std::fmt;

use hbulk_base::Result;
use hbulk_expr::Step;
use serde::de::{DeserializeSeed, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

const MAX_DEPTH: usize = 128;

/// An object's keys, and each value's JSON text.
pub(super) type Members<'a> = Vec<(Cow<'a, str>, &'a str)>;

/// Checks the whole record, and gives its members in `members`.
pub(super) fn parse_record<'a>(record: &'a str, members: &mut Members<'a>) -> Result<(), String> {
    if record.len() > 2 * MAX_DEPTH && is_too_deep(record.as_bytes()) {
        return Err(format!("the JSON is nested more than {MAX_DEPTH} levels deep"));
    }
    parse_object(record, members).map_err(|error| {
        let text = error.to_string();
        let column = error.column();
        let what = text.rsplit_once(" at line ").map_or(&*text, |(what, _)| what);
        format!("the line is no JSON object: {what}, at byte {column}")
    })
}

fn parse_object<'a>(text: &'a str, members: &mut Members<'a>) -> serde_json::Result<()> {
    members.clear();
    let mut parser = serde_json::Deserializer::from_str(text);
    Collect(members).deserialize(&mut parser)?;
    parser.end()
}

fn is_too_deep(record: &[u8]) -> bool {
    if memchr::memchr2_iter(b'{', b'[', record).nth(MAX_DEPTH).is_none() {
        return false;
    }
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut escaped = false;
    record.iter().any(|byte| {
        match byte {
            _ if std::mem::take(&mut escaped) => {}
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_DEPTH
    })
}

/// What `steps` lead to within `value`. A key matches as it is spelt, or else in any letter case.
pub(super) fn reach<'a>(mut value: &'a str, steps: &[Step]) -> Result<Option<&'a str>, String> {
    for step in steps {
        let found = match step {
            Step::Index(index) if value.starts_with('[') => {
                let items: Vec<&RawValue> = serde_json::from_str(value).map_err(|error| error.to_string())?;
                items.get(*index).map(|item| item.get())
            }
            Step::Key(key) if value.starts_with('{') => {
                let mut members = Vec::new();
                parse_object(value, &mut members).map_err(|error| error.to_string())?;
                let mut exact = members.iter().filter(|(name, _)| name == key);
                let first = exact.next();
                if exact.any(|other| Some(other) != first) {
                    return Err(repeated(key));
                }
                first
                    .or_else(|| members.iter().find(|(name, _)| name.to_lowercase() == key.to_lowercase()))
                    .map(|(_, value)| *value)
            }
            _ => None,
        };
        let Some(inner) = found else { return Ok(None) };
        value = inner;
    }
    Ok(Some(value))
}

pub(super) fn repeated(key: &str) -> String {
    format!("the key `{key}` appears twice, with different values")
}

/// `None` for null.
#[inline]
pub(super) fn text_of(value: &str) -> Result<Option<Cow<'_, str>>, String> {
    match value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        None => Ok((value != "null").then_some(value.into())),
        Some(content) if !content.contains('\\') => Ok(Some(content.into())),
        Some(_) => match serde_json::from_str::<String>(value) {
            Ok(text) => Ok(Some(text.into())),
            Err(_) => Err("a string has half of a \\u surrogate pair, which is no character".into()),
        },
    }
}

struct Collect<'m, 'a>(&'m mut Members<'a>);

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> DeserializeSeed<'a> for Collect<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'a> Visitor<'a> for Collect<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<(), A::Error> {
        while let Some((Key(key), value)) = object.next_entry::<_, &RawValue>()? {
            self.0.push((key, value.get()));
        }
        Ok(())
    }
}
