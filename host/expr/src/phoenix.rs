//! The columns of a Phoenix table, each with its expression.

use hbulk_phoenix_rows::{Layout, WhenNull};
use hbulk_plan::{PhoenixRow, Spelling};

use crate::PhoenixSpec;
use crate::cells::Parsed;
use crate::check::{Checker, Role};
use crate::error::Result;

#[derive(Debug)]
pub(crate) struct PhoenixMapping {
    id: usize,
    layout: Layout,
    pub(crate) values: Vec<Option<Parsed>>,
    spelling: Spelling,
}

impl PhoenixMapping {
    pub(crate) fn parse(spec: &PhoenixSpec) -> Result<PhoenixMapping> {
        let values =
            spec.values.iter().map(|text| text.as_ref().map(Parsed::new).transpose()).collect::<Result<_>>()?;
        Ok(PhoenixMapping { id: spec.id, layout: spec.layout.clone(), values, spelling: spec.spelling.clone() })
    }

    /// Each with the id of the text that names the table. One may come several times.
    pub(crate) fn families(&self) -> impl Iterator<Item = (&String, usize)> {
        self.layout.cells.iter().map(|cell| (&cell.family, self.id))
    }

    pub(crate) fn deletes_nulls(&self) -> bool {
        self.layout.writes_markers && self.layout.columns.iter().any(|column| column.when_null == WhenNull::Deleted)
    }

    pub(crate) fn computes_timestamps(&self) -> bool {
        self.layout.row_timestamp.is_some()
    }

    pub(crate) fn reads_times(&self) -> bool {
        self.layout.columns.iter().any(|column| column.ty.scalar.is_time())
    }

    pub(crate) fn plan<'a>(&'a self, checker: &mut Checker<'a>) -> Result<PhoenixRow> {
        let mut values = Vec::new();
        for (index, value) in self.values.iter().enumerate() {
            values.push(match (value, self.layout.columns.get(index)) {
                (None, _) => None,
                (Some(value), None) => Some(value.check(checker, Role::Any)?),
                (Some(Parsed { text, ast }), Some(column)) => {
                    Some(checker.phoenix_value(text, ast, column, &self.spelling).map_err(|error| error.within(text))?)
                }
            });
        }
        Ok(PhoenixRow { layout: self.layout.clone(), values, spelling: self.spelling.clone() })
    }
}
