//! An item of a JSON array, or a member of an object, while it is exploded.

use hbulk_plan::JsonStep;
use hbulk_split::{JsonOutline, JsonToken};
use hbulk_wire::is_same;

use crate::error::Result;
use crate::excerpt::quoted;
use crate::json;
use crate::memory::Memory;
use crate::value::Value;

pub(crate) struct JsonItem<'a, 'o> {
    /// That of the whole list.
    pub(crate) json: &'a [u8],
    pub(crate) outline: &'o JsonOutline,
}

/// An outline takes no line ends. Text that is no JSON stays as it is.
#[inline]
pub(crate) fn on_one_line<'a>(text: &'a [u8], memory: &'a Memory) -> Result<&'a [u8]> {
    let has_line_end = memchr::memchr2(b'\n', b'\r', text).is_some();
    match has_line_end.then(|| str::from_utf8(text).ok()).flatten().and_then(json::checked) {
        Some(json) => Ok(json::to_value(json, memory)?.bytes()),
        None => Ok(text),
    }
}

impl<'a> JsonItem<'a, '_> {
    pub(crate) fn key(&self, memory: &'a Memory) -> Result<Value<'a>> {
        self.value_of(self.outline.node(0).key, memory)
    }

    pub(crate) fn whole(&self, memory: &'a Memory) -> Result<Value<'a>> {
        self.value_of(self.outline.node(0).value, memory)
    }

    /// What each path leads to.
    #[inline(never)]
    pub(crate) fn members(&self, paths: &[Vec<JsonStep>], memory: &'a Memory) -> Result<&'a [Value<'a>]> {
        let members = memory.values(paths.len())?;
        for (member, path) in members.iter_mut().zip(paths) {
            if let Some(node) = self.follow(path, memory)? {
                *member = self.value_of(self.outline.node(node).value, memory)?;
            }
        }
        Ok(members)
    }

    #[inline(always)]
    fn value_of(&self, token: JsonToken, memory: &'a Memory) -> Result<Value<'a>> {
        match &self.json[token.range()] {
            [b'"', text @ .., _] if !token.is_escaped => Ok(Value::Bytes(text)),
            number @ [b'0'..=b'9' | b'-', ..] => Ok(Value::Bytes(number)),
            other => json::to_value(Value::Bytes(other).text()?, memory),
        }
    }

    #[inline(always)]
    fn follow(&self, path: &[JsonStep], memory: &'a Memory) -> Result<Option<usize>> {
        let mut node = 0;
        for step in path {
            let found = match (step, self.json[self.outline.node(node).value.range().start]) {
                (JsonStep::Key(key), b'{') => self.member(node, key, memory)?,
                (JsonStep::Index(index), b'[') => {
                    self.outline.children(node).zip(0..).find(|(_, own)| own == index).map(|(item, _)| item)
                }
                _ => None,
            };
            let Some(inner) = found else { return Ok(None) };
            node = inner;
        }
        Ok(Some(node))
    }

    /// A key matches as it is spelt, or else in any letter case.
    #[inline(always)]
    fn member(&self, object: usize, wanted: &str, memory: &'a Memory) -> Result<Option<usize>> {
        let mut found = None;
        for member in self.outline.children(object) {
            let key = self.outline.node(member).key;
            let may_match = key.range().len() == wanted.len() + 2 || key.is_escaped;
            if may_match && is_same(self.value_of(key, memory)?.bytes(), wanted.as_bytes()) {
                found.replace(member).map_or(Ok(()), |earlier| self.check_agree(earlier, member, wanted))?;
            }
        }
        if found.is_some() { Ok(found) } else { self.member_in_any_case(object, wanted, memory) }
    }

    #[inline(never)]
    fn member_in_any_case(&self, object: usize, wanted: &str, memory: &'a Memory) -> Result<Option<usize>> {
        for member in self.outline.children(object) {
            if json::is_alike(self.value_of(self.outline.node(member).key, memory)?.text()?, wanted) {
                return Ok(Some(member));
            }
        }
        Ok(None)
    }

    #[cold]
    fn check_agree(&self, one: usize, other: usize, key: &str) -> Result<()> {
        let [one, other] = [one, other].map(|node| &self.json[self.outline.node(node).value.range()]);
        if one == other {
            return Ok(());
        }
        Err(format!("the key {} appears twice, with different values", quoted(key.as_bytes())).into())
    }
}
