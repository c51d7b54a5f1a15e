//! Cells as strings that NULs join, which Python makes three times as fast as JSON.
//!
//! docs/mapper-interface.md has the layout.

use std::borrow::Cow;

use crate::Error;
use crate::loose::{Loose, LooseRow, Text};

/// JSON starts with no NUL.
pub(crate) fn is_joined(answer: &[u8]) -> bool {
    answer.first() == Some(&0)
}

pub(crate) fn from_joined(answer: &[u8]) -> Result<Loose<'_>, Error> {
    let misfit = |at: usize| Error::Malformed(format!("its strings do not fit at byte {at}"));
    let is_all_valid = simdutf8::basic::from_utf8(answer).is_ok();
    let mut ends = memchr::memchr_iter(0, answer).chain([answer.len()]).skip(1);
    let mut loose = Loose::default();
    let mut start = 1;
    while let Some(tag_end) = ends.next().filter(|_| start < answer.len()) {
        let end = ends.next().ok_or_else(|| misfit(start))?;
        let (tag, string) = (&answer[start..tag_end], &answer[tag_end + 1..end]);
        let (tag, text) = match tag.strip_suffix(b"x") {
            Some(tag) => (tag, Some(Cow::Owned(hex::decode(string).map_err(|_| misfit(start))?))),
            None => (tag, (is_all_valid || str::from_utf8(string).is_ok()).then_some(Cow::Borrowed(string))),
        };
        add(&mut loose, tag, text).ok_or_else(|| misfit(start))?;
        start = end + 1;
    }
    Ok(loose)
}

#[inline(always)]
fn add<'a>(loose: &mut Loose<'a>, tag: &[u8], text: Text<'a>) -> Option<()> {
    let milliseconds = |text: Text| str::from_utf8(&text?).ok()?.parse().ok();
    match tag {
        [b'c', family @ ..] => loose.columns.push((number(family)?, text)),
        [b'r', record @ ..] => {
            let cells = loose.cells.len()..loose.cells.len();
            loose.rows.push(LooseRow { record: number(record)?, key: text, timestamp: None, ttl: None, cells });
        }
        b"t" => loose.rows.last_mut()?.timestamp = Some(milliseconds(text)?),
        b"l" => loose.rows.last_mut()?.ttl = Some(milliseconds(text)?),
        code => {
            loose.rows.last_mut()?.cells.end += 1;
            loose.cells.push((number(code)?, text));
        }
    }
    Some(())
}

#[inline(always)]
fn number(digits: &[u8]) -> Option<u32> {
    let add = |sum: u32, digit: &u8| sum.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?);
    digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(answer: &[u8], rejects: &mut Vec<(u32, String)>) -> Result<Vec<u8>, Error> {
        let answer: Vec<u8> = answer.iter().map(|&byte| if byte == b'|' { 0 } else { byte }).collect();
        Ok(from_joined(&answer)?.into_run(5, 1000, rejects)?.run)
    }

    #[test]
    fn strings_become_the_documented_run_and_a_broken_one_rejects_its_record() {
        let mut rejects = Vec::new();
        let answer = b"|c0|q|c0x|00|r1|l|0|\xED\xA0\x80|r0x|6b|t|7|0|v|6|";
        let expected = b"\x0F\0\0\0\0\0\0\0\x01\0k\x0A\0\x07\0\0\0\0\0\0\0\0\0\x01\x01v";
        assert_eq!(run(answer, &mut rejects).unwrap(), expected);
        assert_eq!(rejects.iter().map(|(record, _)| *record).collect::<Vec<_>>(), [1]);
        assert_eq!(run(b"|", &mut rejects).unwrap(), b"");
    }

    #[test]
    fn strings_that_do_not_fit_are_refused() {
        for answer in ["|r0", "|0|v", "|r|k", "|r0|k|0|v", "|r0x|k", "|r0|k|t|soon", "|l|1", "|r4294967296|k", "|?|k"] {
            assert!(matches!(run(answer.as_bytes(), &mut Vec::new()), Err(Error::Malformed(_))), "{answer}");
        }
    }
}
