//! The registry in ZooKeeper.
//!
//! Layout of a node: byte `FF`, u32 n, n bytes to skip, `PBUF`, a message.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use prost::Message;
use zookeeper_client as zk;

use crate::registry::{Locations, RegisteredState, Registry};
use crate::{Config, Error, Server, TableName, proto};

const MASTER: &str = "master";
const META: &str = "meta-region-server";
const REGION_OPEN: u32 = 3;
/// Short enough that a silent member of the quorum leaves time to try the next.
const MEMBER_TIMEOUT: Duration = Duration::from_secs(2);

struct Node {
    data: Vec<u8>,
    /// The number of its last change.
    change: i64,
}

/// Each node that exists.
type Nodes<const N: usize> = [Option<Node>; N];

/// Look-ups are rare, so each has a session of its own and none has to be kept alive.
#[derive(Clone)]
pub(crate) struct ZooKeeper {
    quorum: String,
    parent: String,
    timeout: Duration,
}

impl Registry for ZooKeeper {
    fn locate(&self) -> Result<Locations, Error> {
        let [master, meta, id] = self.read([MASTER, META, "hbaseid"].map(String::from))?;
        // The cluster's id outlives its servers, so it tells a stopped HBase from none at all.
        if master.is_none() && meta.is_none() && id.is_none() {
            return Err(Error::WrongParentNode { quorum: self.quorum.clone(), parent: self.parent.clone() });
        }
        Ok(Locations { master: self.ready_server(MASTER, master)?, meta: self.ready_server(META, meta)? })
    }

    fn table_state(&self, table: &TableName) -> Result<Option<RegisteredState>, Error> {
        let name = format!("table/{table}");
        let [node] = self.read([name.clone()])?;
        let Some(Node { data, change }) = node.filter(|node| !node.data.is_empty()) else { return Ok(None) };
        let node: proto::TableNode = decode(&data).ok_or_else(|| self.unusable(&name, "it holds no table's state"))?;
        Ok(Some(RegisteredState { code: node.state(), change }))
    }
}

impl ZooKeeper {
    pub fn new(config: &Config) -> ZooKeeper {
        ZooKeeper {
            quorum: config.zookeeper.split(',').map(str::trim).collect::<Vec<_>>().join(","),
            parent: format!("/{}", config.znode_parent.trim_matches('/')),
            timeout: config.connect_timeout,
        }
    }

    fn read<const N: usize>(&self, names: [String; N]) -> Result<Nodes<N>, Error> {
        let (sender, receiver) = mpsc::channel();
        let this = self.clone();
        // On a thread of its own, because tokio panics if the caller is already inside a runtime.
        thread::Builder::new()
            .name("hbase-zookeeper".into())
            .spawn(move || match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => runtime.block_on(this.run_session(&names, |answer| drop(sender.send(answer)))),
                Err(cause) => drop(sender.send(Err(this.unreachable(cause)))),
            })
            .map_err(|cause| self.unreachable(cause))?;
        receiver.recv_timeout(self.timeout).unwrap_or_else(|_| Err(self.silent()))
    }

    /// Answers before it closes the session, which costs ZooKeeper a disk write.
    async fn run_session<const N: usize>(&self, names: &[String; N], answer: impl FnOnce(Result<Nodes<N>, Error>)) {
        let connector = zk::Client::connector().with_connection_timeout(MEMBER_TIMEOUT).with_fail_eagerly();
        let session = match connector.with_session_timeout(MEMBER_TIMEOUT * 5).connect(&self.quorum).await {
            Ok(session) => session,
            Err(zk::Error::BadArguments(reason)) => {
                let quorum = &self.quorum;
                let message = format!("invalid ZooKeeper quorum {quorum:?}: {reason}\n  = write host:port,host:port");
                return answer(Err(Error::InvalidRequest(message)));
            }
            Err(zk::Error::NoHosts) => return answer(Err(self.unreachable("no member accepted a session"))),
            Err(cause) => return answer(Err(self.unreachable(cause))),
        };
        let reading = self.read_nodes(&session, names);
        answer(tokio::time::timeout(self.timeout, reading).await.unwrap_or_else(|_| Err(self.silent())));
        let mut state = session.state_watcher();
        drop(session);
        // ZooKeeper expires the session by itself if this fails.
        let _ = tokio::time::timeout(MEMBER_TIMEOUT, state.changed()).await;
    }

    async fn read_nodes<const N: usize>(&self, session: &zk::Client, names: &[String; N]) -> Result<Nodes<N>, Error> {
        let mut nodes = [const { None }; N];
        for (node, name) in nodes.iter_mut().zip(names) {
            *node = self.read_node(session, name).await?;
        }
        Ok(nodes)
    }

    fn ready_server(&self, name: &str, node: Option<Node>) -> Result<Option<Server>, Error> {
        // HBase 1 leaves the node empty while it moves meta.
        let Some(Node { data, .. }) = node.filter(|node| !node.data.is_empty()) else { return Ok(None) };
        let (server, open) = decode_node(name, &data).ok_or_else(|| self.unusable(name, "it names no HBase server"))?;
        Ok(open.then_some(server))
    }

    async fn read_node(&self, session: &zk::Client, name: &str) -> Result<Option<Node>, Error> {
        match session.get_data(&self.path(name)).await {
            Ok((data, stat)) => Ok(Some(Node { data, change: stat.mzxid })),
            Err(zk::Error::NoNode) => Ok(None),
            Err(cause @ (zk::Error::NoAuth | zk::Error::BadArguments(_))) => Err(self.unusable(name, cause)),
            Err(cause) => Err(self.unreachable(cause)),
        }
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.parent.trim_end_matches('/'))
    }

    fn unusable(&self, name: &str, reason: impl ToString) -> Error {
        Error::UnusableNode { quorum: self.quorum.clone(), path: self.path(name), reason: reason.to_string() }
    }

    fn unreachable(&self, reason: impl ToString) -> Error {
        Error::ZooKeeperUnreachable { quorum: self.quorum.clone(), reason: reason.to_string() }
    }

    fn silent(&self) -> Error {
        self.unreachable(format!("no answer within {:?}", self.timeout))
    }
}

fn decode<M: Message + Default>(data: &[u8]) -> Option<M> {
    let (skip, rest) = data.strip_prefix(b"\xff")?.split_first_chunk()?;
    M::decode(rest.get(u32::from_be_bytes(*skip) as usize..)?.strip_prefix(b"PBUF")?).ok()
}

/// The server that a node names, and whether it is ready.
fn decode_node(name: &str, data: &[u8]) -> Option<(Server, bool)> {
    let node: proto::ServerNode = decode(data)?;
    let server = Server::from_proto(node.server?)?;
    Some((server, name != META || node.region_state.is_none_or(|state| state == REGION_OPEN)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const NODE: &[u8] = b"\xff\0\0\0\x02idPBUF\x0a\x07\x0a\x02rs\x10\x94\x7d";

    #[test]
    fn a_server_is_ready_unless_its_state_says_otherwise() {
        let server = Server { host: "rs".into(), port: 16020 };
        assert_eq!(decode_node(META, NODE), Some((server.clone(), true)));
        assert_eq!(decode_node(META, &[NODE, b"\x18\x03"].concat()), Some((server.clone(), true)));
        assert_eq!(decode_node(META, &[NODE, b"\x18\x02"].concat()), Some((server, false)));
    }

    #[test]
    fn the_masters_web_port_is_no_state() {
        let node = [NODE, b"\x18\x8a\x7d"].concat();
        assert_eq!(decode_node(MASTER, &node), Some((Server { host: "rs".into(), port: 16020 }, true)));
    }

    #[test]
    fn a_truncated_node_names_no_server() {
        for length in 0..NODE.len() {
            assert_eq!(decode_node(META, &NODE[..length]), None, "cut at {length}");
        }
    }
}
