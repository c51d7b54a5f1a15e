//! Spark's `hash` and `xxhash64`, and Java's `String.hashCode`.

use hbulk_plan::Type;
use twox_hash::XxHash64;

use crate::args::Args;
use crate::error::Result;
use crate::value::Value;

const SPARK_SEED: u64 = 42;

/// Each value's hash is the seed for the next.
pub(crate) fn spark(args: &Args, hash: fn(u64, &[u8]) -> u64) -> u64 {
    args.values
        .iter()
        .enumerate()
        .fold(SPARK_SEED, |seed, (index, &value)| feed(seed, value, args.type_of(index), hash))
}

fn feed(seed: u64, value: Value, ty: &Type, hash: fn(u64, &[u8]) -> u64) -> u64 {
    match (value, ty) {
        (Value::Null | Value::Tool, _) => seed,
        (Value::Bytes(bytes), _) => hash(seed, bytes),
        (Value::Bool(truth), _) => hash(seed, &i32::from(truth).to_le_bytes()),
        (Value::Int(number), Type::Int(..=32) | Type::Date) => hash(seed, &(number as i32).to_le_bytes()),
        (Value::Int(number), _) => hash(seed, &number.to_le_bytes()),
        // Adding zero turns -0.0 into 0.0.
        (Value::Float(number), Type::Float) => hash(seed, &float_bits(number + 0.0).to_le_bytes()),
        (Value::Float(number), _) => hash(seed, &double_bits(number + 0.0).to_le_bytes()),
        (Value::Decimal(number), Type::Decimal(..=18, _)) => hash(seed, &(number.units as i64).to_le_bytes()),
        (Value::Decimal(number), _) => hash(seed, number.java_bytes(&mut [0; 16])),
        (Value::List(items), _) => {
            items.iter().enumerate().fold(seed, |seed, (index, &item)| feed(seed, item, ty.item(index), hash))
        }
    }
}

/// Java has one NaN.
pub(crate) fn double_bits(number: f64) -> u64 {
    if number.is_nan() { 0x7FF8 << 48 } else { number.to_bits() }
}

pub(crate) fn float_bits(number: f64) -> u32 {
    if number.is_nan() { 0x7FC0 << 16 } else { (number as f32).to_bits() }
}

pub(crate) fn xxhash(seed: u64, bytes: &[u8]) -> u64 {
    XxHash64::oneshot(seed, bytes)
}

/// Murmur3, except that Spark mixes each byte of the tail as a signed word of its own. No library does that.
pub(crate) fn murmur(seed: u64, bytes: &[u8]) -> u64 {
    let (words, tail) = bytes.as_chunks();
    let words = words.iter().map(|&word| u32::from_le_bytes(word)).chain(tail.iter().map(|&byte| byte as i8 as u32));
    let mut hash = words.fold(seed as u32, |hash, word| {
        let word = word.wrapping_mul(0xCC9E_2D51).rotate_left(15).wrapping_mul(0x1B87_3593);
        (hash ^ word).rotate_left(13).wrapping_mul(5).wrapping_add(0xE654_6B64)
    });
    hash ^= bytes.len() as u32;
    hash = (hash ^ hash >> 16).wrapping_mul(0x85EB_CA6B);
    hash = (hash ^ hash >> 13).wrapping_mul(0xC2B2_AE35);
    (hash ^ hash >> 16).into()
}

pub(crate) fn java(text: Value) -> Result<i32> {
    Ok(text.text()?.encode_utf16().fold(0, |hash: i32, unit| hash.wrapping_mul(31).wrapping_add(unit.into())))
}
