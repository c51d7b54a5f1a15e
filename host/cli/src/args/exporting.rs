//! The options of `export` and `count`.

use clap::Args;
use hbulk::{Compression, Engine, Export, ExportFormat, Formulas, Options, Risk, Shape, SourceName, ValueType};

use super::{RunArgs, SelectionArgs, name_and_value};

#[derive(Args)]
pub struct ExportArgs {
    /// table:NAME, snapshot:NAME or any other source of copy; or a file with these options whose name ends in .toml
    #[arg(value_name = "SOURCE|FILE")]
    source: String,
    /// A directory on local disk, HDFS or S3, which appears whole or not at all
    #[arg(long, value_name = "DIR")]
    out: Option<String>,
    /// Replace all that is in DIR, once the new files are complete
    #[arg(long)]
    overwrite: bool,
    /// hive, csv, jsonl or parquet [default: hive]
    #[arg(long)]
    format: Option<ExportFormat>,
    /// cells: row, family, qualifier, value and timestamp; rows: a field for each column [default: cells, and rows for Phoenix]
    #[arg(long)]
    shape: Option<Shape>,
    /// none, gzip, zstd, bzip2 (text) or snappy (Parquet) [default: snappy for Parquet, else none]
    #[arg(long, visible_alias = "compress", value_name = "CODEC")]
    compression: Option<Compression>,
    /// Only rows, or cells, for which this is true, such as "`d:state` = 'open'" or "timestamp > 0"
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    filter: Option<String>,
    /// Add a field after the row key, such as "day=substr(_key, 1, 8)"
    #[arg(long = "field", value_name = "NAME=EXPRESSION", value_parser = name_and_value)]
    fields: Vec<(String, String)>,
    /// With --shape rows, add each column's timestamp
    #[arg(long)]
    timestamps: bool,
    /// What row, qualifier, value or (with --shape rows) FAMILY:QUALIFIER holds, such as value=bigint
    #[arg(long = "type", value_name = "NAME=TYPE", value_parser = name_and_type)]
    types: Vec<(String, ValueType)>,
    /// The type of all else, such as base64, hex, binary or gbk [default: string, which must be UTF-8]
    #[arg(long, value_name = "TYPE")]
    bytes: Option<ValueType>,
    /// In which stored dates start [default: UTC]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// In CSV, at text that a spreadsheet would run: stop, keep, or guard with a leading ' [default: stop]
    #[arg(long, value_name = "WHAT")]
    formulas: Option<Formulas>,
    /// Short for --formulas guard
    #[arg(long, conflicts_with = "formulas")]
    guard_formulas: bool,
    /// Fill ${NAME} in the file
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = name_and_value)]
    variables: Vec<(String, String)>,
    #[command(flatten)]
    pub reading: ReadingArgs,
}

impl ExportArgs {
    /// Options override the file.
    pub fn export(&self, engine: &Engine) -> hbulk::Result<Export> {
        let mut export = Export::default();
        match self.source.to_lowercase().ends_with(".toml") && SourceName::parse(&self.source).is_none() {
            true => export = engine.open_export(self.source.as_ref(), &self.variables.iter().cloned().collect())?,
            false => export.table.clone_from(&self.source),
        }
        self.reading.selection.apply(&mut export.selection);
        export.out = self.out.clone().unwrap_or(export.out);
        export.format = self.format.unwrap_or(export.format);
        export.shape = self.shape.unwrap_or(export.shape);
        export.compression = self.compression.or(export.compression);
        export.bytes = self.bytes.unwrap_or(export.bytes);
        export.timezone = self.timezone.clone().or(export.timezone);
        export.filter = self.filter.clone().or(export.filter);
        export.fields.retain(|(name, _)| self.fields.iter().all(|(given, _)| given.trim() != name));
        export.fields.extend(self.fields.iter().map(|(name, text)| (name.trim().into(), text.clone())));
        export.types.extend(self.types.iter().cloned());
        export.as_stored |= self.shape == Some(Shape::Cells) || self.bytes.is_some();
        export.overwrite |= self.overwrite;
        export.timestamps |= self.timestamps;
        export.formulas = self.formulas.or(self.guard_formulas.then_some(Formulas::Guard)).unwrap_or(export.formulas);
        Ok(export)
    }
}

#[derive(Args)]
pub struct CountArgs {
    /// table:NAME, snapshot:NAME or any other source of copy
    #[arg(value_name = "SOURCE")]
    pub table: String,
    /// Print each column with its number of cells, instead of the number of rows
    #[arg(long)]
    pub by_column: bool,
    #[command(flatten)]
    pub reading: ReadingArgs,
}

#[derive(Args)]
pub struct ReadingArgs {
    /// With unflushed, read a table's directory though nothing shows that the table is disabled
    #[arg(long, value_name = "RISK,...", value_delimiter = ',')]
    allow: Vec<Risk>,
    #[command(flatten)]
    pub run: RunArgs,
    #[command(flatten)]
    pub selection: SelectionArgs,
}

impl ReadingArgs {
    pub fn options(&self) -> Options {
        let mut options = self.run.options();
        options.allow.clone_from(&self.allow);
        options
    }
}

/// A qualifier may hold `=`, and a type does not.
fn name_and_type(text: &str) -> Result<(String, ValueType), String> {
    let (name, kind) = text.rsplit_once('=').ok_or("expected NAME=TYPE")?;
    Ok((name.into(), kind.parse()?))
}
