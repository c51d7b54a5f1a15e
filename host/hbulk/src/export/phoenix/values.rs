//! The values of Phoenix's columns, as those of an export.

use hbulk_expr::julian;
use hbulk_phoenix_rows::{DataType, Datum, Scalar, array, decode};
use jiff::SignedDuration;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::export::value::{EPOCH, time_text};
use crate::export::{Value, ValueType};

const DAY_MS: i64 = 86_400_000;

/// For an array, that of its items. A decimal with no size is text, as no one scale holds all its values.
pub(super) fn usual_type(ty: &DataType) -> ValueType {
    match ty.scalar {
        Scalar::Varchar | Scalar::Char => ValueType::String,
        Scalar::Varbinary | Scalar::Binary => ValueType::Binary,
        Scalar::Boolean => ValueType::Boolean,
        Scalar::Tinyint => ValueType::TinyInt,
        Scalar::Smallint => ValueType::SmallInt,
        Scalar::Integer => ValueType::Int,
        Scalar::Bigint => ValueType::BigInt,
        Scalar::Float => ValueType::Float,
        Scalar::Double => ValueType::Double,
        Scalar::Decimal => match ty.size.zip(ty.scale) {
            Some((precision @ 1..=38, scale)) if scale <= precision && !ty.is_array => {
                ValueType::Decimal { precision: precision as u8, scale: scale as u8 }
            }
            _ => ValueType::String,
        },
        Scalar::Date | Scalar::Time | Scalar::Timestamp => ValueType::Timestamp,
    }
}

/// How one column is read.
pub(super) struct Reading {
    ty: DataType,
    kind: ValueType,
    /// Parquet's readers agree on nothing finer than microseconds.
    is_for_parquet: bool,
}

impl Reading {
    /// `None` if the column cannot be had as `kind`.
    pub(super) fn new(ty: DataType, kind: ValueType, is_for_parquet: bool) -> Option<Reading> {
        let is_bytes = ty.scalar.is_text() || ty.scalar.is_binary();
        let fits = match kind {
            ValueType::String => is_bytes || ty.scalar.is_time() || ty.scalar == Scalar::Decimal,
            ValueType::Encoded(_) | ValueType::Binary | ValueType::Base64 | ValueType::Hex => is_bytes,
            ValueType::Decimal { .. } => ty.scalar == Scalar::Decimal,
            _ => kind == usual_type(&ty),
        };
        fits.then_some(Reading { ty, kind, is_for_parquet })
    }

    pub(super) fn has_micros(&self) -> bool {
        self.ty.scalar == Scalar::Timestamp
    }

    /// The error says what is wrong with the bytes.
    #[inline]
    pub(super) fn value<'a>(&self, bytes: &'a [u8]) -> Result<Value<'a>, String> {
        if !self.ty.is_array || bytes.is_empty() {
            return self.item(bytes);
        }
        let items = array::items(&self.ty, bytes).ok_or_else(|| self.damaged())?;
        items.into_iter().map(|item| self.item(item)).collect::<Result<_, _>>().map(Value::List)
    }

    #[inline]
    fn item<'a>(&self, bytes: &'a [u8]) -> Result<Value<'a>, String> {
        if bytes.is_empty() {
            return Ok(Value::Null);
        }
        Ok(match (decode(&self.ty.item(), bytes).ok_or_else(|| self.damaged())?, self.kind) {
            (Datum::Bytes(bytes), kind) => kind.decode(bytes, &TimeZone::UTC)?,
            (Datum::Bool(truth), _) => Value::Boolean(truth),
            (Datum::Int(number), _) => Value::Integer(number),
            (Datum::Float(number), ValueType::Float) => Value::Float(number as f32),
            (Datum::Float(number), _) => Value::Double(number),
            (Datum::Decimal(number), kind @ ValueType::Decimal { precision, scale }) => {
                let fits = |units: &i128| units.unsigned_abs().checked_ilog10() < Some(precision.into());
                let units = number.units(scale.into()).filter(fits);
                Value::Decimal(units.ok_or_else(|| format!("is {number}, which does not fit {kind}"))?, scale)
            }
            (Datum::Decimal(number), _) => Value::Text(number.to_string().into()),
            (Datum::Time { millis, nanos }, kind) => {
                let time = time(millis, nanos).ok_or("is outside the years 1 to 9999")?;
                match kind {
                    ValueType::String => Value::Text(time_text(time).into()),
                    _ if self.is_for_parquet && nanos % 1000 != 0 => return Err("is finer than a microsecond".into()),
                    _ => Value::Timestamp(time),
                }
            }
        })
    }

    #[cold]
    fn damaged(&self) -> String {
        format!("is no {}", self.ty)
    }
}

/// With the date that Phoenix shows, also before 1582.
fn time(millis: i64, nanos: u32) -> Option<DateTime> {
    let day = julian::to_gregorian(millis.div_euclid(DAY_MS));
    let millis = day.checked_mul(DAY_MS)?.checked_add(millis.rem_euclid(DAY_MS))?;
    let since = SignedDuration::from_millis(millis) + SignedDuration::from_nanos(nanos.into());
    EPOCH.checked_add(since).ok().filter(|time| time.year() >= 1)
}
