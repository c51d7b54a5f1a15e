//! How users name a table or a snapshot.

use hbulk_base::{Error, Result};
use hbulk_hbase::TableName;

const TABLE: &str = "table:";
const SNAPSHOT: &str = "snapshot:";

/// What is spelt with `table:` or `snapshot:`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SourceName<'a> {
    Table(&'a str),
    /// One of the cluster's.
    Snapshot(&'a str),
    /// `ROOT/.hbase-snapshot/NAME`.
    SnapshotAt(&'a str),
}

impl SourceName<'_> {
    /// `None` for all else: a path, or a table's bare name.
    pub fn parse(text: &str) -> Option<SourceName<'_>> {
        if let Some(table) = text.strip_prefix(TABLE) {
            return Some(SourceName::Table(table));
        }
        let rest = text.strip_prefix(SNAPSHOT)?;
        Some(if rest.contains('/') { SourceName::SnapshotAt(rest) } else { SourceName::Snapshot(rest) })
    }
}

/// Where only a table can be meant, `table:` may stand before its name.
pub(crate) fn without_prefix(table: &str) -> &str {
    table.strip_prefix(TABLE).unwrap_or(table)
}

/// The name of a table that is written to, or compared with.
pub(crate) fn target_name(table: &str) -> Result<TableName> {
    if table.starts_with(SNAPSHOT) {
        return Err(Error::job(format!("{table} names a snapshot, and only a table will do here"))
            .help(format!("for a table in a namespace of that name, write {TABLE}{table}")));
    }
    without_prefix(table).parse().map_err(Error::job)
}
