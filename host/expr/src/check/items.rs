//! Binds the names that `explode` gives to the parts of an item.

use hbulk_plan::{Constant, Explode, Expr, Item, Node, Type};

use super::fields::json_path;
use super::{Arg, Checker, Role};
use crate::error::{Error, Result, Span, shortened};
use crate::explode::Generator;
use crate::syntax::{Ast, Kind};
use crate::{Step, Text};

pub(super) struct Items<'a> {
    generator: &'a Generator,
    planned: Explode,
}

impl<'a> Checker<'a> {
    /// In all that is checked later, the generator's names hide the fields'.
    pub(crate) fn explode(&mut self, text: &'a Text, generator: &'a Generator) -> Result<()> {
        let Generator { of: list, is_map, is_outer, .. } = generator;
        let of = self.root(text, list, Role::List)?;
        let misnamed = match (&self.nodes[of].ty, is_map) {
            (Type::Array(_), true) => Some("an array's items have no keys, so name one part less"),
            (Type::Map(..), false) => Some("a map's entries have two parts, so name both, as in AS key, value"),
            _ => None,
        };
        if let Some(why) = misnamed {
            return Err(Error::at(&(0..text.text.len()), why));
        }
        let written = shortened(&text.text[list.span.clone()]);
        let planned = Explode { of, written, is_map: *is_map, is_outer: *is_outer, members: Vec::new() };
        self.items = Some(Items { generator, planned });
        Ok(())
    }

    pub(crate) fn take_explode(&mut self) -> Option<Explode> {
        self.items.take().map(|items| items.planned)
    }

    pub(crate) fn names_an_item(&self, ast: &Ast) -> bool {
        matches!((&self.items, &ast.kind), (Some(items), Kind::Path(steps)) if items.generator.part_of(steps).is_some())
    }

    /// `None` if the path starts at a field.
    pub(super) fn part_of_item(&mut self, steps: &[Step], span: &Span) -> Result<Option<Arg>> {
        let Some(Items { generator, planned }) = &mut self.items else { return Ok(None) };
        let Some((mut part, mut inside)) = generator.part_of(steps) else { return Ok(None) };
        let list = &self.nodes[planned.of].ty;
        let ty = match part {
            Item::Position => Type::INT,
            _ if list.is_bytes() => Type::Text,
            Item::Key => list.item(0).clone(),
            _ => list.item(1).clone(),
        };
        if part == Item::Value && list.is_bytes() && !inside.is_empty() {
            let path = json_path(std::mem::take(&mut inside));
            let known = planned.members.iter().position(|member| *member == path);
            part = Item::Member(known.unwrap_or(planned.members.len()));
            planned.members.extend(known.is_none().then_some(path));
        }
        let mut value = self.leaf(Node { ty, expr: Expr::Item(part) }, span);
        for step in inside {
            let step = match step {
                Step::Key(key) => self.constant(Type::Text, Constant::Bytes(key.clone().into()), span),
                Step::Index(index) => self.constant(Type::BIGINT, Constant::Int(*index as i64), span),
            };
            value = self.expand("x[step]", &[("x", value), ("step", step)], span)?;
        }
        Ok(Some(value))
    }
}
