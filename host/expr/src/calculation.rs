//! A condition and some typed values, for a caller that wants them as they are, and not as cells.
//!
//! It is planned as a mapping. A record that passes gives a row, with a cell for each value that is not NULL.

use crate::error::Result;
use crate::mapping::{Mapping, Planned};
use crate::{Field, Path, Spec, Text};

const DIGITS: usize = 5;

pub struct Calculation(Mapping);

impl Calculation {
    /// That of the cells.
    pub const FAMILY: &str = "f";

    pub fn parse(filter: Option<Text>, values: Vec<Text>, timezone: Option<Text>) -> Result<Calculation> {
        let own = |text: &str| Text { id: usize::MAX, text: text.into() };
        let column = |index: usize| own(&format!("{}:{index:0DIGITS$}", Calculation::FAMILY));
        // The last cell keeps a row whose values are all NULL.
        let values = values.into_iter().chain([own("''")]);
        let cells = values.enumerate().map(|(index, value)| (column(index), value)).collect();
        Mapping::parse_typed(&Spec { key: own("'k'"), filter, timezone, cells, ..Spec::default() }).map(Calculation)
    }

    pub fn paths(&self) -> Vec<Path> {
        self.0.paths()
    }

    /// Each field comes with the type that `from_bytes` is to read it as, if any. A cell's value is what `to_bytes` gives.
    pub fn plan(&self, fields: &[(Field, Option<String>)], source: &str) -> Result<Planned> {
        let (fields, stored_as): (Vec<_>, Vec<_>) = fields.iter().cloned().unzip();
        self.0.plan_stored(&fields, &stored_as, source)
    }

    /// Which value the cell with this qualifier holds.
    pub fn index_of(qualifier: &[u8]) -> Option<usize> {
        str::from_utf8(qualifier).ok()?.parse().ok()
    }

    /// The reason of a reject, without the cell or the key that the mapper names before it.
    pub fn without_place(reason: &str) -> &str {
        reason.split_once(" = ").map_or(reason, |(_, rest)| rest)
    }
}
