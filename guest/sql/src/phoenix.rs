//! From the values of expressions to those of Phoenix's columns. Text is read by the column's type.

use hbulk_phoenix_rows::{Column, DataType, Datum, Decimal, RowWriter, Scalar, array, encode};
use hbulk_plan::{BinaryText, Id, Spelling, Type, Zone, julian};
use hbulk_sdk::{Field, Output, Reject, Setup};
use hbulk_wire::append;

use crate::calendar::{self, DAY};
use crate::decimal::Written;
use crate::error::{Opened, Result, within};
use crate::eval::Evaluator;
use crate::excerpt::quoted;
use crate::memory::Memory;
use crate::parse::{parse_bool, parse_float, parse_int, trimmed};
use crate::step::Step;
use crate::value::Value;
use crate::{codec, json, show};

const SHORTEST_TIME: usize = "2024-1-1 0:0:0".len();

#[derive(Debug)]
pub(crate) struct PhoenixRow {
    writer: RowWriter,
    sources: Vec<Source>,
    spelling: Spelling,
    items: array::Builder,
}

/// Where a column's value comes from. Most are text fields, which have quicker ways.
#[derive(Clone, Copy, Debug)]
enum Source {
    Nowhere,
    /// With the most bytes that surely fit.
    Varchar(Id, Field, usize),
    Integer(Id, Field),
    Any(Id),
}

impl Source {
    fn new(id: Option<Id>, ty: &DataType, steps: &[Step]) -> Source {
        let Some(id) = id else { return Source::Nowhere };
        match steps[id].plain_field().filter(|_| steps[id].is_text_field && !ty.is_array) {
            Some(field) if ty.scalar == Scalar::Varchar => {
                Source::Varchar(id, field, ty.size.map_or(usize::MAX, |size| size as usize))
            }
            Some(field) if ty.scalar.is_whole() => Source::Integer(id, field),
            _ => Source::Any(id),
        }
    }
}

impl PhoenixRow {
    pub(crate) fn new(planned: hbulk_plan::PhoenixRow, steps: &[Step], setup: &mut Setup) -> Opened<PhoenixRow> {
        let hbulk_plan::PhoenixRow { layout, values, spelling } = planned;
        let sources =
            values.iter().zip(&layout.columns).map(|(&id, column)| Source::new(id, &column.ty, steps)).collect();
        Ok(PhoenixRow { writer: RowWriter::new(layout, setup)?, sources, spelling, items: array::Builder::default() })
    }

    #[inline(never)]
    pub(crate) fn write(&mut self, evaluator: &Evaluator, out: &mut Output) -> Result<()> {
        let encoder = Encoder { spelling: &self.spelling, zone: evaluator.zone, memory: evaluator.memory };
        for (index, source) in self.writer.start().zip(&self.sources) {
            let (column, bytes) = self.writer.column(index);
            match *source {
                Source::Nowhere => continue,
                Source::Varchar(_, field, max)
                    if let text = evaluator.field(field).unwrap_or_default()
                        && text.len() <= max =>
                {
                    append(bytes, text);
                }
                Source::Integer(_, field)
                    if let Some(number) = evaluator.field(field).and_then(parse_int)
                        && encode(&column.ty, Datum::Int(number), bytes).is_ok() => {}
                Source::Varchar(id, ..) | Source::Integer(id, _) | Source::Any(id) => {
                    encoder.column(column, id, evaluator, &mut self.items, bytes)?;
                }
            }
            self.writer.end_column(index)?;
        }
        self.writer.write(out)
    }
}

/// The bytes that `text` gives in a column of this type. Bytes are its own, an array is JSON, and a time is in UTC.
pub fn phoenix_value(ty: &DataType, text: &str) -> Opened<Vec<u8>> {
    let spelling = &Spelling { binary: Some(BinaryText::Text), array_separator: None };
    let encoder = Encoder { spelling, zone: &Zone::default(), memory: &Memory::default() };
    let mut bytes = Vec::new();
    let written = encoder.any(ty, text.into(), &Type::Text, &mut array::Builder::default(), &mut bytes);
    written.map(|()| bytes).map_err(|reject| reject.0)
}

struct Encoder<'s, 'a> {
    spelling: &'s Spelling,
    zone: &'a Zone,
    memory: &'a Memory,
}

impl<'a> Encoder<'_, 'a> {
    #[inline(never)]
    fn column(
        &self,
        column: &Column,
        id: Id,
        evaluator: &Evaluator<'a>,
        items: &mut array::Builder,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let value = evaluator.value(id).map_err(|reject| within(&column.name, reject))?;
        let written = self.any(&column.ty, value, &evaluator.steps[id].ty, items, out);
        written.map_err(|reject| Reject(format!("{}: {}", column.name, reject.0)))
    }

    #[inline(always)]
    fn any(
        &self,
        ty: &DataType,
        value: Value<'a>,
        from: &Type,
        items: &mut array::Builder,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        if ty.is_array { self.array(ty, value, from, items, out) } else { self.single(ty, value, from, out) }
    }

    #[inline(always)]
    fn single(&self, ty: &DataType, value: Value<'a>, from: &Type, out: &mut Vec<u8>) -> Result<()> {
        let datum = match value {
            Value::Bytes(text) if ty.scalar.is_text() => Datum::Bytes(text),
            Value::Null | Value::Bytes([]) => return Ok(()),
            _ => self.datum(ty, value, from)?,
        };
        encode(ty, datum, out).map_err(|why| self.unfit(value, from, why, ty))
    }

    #[cold]
    fn unfit(&self, value: Value, from: &Type, why: &str, ty: &DataType) -> Reject {
        Reject(format!("{} {why} {ty}", show::for_reason(value, from, self.zone)))
    }

    #[inline(always)]
    fn datum(&self, ty: &DataType, value: Value<'a>, from: &Type) -> Result<Datum<'a>> {
        let datum = match value {
            Value::Bytes(bytes) if ty.scalar.is_binary() => return self.binary(bytes, from),
            Value::Bytes(text) => self.parse(ty.scalar, trimmed(text)),
            Value::Int(instant) if ty.scalar.is_time() => time(instant, 0),
            Value::Int(number) => Some(Datum::Int(number)),
            Value::Float(number) => Some(Datum::Float(number)),
            Value::Bool(truth) => Some(Datum::Bool(truth)),
            _ => None,
        };
        datum.ok_or_else(|| self.unreadable(value, from, ty))
    }

    #[cold]
    fn unreadable(&self, value: Value, from: &Type, ty: &DataType) -> Reject {
        let advice = if ty.scalar.is_time() {
            "; to_timestamp(x, pattern) reads other forms than 2024-01-31 23:59:00"
        } else {
            ""
        };
        Reject(self.unfit(value, from, "is no", ty).0 + advice)
    }

    fn binary(&self, bytes: &'a [u8], from: &Type) -> Result<Datum<'a>> {
        let (decoded, form) = match self.spelling.binary.filter(|_| from.is_text()) {
            Some(BinaryText::Base64) => (codec::unbase64(bytes, self.memory)?, "base64"),
            Some(BinaryText::Hex) => (codec::unhex(bytes, self.memory)?, "hexadecimal"),
            Some(BinaryText::Text) | None => return Ok(Datum::Bytes(bytes)),
        };
        decoded
            .map(|value| Datum::Bytes(value.bytes()))
            .ok_or_else(|| format!("{} is not {form}", quoted(bytes)).into())
    }

    #[inline]
    fn parse(&self, scalar: Scalar, text: &[u8]) -> Option<Datum<'static>> {
        match scalar {
            Scalar::Boolean => parse_bool(text).map(Datum::Bool),
            Scalar::Decimal => decimal(text).map(Datum::Decimal),
            _ if scalar.is_floating() => parse_float(text, scalar == Scalar::Float).map(Datum::Float),
            _ if scalar.is_time() => self.parse_time(scalar, text),
            // A decimal or a double may be whole too.
            _ => parse_int(text).or_else(|| decimal(text)?.units(0)?.try_into().ok()).map(Datum::Int),
        }
    }

    fn parse_time(&self, scalar: Scalar, text: &[u8]) -> Option<Datum<'static>> {
        let of_a_day = || calendar::read_iso(&[b"1970-01-01 ", text].concat()).filter(|_| text.contains(&b':'));
        let read = calendar::read_iso(text).or_else(|| if scalar == Scalar::Time { of_a_day() } else { None })?;
        // An instant has only microseconds.
        let after_seconds = text.get(SHORTEST_TIME..).unwrap_or_default();
        let fraction =
            after_seconds.iter().position(|&byte| byte == b'.').map_or(&[][..], |point| &after_seconds[point + 1..]);
        let finer = fraction.iter().take_while(|byte| byte.is_ascii_digit()).skip(6);
        let nanos = finer.zip([100, 10, 1]).map(|(digit, unit)| u32::from(digit - b'0') * unit).sum();
        time(read.instant(self.zone), nanos)
    }

    #[inline(never)]
    fn array(
        &self,
        ty: &DataType,
        value: Value<'a>,
        from: &Type,
        items: &mut array::Builder,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        // Phoenix holds the items of an array to no precision and no scale.
        let item = if ty.scalar == Scalar::Decimal { DataType::plain(Scalar::Decimal) } else { ty.item() };
        items.clear();
        let mut push = |value: Value<'a>, from: &Type| items.push(|bytes| self.single(&item, value, from, bytes));
        match (value, self.spelling.array_separator.as_ref().filter(|_| *from != Type::Json)) {
            (Value::List(list), _) => list.iter().try_for_each(|&value| push(value, from.item(0)))?,
            (Value::Null | Value::Bytes([]), _) => {}
            (_, Some(separator)) => {
                value.text()?.split(separator).try_for_each(|text| push(text.into(), &Type::Text))?
            }
            (_, None) => {
                let text = value.text()?.trim_ascii();
                if !text.starts_with('[') {
                    let advice = "for other text than a JSON array, set array_separator or use split()";
                    return Err(format!("{} is no array; {advice}", quoted(value.bytes())).into());
                }
                json::members(text, &mut |_, json| push(json::to_value(json, self.memory)?, &Type::Text))?
            }
        }
        items.write(ty, out).map_err(|why| self.unfit(value, from, why, ty))
    }
}

#[inline]
fn decimal(text: &[u8]) -> Option<Decimal> {
    let Written { negative, whole, fraction, exponent } = Written::read(text)?;
    Some(Decimal::new(negative, whole, fraction, exponent as i32))
}

/// It keeps its date as that is written, also before 1582. `nanos` are those beyond the microsecond.
fn time(instant: i64, nanos: u32) -> Option<Datum<'static>> {
    let micros = instant.rem_euclid(DAY);
    let day = julian::from_gregorian(calendar::day_of(instant))?;
    Some(Datum::Time { millis: day * (DAY / 1000) + micros / 1000, nanos: (micros % 1000) as u32 * 1000 + nanos })
}
