//! What `init` can be told about its input.

use clap::Args;

#[derive(Args)]
pub struct InitArgs {
    /// A file, a directory or a glob
    pub input: String,
    /// The table [default: named after the input]
    #[arg(long, value_name = "NAME")]
    pub table: Option<String>,
    /// csv, tsv, jsonl, lines, parquet or orc [default: by name and content]
    #[arg(long)]
    pub format: Option<String>,
    /// The input's encoding, if not UTF-8
    #[arg(long)]
    pub encoding: Option<String>,
}
