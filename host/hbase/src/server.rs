//! Where a server listens.

use std::fmt;

use crate::proto;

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
