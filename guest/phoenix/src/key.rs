//! Row keys: a byte of salt if there are buckets, and then the columns.
//!
//! A column of varying width is followed by 00, or by FF if it is descending and not NULL. The zeros at the end are left
//! out. A descending value has every bit inverted.

use hbulk_wire::append;

use crate::array::{read_varying, write_varying};
use crate::decimal::Decimal;
use crate::doubles::as_decimal;
use crate::layout::{Column, KeyPart, Layout, Values, WhenNull};
use crate::types::Scalar;
use crate::value::{Datum, decode};

const SEPARATOR: u8 = 0;
const INVERTED: u8 = 0xFF;

/// An error has the column, and what is wrong with its value.
pub(crate) fn write<'l>(
    layout: &'l Layout,
    values: &Values,
    key: &mut Vec<u8>,
) -> Result<(), (&'l Column, &'static str)> {
    key.clear();
    key.extend((layout.salt_buckets > 0).then_some(0));
    let salt_len = key.len();
    let count = if layout.is_index { layout.key.len() } else { parts_to_write(layout, values) };
    // How many parts of varying width the key ends with, and where its last value ends.
    let (mut varying, mut values_end) = (0, salt_len);
    for (place, part) in layout.key.iter().enumerate() {
        let column = &layout.columns[part.column];
        let value = if place < count { values.or_default(part.column, layout) } else { &[] };
        let is_fixed = part.ty.width().is_some();
        if value.is_empty() && (is_fixed || column.when_null == WhenNull::Refused || count == 0) {
            return Err((column, "is NULL, which it cannot be in the key"));
        }
        if place >= count {
            continue;
        }
        let start = key.len();
        write_part(part, column, value, key).map_err(|why| (column, why))?;
        values_end = if value.is_empty() { values_end } else { key.len() };
        varying = if is_fixed { 0 } else { varying + 1 };
        if is_fixed {
            continue;
        }
        let separator = if part.is_descending && !value.is_empty() { INVERTED } else { SEPARATOR };
        if place + 1 < layout.key.len() && key[start..].contains(&separator) {
            return Err((column, "has a zero byte, which would end it in the key"));
        }
        key.push(separator);
    }
    for _ in 0..if layout.is_index { varying } else { varying.min(1) } {
        key.pop_if(|last| *last == SEPARATOR);
    }
    if let Some(last) = layout.key.last().filter(|_| key.len() < values_end) {
        return Err((&layout.columns[last.column], "ends with a zero byte, which Phoenix drops from an index's key"));
    }
    if layout.salt_buckets > 0 {
        key[0] = salt(&key[1..], layout.salt_buckets);
    }
    Ok(())
}

/// Phoenix stops after the last one that has a value, and goes one further for each column that has a default.
fn parts_to_write(layout: &Layout, values: &Values) -> usize {
    let has_value = |part: &KeyPart| values.get(part.column).is_some_and(|value| !value.is_empty());
    let given = layout.key.iter().rposition(has_value).map_or(0, |last| last + 1);
    given + layout.key.iter().filter(|part| layout.columns[part.column].default.is_some()).count()
}

#[inline]
fn write_part(part: &KeyPart, column: &Column, value: &[u8], key: &mut Vec<u8>) -> Result<(), &'static str> {
    let start = key.len();
    let mut inverts = part.is_descending;
    if value.is_empty() {
        return Ok(());
    } else if part.ty.scalar == Scalar::Decimal && column.ty.scalar != Scalar::Decimal {
        let written = decode(&column.ty, value).and_then(to_decimal).and_then(|number| number.write(key));
        written.ok_or("is no number that the key can hold, as a decimal")?;
    } else if part.is_stored_descending && has_varying_items(column) {
        write_varying(read_varying(value).into_iter().flatten(), INVERTED, key);
        inverts = !inverts;
    } else {
        append(key, value);
    }
    if inverts {
        invert(&mut key[start..]);
    }
    Ok(())
}

fn has_varying_items(column: &Column) -> bool {
    column.ty.is_array && column.ty.item().width().is_none()
}

fn to_decimal(datum: Datum) -> Option<Decimal> {
    match datum {
        Datum::Bool(truth) => Some(Decimal::of_integer(truth.into())),
        Datum::Int(number) | Datum::Time { millis: number, nanos: 0 } => Some(Decimal::of_integer(number)),
        Datum::Time { millis, nanos } => {
            let all = i128::from(millis) * 1_000_000 + i128::from(nanos);
            Some(Decimal::new(all < 0, all.unsigned_abs().to_string().as_bytes(), b"", -6))
        }
        Datum::Float(number) => as_decimal(number),
        Datum::Decimal(number) => Some(number),
        Datum::Bytes(_) => None,
    }
}

fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

/// From Java's `Arrays.hashCode`.
fn salt(key: &[u8], buckets: u32) -> u8 {
    let step = |hash: i32, &byte: &u8| hash.wrapping_mul(31).wrapping_add((byte as i8).into());
    // Eight bytes at a time, whose products need not wait for each other.
    let (words, rest) = key.as_chunks::<8>();
    let of_words = words
        .iter()
        .fold(1_i32, |hash, word| hash.wrapping_mul(31_i32.wrapping_pow(8)).wrapping_add(word.iter().fold(0, step)));
    let hash = rest.iter().fold(of_words, step);
    (hash.unsigned_abs() % buckets) as u8
}

/// Adds the columns of a table's key. `None` if it is no key of this table.
pub(crate) fn read(layout: &Layout, key: &[u8], values: &mut Values) -> Option<()> {
    let mut rest = key.get(usize::from(layout.salt_buckets > 0)..)?;
    for (place, part) in layout.key.iter().enumerate() {
        let separator = if part.is_descending { INVERTED } else { SEPARATOR };
        let stored = match part.ty.width() {
            Some(width) => rest.split_off(..width)?,
            None if place + 1 == layout.key.len() && part.is_descending => {
                std::mem::take(&mut rest).split_last().map_or(&[][..], |(_, value)| value)
            }
            None if place + 1 == layout.key.len() => std::mem::take(&mut rest),
            None => {
                let is_null = rest.first() == Some(&SEPARATOR);
                let len =
                    if is_null { 0 } else { rest.iter().position(|&byte| byte == separator).unwrap_or(rest.len()) };
                let value = rest.split_off(..len)?;
                rest.split_off_first();
                value
            }
        };
        let start = values.bytes.len();
        if part.is_descending && !stored.is_empty() && has_varying_items(&layout.columns[part.column]) {
            let items: Vec<Vec<u8>> =
                read_varying(stored)?.iter().map(|item| item.iter().map(|byte| !byte).collect()).collect();
            write_varying(items.iter().map(Vec::as_slice), 0, &mut values.bytes);
        } else {
            append(&mut values.bytes, stored);
            invert(&mut values.bytes[start..][..if part.is_descending { stored.len() } else { 0 }]);
        }
        values.places[part.column] = Some(start..values.bytes.len());
    }
    rest.is_empty().then_some(())
}
