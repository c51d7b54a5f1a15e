//! Single values, in their ascending form. Numbers are big-endian, and arranged so that they sort as bytes.

use hbulk_wire::{append, append_start};

use crate::decimal::Decimal;
use crate::types::{DataType, Scalar};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Datum<'a> {
    /// Text, or the bytes of a binary type.
    Bytes(&'a [u8]),
    Bool(bool),
    Int(i64),
    Float(f64),
    Decimal(Decimal),
    /// As `java.sql.Timestamp` counts, which is Julian before 1582. `nanos` are those beyond the millisecond.
    Time {
        millis: i64,
        nanos: u32,
    },
}

/// Why a value does not fit its column. It follows the value, and the column's type follows it.
pub type Unfit = &'static str;

const OUT_OF_RANGE: Unfit = "is out of the range of";
const TOO_LONG: Unfit = "is too long for";

/// `ty` is no array. Empty text and empty bytes give no bytes, which is NULL.
#[inline(always)]
pub fn encode(ty: &DataType, datum: Datum, out: &mut Vec<u8>) -> Result<(), Unfit> {
    match (ty.scalar, datum) {
        (_, Datum::Bytes([])) => Ok(()),
        (scalar, Datum::Bytes(bytes)) if scalar.is_text() || scalar.is_binary() => write_bytes(ty, bytes, out),
        (Scalar::Boolean, Datum::Bool(truth)) => {
            out.push(truth.into());
            Ok(())
        }
        (scalar, Datum::Int(number)) if scalar.is_whole() => {
            write_int(number, ty.width().unwrap_or(8), ty.is_unsigned, out)
        }
        (scalar, Datum::Float(number)) if scalar.is_floating() => write_float(ty, number, out),
        (Scalar::Decimal, Datum::Decimal(number)) => write_decimal(ty, number, out),
        (scalar, Datum::Time { millis, nanos }) if scalar.is_time() => {
            write_int(millis, 8, ty.is_unsigned, out)?;
            if scalar == Scalar::Timestamp {
                append_start(out, &nanos.to_be_bytes(), 4);
            }
            Ok(())
        }
        _ => Err("is of another kind than"),
    }
}

#[inline(never)]
fn write_bytes(ty: &DataType, bytes: &[u8], out: &mut Vec<u8>) -> Result<(), Unfit> {
    let length = match ty.scalar {
        Scalar::Varchar => {
            let text = str::from_utf8(bytes).map_err(|_| "is not UTF-8, as is every")?;
            if ty.size.is_some_and(|size| text.len() > size as usize) { text.chars().count() } else { 0 }
        }
        Scalar::Char if !bytes.is_ascii() => return Err("is not ASCII, as is every"),
        _ => bytes.len(),
    };
    if ty.size.is_some_and(|size| length > size as usize) {
        return Err(TOO_LONG);
    }
    append(out, bytes);
    pad(ty, bytes.len(), out);
    Ok(())
}

/// Fills up a CHAR or a BINARY, of which this many bytes have been written.
pub(crate) fn pad(ty: &DataType, written: usize, out: &mut Vec<u8>) {
    if let (Scalar::Char | Scalar::Binary, Some(width)) = (ty.scalar, ty.width()) {
        out.resize(out.len() + width - written, if ty.scalar == Scalar::Char { b' ' } else { 0 });
    }
}

#[inline(always)]
fn write_int(number: i64, width: usize, is_unsigned: bool, out: &mut Vec<u8>) -> Result<(), Unfit> {
    let unused = 64 - 8 * width;
    if number << unused >> unused != number || is_unsigned && number < 0 {
        return Err(OUT_OF_RANGE);
    }
    let sign = if is_unsigned { 0 } else { i64::MIN };
    append_start(out, &(number << unused ^ sign).to_be_bytes(), width);
    Ok(())
}

#[inline(never)]
fn write_float(ty: &DataType, number: f64, out: &mut Vec<u8>) -> Result<(), Unfit> {
    let is_single = ty.scalar == Scalar::Float;
    if ty.is_unsigned && number < 0.0 || is_single && number.is_finite() && (number as f32).is_infinite() {
        return Err(OUT_OF_RANGE);
    }
    // Java has one NaN. A float's bits stand in the upper half.
    let (bits, width) = match (is_single, number.is_nan()) {
        (true, true) => (0x7FC0_0000 << 32, 4),
        (true, false) => (u64::from((number as f32).to_bits()) << 32, 4),
        (false, true) => (0x7FF8 << 48, 8),
        (false, false) => (number.to_bits(), 8),
    };
    let sortable = (bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)).wrapping_add(1 << (64 - 8 * width));
    append_start(out, &if ty.is_unsigned { bits } else { sortable }.to_be_bytes(), width);
    Ok(())
}

/// Phoenix drops the digits beyond the scale, and refuses too many before the point.
#[inline(never)]
fn write_decimal(ty: &DataType, mut number: Decimal, out: &mut Vec<u8>) -> Result<(), Unfit> {
    if let (Some(precision), Some(scale)) = (ty.size, ty.scale)
        && number.whole_digits() > precision.saturating_sub(scale)
    {
        return Err(OUT_OF_RANGE);
    }
    if let Some(scale) = ty.scale {
        number = number.truncated(scale);
    }
    number.write(out).ok_or(OUT_OF_RANGE)
}

/// `ty` is no array, and `bytes` are not empty. `None` if they are no value of this type.
#[inline]
pub fn decode<'a>(ty: &DataType, bytes: &'a [u8]) -> Option<Datum<'a>> {
    let sized = Some(bytes).filter(|_| ty.width() == Some(bytes.len()));
    Some(match ty.scalar {
        Scalar::Varchar | Scalar::Varbinary | Scalar::Binary => Datum::Bytes(bytes),
        Scalar::Char => Datum::Bytes(&bytes[..bytes.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)]),
        Scalar::Boolean => Datum::Bool(sized? != [0]),
        Scalar::Tinyint | Scalar::Smallint | Scalar::Integer | Scalar::Bigint => {
            Datum::Int(read_int(sized?, ty.is_unsigned)?)
        }
        Scalar::Float | Scalar::Double => Datum::Float(read_float(sized?, ty.is_unsigned)),
        Scalar::Decimal => Datum::Decimal(Decimal::read(bytes)?),
        Scalar::Date | Scalar::Time | Scalar::Timestamp => {
            let (millis, rest) = sized?.split_at(8);
            let nanos = Some(rest.try_into().map_or(0, u32::from_be_bytes)).filter(|&nanos| nanos < 1_000_000)?;
            Datum::Time { millis: read_int(millis, ty.is_unsigned)?, nanos }
        }
    })
}

/// Up to eight bytes, in the upper end.
#[inline]
fn read_bits(bytes: &[u8]) -> u64 {
    match bytes.first_chunk() {
        Some(all) => u64::from_be_bytes(*all),
        None => bytes.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte)) << (64 - 8 * bytes.len()),
    }
}

fn read_int(bytes: &[u8], is_unsigned: bool) -> Option<i64> {
    let sign = if is_unsigned { 0 } else { i64::MIN };
    Some((read_bits(bytes) as i64 ^ sign) >> (64 - 8 * bytes.len())).filter(|&number| !is_unsigned || number >= 0)
}

fn read_float(bytes: &[u8], is_unsigned: bool) -> f64 {
    let mut bits = read_bits(bytes);
    if !is_unsigned {
        bits = bits.wrapping_sub(1 << (64 - 8 * bytes.len()));
        bits ^= (!bits as i64 >> 63) as u64 | 1 << 63;
    }
    if bytes.len() == 4 { f32::from_bits((bits >> 32) as u32).into() } else { f64::from_bits(bits) }
}
