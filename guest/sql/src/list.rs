//! Arrays and maps.

use hbulk_plan::{List, Type};

use crate::args::Args;
use crate::error::Result;
use crate::value::Value;
use crate::{show, text};

#[inline(never)]
pub(crate) fn apply<'a>(op: List, args: &Args<'a, '_>) -> Result<Value<'a>> {
    let (items, memory) = (args[0].list(), args.memory);
    let each = || items.iter().copied();
    let is_wanted = |item: &Value| item.compare(&args[1]).is_eq();
    match op {
        List::New => checked(memory.collect(args.values.iter().copied())?, args),
        List::Size if matches!(args.type_of(0), Type::Map(..)) => Ok((items.len() / 2).into()),
        List::Size => Ok(items.len().into()),
        List::At => item(args, args[1].int(), "get"),
        List::Nth => item(args, from_one(args)?, "try_element_at"),
        List::Lookup => Ok(items.as_chunks().0.iter().find(|[key, _]| is_wanted(key)).map(|[_, value]| *value).into()),
        List::Keys => memory.collect(each().step_by(2)),
        List::Values => memory.collect(each().skip(1).step_by(2)),
        List::Position => Ok(items.iter().position(is_wanted).map_or(0, |index| index + 1).into()),
        List::Contains if items.iter().any(is_wanted) => Ok(Value::Bool(true)),
        List::Contains if items.iter().any(Value::is_null) => Ok(Value::Null),
        List::Contains => Ok(Value::Bool(false)),
        List::Join => {
            memory.build(|out| text::join(out, each().map(|item| item.known().unwrap_or(args[2])), args[1].bytes()))
        }
        List::Concat => memory.collect(args.values.iter().flat_map(Value::list).copied()),
        List::Slice => {
            let length =
                usize::try_from(args[2].int()).map_err(|_| format!("the length {} is negative", args[2].int()))?;
            let rest = usize::try_from(from_one(args)?).ok().and_then(|start| items.get(start..)).unwrap_or_default();
            Ok(Value::List(&rest[..length.min(rest.len())]))
        }
        List::Reverse => memory.collect(each().rev()),
        List::Sort => {
            let sorted = sorted(each(), args)?;
            if !args[1].is_true() {
                sorted.reverse();
            }
            Ok(Value::List(sorted))
        }
        List::Distinct => {
            // Each value is marked at the first place that it has in sorted order.
            let (sorted, seen) = (sorted(each(), args)?, memory.bytes(items.len())?);
            let mut mark = |item: &Value| {
                std::mem::replace(&mut seen[sorted.partition_point(|other| other.compare(item).is_lt())], 1)
            };
            memory.collect(each().filter(|item| mark(item) == 0))
        }
        List::Remove => memory.collect(each().filter(|item| !is_wanted(item))),
        List::Compact => memory.collect(each().filter_map(Value::known)),
    }
}

fn sorted<'a>(items: impl ExactSizeIterator<Item = Value<'a>>, args: &Args<'a, '_>) -> Result<&'a mut [Value<'a>]> {
    let sorted = args.memory.values(items.len())?;
    sorted.iter_mut().zip(items).for_each(|(slot, item)| *slot = item);
    sorted.sort_unstable_by(Value::compare);
    Ok(sorted)
}

fn from_one(args: &Args) -> Result<i64> {
    match args[1].int() {
        0 => Err("there is no item 0; items count from 1, or from -1 at the end".into()),
        number @ 1.. => Ok(number - 1),
        number => Ok(args[0].list().len() as i64 + number),
    }
}

fn item<'a>(args: &Args<'a, '_>, index: i64, lenient: &str) -> Result<Value<'a>> {
    let found = usize::try_from(index).ok().and_then(|index| args[0].list().get(index));
    let reason = || format!("{} has no item {}; {lenient}() gives NULL instead", args.shown(0), args[1].int());
    found.copied().ok_or_else(|| args.fail(reason))
}

/// Refuses a new map that has a NULL or a repeated key.
pub(crate) fn checked<'a>(list: Value<'a>, args: &Args<'a, '_>) -> Result<Value<'a>> {
    let Type::Map(key_type, _) = args.ty else { return Ok(list) };
    let keys = sorted(list.list().iter().copied().step_by(2), args)?;
    if keys.first().is_some_and(Value::is_null) {
        return Err("a key of the map is NULL".into());
    }
    match keys.windows(2).find(|pair| pair[0].compare(&pair[1]).is_eq()) {
        Some(pair) => Err(format!("the key {} is given twice", show::for_reason(pair[0], key_type, args.zone)).into()),
        None => Ok(list),
    }
}
