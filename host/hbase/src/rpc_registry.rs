//! The registry that masters and region servers serve themselves, for clients that cannot reach ZooKeeper.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::connection::{Call, Service};
use crate::connector::Connector;
use crate::registry::{Locations, Registry};
use crate::sync::lock;
use crate::{Config, Error, Server, proto};

/// How many nodes to remember beyond those given. Each one that has died since can cost a timeout.
const MAX_LEARNED: usize = 3;

pub(crate) struct RpcRegistry {
    connector: Arc<Connector>,
    given: Vec<Server>,
    /// The node that answered last, and others that it named, so that a long run outlives those given.
    learned: Mutex<Vec<Server>>,
    timeout: Duration,
}

impl Registry for RpcRegistry {
    fn locate(&self) -> Result<Locations, Error> {
        let mut nodes = lock(&self.learned).clone();
        nodes.extend(self.given.iter().filter(|node| !nodes.contains(node)).cloned().collect::<Vec<_>>());
        let (mut reasons, mut partial) = (Vec::new(), None);
        for node in &nodes {
            match self.ask(node).map_err(|error| self.connector.diagnose(error)) {
                Ok(locations) if locations.master.is_some() && locations.meta.is_some() => return Ok(locations),
                Ok(locations) => partial = partial.or(Some(locations)),
                Err(
                    error @ (Error::Kerberos { .. }
                    | Error::KdcUnreachable { .. }
                    | Error::Secured { .. }
                    | Error::Tls { .. }),
                ) => {
                    return Err(error);
                }
                Err(error) => reasons.push(error.headline()),
            }
        }
        partial.ok_or_else(|| Error::RegistryUnreachable { reasons: reasons.join("; ") })
    }
}

impl RpcRegistry {
    pub fn new(config: &Config, connector: Arc<Connector>) -> Result<RpcRegistry, Error> {
        let parse = |node: &String| {
            let invalid = || Error::InvalidRequest(format!("invalid bootstrap node {node:?}\n  = write host:port"));
            Server::parse(node.trim()).ok_or_else(invalid)
        };
        let given = config.bootstrap.iter().map(parse).collect::<Result<_, _>>()?;
        Ok(RpcRegistry { connector, given, learned: Mutex::default(), timeout: config.connect_timeout })
    }

    fn ask(&self, node: &Server) -> Result<Locations, Error> {
        let call = |method| Call { server: node, service: Service::Registry, method, timeout: self.timeout };
        let (mut connection, empty) = (self.connector.open(call("GetActiveMaster"))?, &proto::Empty {});
        let master: proto::Servers = connection.call(call("GetActiveMaster"), empty)?.message;
        let meta: proto::MetaLocations = connection.call(call("GetMetaRegionLocations"), empty)?.message;
        // Before 2.5 there is no such call.
        let others = connection.call::<proto::Servers>(call("GetBootstrapNodes"), empty);
        let others = others.into_iter().flat_map(|reply| reply.message.servers).filter_map(Server::from_proto);
        let others = others.filter(|other| other != node).take(MAX_LEARNED);
        *lock(&self.learned) = std::iter::once(node.clone()).chain(others).collect();

        let primary = meta.locations.into_iter().find(|location| location.region.replica() == 0);
        Ok(Locations {
            master: master.servers.into_iter().next().and_then(Server::from_proto),
            meta: primary.and_then(|location| location.server).and_then(Server::from_proto),
        })
    }
}
