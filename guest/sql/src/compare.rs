//! Comparisons, and the least and greatest of several values.

use hbulk_plan::Comparison;

use crate::value::Value;

pub(crate) fn apply<'a>(op: Comparison, args: &[Value<'a>]) -> Value<'a> {
    let order = || args[0].compare(&args[1]);
    let known = || args.iter().filter(|value| !value.is_null()).copied();
    Value::Bool(match op {
        Comparison::Equal | Comparison::Same => order().is_eq(),
        Comparison::Unequal => order().is_ne(),
        Comparison::Less => order().is_lt(),
        Comparison::AtMost => order().is_le(),
        Comparison::Greater => order().is_gt(),
        Comparison::AtLeast => order().is_ge(),
        Comparison::Greatest => return known().rev().max_by(Value::compare).into(),
        Comparison::Least => return known().min_by(Value::compare).into(),
    })
}
