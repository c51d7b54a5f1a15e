//! Asks what the caller may do. No call here changes anything.
//!
//! A region's access controller does not refuse every scan that lacks rights. It leaves out what the user may not see,
//! which can be everything. So each scanner asks first.

use std::time::{Duration, Instant};

use prost::Message;

use crate::connection::Service;
use crate::sync::lock;
use crate::{Client, Column, Error, Region, Right, Scope, TableName, proto};

const SCOPE_TABLE: u32 = 3;
const CAPABILITY_AUTHORIZATION: u32 = 2;
/// For this long, a table that had no access controller is not asked again. It takes a restart to add one.
const UNGUARDED_FOR: Duration = Duration::from_secs(60);

impl Client {
    /// Whether the caller has this right on the whole table, by a grant on it, its namespace or the cluster.
    ///
    /// `None` if the cluster has no access control, or cannot say: before 2.2, it can only for a table that is online.
    pub fn may(&self, table: &TableName, right: Right) -> Result<Option<bool>, Error> {
        if !self.retry(|| self.enforces_rights())? {
            return Ok(None);
        }
        let request = proto::HasPermissionsRequest { permissions: vec![permission(table, right, None)] };
        match self.retry(|| self.ask_master::<proto::HasPermissionsResponse>("HasUserPermissions", &request)) {
            Ok((reply, _)) => return Ok(reply.answers.first().copied()),
            Err(error) if error.is_unknown_method() => {}
            Err(error) => return Err(error),
        }
        match self.retry(|| self.ask_region(table, &self.read_any_open_region(table)?, right, None)) {
            Err(Error::TableNotFound(_) | Error::TableDisabled(_)) => Ok(None),
            answer => answer,
        }
    }

    /// Fails with [`Error::Denied`] unless the caller has the right on each column. No column means the whole table.
    pub fn require(&self, table: &TableName, right: Right, columns: &[Column]) -> Result<(), Error> {
        self.retry(|| self.require_in(table, &self.read_any_open_region(table)?, right, columns))
    }

    /// One attempt.
    pub(crate) fn require_in(
        &self,
        table: &TableName,
        region: &Region,
        right: Right,
        columns: &[Column],
    ) -> Result<(), Error> {
        if self.ask_region(table, region, right, None)? != Some(false) {
            return Ok(());
        }
        let mut lacking = columns.is_empty().then(|| Scope::Table(table.clone()));
        for column in columns {
            if self.ask_region(table, region, right, Some(column))? == Some(false) {
                // A writer needs more columns than the one that was asked about.
                let qualifier = column.1.clone().filter(|_| right == Right::Read);
                lacking = Some(Scope::Column(table.clone(), column.0.clone(), qualifier));
                break;
            }
        }
        let purpose = if right == Right::Read { "read its cells" } else { "write its cells" };
        match lacking {
            // Old versions answer by their grants even where they do not enforce them.
            Some(scope) if self.enforces_rights()? => Err(self.denial(right, scope, purpose)),
            _ => Ok(()),
        }
    }

    /// Whether the region that holds `row` has this family. Unlike the table's descriptor, that takes no right.
    pub fn has_family(&self, table: &TableName, row: Option<&[u8]>, family: &[u8]) -> Result<bool, Error> {
        self.retry(|| {
            let region = match row {
                Some(row) => self.read_open_region_at(table, row)?,
                None => self.read_any_open_region(table)?,
            };
            let get = proto::get_request::Get {
                row: row_in(&region),
                family: proto::scan::Family { name: family.into(), qualifiers: Vec::new() },
                // It selects no cell.
                time_range: proto::scan::TimeRange { from: 0, to: 0 },
            };
            let request = proto::GetRequest { region: region.specifier(), get };
            match self.send::<proto::Empty>(self.ordinary_call(&region.server, Service::Region, "Get"), &request) {
                Err(error) if error.is_exception("NoSuchColumnFamilyException") => Ok(false),
                // A server checks the family first.
                Err(error) if error.is_exception("AccessDeniedException") => Ok(true),
                reply => reply.map(|_| true),
            }
        })
    }

    /// One attempt. `None` if the region has no access controller.
    fn ask_region(
        &self,
        table: &TableName,
        region: &Region,
        right: Right,
        column: Option<&Column>,
    ) -> Result<Option<bool>, Error> {
        if lock(&self.unguarded).get(table).is_some_and(|seen| seen.elapsed() < UNGUARDED_FOR) {
            return Ok(None);
        }
        let question = proto::CheckPermissionsRequest { permissions: vec![permission(table, right, column)] };
        let call = proto::service_request::Call {
            row: row_in(region),
            service: "AccessControlService".into(),
            method: "CheckPermissions".into(),
            request: question.encode_to_vec(),
        };
        let request = proto::ServiceRequest { region: region.specifier(), call };
        match self.send::<proto::Empty>(self.ordinary_call(&region.server, Service::Region, "ExecService"), &request) {
            Ok(_) => Ok(Some(true)),
            Err(error) if error.is_exception("AccessDeniedException") => Ok(Some(false)),
            Err(error) if error.is_exception("UnknownProtocolException") => {
                lock(&self.unguarded).insert(table.clone(), Instant::now());
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// One attempt.
    fn enforces_rights(&self) -> Result<bool, Error> {
        let (reply, _): (proto::SecurityCapabilities, _) =
            self.ask_master("getSecurityCapabilities", &proto::Empty {})?;
        Ok(reply.capabilities.contains(&CAPABILITY_AUTHORIZATION))
    }
}

fn permission(table: &TableName, right: Right, column: Option<&Column>) -> proto::Permission {
    let on_table = proto::permission::OnTable {
        table: table.to_proto(),
        family: column.map(|(family, _)| family.clone()),
        qualifier: column.and_then(|(_, qualifier)| qualifier.clone()),
        action: right.code(),
    };
    proto::Permission { scope: SCOPE_TABLE, on_table }
}

/// No row has an empty key.
fn row_in(region: &Region) -> Vec<u8> {
    if region.start.is_empty() { vec![0] } else { region.start.clone() }
}
