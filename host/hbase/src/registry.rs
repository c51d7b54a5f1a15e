//! How a client learns where the master and the meta region are.

use crate::{Error, Server, TableName};

/// Either is `None` while the cluster starts or fails over.
#[derive(Clone, Debug, Default)]
pub(crate) struct Locations {
    pub master: Option<Server>,
    pub meta: Option<Server>,
}

pub(crate) struct RegisteredState {
    pub code: u32,
    /// The number of the change that set it.
    pub change: i64,
}

pub(crate) trait Registry: Send + Sync {
    /// Asks afresh, once.
    fn locate(&self) -> Result<Locations, Error>;

    /// If it is kept here. HBase 1 keeps it nowhere else.
    fn table_state(&self, _table: &TableName) -> Result<Option<RegisteredState>, Error> {
        Ok(None)
    }
}
