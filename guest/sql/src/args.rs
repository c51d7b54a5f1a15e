//! What a function is given.

use hbulk_plan::{Call, Part, Tool, Type, Unit, Zone};
use hbulk_sdk::Reject;

use crate::calendar::Layout;
use crate::matcher::Matcher;
use crate::memory::Memory;
use crate::show;
use crate::step::{Action, Step};
use crate::value::Value;

/// A call whose arguments have been evaluated.
pub(crate) struct Args<'a, 'v> {
    pub(crate) values: &'v [Value<'a>],
    /// The result's.
    pub(crate) ty: &'a Type,
    pub(crate) memory: &'a Memory,
    pub(crate) zone: &'a Zone,
    pub(crate) call: &'a Call,
    pub(crate) steps: &'a [Step],
}

impl<'a> std::ops::Index<usize> for Args<'a, '_> {
    type Output = Value<'a>;

    /// An optional argument that was left out reads as NULL.
    #[inline]
    fn index(&self, index: usize) -> &Value<'a> {
        self.values.get(index).unwrap_or(&Value::Null)
    }
}

impl<'a> Args<'a, '_> {
    #[inline]
    fn step(&self, index: usize) -> &'a Step {
        &self.steps[self.call.args[index]]
    }

    #[inline]
    pub(crate) fn type_of(&self, index: usize) -> &'a Type {
        &self.step(index).ty
    }

    #[inline]
    pub(crate) fn tool(&self, index: usize) -> &'a Tool {
        let Action::Tool(tool) = &self.step(index).action else { unreachable!("the host put a tool here") };
        tool
    }

    #[inline]
    pub(crate) fn unit(&self, index: usize) -> Unit {
        let Tool::Unit(unit) = self.tool(index) else { unreachable!("the host put a unit here") };
        *unit
    }

    #[inline]
    pub(crate) fn pattern(&self, index: usize) -> (&'a [Part], Option<&'a Layout>) {
        let Action::Pattern(parts, layout) = &self.step(index).action else {
            unreachable!("the host put a pattern here")
        };
        (parts, layout.as_ref())
    }

    pub(crate) fn matcher(&self, index: usize) -> &'a Matcher {
        let Action::Matcher(matcher) = &self.step(index).action else { unreachable!("the host put a regex here") };
        matcher
    }

    /// An argument as the reason of a reject shows it.
    #[cold]
    pub(crate) fn shown(&self, index: usize) -> String {
        show::for_reason(self[index], self.type_of(index), self.zone)
    }

    /// Words a failure, unless it is only going to become NULL.
    #[cold]
    pub(crate) fn fail(&self, reason: impl FnOnce() -> String) -> Reject {
        Reject(if self.call.lenient { String::new() } else { reason() })
    }
}
