//! How a client learns where the master and the meta region are.

use std::fmt;

use crate::{Error, TableName, proto};

/// The RPC address of a master or region server.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Server {
    pub host: String,
    pub port: u16,
}

impl Server {
    /// From `host:port`.
    pub(crate) fn parse(text: &str) -> Option<Server> {
        let (host, port) = text.rsplit_once(':').filter(|(host, _)| !host.is_empty())?;
        Some(Server { host: host.trim_matches(['[', ']']).into(), port: port.parse().ok()? })
    }

    pub(crate) fn from_proto(name: proto::ServerName) -> Option<Server> {
        Some(Server { host: name.host, port: name.port?.try_into().ok()? })
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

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
