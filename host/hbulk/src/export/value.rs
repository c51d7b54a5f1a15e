//! Stored bytes as typed values: the inverse of `to_bytes`.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use encoding_rs::Encoding;
use hbulk_base::{Result, by_name, counted};
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};
use serde::{Deserialize, Serialize};

/// The years 1 to 9999, which Hive can hold.
const MILLISECONDS: std::ops::Range<i64> = -62_135_596_800_000..253_402_207_200_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ValueType {
    /// UTF-8.
    #[default]
    String,
    /// Text in another encoding, by its name.
    Encoded(&'static str),
    /// As they are in Parquet, and as Base64 in text.
    Binary,
    Base64,
    Hex,
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Timestamp,
    Date,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value<'a> {
    Null,
    Text(Cow<'a, str>),
    Bytes(&'a [u8]),
    Boolean(bool),
    Integer(i64),
    Float(f32),
    Double(f64),
    /// The digits, and the scale.
    Decimal(i128, u8),
    /// In UTC.
    Timestamp(DateTime),
    Date(Date),
    List(Vec<Value<'a>>),
}

impl FromStr for ValueType {
    type Err = String;

    fn from_str(text: &str) -> Result<ValueType, String> {
        use ValueType::*;
        let text = text.to_ascii_lowercase().replace(' ', "");
        if let Some(sizes) = text.strip_prefix("decimal") {
            let sizes = sizes.strip_prefix('(').and_then(|sizes| sizes.strip_suffix(')')?.split_once(','));
            let sizes = sizes.and_then(|(precision, scale)| precision.parse().ok().zip(scale.parse().ok()));
            let sizes = sizes.filter(|&(precision, scale)| (1..=38).contains(&precision) && scale <= precision);
            return sizes
                .map(|(precision, scale)| Decimal { precision, scale })
                .ok_or("expected decimal(PRECISION, SCALE), with up to 38 digits".into());
        }
        let names = [
            ("string", String),
            ("binary", Binary),
            ("base64", Base64),
            ("hex", Hex),
            ("boolean", Boolean),
            ("tinyint", TinyInt),
            ("smallint", SmallInt),
            ("int", Int),
            ("bigint", BigInt),
            ("long", BigInt),
            ("float", Float),
            ("double", Double),
            ("timestamp", Timestamp),
            ("date", Date),
        ];
        let encoded = Encoding::for_label_no_replacement(text.as_bytes()).map(|encoding| Encoded(encoding.name()));
        by_name(&text, &names)
            .or_else(|expected| encoded.ok_or(format!("{expected}, decimal(P, S), or an encoding such as gbk")))
    }
}

/// As it is parsed.
impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            ValueType::Encoded(name) => f.write_str(name),
            ValueType::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            named => f.write_str(&format!("{named:?}").to_lowercase()),
        }
    }
}

impl Serialize for ValueType {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for ValueType {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<ValueType, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl ValueType {
    /// The error says what is wrong with the bytes.
    #[inline(always)]
    pub(super) fn decode<'a>(self, bytes: &'a [u8], zone: &TimeZone) -> Result<Value<'a>, String> {
        match self {
            Self::String if let Ok(text) = str::from_utf8(bytes) => Ok(Value::Text(text.into())),
            _ => self.decode_any(bytes, zone),
        }
    }

    fn decode_any<'a>(self, bytes: &'a [u8], zone: &TimeZone) -> Result<Value<'a>, String> {
        Ok(match self {
            Self::String => Value::Text(str::from_utf8(bytes).map_err(|_| "is not UTF-8")?.into()),
            Self::Encoded(name) => {
                let text = Encoding::for_label(name.as_bytes())
                    .and_then(|encoding| encoding.decode_without_bom_handling_and_without_replacement(bytes));
                Value::Text(text.ok_or_else(|| format!("is not {name}"))?)
            }
            Self::Binary => Value::Bytes(bytes),
            Self::Base64 => Value::Text(base64(bytes).into()),
            Self::Hex => {
                let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
                Value::Text(digits.map(|digit| char::from(b"0123456789ABCDEF"[usize::from(digit)])).collect())
            }
            Self::Boolean => Value::Boolean(exactly(bytes, "a boolean")? != [0]),
            Self::TinyInt => Value::Integer(i8::from_be_bytes(exactly(bytes, "a tinyint")?).into()),
            Self::SmallInt => Value::Integer(i16::from_be_bytes(exactly(bytes, "a smallint")?).into()),
            Self::Int => Value::Integer(i32::from_be_bytes(exactly(bytes, "an int")?).into()),
            Self::BigInt => Value::Integer(i64::from_be_bytes(exactly(bytes, "a bigint")?)),
            Self::Float => Value::Float(f32::from_be_bytes(exactly(bytes, "a float")?)),
            Self::Double => Value::Double(f64::from_be_bytes(exactly(bytes, "a double")?)),
            Self::Decimal { precision, scale } => {
                let digits = decimal(bytes, scale)
                    .filter(|digits| digits.unsigned_abs().checked_ilog10() < Some(precision.into()));
                Value::Decimal(
                    digits.ok_or_else(|| format!("is no BigDecimal that fits decimal({precision},{scale})"))?,
                    scale,
                )
            }
            Self::Timestamp => Value::Timestamp(Offset::UTC.to_datetime(instant(exactly(bytes, "a timestamp")?)?)),
            Self::Date => {
                let instant = instant(exactly(bytes, "a date")?)?;
                let date = zone.to_datetime(instant).date();
                // Where clocks skip midnight, a day starts later.
                let is_start = zone.to_timestamp(date.to_datetime(Time::MIN)).is_ok_and(|start| start == instant);
                Value::Date(
                    Some(date)
                        .filter(|_| is_start)
                        .ok_or_else(|| format!("is {instant}, which starts no day in the export's timezone"))?,
                )
            }
        })
    }
}

pub(super) const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// As Hive reads it, with nine digits after the point where three are too few.
pub(super) fn time_text(time: DateTime) -> String {
    let is_finer = time.subsec_nanosecond() % 1_000_000 != 0;
    time.strftime(if is_finer { "%Y-%m-%d %H:%M:%S%.9f" } else { "%Y-%m-%d %H:%M:%S%.3f" }).to_string()
}

pub(super) fn base64(bytes: &[u8]) -> String {
    STANDARD.encode(bytes)
}

fn exactly<const N: usize>(bytes: &[u8], what: &str) -> Result<[u8; N], String> {
    bytes.try_into().map_err(|_| format!("has {}, and {what} has {N}", counted(bytes.len(), "byte")))
}

fn instant(bytes: [u8; 8]) -> Result<jiff::Timestamp, &'static str> {
    let milliseconds = Some(i64::from_be_bytes(bytes)).filter(|milliseconds| MILLISECONDS.contains(milliseconds));
    milliseconds
        .and_then(|milliseconds| jiff::Timestamp::from_millisecond(milliseconds).ok())
        .ok_or("is outside the years 1 to 9999")
}

/// The digits at `scale`, unless that would round them.
fn decimal(bytes: &[u8], scale: u8) -> Option<i128> {
    let (stored_scale, digits) = bytes.split_first_chunk()?;
    let mut wide = [if *digits.first()? < 0x80 { 0 } else { 0xFF }; 16];
    wide[16_usize.checked_sub(digits.len())?..].copy_from_slice(digits);
    let digits = i128::from_be_bytes(wide);
    let shift = i32::from(scale).checked_sub(i32::from_be_bytes(*stored_scale))?;
    let factor = 10_i128.checked_pow(shift.unsigned_abs())?;
    if shift >= 0 { digits.checked_mul(factor) } else { (digits % factor == 0).then(|| digits / factor) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode<'a>(kind: &str, bytes: &'a [u8]) -> Result<Value<'a>, String> {
        kind.parse::<ValueType>().unwrap().decode(bytes, &TimeZone::UTC)
    }

    #[test]
    fn a_decimal_is_rescaled_but_never_rounded() {
        let minus_1_50 = b"\0\0\0\x02\xFF\x6A";
        assert_eq!(decode("DECIMAL(5, 3)", minus_1_50), Ok(Value::Decimal(-1500, 3)));
        assert_eq!(decode("decimal(2,1)", minus_1_50), Ok(Value::Decimal(-15, 1)));
        assert!(decode("decimal(5,0)", minus_1_50).is_err() && decode("decimal(2,2)", minus_1_50).is_err());
        assert!(
            [&b"\0\0\0\0"[..], b"12.50", b"\x80\0\0\0\x01", &[0; 21]]
                .iter()
                .all(|bytes| decode("decimal(9,2)", bytes).is_err())
        );
    }

    #[test]
    fn bytes_of_another_kind_are_refused() {
        assert_eq!(decode("int", b"12"), Err("has 2 bytes, and an int has 4".into()));
        assert_eq!(decode("gbk", b"\xD6\xD0"), Ok(Value::Text("中".into())));
        assert!(decode("gbk", b"\xD6").is_err() && decode("string", b"\xD6\xD0").is_err());
        assert!(decode("date", &1_i64.to_be_bytes()).is_err() && decode("timestamp", &i64::MAX.to_be_bytes()).is_err());
    }
}
