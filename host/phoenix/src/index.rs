//! A global index. Its columns are named `FAMILY:COLUMN` after those of its table, with no family for one of the key.

use hbulk_base::Result;
use hbulk_phoenix_rows::Layout;

use crate::catalog::Entry;
use crate::layout::{cells_of, key_of, salt_buckets};
use crate::refusal::unsupported;
use crate::table::{Column, Index, Table};

const GLOBAL: u8 = 1;
const LOCAL: u8 = 2;
/// Readers take a row with this mark as it is, and check any other against the table.
const VERIFIED: u8 = 1;

pub(crate) fn index_of(entry: &Entry, table: &Table) -> Result<Index> {
    let refuse = |kind: &str| {
        unsupported(&table.name, &format!("has the {kind} index {}", entry.name))
            .help("or drop the index, and create it again after the load")
    };
    match entry.head.bytes("INDEX_TYPE") {
        _ if entry.head.bytes("INDEX_WHERE").is_some() => return Err(refuse("partial")),
        None | Some([GLOBAL]) => {}
        Some([LOCAL]) => return Err(refuse("local")),
        Some(_) => return Err(refuse("uncovered")),
    }
    let mut sources = Vec::new();
    for own in &entry.columns {
        let is_its =
            |column: &Column| own.name == format!("{}:{}", column.family.as_deref().unwrap_or(""), column.name);
        sources.push(table.columns.iter().position(is_its).ok_or_else(|| refuse("functional"))?);
    }
    let places: Vec<_> = (0..sources.len()).collect();
    let mut key = key_of(entry, &places)?;
    for part in &mut key {
        let in_table = table.layout.key.iter().find(|own| own.column == sources[part.column]);
        part.is_stored_descending = in_table.is_some_and(|own| own.is_descending);
    }
    let layout = Layout {
        columns: sources.iter().map(|&source| table.layout.columns[source].clone()).collect(),
        key,
        salt_buckets: salt_buckets(entry),
        is_index: true,
        writes_markers: false,
        fills_in_nulls: table.layout.is_packed(),
        cells: cells_of(entry, &places, VERIFIED)?,
        row_timestamp: sources.iter().position(|&source| Some(source) == table.layout.row_timestamp),
    };
    let physical = entry.physical_name()?;
    if physical.namespace() != table.physical.namespace() {
        return Err(entry.damaged("it lies in another namespace than its table"));
    }
    Ok(Index { physical, layout, sources })
}
