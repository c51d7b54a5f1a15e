//! The keys that choose cells, which an export and a job's `[input]` share.

use hbulk_base::{Result, parse_key};
use hbulk_table::{Column, Selection, parse_time};

use super::{Node, Section};

/// Keys that the section lacks leave `selection` as it is.
pub(crate) fn read_selection(section: &Section, selection: &mut Selection) -> Result<()> {
    let key = |node: &Node| node.string().map(parse_key);
    let columns = |node: &Node| node.items().iter().map(|column| column.string().map(Column::parse)).collect();
    section.set("start", &mut selection.start, key)?;
    section.set("stop", &mut selection.stop, |node| Ok(Some(key(node)?).filter(|stop| !stop.is_empty())))?;
    section.set("prefix", &mut selection.prefix, key)?;
    section.set("columns", &mut selection.columns, columns)?;
    section.set_some("limit", &mut selection.max_rows, |node| node.read(str::parse))?;
    section.set_some("from", &mut selection.from, |node| node.read(parse_time))?;
    section.set_some("to", &mut selection.to, |node| node.read(parse_time))?;
    section.set_some("versions", &mut selection.versions, |node| node.read(str::parse))
}
