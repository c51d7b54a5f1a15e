//! Functions of regular expressions.

use hbulk_plan::Regex as Op;

use crate::args::Args;
use crate::error::Result;
use crate::list;
use crate::matcher::Matcher;
use crate::memory::Append;
use crate::value::Value;

#[inline(never)]
pub(crate) fn apply<'a>(op: Op, args: &Args<'a, '_>) -> Result<Value<'a>> {
    let (text, matcher) = (args[0].text()?, args.matcher(1));
    let mut items = args.memory.list();
    match op {
        Op::Matches => {
            return Ok(Value::Bool(match matcher {
                Matcher::Regex(regex, _) => regex.is_match(text),
                Matcher::Separator(_) => matcher.find(text, 0).is_some(),
            }));
        }
        Op::Extract => {
            return Ok(matcher
                .find(text, 0)
                .map_or(Ok(""), |found| matcher.group(text, &found, args[2].int()))?
                .into());
        }
        Op::Count => return Ok(matcher.all(text).count().into()),
        Op::Position => {
            return Ok(matcher.find(text, 0).map_or(0, |found| text[..found.start].chars().count() + 1).into());
        }
        Op::Replace => return replace(text, matcher, args),
        Op::ExtractAll => {
            matcher.all(text).try_for_each(|found| items.push(matcher.group(text, &found, args[2].int())?.into()))?;
        }
        Op::Split => matcher.split(text, args[2].int(), |piece| items.push(piece.into()))?,
        Op::SplitToMap => matcher.split(text, 0, |pair| {
            let cut = args.matcher(2).all(pair).find(|cut| cut.end > 0);
            items.push(cut.as_ref().map_or(pair, |cut| &pair[..cut.start]).into())?;
            items.push(cut.map(|cut| &pair[cut.end..]).into())
        })?,
    }
    list::checked(items.finish(), args)
}

fn replace<'a>(text: &str, matcher: &Matcher, args: &Args<'a, '_>) -> Result<Value<'a>> {
    let position = args[3].int();
    if position < 1 {
        return Err(format!("the position is {position}, and counts from 1").into());
    }
    let start = text.char_indices().nth(position as usize - 1).map(|(at, _)| at);
    let Some(start) = start.or((position == 1).then_some(0)) else { return Ok(args[0]) };
    let (kept, text) = text.split_at(start);
    args.memory.build(|out| {
        out.add(kept.as_bytes())?;
        let mut done = 0;
        for found in matcher.all(text) {
            out.add(&text.as_bytes()[done..found.start])?;
            matcher.expand(out, text, &found, args[2].bytes())?;
            done = found.end;
        }
        out.add(&text.as_bytes()[done..])
    })
}
