//! `explode = "posexplode(items) AS n, item"`: what is taken apart, and the names of an item's parts.

use hbulk_plan::Item;

use crate::Step;
use crate::error::{Error, Result, Span};
use crate::syntax::{Ast, Kind, Parser};

#[derive(Debug)]
pub(crate) struct Generator {
    pub(crate) of: Ast,
    pub(crate) is_outer: bool,
    /// Only the number of names tells whether JSON is to be an array or a map.
    pub(crate) is_map: bool,
    names: Vec<(String, Item)>,
}

impl Generator {
    pub(crate) fn parse(text: &str) -> Result<Generator> {
        let (call, names) = Parser::aliased(text)?;
        let wrong = || {
            Error::at(&call.span, "expected explode, explode_outer, posexplode or posexplode_outer of one value")
                .help("write it as in explode(items) AS item")
        };
        let Kind::Call { name: function, args } = &call.kind else { return Err(wrong()) };
        let [of] = &args[..] else { return Err(wrong()) };
        let (has_position, is_outer) = match function.as_str() {
            "explode" => (false, false),
            "explode_outer" => (false, true),
            "posexplode" => (true, false),
            "posexplode_outer" => (true, true),
            _ => return Err(wrong()),
        };
        let as_in_spark = ["pos", "col"].map(|name| (name.to_owned(), call.span.clone()));
        let names = if names.is_empty() { as_in_spark[usize::from(!has_position)..].to_vec() } else { names };
        let parts: &[Item] = match (has_position, names.len()) {
            (false, 1) => &[Item::Value],
            (false, 2) => &[Item::Key, Item::Value],
            (true, 2) => &[Item::Position, Item::Value],
            (true, 3) => &[Item::Position, Item::Key, Item::Value],
            _ => {
                let first = if has_position { "n, " } else { "" };
                let message =
                    format!("{function} takes AS {first}item for an array, and AS {first}key, value for a map");
                return Err(Error::at(&(names[0].1.start..text.len()), message));
            }
        };
        Ok(Generator { of: of.clone(), is_outer, is_map: parts.contains(&Item::Key), names: named(names, parts)? })
    }

    /// The part of an item that a path starts at, if it does, and the steps within that part.
    pub(crate) fn part_of<'s>(&self, steps: &'s [Step]) -> Option<(Item, &'s [Step])> {
        let [Step::Key(root), inside @ ..] = steps else { return None };
        let root = root.to_lowercase();
        self.names.iter().find(|(name, _)| *name == root).map(|&(_, part)| (part, inside))
    }
}

fn named(names: Vec<(String, Span)>, parts: &[Item]) -> Result<Vec<(String, Item)>> {
    let mut named: Vec<(String, Item)> = Vec::new();
    for ((name, span), &part) in names.into_iter().zip(parts) {
        let lower = name.to_lowercase();
        if named.iter().any(|(earlier, _)| *earlier == lower) {
            return Err(Error::at(&span, format!("two parts are named `{name}`")));
        }
        named.push((lower, part));
    }
    Ok(named)
}
