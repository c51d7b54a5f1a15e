//! Functions that drop or replace characters.

use hbulk_plan::Text;
use memchr::memmem;

use crate::args::Args;
use crate::error::Result;
use crate::memory::Append;
use crate::value::Value;

pub(super) fn change_case<'a>(op: Text, args: &Args<'a, '_>) -> Result<Value<'a>> {
    let bytes = args[0].bytes();
    args.memory.build(|out| {
        match op {
            Text::Upper if bytes.is_ascii() => out.extend(bytes.iter().map(u8::to_ascii_uppercase)),
            Text::Lower if bytes.is_ascii() => out.extend(bytes.iter().map(u8::to_ascii_lowercase)),
            Text::Upper => args[0].text()?.chars().flat_map(char::to_uppercase).for_each(|c| out.add_char(c)),
            Text::Lower => lower(out, args[0].text()?),
            _ => {
                for word in args[0].text()?.split_inclusive(' ') {
                    let (first, rest) = word.split_at(word.ceil_char_boundary(1));
                    let mut capital = first.chars().flat_map(char::to_uppercase);
                    capital.next().into_iter().for_each(|c| out.add_char(c));
                    capital.flat_map(char::to_lowercase).for_each(|c| out.add_char(c));
                    lower(out, rest);
                }
            }
        }
        Ok(())
    })
}

fn lower(out: &mut Vec<u8>, text: &str) {
    // Sigma is the one letter whose lower case depends on its place in the word.
    if text.contains('Σ') {
        out.extend_from_slice(text.to_lowercase().as_bytes());
    } else {
        text.chars().flat_map(char::to_lowercase).for_each(|c| out.add_char(c));
    }
}

pub(super) fn trim<'a>(op: Text, args: &Args<'a, '_>) -> Result<Value<'a>> {
    let (start, end) = (op != Text::TrimEnd, op != Text::TrimStart);
    if let &[unwanted] = args[1].bytes() {
        let mut bytes = args[0].bytes();
        while start && bytes.first() == Some(&unwanted) {
            bytes = &bytes[1..];
        }
        while end && bytes.last() == Some(&unwanted) {
            bytes = &bytes[..bytes.len() - 1];
        }
        return Ok(Value::Bytes(bytes));
    }
    let (text, set) = (args[0].text()?, args[1].text()?);
    let unwanted = |c: char| set.contains(c);
    let text = if start { text.trim_start_matches(unwanted) } else { text };
    Ok(if end { text.trim_end_matches(unwanted) } else { text }.into())
}

pub(super) fn replace<'a>(args: &Args<'a, '_>) -> Result<Value<'a>> {
    let (mut rest, old) = (args[0].bytes(), args[1].bytes());
    if old.is_empty() {
        return Ok(args[0]);
    }
    args.memory.build(|out| {
        while let Some(at) = memmem::find(rest, old) {
            out.add(&rest[..at])?;
            out.add(args[2].bytes())?;
            rest = &rest[at + old.len()..];
        }
        out.add(rest)
    })
}

pub(super) fn translate<'a>(args: &Args<'a, '_>) -> Result<Value<'a>> {
    let (text, from, to) = (args[0].text()?, args[1].text()?, args[2].text()?);
    let translated = |c| from.chars().position(|old| old == c).map_or(Some(c), |index| to.chars().nth(index));
    args.memory.build(|out| {
        text.chars().filter_map(translated).for_each(|c| out.add_char(c));
        Ok(())
    })
}

/// The arguments stand in for capitals, small letters, digits and the rest. An empty one keeps them.
pub(super) fn mask<'a>(args: &Args<'a, '_>) -> Result<Value<'a>> {
    args.memory.build(|out| {
        for c in args[0].text()?.chars() {
            let class = [c.is_uppercase(), c.is_lowercase(), c.is_numeric()].iter().position(|&is| is).unwrap_or(3);
            match args[1 + class].bytes() {
                [] => out.add_char(c),
                stand_in => out.add(stand_in)?,
            }
        }
        Ok(())
    })
}
