//! Dates and times from text. Nothing rolls over, and nothing may be left unread.

use hbulk_plan::{DateField, Part, Zone};

use super::layout::{ISO_DATE, ISO_TIMESTAMP, ISO_WITH_T};
use super::write::{Clock, names, shortened};
use super::{DAY, Date, SECOND, to_instant};

pub(crate) struct Read {
    pub(crate) local: i64,
    /// In seconds, if the text has one.
    offset: Option<i64>,
}

impl Read {
    pub(crate) fn instant(&self, zone: &Zone) -> i64 {
        self.offset.map_or_else(|| to_instant(zone, self.local, None), |offset| self.local - offset * SECOND)
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    rest: &'a [u8],
    fields: [i32; DateField::Fraction as usize + 1],
    /// A bit for each field that was read.
    seen: u16,
    offset: Option<i64>,
}

/// What a cast reads: `yyyy[-M[-d[ H[:m[:s[.fraction][zone]]]]]]`, with a space or `T` before the time.
pub(crate) fn read_iso(text: &[u8]) -> Option<Read> {
    use DateField::{Day, Fraction, Hour, Minute, Month, Second, Year};
    let layout = match text.get(10) {
        None => &ISO_DATE,
        Some(b'T') => &ISO_WITH_T,
        Some(_) => &ISO_TIMESTAMP,
    };
    if let Some(local) = layout.read(text) {
        return Some(Read { local, offset: None });
    }
    let mut reader = Reader::new(text);
    reader.field(Year, (4, 4), 0)?;
    for (separators, field) in [("-", Month), ("-", Day), (" T", Hour), (":", Minute), (":", Second)] {
        if reader.rest.is_empty() || field == Second && !reader.rest.starts_with(b":") {
            break;
        }
        reader.rest.split_off_first().filter(|byte| separators.as_bytes().contains(byte))?;
        reader.field(field, (1, 2), 0)?;
    }
    if reader.get(Second).is_some() && reader.skip(b".") {
        reader.field(Fraction, (0, 9), 0)?;
    }
    if !reader.rest.is_empty() {
        reader.skip(b" ");
        reader.any_zone()?;
    }
    reader.finish()
}

pub(crate) fn read_pattern(text: &[u8], parts: &[Part]) -> Option<Read> {
    let mut reader = Reader::new(text);
    reader.parts(parts)?;
    reader.finish()
}

impl<'a> Reader<'a> {
    fn new(text: &'a [u8]) -> Reader<'a> {
        Reader { rest: text, fields: Default::default(), seen: 0, offset: None }
    }

    #[inline(always)]
    fn get(&self, field: DateField) -> Option<i64> {
        (self.seen >> field as u16 & 1 == 1).then_some(self.fields[field as usize].into())
    }

    #[inline(always)]
    fn set(&mut self, field: DateField, value: i64) -> Option<()> {
        let agrees = self.get(field).is_none_or(|old| old == value);
        self.fields[field as usize] = value as i32;
        self.seen |= 1 << field as u16;
        agrees.then_some(())
    }

    /// In any letter case.
    #[inline(always)]
    fn skip(&mut self, wanted: &[u8]) -> bool {
        if let ([only], [first, rest @ ..]) = (wanted, self.rest)
            && only == first
        {
            self.rest = rest;
            return true;
        }
        let found = self.rest.split_at_checked(wanted.len()).filter(|(start, _)| start.eq_ignore_ascii_case(wanted));
        found.map(|(_, rest)| self.rest = rest).is_some()
    }

    /// The number, and how many digits it has.
    #[inline(always)]
    fn number(&mut self, (least, most): (u8, u8), reserve: u8) -> Option<(i64, u32)> {
        let digit = |byte: &u8| i64::from(byte - b'0');
        match (most, reserve, self.rest) {
            (2, 0, [a @ b'0'..=b'9', b @ b'0'..=b'9', rest @ ..]) => {
                self.rest = rest;
                Some((10 * digit(a) + digit(b), 2))
            }
            _ => self.any_number(least, most, reserve),
        }
    }

    #[inline]
    fn any_number(&mut self, least: u8, most: u8, reserve: u8) -> Option<(i64, u32)> {
        let run =
            self.rest.iter().take(usize::from(most) + usize::from(reserve)).take_while(|b| b.is_ascii_digit()).count();
        let len = run.checked_sub(reserve.into()).filter(|&len| len >= least.into())?;
        let number = self.rest.split_off(..len)?.iter().fold(0, |number, digit| number * 10 + i64::from(digit - b'0'));
        Some((number, len as u32))
    }

    #[inline(always)]
    fn field(&mut self, field: DateField, width: (u8, u8), reserve: u8) -> Option<()> {
        let (number, len) = self.number(width, reserve)?;
        // Digits beyond the microsecond are dropped, as in Spark.
        self.set(field, if field == DateField::Fraction { number * 10i64.pow(9 - len) / 1000 * 1000 } else { number })
    }

    fn parts(&mut self, parts: &[Part]) -> Option<()> {
        for part in parts {
            match *part {
                Part::Literal(ref text) => self.skip(text.as_bytes()).then_some(())?,
                Part::Number { field, width, reserve } => self.field(field, width, reserve)?,
                Part::Name(field, full) => {
                    let (lowest, names) = names(field);
                    let index = names.iter().position(|name| self.skip(shortened(name, full)))?;
                    self.set(field, lowest + index as i64)?;
                }
                Part::Offset { ref zero, .. } if zero == "Z" && self.skip(b"Z") => self.offset = Some(0),
                Part::Offset { colon, short, .. } => {
                    let (sign, hours) = (self.sign()?, self.number((2, 2), 0)?.0);
                    let minutes = if !colon || self.skip(b":") { self.number((2, 2), 0) } else { None };
                    self.set_offset(sign, hours, minutes.or(short.then_some((0, 0)))?.0)?;
                }
                Part::AnyZone => self.any_zone()?,
                Part::Optional(ref parts) => {
                    let before = *self;
                    if self.parts(parts).is_none() {
                        *self = before;
                    }
                }
            }
        }
        Some(())
    }

    fn sign(&mut self) -> Option<i64> {
        [(b"+", 1), (b"-", -1)].into_iter().find(|(sign, _)| self.skip(*sign)).map(|(_, sign)| sign)
    }

    fn set_offset(&mut self, sign: i64, hours: i64, minutes: i64) -> Option<()> {
        self.offset = Some(sign * (hours * 60 + minutes) * 60);
        (minutes < 60 && hours * 60 + minutes <= 18 * 60).then_some(())
    }

    /// Other names are not read: CST alone stands for three zones.
    fn any_zone(&mut self) -> Option<()> {
        let named = ["UTC", "GMT", "UT", "Z"].iter().any(|name| self.skip(name.as_bytes()));
        let Some(sign) = self.sign() else { return self.set_offset(1, 0, 0).filter(|()| named) };
        let hours = self.number((1, 2), 0)?;
        let minutes = if self.skip(b":") { self.number((1, 2), 0)? } else { self.number((2, 2), 0).unwrap_or((0, 0)) };
        self.set_offset(sign, hours.0, minutes.0)
    }

    fn finish(&self) -> Option<Read> {
        use DateField::*;
        let get = |field| self.get(field);
        let year = get(Year).or(get(ShortYear).map(|year| 2000 + year)).unwrap_or(1970);
        let days = match get(DayOfYear) {
            Some(day) => Date::new(year, 1, 1).days() + day - 1,
            None => Date::new(year, get(Month).unwrap_or(1), get(Day).unwrap_or(1)).checked()?,
        };
        let in_half = || get(HalfHour).or(get(HalfClockHour)).unwrap_or(0) % 12 + 12 * get(Half).unwrap_or(0);
        let hour = get(Hour).or(get(ClockHour).map(|hour| hour % 24)).unwrap_or_else(in_half);
        let seconds = (hour * 60 + get(Minute).unwrap_or(0)) * 60 + get(Second).unwrap_or(0);
        let local = days * DAY + seconds * SECOND + get(Fraction).unwrap_or(0) / 1000;
        const PLAIN: u16 = bits([Year, Month, Day, Hour, Minute, Second, Fraction]);
        let checked = match self.seen & !PLAIN {
            0 => hour < 24 && get(Minute).unwrap_or(0) < 60 && get(Second).unwrap_or(0) < 60,
            _ => self.comes_back_from(local),
        };
        (checked && self.rest.is_empty()).then_some(Read { local, offset: self.offset })
    }

    /// A field that is out of range, or contradicts another, does not come back as it was read.
    #[inline(never)]
    fn comes_back_from(&self, local: i64) -> bool {
        use DateField::*;
        let clock = Clock::of(local);
        [Era, Year, ShortYear, Quarter, Month, Day, DayOfYear, Weekday, Half]
            .into_iter()
            .chain([Hour, ClockHour, HalfHour, HalfClockHour, Minute, Second])
            .all(|field| self.get(field).is_none_or(|read| read == clock.get(field)))
    }
}

/// As in `Reader::seen`.
const fn bits<const N: usize>(fields: [DateField; N]) -> u16 {
    let (mut bits, mut index) = (0, 0);
    while index < N {
        bits |= 1 << fields[index] as u16;
        index += 1;
    }
    bits
}
