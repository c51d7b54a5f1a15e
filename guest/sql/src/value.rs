//! A value during the evaluation of one record.

use std::cmp::Ordering;

use crate::decimal::Decimal;
use crate::error::Result;
use crate::excerpt::quoted;

/// Its type is in the plan. The host has checked those, so an accessor never meets another variant than it expects.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Value<'a> {
    Null,
    Bool(bool),
    /// Also dates, timestamps, intervals, and numbers that have no decimals.
    Int(i64),
    Float(f64),
    Decimal(Decimal),
    /// Text is checked to be UTF-8 only where characters matter.
    Bytes(&'a [u8]),
    List(&'a [Value<'a>]),
    /// Stands in for a tool, which is fetched from its step.
    Tool,
}

impl<'a> Value<'a> {
    /// A copy, part by part. One wide load would have to wait for the narrow stores that have just built the value.
    #[inline(always)]
    pub(crate) fn moved(&self) -> Self {
        match *self {
            Value::Bytes(bytes) => Value::Bytes(bytes),
            Value::Int(number) => Value::Int(number),
            Value::Float(number) => Value::Float(number),
            Value::Bool(truth) => Value::Bool(truth),
            other => other,
        }
    }

    #[inline]
    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    #[inline]
    pub(crate) fn is_true(&self) -> bool {
        matches!(self, Value::Bool(true))
    }

    #[inline]
    pub(crate) fn known(self) -> Option<Self> {
        (!self.is_null()).then_some(self)
    }

    #[inline]
    pub(crate) fn int(&self) -> i64 {
        if let Value::Int(number) = *self { number } else { 0 }
    }

    #[inline]
    pub(crate) fn float(&self) -> f64 {
        if let Value::Float(number) = *self { number } else { self.int() as f64 }
    }

    #[inline]
    pub(crate) fn decimal(&self) -> Decimal {
        if let Value::Decimal(number) = *self { number } else { Decimal { units: self.int().into(), scale: 0 } }
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &'a [u8] {
        if let Value::Bytes(bytes) = *self { bytes } else { &[] }
    }

    pub(crate) fn text(&self) -> Result<&'a str> {
        let bytes = self.bytes();
        str::from_utf8(bytes).map_err(|_| format!("{} is not UTF-8 text; hex() shows any bytes", quoted(bytes)).into())
    }

    #[inline]
    pub(crate) fn list(&self) -> &'a [Value<'a>] {
        if let Value::List(items) = *self { items } else { &[] }
    }

    /// Spark's order: NULL is first, and NaN is last and equal to itself.
    pub(crate) fn compare(&self, other: &Value) -> Ordering {
        match (self, other) {
            (Value::Bytes(a), Value::Bytes(b)) => hbulk_wire::compare(a, b),
            (Value::Int(a), Value::Int(b)) => a.cmp(b),
            (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
            (Value::Float(a), Value::Float(b)) => a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan())),
            (Value::Null, _) | (_, Value::Null) => other.is_null().cmp(&self.is_null()),
            (Value::List(a), Value::List(b)) => {
                let differing = a.iter().zip(*b).map(|(a, b)| a.compare(b)).find(|order| order.is_ne());
                differing.unwrap_or(a.len().cmp(&b.len()))
            }
            _ => self.decimal().compare(other.decimal()),
        }
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Value::Bytes(text.as_bytes())
    }
}

impl From<usize> for Value<'_> {
    fn from(count: usize) -> Self {
        Value::Int(count as i64)
    }
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Value::Null, Into::into)
    }
}

/// Whether a signed integer of `bits` bits holds `number`.
#[inline]
pub(crate) fn fits(number: i64, bits: u8) -> bool {
    matches!(number >> (bits - 1), 0 | -1)
}
