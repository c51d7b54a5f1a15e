//! What to export, and how.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::Path;
use std::str::FromStr;

use hbulk_base::{Command, Error, Result, Setting, by_name};
use hbulk_hbase::TableName;
use serde::{Deserialize, Serialize};

use super::formulas::is_formula;
use super::{Formulas, ValueType};
use crate::document::{Node, read_selection, relative_to, source_relative_to};
use crate::scan::{Selection, Versions};

const KEYS: &[&str] = &[
    "table",
    "out",
    "format",
    "shape",
    "compression",
    "overwrite",
    "rate",
    "columns",
    "start",
    "stop",
    "prefix",
    "limit",
    "from",
    "to",
    "versions",
    "where",
    "fields",
    "timestamps",
    "types",
    "bytes",
    "timezone",
    "formulas",
    "guard_formulas",
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Export {
    /// A table, or any other source.
    pub table: String,
    pub out: String,
    pub selection: Selection,
    /// `where`: a condition on a row, or on a cell.
    #[serde(rename = "where")]
    pub filter: Option<String>,
    /// Names and their expressions. They follow `row`.
    pub fields: Vec<(String, String)>,
    pub format: ExportFormat,
    pub shape: Shape,
    /// Leaves the cells of a Phoenix table undecoded. A file sets it with `shape = "cells"` or with `bytes`.
    pub as_stored: bool,
    /// By default Snappy for Parquet, and none for text.
    pub compression: Option<Compression>,
    /// In [`Shape::Rows`], adds each column's timestamp.
    pub timestamps: bool,
    /// By `row`, and by `qualifier` and `value` or, in [`Shape::Rows`], by `family:qualifier`. Also by the name of a
    /// computed field that gives bytes.
    pub types: BTreeMap<String, ValueType>,
    /// The type of all that `types` leaves out.
    pub bytes: ValueType,
    /// In which a date's midnight lies. By default UTC.
    pub timezone: Option<String>,
    /// In CSV.
    pub formulas: Formulas,
    pub overwrite: bool,
    /// Used if the options have none.
    pub rate: Option<NonZeroU64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ExportFormat {
    #[default]
    Hive,
    Csv,
    Jsonl,
    Parquet,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    /// A line for each cell: row, family, qualifier, value and timestamp.
    #[default]
    Cells,
    /// A line for each row, with a field for each column.
    Rows,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Compression {
    None,
    Gzip,
    Zstd,
    /// Text only.
    Bzip2,
    /// Parquet only.
    Snappy,
}

impl FromStr for ExportFormat {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        by_name(text, &[("hive", Self::Hive), ("csv", Self::Csv), ("jsonl", Self::Jsonl), ("parquet", Self::Parquet)])
    }
}

impl FromStr for Shape {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        by_name(text, &[("cells", Self::Cells), ("rows", Self::Rows)])
    }
}

impl FromStr for Compression {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        by_name(
            text,
            &[
                ("none", Self::None),
                ("gzip", Self::Gzip),
                ("gz", Self::Gzip),
                ("zstd", Self::Zstd),
                ("bzip2", Self::Bzip2),
                ("snappy", Self::Snappy),
            ],
        )
    }
}

impl Export {
    /// Reads a TOML file. `variables` fill its `${name}`, and a relative `out` starts beside it.
    pub fn open(path: &Path, variables: &BTreeMap<String, String>) -> Result<Export> {
        let text = std::fs::read_to_string(path)
            .map_err(|error| Error::job(format!("cannot read {}: {error}", path.display())))?;
        Export::parse(&text, path, variables)
    }

    pub(crate) fn parse(text: &str, path: &Path, variables: &BTreeMap<String, String>) -> Result<Export> {
        let mut root = Node::parse(&path.to_string_lossy(), text)?;
        root.fill(variables)?;
        let file = root.section("the export", KEYS)?;
        let mut selection = Selection::default();
        read_selection(&file, &mut selection)?;
        let flag = |name| file.optional(name, Node::boolean).map(Option::unwrap_or_default);
        let types = file.optional("types", Node::entries)?.unwrap_or_default().iter();
        let guard = flag("guard_formulas")?.then_some(Formulas::Guard);
        let base = path.parent().unwrap_or(Path::new("")).to_string_lossy();
        let source = file.required("table", "table = \"NAME\"")?.string()?;
        let fields = file.optional("fields", Node::entries)?.unwrap_or_default().iter();
        let shape = file.optional("shape", |node| node.read(str::parse))?;
        Ok(Export {
            table: if source.parse::<TableName>().is_ok() { source.into() } else { source_relative_to(&base, source) },
            out: file.optional("out", Node::string)?.map(|out| relative_to(&base, out)).unwrap_or_default(),
            selection,
            filter: file.optional("where", Node::owned_string)?,
            fields: fields.map(|(name, text)| Ok((name.name.clone(), text.owned_string()?))).collect::<Result<_>>()?,
            format: file.optional("format", |node| node.read(str::parse))?.unwrap_or_default(),
            shape: shape.unwrap_or_default(),
            as_stored: shape == Some(Shape::Cells) || file.get("bytes").is_some(),
            compression: file.optional("compression", |node| node.read(str::parse))?,
            timestamps: flag("timestamps")?,
            types: types.map(|(name, kind)| Ok((name.name.clone(), kind.read(str::parse)?))).collect::<Result<_>>()?,
            bytes: file.optional("bytes", |node| node.read(str::parse))?.unwrap_or_default(),
            timezone: file.optional("timezone", Node::string)?.map(String::from),
            formulas: file.optional("formulas", |node| node.read(str::parse))?.or(guard).unwrap_or_default(),
            overwrite: flag("overwrite")?,
            rate: file.optional("rate", Node::size)?.and_then(|rate| NonZeroU64::new(rate as u64)),
        })
    }

    /// Whether this text would be a formula in the files, and must not be.
    #[inline(always)]
    pub(super) fn stops_at(&self, text: &str) -> bool {
        self.format == ExportFormat::Csv && self.formulas == Formulas::Stop && is_formula(text)
    }

    /// Refuses settings that do not go together.
    pub(crate) fn check(&self) -> Result<()> {
        if self.out.is_empty() || self.out == "-" {
            return Err(Error::job("the export needs a directory")
                .advise("pass {}", Setting::Out.to("DIR"))
                .advise("to print cells, use {}", Command::Scan));
        }
        let unfit = if self.format == ExportFormat::Parquet { Compression::Bzip2 } else { Compression::Snappy };
        if self.compression == Some(unfit) {
            return Err(
                Error::job("bzip2 is for text only, and snappy for Parquet").help("gzip and zstd go with every format")
            );
        }
        if self.shape == Shape::Rows && self.selection.versions.is_some_and(|versions| versions != Versions::NEWEST) {
            return Err(Error::job("a row has room for one version of each column")
                .advise("for more, use {}", Setting::Shape.to("cells")));
        }
        if self.formulas == Formulas::Guard && self.format != ExportFormat::Csv {
            return Err(Error::job("formulas are guarded in CSV only").advise("pass {}", Setting::Format.to("csv")));
        }
        Ok(())
    }

    /// For cells that are not Phoenix's.
    pub(super) fn check_types(&self) -> Result<()> {
        let is_field = |name: &str| match self.shape {
            _ if self.fields.iter().any(|(computed, _)| computed == name) => true,
            Shape::Cells if self.filter.is_some() || !self.fields.is_empty() => {
                ["row", "qualifier", "value"].contains(&name) || name.contains(':')
            }
            Shape::Cells => ["row", "qualifier", "value"].contains(&name),
            Shape::Rows => name == "row" || name.contains(':'),
        };
        if let Some(name) = self.types.keys().find(|name| !is_field(name)) {
            return Err(Error::job(format!("`{name}` cannot be given a type"))
                .advise("{} has row, qualifier and value", Setting::Shape.to("cells"))
                .advise("{} has row and each FAMILY:QUALIFIER", Setting::Shape.to("rows")));
        }
        Ok(())
    }
}
