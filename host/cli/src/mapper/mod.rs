//! `hbulk mapper`: the kit for writing a custom mapper.

mod build;
mod files;
mod test;

use std::fs;
use std::path::Path;

use anyhow::Result;
use hbulk::Engine;

use crate::args::{Language, MapperCommand};
use crate::exit::{Usage, say};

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
