//! Takes a job's values from a document. Each key that is there replaces what the job had.

mod input;
mod map;
mod table;

use hbulk_base::{Error, Result, Setting};
use hbulk_source::InputSpec;

use super::{Job, MapSpec, TableSpec};
use crate::document::{Node, Span};
use crate::source_name::without_prefix;

const SECTIONS: &[&str] = &["input", "table", "map"];

/// Relative paths start at `base`. `table` replaces the document's.
pub(super) fn whole(root: &Node, base: &str, table: Option<&str>) -> Result<Job> {
    let sections = root.section("the job", SECTIONS)?;
    let mapper = map::blank_mapper(sections.required("map", "a [map] section with the row key and the cells")?)?;
    let mut job = Job::of(InputSpec::default(), TableSpec::named(""), MapSpec::new(mapper));
    onto(&mut job, root, base)?;
    match table {
        Some(name) => {
            job.table.name = without_prefix(name).into();
            job.spans.add("table.name".into(), &Span::of_setting(Setting::Table, name));
        }
        None if job.table.name.is_empty() => {
            return Err(Error::job("the job names no table")
                .help("add name = \"namespace:table\" to [table]")
                .advise("or pass {}", Setting::Table));
        }
        None => {}
    }
    Ok(job)
}

pub(super) fn onto(job: &mut Job, root: &Node, base: &str) -> Result<()> {
    let sections = root.section("the job", SECTIONS)?;
    if let Some(node) = sections.get("input") {
        input::read(&mut job.input, node, base)?;
    }
    if let Some(node) = sections.get("table") {
        table::read(&mut job.table, node)?;
    }
    if let Some(node) = sections.get("map") {
        map::read(&mut job.map, node, base)?;
    }
    root.add_spans("", &mut job.spans);
    Ok(())
}
