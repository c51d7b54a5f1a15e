//! Patterns in which every part has one width, such as `yyyy-MM-dd HH:mm:ss`. Most that jobs use are, and text of that
//! kind is read and written by place. What does not fit is left to the walk over the parts.

use hbulk_plan::{DateField, Part};
use hbulk_wire::append_start;

use super::write::Clock;
use super::{DAY, Date, SECOND};

const MAX_LEN: usize = 24;
/// In the order of `Layout::places`, and with their widths.
const FIELDS: [(DateField, u8); 7] = [
    (DateField::Year, 4),
    (DateField::Month, 2),
    (DateField::Day, 2),
    (DateField::Hour, 2),
    (DateField::Minute, 2),
    (DateField::Second, 2),
    (DateField::Fraction, 3),
];
/// The place of a field that the pattern lacks. What is written there is cut off.
const NOWHERE: u8 = MAX_LEN as u8;
const ROOM: usize = 36;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// With `0` for each digit.
    template: [u8; ROOM],
    /// How far above the template's each byte may be.
    leeway: [u8; MAX_LEN],
    len: u8,
    places: [u8; FIELDS.len()],
}

pub(super) const ISO_DATE: Layout = Layout::of(b"0000-00-00", [0, 5, 8, NOWHERE, NOWHERE, NOWHERE, NOWHERE]);
pub(super) const ISO_TIMESTAMP: Layout = Layout::of(b"0000-00-00 00:00:00", [0, 5, 8, 11, 14, 17, NOWHERE]);
pub(super) const ISO_WITH_T: Layout = Layout::of(b"0000-00-00T00:00:00", [0, 5, 8, 11, 14, 17, NOWHERE]);

impl Layout {
    const fn of(text: &[u8], places: [u8; FIELDS.len()]) -> Layout {
        let mut layout = Layout { template: [0; ROOM], leeway: [0; MAX_LEN], len: text.len() as u8, places };
        let mut at = 0;
        while at < text.len() {
            layout.template[at] = text[at];
            layout.leeway[at] = if text[at] == b'0' { 9 } else { 0 };
            at += 1;
        }
        layout
    }

    pub(crate) fn of_pattern(parts: &[Part]) -> Option<Layout> {
        let mut text = Vec::new();
        let mut places = [NOWHERE; FIELDS.len()];
        for part in parts {
            match part {
                Part::Literal(literal) if !literal.contains(|c: char| c.is_ascii_digit()) => {
                    text.extend(literal.bytes())
                }
                &Part::Number { field, width: (least, most), .. } if least == most || field == DateField::Fraction => {
                    let index =
                        FIELDS.iter().position(|&known| known == (field, most)).filter(|&at| places[at] == NOWHERE)?;
                    places[index] = u8::try_from(text.len()).ok()?;
                    text.resize(text.len() + usize::from(most), b'0');
                }
                _ => return None,
            }
        }
        (text.len() <= MAX_LEN).then(|| Layout::of(&text, places))
    }

    /// A local time.
    #[inline(always)]
    pub(crate) fn read(&self, text: &[u8]) -> Option<i64> {
        if text.len() != usize::from(self.len) || text.len() < 8 {
            return None;
        }
        let mut digits = [0; ROOM];
        let mut misfit = 0;
        let last = text.len().min(MAX_LEN) - 8;
        for at in [0, last.min(8), last] {
            let word = |bytes: &[u8]| bytes[at..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word));
            let above = word(text) ^ word(&self.template);
            // A byte gets its top bit if it is past its leeway.
            misfit |= above | above.wrapping_add(0x7F7F_7F7F_7F7F_7F7F - word(&self.leeway));
            digits[at..at + 8].copy_from_slice(&above.to_le_bytes());
        }
        let digit = |field: usize, offset: usize| i64::from(digits[usize::from(self.places[field] % 32) + offset]);
        let pair = |field, offset| 10 * digit(field, offset) + digit(field, offset + 1);
        let or_else = |field: usize, number, absent| if self.places[field] == NOWHERE { absent } else { number };
        let date = Date::new(
            or_else(0, 100 * pair(0, 0) + pair(0, 2), 1970),
            or_else(1, pair(1, 0), 1),
            or_else(2, pair(2, 0), 1),
        );
        let (hour, minute, second) = (pair(3, 0), pair(4, 0), pair(5, 0));
        if misfit & 0x8080_8080_8080_8080 != 0 || hour >= 24 || minute >= 60 || second >= 60 {
            return None;
        }
        let milliseconds = 10 * pair(6, 0) + digit(6, 2);
        Some(date.checked()? * DAY + ((hour * 60 + minute) * 60 + second) * SECOND + milliseconds * 1000)
    }

    /// Returns whether the year has four digits. If not, it writes nothing.
    #[inline(always)]
    pub(super) fn write(&self, out: &mut Vec<u8>, clock: &Clock) -> bool {
        let Ok(year @ ..=9999) = u32::try_from(clock.get(DateField::Year)) else { return false };
        let start = out.len();
        append_start(out, &self.template, ROOM);
        let Some(text) = out.last_chunk_mut::<ROOM>() else { return false };
        let mut put = |field: usize, offset: usize, pair: u32| {
            let at = usize::from(self.places[field] % 32) + offset;
            text[at..at + 2].copy_from_slice(&PAIRS[pair as usize % PAIRS.len()]);
        };
        put(0, 0, year / 100);
        put(0, 2, year % 100);
        put(1, 0, clock.get(DateField::Month) as u32);
        put(2, 0, clock.get(DateField::Day) as u32);
        put(3, 0, clock.get(DateField::Hour) as u32);
        put(4, 0, clock.get(DateField::Minute) as u32);
        put(5, 0, clock.get(DateField::Second) as u32);
        if self.places[6] != NOWHERE {
            let milliseconds = clock.get(DateField::Fraction) as u32 / 1_000_000;
            put(6, 0, milliseconds / 10);
            put(6, 1, milliseconds % 100);
        }
        out.truncate(start + usize::from(self.len));
        true
    }
}

const PAIRS: [[u8; 2]; 128] = {
    let mut pairs = [[0; 2]; 128];
    let mut number = 0;
    while number < 100 {
        pairs[number as usize] = [b'0' + number / 10, b'0' + number % 10];
        number += 1;
    }
    pairs
};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calendar::read_pattern;

    /// A digit stands for that one of `FIELDS`.
    fn parts(pattern: &str) -> Vec<Part> {
        let part = |c: char| match c.to_digit(10).map(|index| FIELDS[index as usize]) {
            Some((field, width)) => Part::Number { field, width: (width, width), reserve: 0 },
            None => Part::Literal(c.into()),
        };
        pattern.chars().map(part).collect()
    }

    #[test]
    fn a_layout_agrees_with_the_walk_over_the_parts_also_on_damaged_text() {
        for pattern in ["0-1-2 3:4:5", "0-1-2T3:4:5.6", "012", "0123", "2/1/0", "3:4:5", "1é2 3:4"] {
            let parts = parts(pattern);
            let layout = Layout::of_pattern(&parts).unwrap();
            for step in 0..300_i64 {
                let clock = Clock::of(-62_000_000_000_000_000 + step * 1_051_357_913_579_111);
                let (mut text, mut walked) = (Vec::new(), Vec::new());
                assert!(layout.write(&mut text, &clock));
                clock.write(&mut walked, &parts, 0);
                assert_eq!(text, walked);
                for (at, byte) in
                    (0..text.len()).flat_map(|at| [text[at], b'3', b'9', b':', b'/', 0xFF].map(|byte| (at, byte)))
                {
                    let mut damaged = text.clone();
                    damaged[at] = byte;
                    assert_eq!(
                        layout.read(&damaged),
                        read_pattern(&damaged, &parts).map(|read| read.local),
                        "{damaged:?}"
                    );
                }
            }
        }
    }
}
