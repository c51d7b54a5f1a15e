//! Functions of text.

mod edit;
mod like;
mod printf;
mod url;

use hbulk_plan::{Text, Type};
use memchr::memmem;

use crate::args::Args;
use crate::error::Result;
use crate::memory::Append;
use crate::value::Value;

/// Bytes that are counted in characters. In ASCII and in binary, each byte is one.
#[derive(Clone, Copy)]
struct Chars<'a> {
    bytes: &'a [u8],
    /// The same as text, if some character has several bytes.
    wide: Option<&'a str>,
}

impl<'a> Chars<'a> {
    #[inline]
    fn of(args: &Args<'a, '_>, index: usize) -> Result<Chars<'a>> {
        let bytes = args[index].bytes();
        let narrow = bytes.is_ascii() || *args.type_of(index) == Type::Binary;
        Ok(Chars { bytes, wide: if narrow { None } else { Some(args[index].text()?) } })
    }

    #[inline]
    fn len(self) -> usize {
        self.wide.map_or(self.bytes.len(), |text| text.chars().count())
    }

    /// Where character number `index` starts, or the end if there are fewer.
    #[inline]
    fn offset(self, index: i64) -> usize {
        let index = index.clamp(0, self.bytes.len() as i64) as usize;
        self.wide.map_or(index, |text| text.char_indices().nth(index).map_or(text.len(), |(offset, _)| offset))
    }
}

#[inline(never)]
pub(crate) fn apply<'a>(op: Text, args: &Args<'a, '_>) -> Result<Value<'a>> {
    let (first, second) = (args[0].bytes(), args[1].bytes());
    match op {
        Text::Concat => concat(args),
        Text::ConcatWs if args[0].is_null() => Ok(Value::Null),
        Text::ConcatWs => args.memory.build(|out| {
            let items = args.values[1..].iter().flat_map(|value| match value {
                Value::List(items) => items,
                _ => std::slice::from_ref(value),
            });
            join(out, items.copied(), first)
        }),
        Text::Length => Ok(Chars::of(args, 0)?.len().into()),
        Text::Upper | Text::Lower | Text::Initcap => edit::change_case(op, args),
        Text::Trim | Text::TrimStart | Text::TrimEnd => edit::trim(op, args),
        Text::PadStart | Text::PadEnd => pad(op == Text::PadStart, args),
        Text::Substring => substring(args),
        Text::SubstringIndex => Ok(Value::Bytes(substring_index(first, second, args[2].int()))),
        Text::SplitPart => split_part(args),
        Text::Locate => locate(args),
        Text::FindInSet => {
            Ok(second.split(|&byte| byte == b',').position(|item| item == first).map_or(0, |index| index + 1).into())
        }
        Text::Replace => edit::replace(args),
        Text::Translate => edit::translate(args),
        Text::Mask => edit::mask(args),
        Text::Repeat => {
            let times = usize::try_from(args[1].int().max(0)).unwrap_or(usize::MAX);
            let out = args.memory.bytes(first.len().saturating_mul(times))?;
            fill(out, first);
            Ok(Value::Bytes(out))
        }
        Text::Reverse => args.memory.build(|out| {
            match Chars::of(args, 0)?.wide {
                Some(text) => text.chars().rev().for_each(|c| out.add_char(c)),
                None => out.extend(first.iter().rev()),
            }
            Ok(())
        }),
        Text::Ascii => Ok(Value::Int(args[0].text()?.chars().next().map_or(0, |c| u32::from(c).into()))),
        Text::Chr if args[0].int() < 0 => Ok("".into()),
        Text::Chr => args.memory.keep(char::from(args[0].int() as u8).encode_utf8(&mut [0; 2]).as_bytes()),
        Text::StartsWith => Ok(Value::Bool(first.starts_with(second))),
        Text::EndsWith => Ok(Value::Bool(first.ends_with(second))),
        Text::Contains => Ok(Value::Bool(memmem::find(first, second).is_some())),
        Text::Like => like::matches(args[0].text()?, args[1].text()?, args[2].text()?).map(Value::Bool),
        Text::Printf => printf::convert(args),
        Text::FormatNumber => printf::format_number(args),
        Text::UrlEncode => url::encode(args),
        Text::UrlDecode => url::decode(args),
        Text::UrlPart => url::part(args),
    }
}

#[inline]
fn concat<'a>(args: &Args<'a, '_>) -> Result<Value<'a>> {
    args.memory.build(|out| args.values.iter().try_for_each(|value| out.add(value.bytes())))
}

/// Leaves out NULLs.
pub(crate) fn join<'a>(out: &mut Vec<u8>, items: impl Iterator<Item = Value<'a>>, separator: &[u8]) -> Result<()> {
    for (index, item) in items.filter_map(Value::known).enumerate() {
        if index > 0 {
            out.add(separator)?;
        }
        out.add(item.bytes())?;
    }
    Ok(())
}

/// Repeats `pattern` over all of `out`. The last copy may be cut short.
#[inline]
fn fill(out: &mut [u8], pattern: &[u8]) {
    match pattern {
        [] => {}
        [byte] => out.fill(*byte),
        _ => out.chunks_mut(pattern.len()).for_each(|chunk| chunk.copy_from_slice(&pattern[..chunk.len()])),
    }
}

fn pad<'a>(at_start: bool, args: &Args<'a, '_>) -> Result<Value<'a>> {
    let (text, wanted) = (Chars::of(args, 0)?, args[1].int());
    let padding = match args[2] {
        Value::Null => Chars { bytes: if *args.ty == Type::Binary { b"\0" } else { b" " }, wide: None },
        padding if *args.ty == Type::Binary => Chars { bytes: padding.bytes(), wide: None },
        _ => Chars::of(args, 2)?,
    };
    let Ok(missing) = usize::try_from(wanted - text.len() as i64) else {
        let fix = "pad to a greater length, or cut on purpose with substr";
        return Err(format!("{} is longer than {wanted}; {fix}", args.shown(0)).into());
    };
    let period = padding.len();
    if missing == 0 || period == 0 {
        return Ok(args[0]);
    }
    let padding_len = match padding.wide {
        None => missing,
        Some(_) => (missing / period)
            .saturating_mul(padding.bytes.len())
            .saturating_add(padding.offset((missing % period) as i64)),
    };
    let out = args.memory.bytes(padding_len.saturating_add(text.bytes.len()))?;
    let (front, back) = out.split_at_mut(if at_start { padding_len } else { text.bytes.len() });
    let (padded, copied) = if at_start { (front, back) } else { (back, front) };
    fill(padded, padding.bytes);
    copied.copy_from_slice(text.bytes);
    Ok(Value::Bytes(out))
}

fn substring<'a>(args: &Args<'a, '_>) -> Result<Value<'a>> {
    let text = Chars::of(args, 0)?;
    let start = match args[1].int() {
        position @ ..0 => text.len() as i64 + position,
        position => (position - 1).max(0),
    };
    let end = args[2].known().map_or(i64::MAX, |length| start + length.int());
    Ok(Value::Bytes(text.bytes.get(text.offset(start)..text.offset(end)).unwrap_or_default()))
}

/// Occurrences may overlap, as they do in Spark.
fn substring_index<'a>(text: &'a [u8], separator: &[u8], count: i64) -> &'a [u8] {
    if separator.is_empty() || count == 0 {
        return b"";
    }
    let mut found = text.windows(separator.len()).enumerate().filter(|(_, window)| *window == separator);
    match count {
        1.. => found.nth(count as usize - 1).map_or(text, |(at, _)| &text[..at]),
        _ => found.nth_back((-count - 1) as usize).map_or(text, |(at, _)| &text[at + separator.len()..]),
    }
}

fn split_part<'a>(args: &Args<'a, '_>) -> Result<Value<'a>> {
    let (text, separator) = (args[0].text()?, args[1].text()?);
    let index = match args[2].int() {
        0 => return Err("there is no part 0; parts count from 1, or from -1 at the end".into()),
        1 | -1 if separator.is_empty() => return Ok(args[0]),
        _ if separator.is_empty() => return Ok("".into()),
        number @ 1.. => number - 1,
        number => text.split(separator).count() as i64 + number,
    };
    Ok(usize::try_from(index).ok().and_then(|index| text.split(separator).nth(index)).unwrap_or("").into())
}

fn locate<'a>(args: &Args<'a, '_>) -> Result<Value<'a>> {
    let (wanted, text, start) = (args[0].bytes(), Chars::of(args, 1)?, args[2].int());
    if start < 1 || wanted.is_empty() {
        return Ok(Value::Int((start >= 1).into()));
    }
    let from = text.offset(start - 1);
    let position = |at: usize| text.wide.map_or(at, |text| text.char_indices().take_while(|c| c.0 < at).count()) + 1;
    Ok(memmem::find(&text.bytes[from..], wanted).map_or(0, |at| position(from + at)).into())
}
