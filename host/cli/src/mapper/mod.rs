//! `hbulk mapper`: the kit for writing a custom mapper.

mod build;
mod files;
mod test;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Subcommand, ValueEnum};
use hbulk::Engine;

use crate::{Usage, say};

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

impl Language {
    fn of(dir: &Path) -> Option<Language> {
        let marks = [("Cargo.toml", Language::Rust), ("mapper.py", Language::Python), ("mapper.js", Language::Js)];
        marks.into_iter().find(|(name, _)| dir.join(name).is_file()).map(|(_, language)| language)
    }
}

pub fn run(engine: &Engine, command: &MapperCommand) -> Result<()> {
    match command {
        MapperCommand::New { dir, lang } => new(dir, *lang),
        MapperCommand::Build { dir } => build::build(dir),
        MapperCommand::Test { dir, accept } => test::test(engine, dir, *accept),
    }
}

fn new(dir: &Path, language: Language) -> Result<()> {
    if dir.is_file() || fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Usage(format!("{} is in use: name a new or empty directory", dir.display())).into());
    }
    let source = files::write_template(dir, language)?;
    files::write_sdk(dir, language)?;
    say(format_args!("the mapper is {}; next, run: hbulk mapper test {}", dir.join(source).display(), dir.display()));
    Ok(())
}
