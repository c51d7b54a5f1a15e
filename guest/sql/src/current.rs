//! The item that expressions are computed for, while a list is exploded.

use hbulk_plan::Item;

use crate::value::Value;

pub(crate) struct Current<'a> {
    pub(crate) position: Value<'a>,
    pub(crate) key: Value<'a>,
    pub(crate) value: Value<'a>,
    pub(crate) members: &'a [Value<'a>],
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
