//! Casts. They read what Spark's ANSI mode reads, less the spellings that are more likely a mistake.

use hbulk_plan::{Type, Unit};

use crate::args::Args;
use crate::decimal::Decimal;
use crate::error::Result;
use crate::parse::{parse_bool, parse_float, parse_int, trimmed};
use crate::value::{Value, fits};
use crate::{calendar, json, math, show, time};

#[inline(never)]
pub(crate) fn apply<'a>(args: &Args<'a, '_>) -> Result<Value<'a>> {
    cast(args[0], args.type_of(0), args.ty, args)
}

#[inline]
fn cast<'a>(value: Value<'a>, from: &Type, to: &Type, args: &Args<'a, '_>) -> Result<Value<'a>> {
    let result = match value {
        Value::Null => Some(value),
        Value::Bytes(_) if to.is_bytes() => Some(value),
        _ if to.is_bytes() => return args.memory.build(|out| show::write(out, value, from, args.zone)),
        Value::Bytes(_) if to.is_nested() => return nested(json::items(value, args)?, &Type::Text, to, args),
        Value::Bytes(text) => from_text(trimmed(text), to, args),
        Value::List(_) => return nested(value, from, to, args),
        _ => from_number(value, from, to, args)?,
    };
    result.ok_or_else(|| args.fail(|| reason(value, from, to, args)))
}

/// `from` is text for the items of a JSON array.
fn nested<'a>(value: Value<'a>, from: &Type, to: &Type, args: &Args<'a, '_>) -> Result<Value<'a>> {
    let items = args.memory.values(value.list().len())?;
    for (index, (item, &old)) in items.iter_mut().zip(value.list()).enumerate() {
        let (from, to) = (if from.is_text() { from } else { from.item(index) }, to.item(index));
        *item = if from == to { old } else { cast(old, from, to, args)? };
    }
    Ok(Value::List(items))
}

#[cold]
fn reason(value: Value, from: &Type, to: &Type, args: &Args) -> String {
    let shown = show::for_reason(value, from, args.zone);
    let is_number = from.is_numeric() || Decimal::parse(trimmed(value.bytes())).is_some();
    let article = if *to == Type::INT { "an" } else { "a" };
    let hint = match to {
        _ if from.is_text() && trimmed(value.bytes()).is_empty() => "nullif(x, '') makes empty text NULL, and ",
        Type::Date if from.is_text() => "to_date(x, 'dd/MM/yyyy') reads other forms than 2024-01-31, and ",
        Type::Timestamp if from.is_text() && is_number => "timestamp_seconds and timestamp_millis read counts, and ",
        Type::Timestamp if from.is_text() => {
            "to_timestamp(x, pattern) reads other forms than 2024-01-31 23:59:00, and "
        }
        Type::Int(_) if value.bytes().contains(&b'.') && is_number => "a double or a decimal holds fractions, and ",
        _ if value.bytes().contains(&b',') && to.is_numeric() => "replace() can mend the comma, and ",
        _ if is_number && *to != Type::Boolean => {
            return format!("{shown} does not fit the type {to}; try_cast gives NULL instead");
        }
        _ => "",
    };
    format!("{shown} is not {article} {to}; {hint}try_cast gives NULL instead")
}

#[inline]
fn from_text(text: &[u8], to: &Type, args: &Args) -> Option<Value<'static>> {
    match *to {
        Type::Int(bits) => parse_int(text).filter(|&number| fits(number, bits)).map(Value::Int),
        Type::Float | Type::Double => parse_float(text, *to == Type::Float).map(Value::Float),
        Type::Number { .. } => parse_int(text).map(Value::Int).or_else(|| Decimal::parse(text).map(Value::Decimal)),
        Type::Decimal(precision, scale) => Decimal::parse_to(text, scale)?.within(precision).map(Value::Decimal),
        Type::Boolean => parse_bool(text).map(Value::Bool),
        Type::Date => calendar::read_iso(text).map(|read| Value::Int(calendar::day_of(read.local))),
        Type::Timestamp => calendar::read_iso(text).map(|read| Value::Int(read.instant(args.zone))),
        _ => None,
    }
}

fn from_number(value: Value, from: &Type, to: &Type, args: &Args) -> Result<Option<Value<'static>>> {
    let value = match (value, from, to) {
        (Value::Int(days), Type::Date, _) => {
            return Ok(days
                .checked_mul(calendar::DAY)
                .map(|local| Value::Int(calendar::to_instant(args.zone, local, None))));
        }
        (Value::Int(instant), Type::Timestamp, Type::Date) => {
            return Ok(Some(Value::Int(calendar::day_of(calendar::to_local(args.zone, instant)))));
        }
        (Value::Int(length), _, Type::Interval(..)) => return Ok(Some(Value::Int(length))),
        (Value::Int(instant), Type::Timestamp, Type::Int(_)) => Value::Int(instant.div_euclid(calendar::SECOND)),
        (Value::Int(micros), Type::Timestamp | Type::Interval(_, Unit::Second), _) => {
            Value::Decimal(Decimal { units: micros.into(), scale: 6 })
        }
        (Value::Int(length), Type::Interval(_, last), _) => Value::Int(length / last.length()),
        (Value::Bool(truth), ..) => Value::Int(truth.into()),
        _ => value,
    };
    let printed = |ty: &Type| args.memory.build(|out| show::write(out, value, ty, args.zone));
    Ok(match (value, to) {
        (_, Type::Timestamp) => time::from_epoch(value, Unit::Second).map(Value::Int),
        (Value::Float(number), Type::Boolean) => Some(Value::Bool(number != 0.0)),
        (_, Type::Boolean) => Some(Value::Bool(value.decimal().units != 0)),
        (Value::Int(number), Type::Int(bits)) => fits(number, *bits).then_some(Value::Int(number)),
        (Value::Int(number), Type::Float) => Some(Value::Float((number as f32).into())),
        (Value::Int(_) | Value::Float(_), Type::Double) => Some(Value::Float(value.float())),
        (Value::Float(number), Type::Float) => {
            ((number as f32).is_finite() == number.is_finite()).then_some(Value::Float((number as f32).into()))
        }
        (Value::Float(number), Type::Int(bits)) => {
            let in_range = (i64::MIN as f64..-(i64::MIN as f64)).contains(&number) && fits(number as i64, *bits);
            in_range.then_some(Value::Int(number as i64))
        }
        (Value::Float(_), _) => from_text(printed(&Type::Double)?.bytes(), to, args),
        (_, Type::Float | Type::Double) => parse_float(printed(to)?.bytes(), *to == Type::Float).map(Value::Float),
        _ => math::to_type(value.decimal().wide(), to),
    })
}
