//! Checks a line of JSON by RFC 8259, and notes in the same pass where each of its values lies.
//!
//! Nothing is decoded. So numbers keep their text, and half of a surrogate pair passes.

use std::ops::Range;

use wide::u8x16;

/// Of objects and arrays within each other.
pub const MAX_JSON_DEPTH: usize = 128;

/// A value within a line.
#[derive(Clone, Copy, Debug, Default)]
pub struct JsonNode {
    /// With its quotes. It is empty for what is not a member of an object.
    pub key: JsonToken,
    pub value: JsonToken,
    /// The index of the node that follows it and all that it holds.
    next: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct JsonToken {
    start: u32,
    end: u32,
    /// It is a string with a backslash.
    pub is_escaped: bool,
}

impl JsonToken {
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// The values of the line that was last read, each before those that it holds. The first is the whole.
#[derive(Debug, Default)]
pub struct JsonOutline {
    nodes: Vec<JsonNode>,
}

impl JsonOutline {
    /// Returns whether the first `len` bytes are one value. If more follow, the first must be a line end.
    pub fn read(&mut self, text: &[u8], len: usize) -> bool {
        self.nodes.clear();
        let end = self.value(text, after_spaces(text, 0), JsonToken::default(), 0);
        end.is_some_and(|end| after_spaces(text, end) == len)
    }

    /// Reads the members of an object or the items of an array one by one, each as a whole of its own, until `visit`
    /// returns false. Returns whether all were taken, and `text` is nothing else.
    #[inline]
    pub fn read_each(&mut self, text: &[u8], mut visit: impl FnMut(&JsonOutline) -> bool) -> bool {
        let read_one = |at, key| {
            self.nodes.clear();
            self.value(text, at, key, 1).filter(|_| visit(self))
        };
        matches!(text.first(), Some(b'{' | b'[')) && container_end(text, 0, read_one) == Some(text.len())
    }

    #[inline]
    pub fn node(&self, index: usize) -> &JsonNode {
        &self.nodes[index]
    }

    /// The indexes of an object's members, or of an array's items.
    #[inline]
    pub fn children(&self, parent: usize) -> impl Iterator<Item = usize> + Clone {
        let end = self.nodes[parent].next as usize;
        let within = move |index: usize| (index < end).then_some(index);
        std::iter::successors(within(parent + 1), move |&index| within(self.nodes[index].next as usize))
    }

    /// Gives where it ends.
    #[inline(always)]
    fn value(&mut self, text: &[u8], start: usize, key: JsonToken, depth: usize) -> Option<usize> {
        let token = |end: usize| JsonToken { start: start as u32, end: end as u32, is_escaped: false };
        let word = |word: &[u8]| text[start..].starts_with(word).then(|| token(start + word.len()));
        let value = match *text.get(start)? {
            b'"' => string(text, start)?,
            b'{' | b'[' => return self.container(text, start, key, depth + 1),
            b't' => word(b"true")?,
            b'f' => word(b"false")?,
            b'n' => word(b"null")?,
            _ => token(number_end(text, start)?),
        };
        self.nodes.push(JsonNode { key, value, next: self.nodes.len() as u32 + 1 });
        Some(value.end as usize)
    }

    fn container(&mut self, text: &[u8], start: usize, key: JsonToken, depth: usize) -> Option<usize> {
        if depth > MAX_JSON_DEPTH {
            return None;
        }
        let index = self.nodes.len();
        self.nodes.push(JsonNode::default());
        let end = container_end(
            text,
            start,
            #[inline(always)]
            |at, key| self.value(text, at, key, depth),
        )?;
        let value = JsonToken { start: start as u32, end: end as u32, is_escaped: false };
        self.nodes[index] = JsonNode { key, value, next: self.nodes.len() as u32 };
        Some(end)
    }
}

/// `value_end` is told where each value starts, and its key.
#[inline(always)]
fn container_end(
    text: &[u8],
    start: usize,
    mut value_end: impl FnMut(usize, JsonToken) -> Option<usize>,
) -> Option<usize> {
    let is_object = text[start] == b'{';
    let closing = if is_object { b'}' } else { b']' };
    let mut at = after_spaces(text, start + 1);
    let mut has_more = *text.get(at)? != closing;
    while has_more {
        let mut key = JsonToken::default();
        if is_object {
            key = string(text, expect(text, at, b'"')?)?;
            at = after_spaces(text, expect(text, key.end as usize, b':')? + 1);
        }
        at = value_end(at, key)?;
        (at, has_more) = match expect(text, at, b',') {
            Some(comma) => (after_spaces(text, comma + 1), true),
            None => (expect(text, at, closing)?, false),
        };
    }
    Some(at + 1)
}

#[inline(always)]
fn after_spaces(text: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\t') = text.get(at) {
        at += 1;
    }
    at
}

/// Where `byte` is, if only spaces come before it.
#[inline(always)]
fn expect(text: &[u8], at: usize, byte: u8) -> Option<usize> {
    if text.get(at) == Some(&byte) {
        return Some(at);
    }
    Some(after_spaces(text, at)).filter(|&at| text.get(at) == Some(&byte))
}

/// It starts with a quote.
#[inline(always)]
fn string(text: &[u8], start: usize) -> Option<JsonToken> {
    let mut at = start + 1;
    let mut is_escaped = false;
    loop {
        at = next_special(text, at)?;
        match text[at] {
            b'"' => return Some(JsonToken { start: start as u32, end: at as u32 + 1, is_escaped }),
            b'\\' => at += escape_len(&text[at + 1..])?,
            _ => return None,
        }
        is_escaped = true;
    }
}

/// The next quote, backslash or control character.
#[inline(always)]
fn next_special(text: &[u8], mut at: usize) -> Option<usize> {
    while let Some(bytes) = text[at..].first_chunk() {
        let bytes = u8x16::from_array(*bytes);
        let is_control = bytes.min(u8x16::splat(0x1F)).simd_eq(bytes);
        let found = (bytes.simd_eq(u8x16::splat(b'"')) | bytes.simd_eq(u8x16::splat(b'\\')) | is_control).to_bitmask();
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize);
        }
        at += 16;
    }
    text[at..].iter().position(|byte| matches!(byte, b'"' | b'\\' | ..0x20)).map(|distance| at + distance)
}

/// With the backslash, which comes before `rest`.
fn escape_len(rest: &[u8]) -> Option<usize> {
    match rest.first()? {
        b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Some(2),
        b'u' => rest.get(1..5)?.iter().all(u8::is_ascii_hexdigit).then_some(6),
        _ => None,
    }
}

#[inline(always)]
fn number_end(text: &[u8], start: usize) -> Option<usize> {
    let after_digits = |at: usize| {
        let count = text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(at + count)
    };
    let mut at = start + usize::from(text[start] == b'-');
    at = if text.get(at) == Some(&b'0') { at + 1 } else { after_digits(at)? };
    if text.get(at) == Some(&b'.') {
        at = after_digits(at + 1)?;
    }
    if let Some(b'e' | b'E') = text.get(at) {
        at = after_digits(at + 1 + usize::from(matches!(text.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}
