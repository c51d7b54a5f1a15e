//! Taking a snapshot of a table.

use std::time::Instant;

use crate::master::pause_between_polls;
use crate::{Client, Error, Right, Scope, TableName, proto};

const FLUSH: u32 = 1;

impl Client {
    /// Flushes the table, takes a snapshot of it, and waits up to `procedure_timeout` until that is complete.
    ///
    /// A name that is taken is a `SnapshotExistsException`.
    pub fn snapshot(&self, table: &TableName, name: &str) -> Result<(), Error> {
        // The master leaves this check to its clients, and makes a directory of the name.
        if name.contains(':') || name.parse::<TableName>().is_err() {
            let rule = "use letters, digits, _, - and ., and start with neither of the last two";
            return Err(Error::InvalidRequest(format!("invalid snapshot name {name:?}\n  = {rule}")));
        }
        let snapshot = proto::snapshot_request::Snapshot { name: name.into(), table: table.to_string(), kind: FLUSH };
        let request = proto::SnapshotRequest { snapshot };
        // After a lost reply, a repeat could not tell our snapshot from an older one of that name.
        self.retry(|| match self.ask_master::<proto::Empty>("Snapshot", &request) {
            Err(lost @ (Error::Timeout { .. } | Error::Disconnected { .. })) => Ok(Err(lost)),
            outcome => outcome.map(Ok),
        })
        .map_err(|error| self.explain(error, Right::Admin, Scope::Table(table.clone()), "take a snapshot"))??;
        let started = Instant::now();
        while started.elapsed() < self.config.procedure_timeout {
            let (state, _): (proto::SnapshotState, _) = self.retry(|| self.ask_master("IsSnapshotDone", &request))?;
            if state.done() {
                return Ok(());
            }
            pause_between_polls(started);
        }
        Err(Error::SnapshotUnfinished { name: name.into(), timeout: self.config.procedure_timeout })
    }
}
