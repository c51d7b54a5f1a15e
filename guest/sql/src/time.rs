//! Functions of dates and timestamps. A result outside the years 0 to 9999 rejects the record.

use hbulk_plan::{DateField, Rounding, Time, Tool, Type, Unit, Zone};

use crate::args::Args;
use crate::calendar::{
    self, DAY, DAYS, Date, SECOND, day_of, offset_at, read_iso, read_pattern, to_instant, to_local, weekday,
    write_formatted,
};
use crate::error::Result;
use crate::parse::{parse_int, trimmed};
use crate::value::{Value, fits};

#[inline(never)]
pub(crate) fn apply<'a>(op: Time, args: &Args<'a, '_>, now: i64) -> Result<Value<'a>> {
    let (first, second, zone) = (args[0].int(), args[1].int(), args.zone);
    let other_zone = || {
        let Tool::Zone(zone) = args.tool(1) else { unreachable!("the host put a zone here") };
        zone
    };
    let result = match op {
        Time::Now => now.checked_mul(1000),
        Time::Format => {
            let (parts, layout) = args.pattern(1);
            return args.memory.build(|out| {
                write_formatted(out, first, zone, parts, layout);
                Ok(())
            });
        }
        Time::Parse => {
            let fix = "try_to_timestamp gives NULL instead";
            let reason = || format!("{} does not fit the pattern, or is no real date and time; {fix}", args.shown(0));
            Some(read_pattern(args[0].bytes(), args.pattern(1).0).ok_or_else(|| args.fail(reason))?.instant(zone))
        }
        Time::Year => Some(Date::of(first).year),
        Time::Month => Some(Date::of(first).month),
        Time::Day => Some(Date::of(first).day),
        Time::DayOfYear => Some(Date::of(first).day_of_year()),
        Time::Weekday => Some(weekday(first)),
        // A week belongs to the year of its Thursday.
        Time::WeekOfYear => Some((Date::of(first - weekday(first) + 3).day_of_year() + 6) / 7),
        Time::TimeOfDay => Some(to_local(zone, first).rem_euclid(DAY)),
        Time::AddDays => first.checked_add(second),
        Time::AddMonths => Date::of(first).plus_months(second),
        Time::LastDay => Some(first + Date::of(first).month_length() - Date::of(first).day),
        Time::NextDay => Some(first + 1 + (weekday_named(args)? - weekday(first + 1)).rem_euclid(7)),
        Time::TruncateDate => Some(truncate_date(first, args.unit(1))),
        Time::Truncate => truncate(second, args.unit(0), zone),
        Time::MonthsBetween => return Ok(Value::Float(months_between(args))),
        Time::MakeDate | Time::MakeTimestamp => Some(make(args)?),
        Time::FromEpoch => {
            let unit = args.unit(1);
            let reason = || {
                format!(
                    "{} {}s from 1970 is outside the years 0 to 9999; is that the right unit?",
                    args.shown(0),
                    unit.name()
                )
            };
            return from_epoch(args[0], unit).map(Value::Int).ok_or_else(|| args.fail(reason));
        }
        Time::ToEpoch => Some(first.div_euclid(args.unit(1).length())),
        Time::FromUtc => Some(to_local(other_zone(), first)),
        Time::ToUtc => Some(to_instant(other_zone(), first, None)),
        Time::Add => add(args[2].int(), second, args.unit(0), zone),
        Time::Difference => difference(to_local(zone, second), to_local(zone, args[2].int()), args.unit(0)),
        Time::Milliseconds => Some(milliseconds(args)?),
    };
    let in_range = |&result: &i64| match args.ty {
        Type::Date => DAYS.contains(&result),
        Type::Timestamp => is_in_range(result),
        _ => true,
    };
    result.filter(in_range).map(Value::Int).ok_or_else(|| {
        let values = (0..args.values.len()).filter(|&index| !matches!(args[index], Value::Tool));
        let values: Vec<String> = values.map(|index| args.shown(index)).collect();
        format!("the result for {} is outside the years 0 to 9999; try() gives NULL instead", values.join(" and "))
            .into()
    })
}

/// With a day to spare, so that the last local time of 9999 fits in every zone.
#[inline]
pub(crate) fn is_in_range(instant: i64) -> bool {
    ((DAYS.start - 1) * DAY..(DAYS.end + 1) * DAY).contains(&instant)
}

#[inline]
pub(crate) fn from_epoch(count: Value, unit: Unit) -> Option<i64> {
    scaled(count, unit.length()).filter(|&instant| is_in_range(instant))
}

/// An exact or a floating number times `factor`, without its fraction.
fn scaled(value: Value, factor: i64) -> Option<i64> {
    match value {
        Value::Int(number) if fits(number, 43) && fits(factor, 21) => Some(number * factor),
        Value::Float(number) => Some(number * factor as f64).filter(|n| n.abs() < i64::MAX as f64).map(|n| n as i64),
        _ => {
            let product = value.decimal().times(Value::Int(factor).decimal());
            product.to_scale(0, Rounding::TowardZero)?.units.try_into().ok()
        }
    }
}

fn milliseconds(args: &Args) -> Result<i64> {
    let text = trimmed(args[0].bytes());
    let read = || read_iso(text).map(|read| read.instant(args.zone).div_euclid(1000));
    parse_int(text).or_else(read).ok_or_else(|| {
        let fix = "to_timestamp(x, pattern) reads other forms";
        format!("{} is neither milliseconds nor a time such as 2024-01-31 23:59:00; {fix}", args.shown(0)).into()
    })
}

fn weekday_named(args: &Args) -> Result<i64> {
    let given = args[1].bytes();
    let spells = |name: &&str| [2, 3, name.len()].iter().any(|&len| name.as_bytes()[..len].eq_ignore_ascii_case(given));
    let index = calendar::names(DateField::Weekday).1.iter().position(spells);
    Ok(index.ok_or_else(|| format!("{} is not a day of the week", args.shown(1)))? as i64)
}

fn truncate_date(days: i64, unit: Unit) -> i64 {
    let date = Date::of(days);
    match unit {
        _ if unit.counts_months() => Date::new(date.year, date.month - (date.month - 1) % unit.length(), 1).days(),
        Unit::Week => days - weekday(days),
        _ => days,
    }
}

fn truncate(instant: i64, unit: Unit, zone: &Zone) -> Option<i64> {
    let local = to_local(zone, instant);
    Some(match unit < Unit::Day {
        true => to_instant(zone, truncate_date(day_of(local), unit).checked_mul(DAY)?, None),
        false => to_instant(zone, local.checked_sub(local.rem_euclid(unit.length()))?, Some(offset_at(zone, instant))),
    })
}

/// Whole days and months move the local clock, and the rest moves the instant, as in Spark.
fn add(instant: i64, count: i64, unit: Unit, zone: &Zone) -> Option<i64> {
    let (length, local) = (count.checked_mul(unit.length())?, to_local(zone, instant));
    let (days, rest) = match unit.counts_months() {
        true => (Date::of(day_of(local)).plus_months(length)? - day_of(local), 0),
        false => (length / DAY, length % DAY),
    };
    to_instant(zone, local.checked_add(days.checked_mul(DAY)?)?, Some(offset_at(zone, instant))).checked_add(rest)
}

/// The whole units between two local times.
fn difference(start: i64, end: i64, unit: Unit) -> Option<i64> {
    if !unit.counts_months() {
        return Some(end.checked_sub(start)? / unit.length());
    }
    let place = |local: i64| {
        let date = Date::of(day_of(local));
        (date.months(), (date.day, local.rem_euclid(DAY)))
    };
    let ((from, from_within), (to, to_within)) = (place(start), place(end));
    let unfinished = i64::from(to > from && to_within < from_within) - i64::from(to < from && to_within > from_within);
    Some((to - from - unfinished) / unit.length())
}

fn months_between(args: &Args) -> f64 {
    let [end, start] = [0, 1].map(|index| to_local(args.zone, args[index].int()));
    let [end_date, start_date] = [end, start].map(|local| Date::of(day_of(local)));
    let months = (end_date.months() - start_date.months()) as f64;
    if end_date.day == start_date.day || [end_date, start_date].iter().all(|date| date.day == date.month_length()) {
        return months;
    }
    let seconds = |date: Date, local: i64| (date.day * DAY + local.rem_euclid(DAY)) / SECOND;
    let months = months + (seconds(end_date, end) - seconds(start_date, start)) as f64 / (31 * DAY / SECOND) as f64;
    if args[2].is_true() { (months * 1e8 + 0.5).floor() / 1e8 } else { months }
}

fn make(args: &Args) -> Result<i64> {
    let made = Date::new(args[0].int(), args[1].int(), args[2].int()).checked().and_then(|days| {
        if *args.ty == Type::Date {
            return Some(days);
        }
        let (hour, minute, micros) = (args[3].int(), args[4].int(), scaled(args[5], SECOND)?);
        let exists = (0..24).contains(&hour) && (0..60).contains(&minute) && (0..=60 * SECOND).contains(&micros);
        let zone = match args.values.get(6).map(|_| args.tool(6)) {
            Some(Tool::Zone(zone)) => zone,
            _ => args.zone,
        };
        exists.then(|| to_instant(zone, days * DAY + (hour * 60 + minute) * 60 * SECOND + micros, None))
    });
    made.ok_or_else(|| {
        let parts: Vec<String> = (0..args.values.len().min(6)).map(|index| args.shown(index)).collect();
        format!("there is no {} {}; try() gives NULL instead", args.ty, parts.join(", ")).into()
    })
}
