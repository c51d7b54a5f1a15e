//! Reaches into JSON text, and writes it. Numbers keep the text that they have.

use std::fmt;

use hbulk_plan::{Json, JsonStep, Tool, Type};
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::args::Args;
use crate::error::Result;
use crate::excerpt::quoted;
use crate::memory::{Append, Memory};
use crate::value::Value;
use crate::{calendar, codec, show};

#[inline(never)]
pub(crate) fn apply<'a>(op: Json, args: &Args<'a, '_>) -> Result<Value<'a>> {
    let memory = args.memory;
    if op == Json::Write {
        return memory.build(|out| write(out, args[0], args.type_of(0), args));
    }
    let json = valid(args[0], args)?;
    let found = match (op, args[1]) {
        (Json::Keys, _) if !json.starts_with('{') => return Err(not_a("a JSON object", args[0], args)),
        (Json::Keys, _) => {
            let mut keys = memory.list();
            members(json, &mut |key, _| keys.push(to_value(key, memory)?))?;
            return Ok(keys.finish());
        }
        (Json::Member, Value::Int(index)) => follow(json, &[JsonStep::Index(index as u64)], false, memory)?,
        (Json::Member, key) => member(json, key.text()?, false, memory)?,
        _ => {
            let Tool::JsonPath(path) = args.tool(1) else { unreachable!("the host put a path here") };
            match path.iter().position(|step| *step == JsonStep::All) {
                Some(at) => return every(json, &path[..at], &path[at + 1..], memory),
                None => follow(json, path, op == Json::Reach, memory)?,
            }
        }
    };
    found.map_or(Ok(Value::Null), |json| to_value(json, memory))
}

/// The items of a JSON array, as text.
pub(crate) fn items<'a>(text: Value<'a>, args: &Args<'a, '_>) -> Result<Value<'a>> {
    let json = valid(text, args)?;
    if !json.starts_with('[') {
        return if json == "null" { Ok(Value::Null) } else { Err(not_a("a JSON array", text, args)) };
    }
    let mut items = args.memory.list();
    members(json, &mut |_, item| items.push(to_value(item, args.memory)?))?;
    Ok(items.finish())
}

type Entry<'e> = &'e mut dyn FnMut(&[u8], Option<&[u8]>) -> Result<()>;

/// Visits the keys and values of a JSON object, as text.
pub(crate) fn entries<'a>(object: Value<'a>, memory: &'a Memory, visit: Entry) -> Result<()> {
    let json = object.text()?.trim_ascii();
    if !json.starts_with('{') {
        return Err(format!("{} is not a struct, a map or a JSON object", quoted(object.bytes())).into());
    }
    members(json, &mut |key, value| {
        let value = to_value(value, memory)?.known();
        visit(to_value(key, memory)?.bytes(), value.as_ref().map(Value::bytes))
    })
}

/// Without the spaces around it. `None` if it is no JSON.
pub(crate) fn checked(text: &str) -> Option<&str> {
    serde_json::from_str::<&RawValue>(text).ok().map(RawValue::get)
}

fn valid<'a>(text: Value<'a>, args: &Args) -> Result<&'a str> {
    checked(text.text()?).ok_or_else(|| not_a("JSON", text, args))
}

#[cold]
fn not_a(wanted: &str, text: Value, args: &Args) -> hbulk_sdk::Reject {
    args.fail(|| format!("{} is not {wanted}; try() gives NULL instead", quoted(text.bytes())))
}

type Visit<'v, 'a> = &'v mut dyn FnMut(&'a str, &'a str) -> Result<()>;

/// Visits the keys and values of an object, or the items of an array, each as JSON.
pub(crate) fn members<'a>(json: &'a str, visit: Visit<'_, 'a>) -> Result<()> {
    struct Members<'v, 'a>(Visit<'v, 'a>);

    impl<'a> Visitor<'a> for Members<'_, 'a> {
        type Value = Result<()>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("an object or an array")
        }

        fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> std::result::Result<Result<()>, A::Error> {
            let mut outcome = Ok(());
            while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
                outcome = outcome.and_then(|()| self.0(key.get(), value.get()));
            }
            Ok(outcome)
        }

        fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> std::result::Result<Result<()>, A::Error> {
            let mut outcome = Ok(());
            while let Some(item) = items.next_element::<&RawValue>()? {
                outcome = outcome.and_then(|()| self.0("", item.get()));
            }
            Ok(outcome)
        }
    }

    let mut reader = serde_json::Deserializer::from_str(json);
    match json.as_bytes().first() {
        Some(b'{') => reader.deserialize_map(Members(visit))??,
        Some(b'[') => reader.deserialize_seq(Members(visit))??,
        _ => return Ok(()),
    }
    Ok(reader.end()?)
}

/// With `any_case`, a key in another letter case will do if none matches exactly.
fn member<'a>(json: &'a str, wanted: &str, any_case: bool, memory: &'a Memory) -> Result<Option<&'a str>> {
    let (mut exact, mut similar) = (None, None);
    if json.starts_with('{') {
        members(json, &mut |key, value| {
            let key = to_value(key, memory)?;
            if key.bytes() == wanted.as_bytes() {
                exact.get_or_insert(value);
            } else if any_case && is_alike(key.text()?, wanted) {
                similar.get_or_insert(value);
            }
            Ok(())
        })?;
    }
    Ok(exact.or(similar))
}

/// In any letter case.
#[inline]
pub(crate) fn is_alike(a: &str, b: &str) -> bool {
    if a.is_ascii() && b.is_ascii() {
        return a.eq_ignore_ascii_case(b);
    }
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

fn follow<'a>(mut json: &'a str, path: &[JsonStep], any_case: bool, memory: &'a Memory) -> Result<Option<&'a str>> {
    for step in path {
        let mut found = None;
        match step {
            JsonStep::Key(key) => found = member(json, key, any_case, memory)?,
            JsonStep::Index(wanted) if json.starts_with('[') => {
                let mut index = 0;
                members(json, &mut |_, item| {
                    found = found.or((index == *wanted).then_some(item));
                    index += 1;
                    Ok(())
                })?;
            }
            _ => {}
        }
        let Some(inner) = found else { return Ok(None) };
        json = inner;
    }
    Ok(Some(json))
}

/// What `after` finds in each item of the array at `before`. Spark makes an array only of two or more.
fn every<'a>(json: &'a str, before: &[JsonStep], after: &[JsonStep], memory: &'a Memory) -> Result<Value<'a>> {
    let Some(array) = follow(json, before, false, memory)?.filter(|json| json.starts_with('[')) else {
        return Ok(Value::Null);
    };
    let mut count = 0;
    let all = memory.build(|out| {
        members(array, &mut |_, item| {
            if let Some(found) =
                follow(item, after, false, memory)?.filter(|&found| found != "null" || after.is_empty())
            {
                out.push(if count == 0 { b'[' } else { b',' });
                write_compact(out, found);
                count += 1;
            }
            Ok(())
        })?;
        out.add(b"]")
    })?;
    Ok(match all.bytes() {
        [_, only @ .., _] if count == 1 => Value::Bytes(only),
        _ if count == 0 => Value::Null,
        _ => all,
    })
}

/// A string gives its text, and an object or an array its JSON.
pub(crate) fn to_value<'a>(json: &'a str, memory: &'a Memory) -> Result<Value<'a>> {
    struct Unescaped<'a>(&'a Memory);

    impl<'a> Visitor<'_> for Unescaped<'a> {
        type Value = Result<Value<'a>>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a string")
        }

        fn visit_str<E>(self, text: &str) -> std::result::Result<Self::Value, E> {
            Ok(self.0.keep(text.as_bytes()))
        }
    }

    match json.as_bytes() {
        b"null" => Ok(Value::Null),
        [b'"', text @ .., b'"'] if !text.contains(&b'\\') => Ok(Value::Bytes(text)),
        [b'"', ..] => serde_json::Deserializer::from_str(json).deserialize_str(Unescaped(memory))?,
        [b'{' | b'[', ..] => memory.build(|out| {
            write_compact(out, json);
            Ok(())
        }),
        _ => Ok(json.into()),
    }
}

fn write_compact(out: &mut Vec<u8>, json: &str) {
    let (mut in_string, mut escaped) = (false, false);
    out.extend(json.bytes().filter(|&byte| {
        in_string ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        in_string || !byte.is_ascii_whitespace()
    }));
}

/// As Spark's `to_json`, which leaves out the NULL fields of a struct.
fn write(out: &mut Vec<u8>, value: Value, ty: &Type, args: &Args) -> Result<()> {
    let string = |out: &mut Vec<u8>, text: &str| Ok(serde_json::to_writer(out, text)?);
    match (value, ty) {
        (Value::Bytes(_), Type::Text) => string(out, value.text()?),
        (Value::Bytes(bytes), Type::Binary) => string(out, codec::base64(bytes, args.memory)?.text()?),
        (Value::Int(instant), Type::Timestamp) => {
            out.push(b'"');
            calendar::write_for_json(out, instant, args.zone);
            out.add(b"\"")
        }
        (Value::List(items), _) => {
            let [open, close] = *if matches!(ty, Type::Array(_)) { b"[]" } else { b"{}" };
            out.push(open);
            let start = out.len();
            for (index, &item) in items.iter().enumerate() {
                let is_map = matches!(ty, Type::Map(..));
                if item.is_null() && matches!(ty, Type::Struct(_)) {
                    continue;
                }
                if out.len() > start {
                    out.add(if is_map && index % 2 == 1 { b":" } else { b"," })?;
                }
                if let Type::Struct(fields) = ty {
                    string(out, &fields[index].0)?;
                    out.push(b':');
                }
                if is_map && index % 2 == 0 {
                    string(out, args.memory.build(|key| show::write(key, item, ty.item(0), args.zone))?.text()?)?;
                } else {
                    write(out, item, ty.item(index), args)?;
                }
            }
            out.add(&[close])
        }
        _ => {
            let is_string = matches!(ty, Type::Date | Type::Interval(..)) || !value.float().is_finite();
            let quote: &[u8] = if is_string && !value.is_null() { b"\"" } else { b"" };
            out.add(quote)?;
            show::write(out, value, ty, args.zone)?;
            out.add(quote)
        }
    }
}
