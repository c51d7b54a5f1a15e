//! The proleptic Gregorian calendar, and zones.
//!
//! An instant is microseconds since 1970 UTC. A local time counts the same way on the zone's own clock. The date
//! libraries end before 9999-12-31 23:59:59, which warehouses use for "never".

mod layout;
mod read;
mod write;

use std::ops::Range;

use hbulk_plan::{Unit, Zone};
pub(crate) use layout::Layout;
pub(crate) use read::{read_iso, read_pattern};
pub(crate) use write::{names, write_date, write_for_json, write_formatted, write_fraction, write_timestamp};

pub(crate) const SECOND: i64 = Unit::Second.length();
pub(crate) const DAY: i64 = Unit::Day.length();
const DAY_SECONDS: i64 = DAY / SECOND;
const DAYS_IN_400_YEARS: i64 = 146_097;
/// From 0000-03-01. A year that starts in March has its leap day at the end.
const DAYS_BEFORE_1970: i64 = 719_468;

/// The days of the years 0 to 9999.
pub(crate) const DAYS: Range<i64> = Date::new(0, 1, 1).days()..Date::new(10_000, 1, 1).days();

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Date {
    pub(crate) year: i64,
    pub(crate) month: i64,
    pub(crate) day: i64,
}

impl Date {
    pub(crate) const fn new(year: i64, month: i64, day: i64) -> Date {
        Date { year, month, day }
    }

    /// Howard Hinnant's `civil_from_days`.
    #[inline]
    pub(crate) fn of(days: i64) -> Date {
        let days = days + DAYS_BEFORE_1970;
        let (era, day) = (days.div_euclid(DAYS_IN_400_YEARS), days.rem_euclid(DAYS_IN_400_YEARS) as u32);
        let year = (day - day / 1460 + day / 36_524 - day / 146_096) / 365;
        let day = day - (365 * year + year / 4 - year / 100);
        let month = (5 * day + 2) / 153;
        let year = era * 400 + i64::from(year) + i64::from(month >= 10);
        Date::new(year, ((month + 2) % 12 + 1).into(), (day - (153 * month + 2) / 5 + 1).into())
    }

    #[inline]
    pub(crate) const fn days(self) -> i64 {
        let year = if self.month <= 2 { self.year - 1 } else { self.year };
        let (era, year) = (year.div_euclid(400), year.rem_euclid(400));
        let day = (153 * ((self.month + 9) % 12) + 2) / 5 + self.day - 1;
        era * DAYS_IN_400_YEARS + year * 365 + year / 4 - year / 100 + day - DAYS_BEFORE_1970
    }

    /// The days, if there is such a date.
    #[inline]
    pub(crate) fn checked(self) -> Option<i64> {
        let exists = (0..=9999).contains(&self.year) && (1..=12).contains(&self.month);
        (exists && (1..=self.month_length()).contains(&self.day)).then(|| self.days())
    }

    pub(crate) fn month_length(self) -> i64 {
        match self.month {
            2 => 28 + i64::from(self.year % 4 == 0 && (self.year % 100 != 0 || self.year % 400 == 0)),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        }
    }

    pub(crate) fn day_of_year(self) -> i64 {
        self.days() - Date::new(self.year, 1, 1).days() + 1
    }

    pub(crate) fn months(self) -> i64 {
        self.year * 12 + self.month - 1
    }

    /// A day that the month lacks becomes its last.
    pub(crate) fn plus_months(self, months: i64) -> Option<i64> {
        let months = self.months().checked_add(months)?;
        let first = Date::new(months.div_euclid(12), months.rem_euclid(12) + 1, 1);
        Date { day: self.day.min(first.month_length()), ..first }.checked()
    }
}

/// Monday is 0.
pub(crate) fn weekday(days: i64) -> i64 {
    (days + 3).rem_euclid(7)
}

#[inline]
pub(crate) fn day_of(local: i64) -> i64 {
    local.div_euclid(DAY)
}

/// In seconds.
#[inline]
pub(crate) fn offset_at(zone: &Zone, instant: i64) -> i64 {
    const END: i64 = Date::new(Zone::END_YEAR as i64, 1, 1).days() * DAY_SECONDS;
    if zone.changes.is_empty() {
        return zone.first.into();
    }
    let mut second = instant.div_euclid(SECOND);
    if second >= END {
        second -= DAY_SECONDS * days_from_twin(Date::of(second / DAY_SECONDS).year);
    }
    let passed = match zone.changes.last() {
        Some(last) if last.0 > second => zone.changes.partition_point(|change| change.0 <= second),
        _ => zone.changes.len(),
    };
    zone.changes[..passed].last().map_or(zone.first, |change| change.1).into()
}

/// How long after a listed year with the same calendar this one starts.
#[cold]
fn days_from_twin(year: i64) -> i64 {
    let start = |year| Date::new(year, 1, 1).days();
    let calendar = |year| (weekday(start(year)), start(year + 1) - start(year));
    let end = i64::from(Zone::END_YEAR);
    (end - 28..end).find(|&twin| calendar(twin) == calendar(year)).map_or(0, |twin| start(year) - start(twin))
}

#[inline]
pub(crate) fn to_local(zone: &Zone, instant: i64) -> i64 {
    instant.saturating_add(offset_at(zone, instant) * SECOND)
}

/// As in Java, a skipped time moves forward, and a repeated one takes the `preferred` offset or else the earlier.
#[inline]
pub(crate) fn to_instant(zone: &Zone, local: i64, preferred: Option<i64>) -> i64 {
    let instant = |offset: i64| local.saturating_sub(offset * SECOND);
    if zone.changes.is_empty() {
        return instant(zone.first.into());
    }
    let holds = |offset: &i64| offset_at(zone, instant(*offset)) == *offset;
    let before = offset_at(zone, local.saturating_sub(DAY));
    let after = || Some(offset_at(zone, local.saturating_add(DAY))).filter(holds);
    instant(preferred.filter(holds).or(Some(before).filter(holds)).or_else(after).unwrap_or(before))
}
