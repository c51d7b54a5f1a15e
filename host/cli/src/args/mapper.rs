//! The options of `mapper`.

use std::path::PathBuf;

use clap::{Subcommand, ValueEnum};

#[derive(Subcommand)]
pub enum MapperCommand {
    /// Write a small working mapper, with a job, a sample and its expected cells
    #[command(after_help = "Example:\n  hbulk mapper new prices --lang python")]
    New {
        /// A new or empty directory
        dir: PathBuf,
        #[arg(long, value_enum, ignore_case = true)]
        lang: Language,
    },
    /// Build DIR/mapper.wasm with the language's own tool
    #[command(after_help = "Example:\n  hbulk mapper build prices")]
    Build {
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
    /// Run DIR/job.toml with no cluster, and compare its cells with DIR/expected.tsv
    #[command(after_help = "Examples:\n  hbulk mapper test prices\n  hbulk mapper test prices --accept")]
    Test {
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// Make the cells that come out the expected ones
        #[arg(long)]
        accept: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Language {
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    Js,
}
