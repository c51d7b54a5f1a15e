//! Conditions, in SQL's three-valued logic. Unlike functions, they evaluate only the arguments that they need.

use hbulk_plan::{Call, Logic};

use super::{Evaluator, blame};
use crate::error::Result;
use crate::excerpt::excerpt;
use crate::value::Value;

#[inline(never)]
pub(super) fn apply<'a>(op: Logic, call: &Call, evaluator: &Evaluator<'a>) -> Result<Value<'a>> {
    let args = &call.args[..];
    let value = |id: usize| evaluator.value(id);
    match op {
        Logic::And | Logic::Or => {
            let decisive = op == Logic::Or;
            let mut undecided = Value::Bool(!decisive);
            for &id in args {
                match value(id)? {
                    Value::Bool(found) if found == decisive => return Ok(Value::Bool(decisive)),
                    Value::Null => undecided = Value::Null,
                    _ => {}
                }
            }
            Ok(undecided)
        }
        Logic::Not => Ok(value(args[0])?.known().map(|known| Value::Bool(!known.is_true())).into()),
        Logic::IsNull => Ok(Value::Bool(value(args[0])?.is_null())),
        Logic::In => {
            let Some(wanted) = value(args[0])?.known() else { return Ok(Value::Null) };
            let mut undecided = Value::Bool(false);
            for &id in &args[1..] {
                match value(id)? {
                    Value::Null => undecided = Value::Null,
                    item if item.compare(&wanted).is_eq() => return Ok(Value::Bool(true)),
                    _ => {}
                }
            }
            Ok(undecided)
        }
        Logic::Case => {
            let (branches, otherwise) = args.as_chunks();
            for &[condition, result] in branches {
                if value(condition)?.is_true() {
                    return value(result);
                }
            }
            otherwise.first().map_or(Ok(Value::Null), |&id| value(id))
        }
        Logic::Coalesce => {
            for &id in args {
                if let Some(known) = value(id)?.known() {
                    return Ok(known);
                }
            }
            Ok(Value::Null)
        }
        Logic::Try => value(args[0]).or(Ok(Value::Null)),
        Logic::Raise => Err(blame(call, &excerpt(value(args[0])?.bytes(), 400))),
        Logic::Same => value(args[0]),
    }
}
