//! Takes a job's values from a document. Each key that is there replaces what the job had.

mod input;
mod map;
mod table;

use hbulk_base::{Error, Result, Setting};
use hbulk_source::InputSpec;

use super::{Job, MapSpec, MapperSpec, OutputSpec, PhoenixColumns, TableSpec};
use crate::document::{Node, Section, Span, Spans};
use crate::source_name::without_prefix;

const SECTIONS: &[&str] = &["input", "table", "map", "output"];
const OF_AN_OUTPUT: [&str; 2] = ["table", "map"];

/// Relative paths start at `base`. `table` replaces the document's.
pub(super) fn whole(root: &Node, base: &str, table: Option<&str>) -> Result<Job> {
    let sections = root.section("the job", SECTIONS)?;
    let mut job = Job::of(InputSpec::default(), Vec::new());
    read_input(&mut job, &sections, base)?;
    let listed = sections.get("output");
    match listed {
        Some(list) => job.outputs = listed_outputs(list, &sections, base)?,
        None => job.outputs.push(new_output(&sections, Spans::default(), base)?),
    }
    root.add_spans("", &mut job.spans);

    match (table, &mut job.outputs[..]) {
        (Some(name), [only]) => {
            only.table.name = without_prefix(name).into();
            only.spans.add("table.name".into(), &Span::of_setting(Setting::Table, name));
        }
        (Some(name), _) => {
            let error = Span::of_setting(Setting::Table, name).error("the job has several outputs");
            return Err(
                error.advise("name the table of one, as in {}", Setting::Settings.to("output.1.table.name=NAME"))
            );
        }
        (None, [only]) if only.table.name.is_empty() && listed.is_none() => {
            return Err(Error::job("the job names no table")
                .help("add name = \"namespace:table\" to [table]")
                .advise("or pass {}", Setting::Table));
        }
        (None, outputs) => {
            if let Some(output) = outputs.iter().find(|output| output.table.name.is_empty()) {
                let error = output.spans.error("map", "this output names no table");
                return Err(error.help("add name = \"namespace:table\" to its [output.table]"));
            }
        }
    }
    Ok(job)
}

/// For settings, which cannot tell several outputs apart.
pub(super) fn onto(job: &mut Job, root: &Node, base: &str) -> Result<()> {
    let sections = root.section("the job", &SECTIONS[..3])?;
    read_input(job, &sections, base)?;
    match &mut job.outputs[..] {
        [only] => read_output(only, &sections, base)?,
        _ => refuse_own_output(&sections)?,
    }
    root.add_spans("", &mut job.spans);
    Ok(())
}

fn read_input(job: &mut Job, sections: &Section, base: &str) -> Result<()> {
    sections.get("input").map_or(Ok(()), |node| input::read(&mut job.input, node, base))
}

fn listed_outputs(list: &Node, of_the_job: &Section, base: &str) -> Result<Vec<OutputSpec>> {
    if !list.is_list() {
        return Err(list
            .span
            .error("expected a list of outputs")
            .help("start each with [[output]], in double brackets"));
    }
    refuse_own_output(of_the_job)?;
    let output = |(number, node): (usize, &Node)| {
        new_output(&node.section("[[output]]", &OF_AN_OUTPUT)?, Spans::below(format!("output.{number}.")), base)
    };
    (1..).zip(list.items()).map(output).collect()
}

fn refuse_own_output(sections: &Section) -> Result<()> {
    let Some((name, node)) = OF_AN_OUTPUT.into_iter().find_map(|name| Some((name, sections.get(name)?))) else {
        return Ok(());
    };
    Err((node.span.error(format!("with [[output]], each output has its own {name}")))
        .help(format!("write it as [output.{name}], below its [[output]]"))
        .advise("or pass {}", Setting::Settings.to(format!("output.1.{name}.KEY=VALUE"))))
}

fn new_output(sections: &Section, spans: Spans, base: &str) -> Result<OutputSpec> {
    let mapper = match sections.optional("table", table::phoenix)? {
        Some(Some(true)) => MapperSpec::Phoenix(PhoenixColumns::default()),
        _ => map::blank_mapper(sections.required("map", "a [map] section with the row key and the cells")?)?,
    };
    let mut output = OutputSpec { spans, ..OutputSpec::new(TableSpec::named(""), MapSpec::new(mapper)) };
    read_output(&mut output, sections, base)?;
    Ok(output)
}

fn read_output(output: &mut OutputSpec, sections: &Section, base: &str) -> Result<()> {
    if let Some(node) = sections.get("table") {
        table::read(&mut output.table, node)?;
        node.add_spans("table", &mut output.spans);
        if table::phoenix(node)?.is_some_and(|is_phoenix| is_phoenix != output.map.phoenix().is_some()) {
            return Err(output.spans.error(PhoenixColumns::PATH, "this job's mapping is for the other kind of table"));
        }
    }
    if let Some(node) = sections.get("map") {
        map::read(&mut output.map, node, base)?;
        node.add_spans("map", &mut output.spans);
    }
    Ok(())
}
