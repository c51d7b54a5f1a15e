//! How a file spells its fields, and what value a field has.

use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Dialect {
    /// Never empty, and holds no line end.
    pub separator: Vec<u8>,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub trim: bool,
    pub null: Option<Vec<u8>>,
}

/// A field as it is written, without its quotes.
#[derive(Clone, Copy, Debug)]
pub struct RawField {
    pub start: u32,
    pub end: u32,
    pub quoted: bool,
    /// It holds a doubled quote or an escape.
    pub escaped: bool,
}

pub enum Value {
    Null,
    /// Within the text.
    Verbatim(Range<usize>),
    /// Within the buffer for unescaped values.
    Unescaped(Range<usize>),
}

impl Dialect {
    #[inline(always)]
    pub fn value(&self, text: &[u8], field: RawField, unescaped: &mut Vec<u8>) -> Value {
        let (mut start, mut end) = (field.start as usize, field.end as usize);
        if !field.quoted {
            if self.trim {
                start += text[start..end].iter().take_while(|&&byte| is_space(byte)).count();
                end -= text[start..end].iter().rev().take_while(|&&byte| is_space(byte)).count();
            }
            if self.null.as_deref().is_some_and(|null| *null == text[start..end]) {
                return Value::Null;
            }
        }
        if !field.escaped {
            return Value::Verbatim(start..end);
        }
        let from = unescaped.len();
        self.unescape(&text[start..end], field.quoted, unescaped);
        Value::Unescaped(from..unescaped.len())
    }

    fn unescape(&self, mut text: &[u8], quoted: bool, out: &mut Vec<u8>) {
        while let Some(&byte) = text.split_off_first() {
            let replacement = match text.first() {
                Some(&next) if Some(byte) == self.escape => self.escaped(next, quoted),
                Some(&next) if quoted && Some(byte) == self.quote => Some(next),
                _ => None,
            };
            out.push(replacement.unwrap_or(byte));
            text = &text[usize::from(replacement.is_some())..];
        }
    }

    /// `None` if the escape character stands for itself here.
    fn escaped(&self, byte: u8, quoted: bool) -> Option<u8> {
        match (self.quote, byte) {
            // Without quotes, as Hive, MySQL and PostgreSQL write text.
            (None, b'n') => Some(b'\n'),
            (None, b'r') => Some(b'\r'),
            (None, b't') => Some(b'\t'),
            (None, _) => Some(byte),
            // With quotes, as Spark writes CSV, where C:\temp stays as it is.
            (Some(quote), _) => {
                let ends_field = !quoted && (matches!(byte, b'\n' | b'\r') || byte == self.separator[0]);
                (byte == quote || Some(byte) == self.escape || ends_field).then_some(byte)
            }
        }
    }
}

#[inline]
pub(crate) fn is_space(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}
