//! Dates and times as text.

use hbulk_plan::{DateField, Part, Zone};
use hbulk_wire::append;

use super::layout::{ISO_DATE, ISO_TIMESTAMP, Layout};
use super::{DAY, Date, SECOND, day_of, offset_at, to_local, weekday};
use crate::memory::Append;

/// The values of a field from its lowest on, in full. The short names are their first three letters.
pub(crate) fn names(field: DateField) -> (i64, &'static [&'static str]) {
    const MONTHS: [&str; 12] = [
        "January",
        "February",
        "March",
        "April",
        "May",
        "June",
        "July",
        "August",
        "September",
        "October",
        "November",
        "December",
    ];
    match field {
        DateField::Month => (1, &MONTHS),
        DateField::Weekday => (0, &["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]),
        DateField::Half => (0, &["AM", "PM"]),
        _ => (0, &["BC", "AD"]),
    }
}

pub(super) fn shortened(name: &str, full: bool) -> &[u8] {
    &name.as_bytes()[..if full { name.len() } else { name.len().min(3) }]
}

/// A local time, taken apart once.
pub(crate) struct Clock {
    days: i64,
    date: Date,
    second_of_day: u32,
    micros: u32,
}

impl Clock {
    #[inline(always)]
    pub(crate) fn of(local: i64) -> Clock {
        let days = day_of(local);
        let time = local.wrapping_sub(days.wrapping_mul(DAY));
        Clock { days, date: Date::of(days), second_of_day: (time / SECOND) as u32, micros: (time % SECOND) as u32 }
    }

    /// A fraction is in nanoseconds.
    #[inline(always)]
    pub(super) fn get(&self, field: DateField) -> i64 {
        let hour = || i64::from(self.second_of_day / 3600);
        match field {
            DateField::Era => (self.date.year > 0).into(),
            DateField::Year => self.date.year,
            DateField::ShortYear => self.date.year.abs() % 100,
            DateField::Quarter => (self.date.month + 2) / 3,
            DateField::Month => self.date.month,
            DateField::Day => self.date.day,
            DateField::DayOfYear => self.date.day_of_year(),
            DateField::Weekday => weekday(self.days),
            DateField::Half => hour() / 12,
            DateField::Hour => hour(),
            DateField::ClockHour => (hour() + 23) % 24 + 1,
            DateField::HalfHour => hour() % 12,
            DateField::HalfClockHour => (hour() + 11) % 12 + 1,
            DateField::Minute => (self.second_of_day / 60 % 60).into(),
            DateField::Second => (self.second_of_day % 60).into(),
            DateField::Fraction => i64::from(self.micros) * 1000,
        }
    }

    /// `offset` is in seconds.
    pub(crate) fn write(&self, out: &mut Vec<u8>, parts: &[Part], offset: i64) {
        for part in parts {
            match *part {
                Part::Number { field: DateField::Year, width, .. } => write_year(out, self.date.year, width.0.into()),
                Part::Number { field: DateField::Fraction, width, .. } => {
                    out.digits(
                        self.get(DateField::Fraction) as u64 / 10u64.pow(9 - u32::from(width.1)),
                        width.1.into(),
                    );
                }
                Part::Number { field, width, .. } => out.digits(self.get(field) as u64, width.0.into()),
                Part::Literal(ref text) => append(out, text.as_bytes()),
                Part::Name(field, full) => {
                    let (lowest, names) = names(field);
                    out.extend_from_slice(shortened(names[(self.get(field) - lowest) as usize], full));
                }
                Part::Offset { ref zero, .. } if offset == 0 => out.extend_from_slice(zero.as_bytes()),
                Part::Offset { colon, short, .. } => write_offset(out, offset, colon, short),
                Part::AnyZone => write_offset(out, offset, true, false),
                Part::Optional(ref parts) => self.write(out, parts, offset),
            }
        }
    }

    fn write_date_and_time(&self, out: &mut Vec<u8>, separator: u8) {
        write_date(out, self.days);
        for (before, field) in [(separator, DateField::Hour), (b':', DateField::Minute), (b':', DateField::Second)] {
            out.push(before);
            out.digits(self.get(field) as u64, 2);
        }
    }
}

#[inline]
fn write_year(out: &mut Vec<u8>, year: i64, width: usize) {
    match year {
        ..0 => out.push(b'-'),
        10_000.. if width == 4 => out.push(b'+'),
        _ => {}
    }
    out.digits(year.unsigned_abs(), width);
}

fn write_offset(out: &mut Vec<u8>, offset: i64, colon: bool, short: bool) {
    let minutes = offset.unsigned_abs() / 60;
    out.push(if offset < 0 { b'-' } else { b'+' });
    out.digits(minutes / 60, 2);
    if !(short && minutes.is_multiple_of(60)) {
        out.extend(colon.then_some(b':'));
        out.digits(minutes % 60, 2);
    }
}

/// By a pattern, which may have a layout.
#[inline(never)]
pub(crate) fn write_formatted(out: &mut Vec<u8>, instant: i64, zone: &Zone, parts: &[Part], layout: Option<&Layout>) {
    let offset = offset_at(zone, instant);
    let clock = Clock::of(instant.saturating_add(offset * SECOND));
    if !layout.is_some_and(|layout| layout.write(out, &clock)) {
        clock.write(out, parts, offset);
    }
}

pub(crate) fn write_date(out: &mut Vec<u8>, days: i64) {
    let date = Date::of(days);
    if ISO_DATE.write(out, &Clock { days, date, second_of_day: 0, micros: 0 }) {
        return;
    }
    write_year(out, date.year, 4);
    for number in [date.month, date.day] {
        out.push(b'-');
        out.digits(number as u64, 2);
    }
}

pub(crate) fn write_timestamp(out: &mut Vec<u8>, local: i64) {
    let clock = Clock::of(local);
    if !ISO_TIMESTAMP.write(out, &clock) {
        clock.write_date_and_time(out, b' ');
    }
    write_fraction(out, clock.micros.into());
}

/// With no zeros at the end.
pub(crate) fn write_fraction(out: &mut Vec<u8>, micros: i64) {
    if micros != 0 {
        out.push(b'.');
        out.digits(micros as u64, 6);
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}

pub(crate) fn write_for_json(out: &mut Vec<u8>, instant: i64, zone: &Zone) {
    let clock = Clock::of(to_local(zone, instant));
    clock.write_date_and_time(out, b'T');
    out.push(b'.');
    out.digits((clock.micros / 1000).into(), 3);
    match offset_at(zone, instant) {
        0 => out.push(b'Z'),
        offset => write_offset(out, offset, true, false),
    }
}
