//! Restores values that are not nested.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, Int64Array, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Int32Type, Int64Type, IntervalMonthDayNanoType, TimeUnit,
};
use jiff::SignedDuration;
use jiff::tz::TimeZone;

use super::{Faults, Purpose, Result};
use crate::columnar::calendar::{MICROS_PER_SECOND, OUT_OF_RANGE, Offsets, TOO_FINE, rebased_day};
use crate::columnar::clock::{Clock, ClockKind, NANOS_PER_SECOND};
use crate::columnar::meaning::Meaning;

pub(super) fn restore(stored: &ArrayRef, meaning: &Meaning, purpose: Purpose, faults: &mut Faults) -> Result<ArrayRef> {
    Ok(match meaning {
        Meaning::Text if *stored.data_type() == DataType::Utf8 => cast(stored, &DataType::Binary)?,
        Meaning::TextInHalves => joined(stored)?,
        Meaning::Cast(to) => cast(stored, to)?,
        Meaning::Months => {
            let months = stored.as_primitive::<Int32Type>().iter();
            Arc::new(StringArray::from_iter(months.map(|months| Some(interval(months?.into(), 0, 0)))))
        }
        Meaning::Interval => intervals(stored),
        Meaning::JulianDays => {
            let days = stored.as_primitive::<Date32Type>();
            Arc::new(days.unary::<_, Date32Type>(|day| rebased_day(day.into()) as i32))
        }
        Meaning::JulianInstants(offsets) => rebased(stored, offsets, faults)?,
        Meaning::Clock(clock) => times(stored, clock, purpose, faults)?,
        Meaning::CutDecimal => {
            let [value, scale] = pair(stored);
            let kept = i32::from(value.as_primitive::<Decimal128Type>().scale());
            let scales = scale.as_primitive::<Int32Type>().values().iter().enumerate();
            let cut = scales.filter(|(_, scale)| **scale > kept);
            faults.extend(cut.map(|(row, _)| (row, "a decimal has more digits after the point than its column")));
            value.clone()
        }
        Meaning::AsStored | Meaning::Text | Meaning::Unreadable(_) | Meaning::Nested(_) => stored.clone(),
    })
}

fn pair(stored: &ArrayRef) -> [&ArrayRef; 2] {
    [0, 1].map(|index| stored.as_struct().column(index))
}

fn joined(halves: &ArrayRef) -> Result<ArrayRef> {
    let [low, high] = pair(halves).map(|half| half.as_string::<i32>());
    let bytes: Vec<u8> = low.values().iter().zip(high.values().iter()).map(|(low, high)| low | high << 7).collect();
    Ok(Arc::new(BinaryArray::try_new(low.offsets().clone(), bytes.into(), halves.nulls().cloned())?))
}

fn intervals(stored: &ArrayRef) -> ArrayRef {
    let of_parquet = |bytes: &[u8]| {
        let [months, days, millis] = [0, 1, 2].map(|index| i32::from_le_bytes(bytes.as_chunks().0[index]));
        interval(months.into(), days.into(), i64::from(millis as u32) * 1_000_000)
    };
    Arc::new(match stored.as_primitive_opt::<IntervalMonthDayNanoType>() {
        Some(parts) => StringArray::from_iter(
            parts.iter().map(|parts| parts.map(|it| interval(it.months.into(), it.days.into(), it.nanoseconds))),
        ),
        None => StringArray::from_iter(stored.as_fixed_size_binary().iter().map(|bytes| bytes.map(of_parquet))),
    })
}

/// In ISO 8601, with a sign on each part.
fn interval(months: i64, days: i64, nanos: i64) -> String {
    let mut text = String::from("P");
    for (count, unit) in [(months / 12, 'Y'), (months % 12, 'M'), (days, 'D')] {
        if count != 0 {
            text += &format!("{count}{unit}");
        }
    }
    match nanos {
        0 if text == "P" => text + "0D",
        0 => text,
        _ => format!("{text}T{}S", SignedDuration::from_nanos(nanos).as_secs_f64()),
    }
}

/// An array of this type, with what `convert` gives for each row. A fault leaves the number that it comes with.
fn converted(
    like: &ArrayRef,
    to: &DataType,
    faults: &mut Faults,
    convert: impl Fn(usize) -> std::result::Result<i64, (&'static str, i64)>,
) -> Result<ArrayRef> {
    let number = |row| {
        convert(row).unwrap_or_else(|(reason, nearest)| {
            faults.push((row, reason));
            nearest
        })
    };
    let numbers = Int64Array::new((0..like.len()).map(number).collect(), like.nulls().cloned());
    Ok(arrow::array::make_array(numbers.into_data().into_builder().data_type(to.clone()).build()?))
}

fn rebased(stored: &ArrayRef, offsets: &Offsets, faults: &mut Faults) -> Result<ArrayRef> {
    let is_millis = matches!(stored.data_type(), DataType::Timestamp(TimeUnit::Millisecond, _));
    let per_second = if is_millis { 1000 } else { MICROS_PER_SECOND };
    let numbers = cast(stored, &DataType::Int64)?;
    let numbers = numbers.as_primitive::<Int64Type>().values();
    converted(stored, stored.data_type(), faults, |row| {
        let number = numbers[row];
        if number >= 0 {
            return Ok(number);
        }
        let seconds = offsets.rebased(number.div_euclid(per_second)).map_err(|reason| (reason, number))?;
        Ok(seconds * per_second + number.rem_euclid(per_second))
    })
}

fn times(stored: &ArrayRef, clock: &Clock, purpose: Purpose, faults: &mut Faults) -> Result<ArrayRef> {
    let [seconds, summed] = pair(stored);
    let seconds = seconds.as_primitive::<Int64Type>().values();
    let summed = summed.as_primitive::<Decimal128Type>().values();
    let (is_instant, job_zone) = match &clock.kind {
        ClockKind::Instant => (true, None),
        ClockKind::LocalIn(zone) if purpose == Purpose::Mapping => {
            (true, Some(zone).filter(|it| **it != TimeZone::UTC))
        }
        ClockKind::Local | ClockKind::LocalIn(_) => (false, None),
    };
    let (unit, per_second) = match purpose {
        Purpose::KeepingNanoseconds => (TimeUnit::Nanosecond, NANOS_PER_SECOND),
        Purpose::Mapping | Purpose::Keeping => (TimeUnit::Microsecond, MICROS_PER_SECOND),
    };
    converted(stored, &DataType::Timestamp(unit, is_instant.then(|| "UTC".into())), faults, |row| {
        let shown = clock.shown(seconds[row], summed[row]).map_err(|reason| (reason, i64::MAX))?;
        let whole = job_zone.map_or(Ok(shown.seconds), |zone| shown.seconds_in(zone)).map_err(|reason| (reason, 0))?;
        let is_nanos = per_second == NANOS_PER_SECOND;
        let fraction = if is_nanos { shown.nanos } else { shown.nanos / 1000 };
        let number = whole.checked_mul(per_second).and_then(|number| number.checked_add(fraction));
        let number = number.ok_or((OUT_OF_RANGE, i64::MAX))?;
        if is_nanos || shown.nanos % 1000 == 0 { Ok(number) } else { Err((TOO_FINE, number)) }
    })
}
