//! Gathers the fields and the places inside them that expressions name.

use std::collections::HashMap;

use hbulk_plan::Item;

use crate::explode::Generator;
use crate::syntax::{Ast, Kind, spell};
use crate::{Path, Step, Text};

#[derive(Default)]
pub(crate) struct Paths<'a> {
    paths: Vec<Path>,
    indexes: HashMap<Vec<Step>, usize>,
    /// With the index of the path that it takes apart, if it takes one as it is.
    generator: Option<(&'a Generator, Option<usize>)>,
}

impl<'a> Paths<'a> {
    /// It comes first. In all that is added later, its names hide the fields'.
    pub(crate) fn add_generator(&mut self, text: &Text, generator: &'a Generator) {
        self.add(text, &generator.of, false);
        self.generator = Some((generator, matches!(generator.of.kind, Kind::Path(_)).then_some(0)));
    }

    pub(crate) fn add(&mut self, text: &Text, ast: &Ast, is_spread: bool) {
        ast.visit_paths(&mut |steps, span| {
            let path = |name, steps: &[Step]| Path {
                name,
                steps: steps.to_vec(),
                is_spread,
                within_items: Vec::new(),
                id: text.id,
                span: span.clone(),
            };
            match self.generator.and_then(|(generator, of)| Some((generator.part_of(steps)?, of))) {
                Some(((Item::Value, inside), Some(of))) => {
                    let list = &mut self.paths[of];
                    list.is_spread |= is_spread;
                    if !inside.is_empty() && list.within_items.iter().all(|known| known.steps != inside) {
                        let item = [&[Step::Key("x".into())], inside].concat();
                        let name = format!("{}[*]{}", list.name, &spell(&item, false)[1..]);
                        list.within_items.push(path(name, inside));
                    }
                }
                Some(_) => {}
                None => match self.indexes.get(steps) {
                    Some(&known) => self.paths[known].is_spread |= is_spread,
                    None => {
                        self.indexes.insert(steps.to_vec(), self.paths.len());
                        self.paths.push(path(spell(steps, false), steps));
                    }
                },
            }
        });
    }

    pub(crate) fn finish(mut self) -> Vec<Path> {
        for path in &mut self.paths {
            if self.indexes.contains_key(&[Step::Key(path.name.clone())][..]) {
                path.name = spell(&path.steps, true);
            }
        }
        self.paths
    }
}
