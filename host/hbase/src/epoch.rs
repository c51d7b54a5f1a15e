//! Tells whether a table has stayed enabled.
//!
//! A table must be disabled to be truncated, dropped or restored, and each change of its state is written down. HBase 2
//! does that in `hbase:meta`, in the column `table:state` of a row with the table's name. HBase 1 does it in ZooKeeper.

use std::fmt;

use crate::{Client, Error, Scan, TableName};

/// Two are equal if the table was not disabled, created or dropped between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Epoch(Option<i64>);

impl fmt::Display for Epoch {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.0.unwrap_or(0))
    }
}

impl Client {
    pub fn epoch(&self, table: &TableName) -> Result<Epoch, Error> {
        let row = table.to_string().into_bytes();
        // The server reads equal start and stop rows as a Get.
        let scan = Scan {
            start: row.clone(),
            stop: row,
            columns: vec![(b"table".into(), Some(b"state".into()))],
            max_versions: Some(1),
            ..Scan::default()
        };
        self.retry(|| match self.read_meta(&self.meta_region()?, &scan) {
            Ok(cells) => Ok(Epoch(cells.first().map(|state| state.timestamp))),
            Err(error) if error.is_exception("NoSuchColumnFamilyException") => {
                Ok(Epoch(self.registry.table_state(table)?.map(|state| state.change)))
            }
            Err(error) => Err(error),
        })
    }
}
