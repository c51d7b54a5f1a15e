//! Which HBase a cluster runs, and whether its servers answer.

use crate::connection::Service;
use crate::{Client, Error, Server, proto};

/// Among the parts of a cluster's status.
const VERSION: u32 = 0;

impl Client {
    /// The master's, such as `2.6.1`. Asking needs no rights.
    pub fn version(&self) -> Result<String, Error> {
        let request = proto::StatusRequest { parts: vec![VERSION] };
        let (reply, _): (proto::StatusResponse, _) = self.retry(|| self.ask_master("GetClusterStatus", &request))?;
        Ok(reply.status.and_then(|status| status.version).map(|version| version.text).unwrap_or_default())
    }

    /// Connects to a region server, and logs in if the cluster asks for that.
    pub fn reach(&self, server: &Server) -> Result<(), Error> {
        self.connector.open(self.ordinary_call(server, Service::Region, "a login")).map(drop)
    }

    /// From version 3 on, the servers refuse [`Client::bulk_load`].
    pub fn loads_only_with_token(&self) -> Result<bool, Error> {
        let version = match self.version() {
            // A coprocessor may withhold it.
            Err(Error::Remote { .. }) => return Ok(false),
            version => version?,
        };
        let major = version.split('.').next().and_then(|major| major.parse::<u32>().ok());
        Ok(major.is_some_and(|major| major >= 3))
    }
}
