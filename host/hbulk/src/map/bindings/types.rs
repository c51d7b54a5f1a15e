//! The check that all files give a value the same bytes, whatever type each has for it.

use std::collections::BTreeMap;
use std::ops::Range;

use hbulk_base::{Error, Result};
use hbulk_expr::TypeUse;
use hbulk_source::Split;
use serde::{Deserialize, Serialize};

use crate::document::Spans;
use crate::job::Logic;

/// The types that have been met at each place of the job where they matter.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TypesMet(BTreeMap<String, Place>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Place {
    id: usize,
    span: Range<usize>,
    by: String,
    /// For each form, a type that has it and where that was met.
    forms: BTreeMap<String, (String, String)>,
}

impl TypesMet {
    pub(crate) fn add(&mut self, uses: Vec<TypeUse>, split: &Split) {
        for TypeUse { id, span, number, by, type_name, form } in uses {
            let key = format!("{id} {span:?} {by} {number}");
            let place = self.0.entry(key).or_insert(Place { id, span, by: by.into(), forms: BTreeMap::new() });
            place.forms.entry(form).or_insert_with(|| (type_name, split.to_string()));
        }
    }

    pub(crate) fn merge(&mut self, later: &TypesMet) {
        for (key, place) in &later.0 {
            let own = self.0.entry(key.clone()).or_insert_with(|| place.clone());
            for (form, met) in &place.forms {
                own.forms.entry(form.clone()).or_insert_with(|| met.clone());
            }
        }
    }

    pub(crate) fn check(&self, logic: &Logic, spans: &Spans) -> Result<()> {
        let Some(Place { id, span, by, forms }) = self.0.values().find(|place| place.forms.len() > 1) else {
            return Ok(());
        };
        let types: Vec<_> = forms.values().map(|(name, file)| format!("{name} in {file}")).collect();
        let error = Error::job(format!("the value is {}, and {by} would differ for equal values", types.join(" and ")))
            .help("cast the column to the one type that readers expect, as in cast(id AS bigint)");
        Err(logic.locate(*id, span.clone(), error, spans))
    }
}
