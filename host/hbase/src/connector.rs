//! Opening a connection: as a plain user, or with Kerberos towards the server's principal.

use std::collections::HashMap;
use std::sync::Mutex;

use crate::connection::{Call, Connection, Service};
use crate::sasl::{self, Channel};
use crate::socket::Socket;
use crate::sync::lock;
use crate::{Config, Error, Kerberos, Server, proto};

const PREAMBLE_SIMPLE_AUTH: &[u8] = b"HBas\0\x50";
const USUAL_PRINCIPAL: &str = "hbase/_HOST";

pub(crate) struct Connector {
    config: Config,
    /// What servers have said that their principals are.
    principals: Mutex<HashMap<Server, String>>,
}

impl Connector {
    pub fn new(config: &Config) -> Connector {
        Connector { config: config.clone(), principals: Mutex::default() }
    }

    pub fn open(&self, call: Call) -> Result<Connection, Error> {
        let Some(kerberos) = &self.config.kerberos else {
            let channel = Channel::plain(self.connect(call.server)?);
            return Connection::new(channel, PREAMBLE_SIMPLE_AUTH, call, Some(&self.config.user));
        };
        let (master, region) = (kerberos.master_principal.as_deref(), kerberos.region_principal.as_deref());
        let channel = match call.service {
            Service::Master => self.log_in(call, kerberos, master),
            Service::Region => self.log_in(call, kerberos, region),
            // A bootstrap node may be of either kind.
            Service::Registry => match self.log_in(call, kerberos, region.or(master)) {
                Err(Error::Kerberos { .. }) if master != region => self.log_in(call, kerberos, region.and(master)),
                outcome => outcome,
            },
        };
        Connection::new(channel?, &[], call, None)
    }

    fn log_in(&self, call: Call, kerberos: &Kerberos, configured: Option<&str>) -> Result<Channel, Error> {
        let principal = configured.map_or_else(|| self.ask_principal(call), |given| Ok(given.into()))?;
        let principal = principal.replace("_HOST", &call.server.host.to_lowercase());
        Channel::log_in(|| self.connect(call.server), call.server, &principal, &kerberos.protection)
    }

    fn ask_principal(&self, call: Call) -> Result<String, Error> {
        if let Some(known) = lock(&self.principals).get(call.server) {
            return Ok(known.clone());
        }
        let call = Call { method: "the security preamble", timeout: self.config.connect_timeout, ..call };
        let principal = match Connection::ask::<proto::SecurityResponse>(self.connect(call.server)?, b"Securi", call) {
            Ok(answer) => answer.principal,
            Err(error) if error.is_exception("SecurityNotEnabledException") => {
                return Err(sasl::not_secured(call.server));
            }
            Err(error) if error.is_exception("FatalConnectionException") => USUAL_PRINCIPAL.into(),
            // The call itself was not sent, and the error must say so.
            Err(error @ (Error::Timeout { .. } | Error::Disconnected { .. })) => {
                let cause = std::io::Error::other(error.headline());
                return Err(Error::Unreachable { server: call.server.clone(), cause });
            }
            Err(error) => return Err(error),
        };
        lock(&self.principals).insert(call.server.clone(), principal.clone());
        Ok(principal)
    }

    fn connect(&self, server: &Server) -> Result<Socket, Error> {
        let mut socket = Socket::connect(server, self.config.connect_timeout)
            .map_err(|cause| Error::Unreachable { server: server.clone(), cause })?;
        socket.allow(self.config.connect_timeout);
        Ok(socket)
    }
}
