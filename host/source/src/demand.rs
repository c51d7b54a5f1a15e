//! What the taker of records wants of them.

use std::sync::Arc;

use hbulk_base::{Error, Result};
use hbulk_expr::{Field, Path};
use jiff::tz::TimeZone;

use crate::split::Split;

/// A batch has a span for each record and field, however short the record. This many take 4 MiB.
pub const MAX_BATCH_VALUES: usize = 1 << 19;

/// The fields of some records.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Schema {
    pub fields: Vec<Field>,
}

impl Schema {
    /// Those that `*` stands for.
    pub fn own_names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().filter(|field| field.starred).map(|field| field.name.as_str())
    }
}

/// Whoever takes the records.
pub trait Demand: Sync {
    /// The fields that a batch must carry, in order. It fails if `schema` lacks one that is needed.
    fn reads(&self, schema: &Arc<Schema>, split: &Split) -> Result<Arc<[u32]>>;

    /// Whether `reads` knows every name that will be needed. If not, it cannot tell a title from the header.
    fn checks_names(&self) -> bool {
        true
    }

    /// The fields and paths that are asked for by name. JSON has no header, so these are what is looked for.
    fn paths(&self) -> &[Path] {
        &[]
    }

    /// Whether fields that nobody names are of use.
    fn takes_all(&self) -> bool {
        true
    }

    /// When JSON keys that nobody names come together in one field, rather than each in its own.
    fn spreading(&self) -> Spreading {
        Spreading::Never
    }

    /// Whether a NULL has an effect, which a value that is missing has not.
    fn deletes_nulls(&self) -> bool {
        false
    }

    /// In which to read times that have no zone of their own.
    fn zone(&self) -> TimeZone {
        TimeZone::UTC
    }

    /// Puts `error` at the place where `path` is named.
    fn locate(&self, _path: &Path, error: Error) -> Error {
        error
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spreading {
    Never,
    /// Where few records share their keys, so that most fields would be NULL.
    IfSparse,
    /// Only so does a key that is null differ from one that is missing.
    Always,
}

pub(crate) struct EveryField;

impl Demand for EveryField {
    fn reads(&self, schema: &Arc<Schema>, _: &Split) -> Result<Arc<[u32]>> {
        Ok((0..).zip(&schema.fields).filter(|(_, field)| field.starred).map(|(index, _)| index).collect())
    }
}
