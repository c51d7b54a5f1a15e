//! Goes through the items of an array or the entries of a map, as Spark's `explode` does.

use hbulk_plan::{Item, JsonStep};
use hbulk_sdk::Reject;
use hbulk_wire::is_same;

use crate::error::Result;
use crate::eval::Evaluator;
use crate::excerpt::quoted;
use crate::json;
use crate::memory::Memory;
use crate::step::{Action, Step};
use crate::value::Value;

#[derive(Debug)]
pub(crate) struct Explode {
    planned: hbulk_plan::Explode,
    /// The text of a whole item is made only if an expression takes it.
    needs_values: bool,
}

/// The item that expressions are computed for.
pub(crate) struct Current<'a> {
    position: Value<'a>,
    key: Value<'a>,
    value: Value<'a>,
    members: &'a [Value<'a>],
}

impl<'a> Current<'a> {
    pub(crate) const NONE: Current<'static> =
        Current { position: Value::Null, key: Value::Null, value: Value::Null, members: &[] };

    #[inline]
    pub(crate) fn part(&self, part: Item) -> Value<'a> {
        match part {
            Item::Position => self.position,
            Item::Key => self.key,
            Item::Value => self.value,
            Item::Member(index) => self.members.get(index).copied().into(),
        }
    }
}

/// An item as its list has it.
enum Entry<'a> {
    Values { key: Value<'a>, value: Value<'a> },
    Json { key: &'a str, value: &'a str },
}

type Visit<'v> = &'v mut dyn FnMut(&Evaluator) -> Result<()>;

impl Explode {
    pub(crate) fn new(planned: hbulk_plan::Explode, steps: &[Step]) -> Explode {
        Explode { planned, needs_values: steps.iter().any(|step| matches!(step.action, Action::Item(Item::Value))) }
    }

    /// Gives `visit` an evaluator for each item, whose values live in `memory`.
    #[inline(never)]
    pub(crate) fn each_item(&self, of_record: &Evaluator, memory: &mut Memory, visit: Visit) -> Result<()> {
        let mut position = 0;
        let mut take = |entry: Option<Entry>| {
            memory.reset();
            let item = &entry.map_or(Ok(Current::NONE), |entry| self.item(position, entry, memory))?;
            let Evaluator { steps, zone, now, record, .. } = *of_record;
            let shared = memory.blanks(of_record.shared.len());
            let visited = visit(&Evaluator { steps, zone, now, record, memory, shared, item });
            position += 1;
            visited.map_err(|reject| self.blame(item, reject))
        };
        let mut is_empty = true;
        self.each_entry(of_record.setting(self.planned.of, "explode")?, &mut |entry| {
            is_empty = false;
            take(Some(entry))
        })?;
        if is_empty && self.planned.is_outer { take(None) } else { Ok(()) }
    }

    fn each_entry<'a>(&self, list: Value<'a>, take: &mut dyn FnMut(Entry<'a>) -> Result<()>) -> Result<()> {
        match list {
            Value::List(items) if self.planned.is_map => {
                items.as_chunks().0.iter().try_for_each(|&[key, value]| take(Entry::Values { key, value }))
            }
            Value::List(items) => items.iter().try_for_each(|&value| take(Entry::Values { key: Value::Null, value })),
            Value::Bytes(text) => {
                let json = str::from_utf8(text).unwrap_or_default().trim_ascii();
                if json == "null" {
                    return Ok(());
                }
                if !json.starts_with(if self.planned.is_map { '{' } else { '[' }) {
                    return Err(self.unfit(text));
                }
                let mut outcome = Ok(());
                let read = json::members(json, &mut |key, value| {
                    if outcome.is_ok() {
                        outcome = take(Entry::Json { key, value });
                    }
                    Ok(())
                });
                read.map_err(|_| self.unfit(text)).and(outcome)
            }
            _ => Ok(()),
        }
    }

    fn item<'a>(&self, position: usize, entry: Entry<'a>, memory: &'a Memory) -> Result<Current<'a>> {
        let position = position.into();
        Ok(match entry {
            Entry::Values { key, value } => Current { position, key, value, members: &[] },
            Entry::Json { key, value } => Current {
                position,
                key: if self.planned.is_map { json::to_value(key, memory)? } else { Value::Null },
                value: if self.needs_values { json::to_value(value, memory)? } else { Value::Null },
                members: self.members_of(value, memory)?,
            },
        })
    }

    /// A key matches as it is spelt, or else in any letter case.
    fn members_of<'a>(&self, item: &'a str, memory: &'a Memory) -> Result<&'a [Value<'a>]> {
        let paths = &self.planned.members;
        if paths.is_empty() {
            return Ok(&[]);
        }
        let members = memory.values(paths.len())?;
        if item.starts_with('{') {
            json::members(item, &mut |key, value| {
                let key = json::to_value(key, memory)?;
                for (member, path) in members.iter_mut().zip(paths) {
                    if !matches!(&path[0], JsonStep::Key(wanted) if is_same(wanted.as_bytes(), key.bytes())) {
                        continue;
                    }
                    if !member.is_null() && member.bytes() != value.as_bytes() {
                        return Err(
                            format!("the key {} appears twice, with different values", quoted(key.bytes())).into()
                        );
                    }
                    *member = value.into();
                }
                Ok(())
            })?;
        }
        for (member, path) in members.iter_mut().zip(paths) {
            let found = match member.known() {
                Some(json) => json::follow(json.text()?, &path[1..], true, memory)?,
                None => json::follow(item, path, true, memory)?,
            };
            *member = found.map_or(Ok(Value::Null), |json| json::to_value(json, memory))?;
        }
        Ok(members)
    }

    #[cold]
    fn unfit(&self, text: &[u8]) -> Reject {
        let advice = match (text.trim_ascii().first(), self.planned.is_map) {
            (None, _) => "; nullif(x, '') makes empty text NULL",
            (Some(b'{'), false) => "; for the entries of a map, name both parts, as in AS key, value",
            (Some(b'['), true) => "; an array's items have no keys, so name one part less",
            (Some(b'{' | b'['), _) | (_, true) => "",
            (_, false) => "; split(x, ',') cuts other text up",
        };
        let wanted = if self.planned.is_map { "a map or a JSON object" } else { "an array" };
        Reject(format!("explode = {}: {} is not {wanted}{advice}", self.planned.written, quoted(text)))
    }

    #[cold]
    fn blame(&self, item: &Current, reject: Reject) -> Reject {
        let written = &self.planned.written;
        Reject(match item.position {
            Value::Int(position) => format!("at position {position} of {written}: {}", reject.0),
            _ => format!("with no item in {written}: {}", reject.0),
        })
    }
}
