//! `[input]`.

use hbulk_base::Result;
use hbulk_source::{Codec, Format, InputSpec, Quote, Record, TextDialect, Unmatched};

use crate::document::{Node, read_selection, source_relative_to};
use crate::job::check::{EXPECTED_MARK, EXPECTED_NAMES};

const KEYS: &[&str] = &[
    "paths",
    "format",
    "compression",
    "dialect",
    "fields",
    "min_fields",
    "separator",
    "quote",
    "escape",
    "encoding",
    "skip_lines",
    "trim",
    "null",
    "pattern",
    "unmatched",
    "binary_as_string",
    "record",
    "columns",
    "start",
    "stop",
    "prefix",
    "limit",
    "from",
    "to",
    "versions",
    "max_record_size",
    "max_errors",
];
const UNMATCHED: &[(&str, Unmatched)] =
    &[("reject", Unmatched::Reject), ("skip", Unmatched::Skip), ("append", Unmatched::Append)];

pub(super) fn read(spec: &mut InputSpec, node: &Node, base: &str) -> Result<()> {
    let section = node.section("[input]", KEYS)?;
    section.set("paths", &mut spec.paths, |node| paths(node, base))?;
    section.set_some("format", &mut spec.format, |node| node.choice(&Format::NAMES))?;
    section.set_some("compression", &mut spec.compression, |node| node.choice(&Codec::NAMES))?;
    section.set_some("dialect", &mut spec.dialect, |node| node.choice(&TextDialect::NAMES))?;
    section.set_some("fields", &mut spec.fields, field_names)?;
    section.set_some("min_fields", &mut spec.min_fields, |node| Ok(node.integer(1..=i32::MAX.into())? as usize))?;
    section.set_some("separator", &mut spec.separator, separator)?;
    section.set("quote", &mut spec.quote, |node| Ok(mark(node)?.map_or(Quote::Off, Quote::Mark)))?;
    section.set("escape", &mut spec.escape, |node| escape(node, spec.dialect))?;
    section
        .set("encoding", &mut spec.encoding, |node| node.string()?.parse().map_err(|error| node.span.locate(error)))?;
    section.set_some("skip_lines", &mut spec.skip_lines, |node| Ok(node.integer(0..=i32::MAX.into())? as u32))?;
    section.set("trim", &mut spec.trim, Node::boolean)?;
    section.set_some("null", &mut spec.null, Node::owned_string)?;
    section.set_some("pattern", &mut spec.pattern, Node::owned_string)?;
    section.set("unmatched", &mut spec.unmatched, |node| node.choice(UNMATCHED))?;
    section.set("binary_as_string", &mut spec.binary_as_string, Node::boolean)?;
    section
        .set_some("record", &mut spec.record, |node| node.choice(&[("row", Record::Row), ("cell", Record::Cell)]))?;
    read_selection(&section, &mut spec.selection)?;
    section.set("max_record_size", &mut spec.max_record_size, Node::size)?;
    section.set("max_errors", &mut spec.max_errors, |node| node.read(str::parse))
}

fn paths(node: &Node, base: &str) -> Result<Vec<String>> {
    node.items().iter().map(|path| Ok(source_relative_to(base, path.string()?))).collect()
}

fn field_names(node: &Node) -> Result<Vec<String>> {
    if !node.is_list() {
        return Err(node.span.error(EXPECTED_NAMES));
    }
    node.items().iter().map(|item| Ok(item.string()?.trim().to_owned())).collect()
}

fn separator(node: &Node) -> Result<String> {
    Ok(InputSpec::unescape_separator(node.string()?).into())
}

fn escape(node: &Node, dialect: Option<TextDialect>) -> Result<Option<u8>> {
    let mark = mark(node)?;
    if mark.is_none() && dialect.is_some_and(|dialect| dialect != TextDialect::Hive) {
        return Err(node.span.error("this dialect has escapes").help("set separator and null in place of dialect"));
    }
    Ok(mark)
}

/// None for the empty string.
fn mark(node: &Node) -> Result<Option<u8>> {
    match node.string()?.as_bytes() {
        [] => Ok(None),
        [byte] => Ok(Some(*byte)),
        _ => Err(node.span.error(EXPECTED_MARK)),
    }
}
