//! A job's `[map]`, parsed.

use std::ops::Range;

use hbulk_base::{Error, Result};
use hbulk_expr::{Mapping, Spec, Text};

use super::{Expressions, MapSpec, MapperSpec, Module, check};
use crate::document::Spans;

pub(crate) enum Logic {
    Expressions(Box<Parsed>),
    Module(Module),
}

pub(crate) struct Parsed {
    pub(crate) mapping: Mapping,
    /// Each with its path in the job, by the ids that the mapping knows them by.
    texts: Vec<(String, String)>,
}

impl Logic {
    pub(crate) fn of(spec: &MapSpec, spans: &Spans) -> Result<Logic> {
        match &spec.mapper {
            MapperSpec::Expressions(expressions) => Ok(Logic::Expressions(Parsed::of(expressions, spans)?.into())),
            MapperSpec::Module(module) => {
                check::limits(&module.limits, spans)?;
                Ok(Logic::Module(module.clone()))
            }
        }
    }

    /// `None` for a custom mapper.
    pub(crate) fn mapping(&self) -> Option<&Mapping> {
        match self {
            Logic::Expressions(parsed) => Some(&parsed.mapping),
            Logic::Module(_) => None,
        }
    }

    /// The families that cells are known to go to, each with the path at which the job names it.
    pub(crate) fn named_families(&self) -> Vec<(String, &str)> {
        let Logic::Expressions(parsed) = self else { return Vec::new() };
        parsed.mapping.families().into_iter().map(|(name, id)| (name, parsed.texts[id].1.as_str())).collect()
    }

    /// Whether it writes to families that only its run tells.
    pub(crate) fn computes_families(&self) -> bool {
        self.mapping().is_none_or(Mapping::computes_families)
    }

    pub(crate) fn computes_timestamps(&self) -> bool {
        self.mapping().is_none_or(Mapping::computes_timestamps)
    }

    pub(crate) fn may_delete_columns(&self) -> bool {
        self.mapping().is_none_or(Mapping::deletes_nulls)
    }

    pub(crate) fn may_delete_rows(&self) -> bool {
        self.mapping().is_none_or(Mapping::deletes_rows)
    }

    /// Puts `error` at a part of the expression with this id.
    pub(crate) fn locate(&self, id: usize, part: Range<usize>, error: Error, spans: &Spans) -> Error {
        let Logic::Expressions(parsed) = self else { return error };
        let (text, path) = &parsed.texts[id];
        spans.locate_within(path, text, part, error)
    }
}

impl Parsed {
    fn of(expressions: &Expressions, spans: &Spans) -> Result<Parsed> {
        let Expressions { explode, key, filter, timestamp, delete, ttl, timezone, deletes_nulls, cells } = expressions;
        if cells.is_empty() && delete.is_none() {
            let help = "add a [map.cells] section with lines like \"family:qualifier\" = \"FIELD\"";
            return Err(spans.error("map", "no cell is mapped").help(help));
        }
        let mut texts = Vec::new();
        let mut add = |path: &str, text: &String| {
            texts.push((text.clone(), path.to_owned()));
            Text { id: texts.len() - 1, text: text.clone() }
        };
        let mut spec = Spec {
            explode: explode.as_ref().map(|text| add("map.explode", text)),
            key: add("map.key", key),
            filter: filter.as_ref().map(|text| add("map.where", text)),
            timestamp: timestamp.as_ref().map(|text| add("map.timestamp", text)),
            delete: delete.as_ref().map(|text| add("map.delete", text)),
            ttl: ttl.as_ref().map(|text| add("map.ttl", text)),
            timezone: timezone.as_ref().map(|text| add("map.timezone", text)),
            delete_nulls: *deletes_nulls,
            cells: Vec::new(),
        };
        for (column, value) in cells {
            let path = format!("map.cells.{column}");
            spec.cells.push((add(&Spans::key(&path), column), add(&path, value)));
        }
        match Mapping::parse(&spec) {
            Ok(mapping) => Ok(Parsed { mapping, texts }),
            Err(fault) => {
                let (text, path) = &texts[fault.id];
                Err(spans.locate_within(path, text, fault.span.clone(), unplaced(fault)))
            }
        }
    }
}

pub(crate) fn unplaced(fault: hbulk_expr::Error) -> Error {
    fault.help.into_iter().fold(Error::job(fault.message), Error::help)
}
