//! JSON values as slices of their record, so that numbers keep their own text.

use std::borrow::Cow;
use std::fmt;

use hbulk_base::Result;
use hbulk_expr::Step;
use hbulk_split::{JsonOutline, JsonToken, MAX_JSON_DEPTH};
use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};

/// A record that is a JSON object. Its values are named by their index in the outline.
#[derive(Clone, Copy)]
pub(super) struct Object<'o, 'a> {
    text: &'a str,
    outline: &'o JsonOutline,
}

impl<'o, 'a> Object<'o, 'a> {
    /// Checks the whole record. `onward` starts with it, and may go on.
    #[inline]
    pub(super) fn read(text: &'a str, onward: &[u8], outline: &'o mut JsonOutline) -> Result<Self, String> {
        let is_json = outline.read(onward, text.len());
        Some(Object { text, outline })
            .filter(|object| is_json && object.json(0).starts_with('{'))
            .ok_or_else(|| fault_in(text))
    }

    #[inline]
    pub(super) fn members(self) -> impl Iterator<Item = usize> {
        self.outline.children(0)
    }

    /// Those of an array, or the values of an object. Any other value has none.
    pub(super) fn items(self, index: usize) -> impl Iterator<Item = usize> {
        self.outline.children(index)
    }

    /// None unless the value is an object.
    pub(super) fn keys(self, index: usize) -> Vec<String> {
        let members = self.items(index).filter(|_| self.json(index).starts_with('{'));
        members.flat_map(|member| self.key(member)).map(Cow::into_owned).collect()
    }

    #[inline(always)]
    pub(super) fn json(self, index: usize) -> &'a str {
        &self.text[self.outline.node(index).value.range()]
    }

    #[inline(always)]
    pub(super) fn key(self, member: usize) -> Result<Cow<'a, str>, String> {
        self.string(self.outline.node(member).key)
    }

    /// `None` for null.
    #[inline(always)]
    pub(super) fn text(self, index: usize) -> Result<Option<Cow<'a, str>>, String> {
        let token = self.outline.node(index).value;
        match self.text.as_bytes()[token.range().start] {
            b'"' => self.string(token).map(Some),
            b'n' => Ok(None),
            _ => Ok(Some(self.json(index).into())),
        }
    }

    #[inline(always)]
    fn string(self, token: JsonToken) -> Result<Cow<'a, str>, String> {
        let quoted = token.range();
        if token.is_escaped {
            return unescaped(&self.text[quoted]).map(Cow::Owned);
        }
        Ok(self.text[quoted.start + 1..quoted.end - 1].into())
    }

    /// What `steps` lead to within a value.
    #[inline]
    pub(super) fn reach(self, mut index: usize, steps: &[Step]) -> Result<Option<usize>, String> {
        for step in steps {
            let found = match step {
                Step::Index(item) if self.json(index).starts_with('[') => self.outline.children(index).nth(*item),
                Step::Key(key) if self.json(index).starts_with('{') => self.member(index, key)?,
                _ => None,
            };
            let Some(inner) = found else { return Ok(None) };
            index = inner;
        }
        Ok(Some(index))
    }

    /// A key matches as it is spelt, or else in any letter case.
    fn member(self, object: usize, wanted: &str) -> Result<Option<usize>, String> {
        let mut exact = None;
        for member in self.outline.children(object) {
            match exact {
                _ if !is_same(&self.key(member)?, wanted) => {}
                None => exact = Some(member),
                Some(first) if self.json(first) != self.json(member) => return Err(repeated(wanted)),
                Some(_) => {}
            }
        }
        let is_similar = |&member: &usize| self.key(member).is_ok_and(|key| is_alike(&key, wanted));
        Ok(exact.or_else(|| self.outline.children(object).find(is_similar)))
    }
}

/// `a == b`, with no call. Keys are short.
#[inline(always)]
pub(super) fn is_same(a: &str, b: &str) -> bool {
    hbulk_wire::is_same(a.as_bytes(), b.as_bytes())
}

/// In any letter case.
pub(super) fn is_alike(a: &str, b: &str) -> bool {
    if a.is_ascii() && b.is_ascii() { a.eq_ignore_ascii_case(b) } else { a.to_lowercase() == b.to_lowercase() }
}

pub(super) fn repeated(key: &str) -> String {
    format!("the key `{key}` appears twice, with different values")
}

#[inline(never)]
fn unescaped(string: &str) -> Result<String, String> {
    serde_json::from_str(string).map_err(|_| "a string has half of a \\u surrogate pair, which is no character".into())
}

/// The outline tells only that a record is no object, and serde_json can say why.
#[cold]
fn fault_in(record: &str) -> String {
    if is_too_deep(record.as_bytes()) {
        return format!("the JSON is nested more than {MAX_JSON_DEPTH} levels deep");
    }
    let mut parser = serde_json::Deserializer::from_str(record);
    let Err(error) = parser.deserialize_map(AnyObject).and_then(|()| parser.end()) else {
        return "the line is no JSON object".into();
    };
    let text = error.to_string();
    let what = text.rsplit_once(" at line ").map_or(&*text, |(what, _)| what);
    format!("the line is no JSON object: {what}, at byte {}", error.column())
}

fn is_too_deep(record: &[u8]) -> bool {
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut escaped = false;
    record.iter().any(|byte| {
        match byte {
            _ if std::mem::take(&mut escaped) => {}
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_JSON_DEPTH
    })
}

struct AnyObject;

impl<'a> Visitor<'a> for AnyObject {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<(), A::Error> {
        while object.next_entry::<IgnoredAny, IgnoredAny>()?.is_some() {}
        Ok(())
    }
}
