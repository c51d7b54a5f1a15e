//! Goes through the items of an array or the entries of a map, as Spark's `explode` does.

use std::cell::RefCell;

use hbulk_plan::Item;
use hbulk_sdk::Reject;
use hbulk_split::JsonOutline;

use crate::current::Current;
use crate::error::Result;
use crate::eval::Evaluator;
use crate::excerpt::quoted;
use crate::json_item::{JsonItem, on_one_line};
use crate::memory::Memory;
use crate::step::{Action, Step};
use crate::value::Value;

#[derive(Debug)]
pub(crate) struct Explode {
    planned: hbulk_plan::Explode,
    /// The text of a whole item is made only if an expression takes it.
    needs_values: bool,
    /// It is kept only for its memory.
    outline: RefCell<JsonOutline>,
}

/// An item as its list has it.
enum Entry<'a, 'o> {
    Values { key: Value<'a>, value: Value<'a> },
    Json(JsonItem<'a, 'o>),
}

type Visit<'v> = &'v mut dyn FnMut(&Evaluator) -> Result<()>;

impl Explode {
    pub(crate) fn new(planned: hbulk_plan::Explode, steps: &[Step]) -> Explode {
        let needs_values = steps.iter().any(|step| matches!(step.action, Action::Item(Item::Value)));
        Explode { planned, needs_values, outline: RefCell::default() }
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
        self.each_entry(of_record.setting(self.planned.of, "explode")?, of_record.memory, |entry| {
            is_empty = false;
            take(Some(entry))
        })?;
        if is_empty && self.planned.is_outer { take(None) } else { Ok(()) }
    }

    #[inline(always)]
    fn each_entry<'a>(
        &self,
        list: Value<'a>,
        memory: &'a Memory,
        mut take: impl FnMut(Entry<'a, '_>) -> Result<()>,
    ) -> Result<()> {
        let text = match list {
            Value::List(items) if self.planned.is_map => {
                return items.as_chunks().0.iter().try_for_each(|&[key, value]| take(Entry::Values { key, value }));
            }
            Value::List(items) => {
                return items.iter().try_for_each(|&value| take(Entry::Values { key: Value::Null, value }));
            }
            Value::Bytes(text) if text.trim_ascii() != b"null" => text,
            _ => return Ok(()),
        };
        let json = on_one_line(text.trim_ascii(), memory)?;
        let mut outcome = Ok(());
        let is_read = json.first() == Some(if self.planned.is_map { &b'{' } else { &b'[' })
            && self.outline.borrow_mut().read_each(json, |outline| {
                outcome = take(Entry::Json(JsonItem { json, outline }));
                outcome.is_ok()
            });
        outcome?;
        if is_read { Ok(()) } else { Err(self.unfit(text)) }
    }

    #[inline(always)]
    fn item<'a>(&self, position: usize, entry: Entry<'a, '_>, memory: &'a Memory) -> Result<Current<'a>> {
        let position = position.into();
        Ok(match entry {
            Entry::Values { key, value } => Current { position, key, value, members: &[] },
            Entry::Json(item) => Current {
                position,
                key: if self.planned.is_map { item.key(memory)? } else { Value::Null },
                value: if self.needs_values { item.whole(memory)? } else { Value::Null },
                members: item.members(&self.planned.members, memory)?,
            },
        })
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
