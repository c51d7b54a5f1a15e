//! Values as text: as Spark's cast to string writes them, and as the reason of a reject shows them.

use hbulk_plan::{Type, Unit, Zone};
use hbulk_wire::append;

use crate::calendar;
use crate::error::Result;
use crate::excerpt::{MAX_SHOWN_CHARS, excerpt, quoted};
use crate::memory::{Append, write_int};
use crate::value::Value;

pub(crate) fn write(out: &mut Vec<u8>, value: Value, ty: &Type, zone: &Zone) -> Result<()> {
    match (value, ty) {
        (Value::Null | Value::Tool, _) => out.add(b"null")?,
        (Value::Bytes(bytes), _) => out.add(bytes)?,
        (Value::Bool(truth), _) => out.add(if truth { b"true" } else { b"false" })?,
        (Value::Int(days), Type::Date) => calendar::write_date(out, days),
        (Value::Int(instant), Type::Timestamp) => calendar::write_timestamp(out, calendar::to_local(zone, instant)),
        (Value::Int(length), Type::Interval(first, last)) => write_interval(out, length, *first, *last),
        (Value::Int(number), _) => write_int(out, number),
        (Value::Float(number), _) => write_float(out, number, *ty == Type::Float),
        (Value::Decimal(number), _) => number.write(out),
        (Value::List(items), _) => {
            let [open, close] = *if matches!(ty, Type::Array(_)) { b"[]" } else { b"{}" };
            out.push(open);
            for (index, &item) in items.iter().enumerate() {
                match ty {
                    Type::Map(..) if index % 2 == 1 => out.add(b" -> ")?,
                    _ if index > 0 => out.add(b", ")?,
                    _ => {}
                }
                write(out, item, ty.item(index), zone)?;
            }
            out.push(close);
        }
    }
    Ok(())
}

/// As Java's `Double.toString`: always a point, and an exponent outside 0.001 to 10,000,000.
fn write_float(out: &mut Vec<u8>, number: f64, single: bool) {
    if !number.is_finite() {
        let name = if number.is_nan() { "NaN" } else { ["Infinity", "-Infinity"][usize::from(number < 0.0)] };
        return out.extend_from_slice(name.as_bytes());
    }
    if number == 0.0 || (1e-3..1e7).contains(&number.abs()) {
        let mut buffer = zmij::Buffer::new();
        let text = if single { buffer.format_finite(number as f32) } else { buffer.format_finite(number) };
        return append(out, text.as_bytes());
    }
    let start = out.len();
    match single {
        true => out.print(format_args!("{:E}", number as f32)),
        false => out.print(format_args!("{number:E}")),
    }
    if !out[start..].contains(&b'.') {
        let end = out[start..].iter().position(|&byte| byte == b'E').map_or(out.len(), |at| start + at);
        out.insert(end, b'0');
        out.insert(end, b'.');
    }
}

fn write_interval(out: &mut Vec<u8>, length: i64, first: Unit, last: Unit) {
    out.extend_from_slice(if length < 0 { b"INTERVAL '-" } else { b"INTERVAL '" });
    let mut rest = length.unsigned_abs();
    let units = [Unit::Year, Unit::Month, Unit::Day, Unit::Hour, Unit::Minute, Unit::Second];
    for (unit, separator) in units.into_iter().zip(*b" -  ::").filter(|(unit, _)| (first..=last).contains(unit)) {
        if unit != first {
            out.push(separator);
        }
        out.digits(rest / unit.length() as u64, if unit > Unit::Day { 2 } else { 1 });
        rest %= unit.length() as u64;
    }
    if last == Unit::Second {
        calendar::write_fraction(out, rest as i64);
    }
    out.extend_from_slice(b"' ");
    out.extend(first.name().bytes().map(|byte| byte.to_ascii_uppercase()));
    if last != first {
        out.extend(b" to ".iter().chain(last.name().as_bytes()).map(u8::to_ascii_uppercase));
    }
}

#[cold]
pub(crate) fn for_reason(value: Value, ty: &Type, zone: &Zone) -> String {
    let mut out = Vec::new();
    match value {
        Value::Bytes(bytes) => quoted(bytes),
        _ if write(&mut out, value, ty, zone).is_ok() => excerpt(&out, MAX_SHOWN_CHARS),
        _ => "a large value".into(),
    }
}
