//! Scans and puts go on in whatever regions a table has, also in the empty ones that truncating it leaves.

use hbulk_hbase::{Client, Epoch, TableName};

use crate::{Error, ErrorKind, Result};

/// A table as it was before it was read or written.
pub(crate) struct Steady<'a> {
    client: &'a Client,
    table: TableName,
    epoch: Epoch,
}

impl<'a> Steady<'a> {
    pub(crate) fn watch(client: &'a Client, table: &TableName) -> Result<Steady<'a>> {
        Ok(Steady { client, table: table.clone(), epoch: client.epoch(table)? })
    }

    /// Fails if the work may have begun on one table and ended on another. `done` is "read" or "written".
    pub(crate) fn check(&self, done: &str) -> Result<()> {
        if self.client.epoch(&self.table)? == self.epoch {
            return Ok(());
        }
        let message = format!("table {} was truncated, restored, dropped or disabled while it was {done}", self.table);
        Err(Error::new(ErrorKind::Cluster, message))
    }
}
