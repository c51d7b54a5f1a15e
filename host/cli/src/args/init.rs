//! What `init` can be told about its input.

use clap::Args;
use clap::builder::BoolishValueParser;

#[derive(Args)]
pub struct InitArgs {
    /// A file, a directory or a glob
    pub input: String,
    /// The table [default: named after the input]
    #[arg(long, value_name = "NAME")]
    pub table: Option<String>,
    /// csv, tsv, jsonl, lines, parquet, orc, avro or sequence [default: by name and content]
    #[arg(long)]
    pub format: Option<String>,
    /// The input's encoding, if not UTF-8
    #[arg(long)]
    pub encoding: Option<String>,
    /// Who wrote the text: hive, spark, mysql or postgres [default: by content]
    #[arg(long)]
    pub dialect: Option<String>,
    /// What separates the fields, such as ';' or '\t' [default: by content]
    #[arg(long, value_name = "TEXT")]
    pub separator: Option<String>,
    /// The character that encloses fields, or '' for none
    #[arg(long, value_name = "CHAR")]
    pub quote: Option<String>,
    /// Whether a backslash escapes the next character
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub escapes: Option<bool>,
    /// Whether the first line names the fields
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub header: Option<bool>,
    /// Lines to leave out at the top of each file
    #[arg(long, value_name = "N")]
    pub skip_lines: Option<u32>,
}
