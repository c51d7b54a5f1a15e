//! How a file spells its fields, and what value a field has.

use std::ops::Range;

use crate::escapes::Escapes;

#[derive(Clone, Debug)]
pub struct Dialect {
    /// Never empty, and holds no line end.
    pub separator: Vec<u8>,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub escapes: Escapes,
    pub trim: bool,
    pub null: Option<Vec<u8>>,
}

/// A field as it is written, without its quotes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
            if self.null.as_deref().is_some_and(|null| null.len() == end - start && null.iter().eq(&text[start..end])) {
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

    /// The escape character, where it has a meaning outside of quotes.
    pub(crate) fn unquoted_escape(&self) -> Option<u8> {
        self.escape.filter(|_| self.escapes != Escapes::Spark)
    }

    /// The line end beside LF, or LF again if there is none.
    pub fn other_line_end(&self) -> u8 {
        if self.escapes == Escapes::Mysql { b'\n' } else { b'\r' }
    }

    fn unescape(&self, mut text: &[u8], quoted: bool, out: &mut Vec<u8>) {
        while let Some(&byte) = text.split_off_first() {
            let replacement = match text.first() {
                Some(_) if Some(byte) == self.escape => self.escaped(text, quoted),
                Some(&next) if quoted && Some(byte) == self.quote => Some((next, 1)),
                _ => None,
            };
            let (byte, len) = replacement.unwrap_or((byte, 0));
            out.push(byte);
            text = &text[len..];
        }
    }

    /// `None` if the escape character before `rest` stands for itself.
    fn escaped(&self, rest: &[u8], quoted: bool) -> Option<(u8, usize)> {
        let has_letters = match self.escapes {
            Escapes::Usual => self.quote.is_none(),
            Escapes::Spark => false,
            Escapes::Hive | Escapes::Mysql | Escapes::Postgres => true,
            Escapes::Phoenix => b"nrtbf\n\r\t\x08\x0C".contains(&rest[0]) || rest[0] == self.separator[0],
        };
        if has_letters {
            return self.escapes.read(rest);
        }
        let byte = rest[0];
        let ends_field = !quoted && (matches!(byte, b'\n' | b'\r') || byte == self.separator[0]);
        (Some(byte) == self.quote || Some(byte) == self.escape || ends_field).then_some((byte, 1))
    }
}

#[inline]
pub(crate) fn is_space(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}
