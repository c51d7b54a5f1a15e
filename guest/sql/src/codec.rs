//! Between values and bytes: hex, base64, character sets, digests and Java's `Bytes.toBytes`.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use hbulk_plan::{Charset, Codec, Tool, Type};
use hbulk_wire::{append, append_start};
use sha2::Digest;

use crate::args::Args;
use crate::decimal::Decimal;
use crate::error::Result;
use crate::hash;
use crate::memory::{Append, Memory};
use crate::parse::trimmed;
use crate::value::Value;

#[inline(never)]
pub(crate) fn apply<'a>(op: Codec, args: &Args<'a, '_>) -> Result<Value<'a>> {
    let (bytes, memory) = (args[0].bytes(), args.memory);
    let not = |what: &str| args.fail(|| format!("{} is not {what}; try_to_binary gives NULL instead", args.shown(0)));
    match op {
        Codec::Hex => match args[0] {
            Value::Int(number) => memory.build(|out| {
                write_radix(out, number as u64, 16);
                Ok(())
            }),
            _ => hex(bytes, b'A', memory),
        },
        Codec::Unhex => unhex(bytes, memory)?.ok_or_else(|| not("hexadecimal")),
        Codec::Base64 => base64(bytes, memory),
        Codec::Unbase64 => unbase64(bytes, memory)?.ok_or_else(|| not("base64")),
        Codec::Encode | Codec::Decode => {
            let Tool::Charset(charset) = *args.tool(1) else { unreachable!("the host put a charset here") };
            memory.build(|out| {
                let done = if op == Codec::Encode {
                    encode(out, args[0].text()?, charset)
                } else {
                    decode(out, bytes, charset)
                };
                done.ok_or_else(|| {
                    format!("{} does not fit the character set; try() gives NULL instead", args.shown(0)).into()
                })
            })
        }
        Codec::Conv => conv(args),
        Codec::ToBytes => memory.build(|out| {
            write_as_java(out, &args[0], args.type_of(0));
            Ok(())
        }),
        Codec::FromBytes => read_as_java(bytes, args.ty).ok_or_else(|| {
            let (shown, len, ty) = (args.shown(0), bytes.len(), args.ty);
            args.fail(|| format!("{shown}, of {len} bytes, is no {ty} of Bytes.toBytes; for a number that is stored as text, use cast"))
        }),
        Codec::Md5 => hex(&md5::Md5::digest(bytes), b'a', memory),
        Codec::Sha1 => hex(&sha1::Sha1::digest(bytes), b'a', memory),
        Codec::Sha2 => match args[1].int() {
            224 => hex(&sha2::Sha224::digest(bytes), b'a', memory),
            0 | 256 => hex(&sha2::Sha256::digest(bytes), b'a', memory),
            384 => hex(&sha2::Sha384::digest(bytes), b'a', memory),
            512 => hex(&sha2::Sha512::digest(bytes), b'a', memory),
            bits => Err(format!("SHA-2 has 224, 256, 384 or 512 bits, not {bits}").into()),
        },
        Codec::Crc32 => Ok(Value::Int(crc32fast::hash(bytes).into())),
        Codec::Murmur => Ok(Value::Int((hash::spark(args, hash::murmur) as i32).into())),
        Codec::XxHash => Ok(Value::Int(hash::spark(args, hash::xxhash) as i64)),
        Codec::JavaHash => Ok(Value::Int(hash::java(args[0])?.into())),
    }
}

/// `ten` is the letter that stands for 10.
#[inline]
fn digit(value: u8, ten: u8) -> u8 {
    if value < 10 { b'0' + value } else { ten + value - 10 }
}

#[inline]
pub(crate) fn hex_digits(byte: u8, ten: u8) -> [u8; 2] {
    [digit(byte >> 4, ten), digit(byte & 15, ten)]
}

pub(crate) fn hex_pair(high: u8, low: u8) -> Option<u8> {
    Some((char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8)
}

fn hex<'a>(bytes: &[u8], ten: u8, memory: &'a Memory) -> Result<Value<'a>> {
    let out = memory.bytes(2 * bytes.len())?;
    out.as_chunks_mut().0.iter_mut().zip(bytes).for_each(|(pair, &byte)| *pair = hex_digits(byte, ten));
    Ok(Value::Bytes(out))
}

pub(crate) fn base64<'a>(bytes: &[u8], memory: &'a Memory) -> Result<Value<'a>> {
    let out = memory.bytes(bytes.len().div_ceil(3) * 4)?;
    STANDARD.encode_slice(bytes, out)?;
    Ok(Value::Bytes(out))
}

/// `None` if the text is none of its kind, here and below.
pub(crate) fn unbase64<'a>(text: &[u8], memory: &'a Memory) -> Result<Option<Value<'a>>> {
    let joined = memory.build(|out| {
        out.extend(text.iter().filter(|byte| !byte.is_ascii_whitespace()));
        Ok(())
    })?;
    let out = memory.bytes(base64::decoded_len_estimate(text.len()))?;
    Ok(STANDARD_PAD_INDIFFERENT.decode_slice(joined.bytes(), out).ok().map(|len| Value::Bytes(&out[..len])))
}

pub(crate) fn unhex<'a>(text: &[u8], memory: &'a Memory) -> Result<Option<Value<'a>>> {
    let (odd, pairs) = text.as_rchunks();
    let out = memory.bytes(text.len().div_ceil(2))?;
    for (byte, [high, low]) in out.iter_mut().zip(odd.iter().map(|&low| [b'0', low]).chain(pairs.iter().copied())) {
        let Some(pair) = hex_pair(high, low) else { return Ok(None) };
        *byte = pair;
    }
    Ok(Some(Value::Bytes(out)))
}

fn write_radix(out: &mut Vec<u8>, mut number: u64, radix: u64) {
    let start = out.len();
    while number > 0 || out.len() == start {
        out.push(digit((number % radix) as u8, b'A'));
        number /= radix;
    }
    out[start..].reverse();
}

/// In 64 unsigned bits, unless the base to write in is negative.
fn conv<'a>(args: &Args<'a, '_>) -> Result<Value<'a>> {
    let (from, to) = (args[1].int(), args[2].int());
    if !(2..=36).contains(&from) || !(2..=36).contains(&to.abs()) {
        return Err(format!("the bases are {from} and {to}, and must be 2 to 36").into());
    }
    let text = trimmed(args[0].bytes());
    let (negative, digits) = text.strip_prefix(b"-").map_or((false, text), |digits| (true, digits));
    let size = str::from_utf8(digits).ok().and_then(|digits| u64::from_str_radix(digits, from as u32).ok());
    let size = size.filter(|&size| !negative || size <= 1 << 63).ok_or_else(|| {
        format!("{} is not a 64-bit number in base {from}; shorten it, or use try() to get NULL", args.shown(0))
    })?;
    let number = if negative { size.wrapping_neg() } else { size };
    args.memory.build(|out| {
        let signed = to < 0 && (number as i64) < 0;
        out.extend(signed.then_some(b'-'));
        write_radix(out, if signed { number.wrapping_neg() } else { number }, to.unsigned_abs());
        Ok(())
    })
}

fn encode(out: &mut Vec<u8>, text: &str, charset: Charset) -> Option<()> {
    match charset {
        Charset::Ascii if !text.is_ascii() => return None,
        Charset::Ascii | Charset::Utf8 => out.extend_from_slice(text.as_bytes()),
        Charset::Latin1 => return text.chars().try_for_each(|c| u8::try_from(c).ok().map(|byte| out.push(byte))),
        Charset::Utf16 | Charset::Utf16Be => {
            let mark = (charset == Charset::Utf16 && !text.is_empty()).then_some(0xFEFF);
            out.extend(mark.into_iter().chain(text.encode_utf16()).flat_map(u16::to_be_bytes));
        }
        Charset::Utf16Le => out.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
        Charset::Utf32 => out.extend(text.chars().flat_map(|c| u32::from(c).to_be_bytes())),
    }
    Some(())
}

fn decode(out: &mut Vec<u8>, bytes: &[u8], charset: Charset) -> Option<()> {
    match (charset, bytes) {
        (Charset::Ascii | Charset::Utf8, _) => return encode(out, str::from_utf8(bytes).ok()?, charset),
        (Charset::Latin1, _) => bytes.iter().for_each(|&byte| out.add_char(byte.into())),
        (Charset::Utf16, [0xFF, 0xFE, rest @ ..]) => return decode(out, rest, Charset::Utf16Le),
        (Charset::Utf16, [0xFE, 0xFF, rest @ ..]) => return decode(out, rest, Charset::Utf16Be),
        (Charset::Utf32, _) => {
            let (units, []) = bytes.as_chunks() else { return None };
            for &unit in units {
                out.add_char(char::from_u32(u32::from_be_bytes(unit))?);
            }
        }
        _ => {
            let (units, []) = bytes.as_chunks() else { return None };
            let read = if charset == Charset::Utf16Le { u16::from_le_bytes } else { u16::from_be_bytes };
            for c in char::decode_utf16(units.iter().copied().map(read)) {
                out.add_char(c.ok()?);
            }
        }
    }
    Some(())
}

/// The inverse of [`write_as_java`]. A decimal is never rounded.
fn read_as_java(bytes: &[u8], ty: &Type) -> Option<Value<'static>> {
    let signed = |bytes: &[u8]| {
        let mut wide = [if *bytes.first()? < 0x80 { 0 } else { 0xFF }; 16];
        wide[16_usize.checked_sub(bytes.len())?..].copy_from_slice(bytes);
        Some(i128::from_be_bytes(wide))
    };
    Some(match *ty {
        Type::Boolean => Value::Bool(<[u8; 1]>::try_from(bytes).ok()? != [0]),
        Type::Int(bits) if bytes.len() == usize::from(bits / 8) => Value::Int(signed(bytes)? as i64),
        Type::Float => Value::Float(f32::from_be_bytes(bytes.try_into().ok()?).into()),
        Type::Double => Value::Float(f64::from_be_bytes(bytes.try_into().ok()?)),
        Type::Decimal(precision, scale) => {
            let (stored_scale, digits) = bytes.split_first_chunk()?;
            let shift = i32::from(scale).checked_sub(i32::from_be_bytes(*stored_scale))?;
            let (digits, factor) = (signed(digits)?, 10_i128.checked_pow(shift.unsigned_abs())?);
            let units =
                if shift >= 0 { digits.checked_mul(factor) } else { (digits % factor == 0).then(|| digits / factor) };
            Value::Decimal(Decimal { units: units?, scale }.within(precision)?)
        }
        _ => return None,
    })
}

/// As `Bytes.toBytes`.
#[inline(always)]
pub(crate) fn write_as_java(out: &mut Vec<u8>, value: &Value, ty: &Type) {
    match (*value, ty) {
        (Value::Bool(truth), _) => out.push(if truth { 0xFF } else { 0 }),
        (Value::Int(number), Type::Int(bits)) => write_java_int(out, number, *bits),
        (Value::Float(number), Type::Float) => append_start(out, &hash::float_bits(number).to_be_bytes(), 4),
        (Value::Float(number), _) => append_start(out, &hash::double_bits(number).to_be_bytes(), 8),
        (Value::Decimal(number), _) => {
            append_start(out, &i32::from(number.scale).to_be_bytes(), 4);
            append(out, number.java_bytes(&mut [0; 16]));
        }
        (other, _) => append(out, other.bytes()),
    }
}

#[inline(always)]
pub(crate) fn write_java_int(out: &mut Vec<u8>, number: i64, bits: u8) {
    append_start(out, &(number << (64 - bits)).to_be_bytes(), (bits / 8).into())
}
