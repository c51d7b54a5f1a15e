//! Why a region did not take all its files.

use hbulk_base::{Error, ErrorKind, KeyText};
use hbulk_hbase::{Region, TableName};

use crate::staging::Staging;

pub(crate) struct Refusal {
    pub(crate) error: Error,
    pub(crate) cause: Cause,
}

/// From the lightest to the gravest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    Passing,
    /// The server said no more than "not loaded".
    Unknown,
    /// The server could not decode a file.
    Unreadable,
    /// Such as a lack of rights, or a quota.
    Final,
}

impl Refusal {
    /// `is_listed_with_token` says that the table has the FILE tracker, and that the call had a token.
    pub(crate) fn unexplained(table: &TableName, region: &Region, is_listed_with_token: bool) -> Refusal {
        let message = format!("the region of {table} at row \"{}\" refused its files", KeyText(&region.start));
        let of_tracker =
            "with a token, a table with the FILE tracker takes files only from a user who may write to its directory";
        let error = Error::new(ErrorKind::Cluster, message)
            .help(format!("the log of {} says why", region.server))
            .help_if(is_listed_with_token.then_some(of_tracker));
        Refusal { error, cause: Cause::Unknown }
    }

    pub(crate) fn thrown(error: hbulk_hbase::Error, staging: &Staging) -> Refusal {
        if error.is_exception("AccessControlException") {
            return Refusal { error: Error::from(error).help(staging.rights_advice()), cause: Cause::Final };
        }
        // HBase 2.1 wraps the faults of several files in one exception, and names only their classes.
        let cause = if error.is_transient() {
            Cause::Passing
        } else if error.to_string().contains("CorruptHFileException") {
            Cause::Unreadable
        } else {
            Cause::Final
        };
        Refusal { error: error.into(), cause }
    }
}

/// Whether a call that ended so is sure to have loaded nothing.
pub(crate) fn comes_before_any_file(error: &hbulk_hbase::Error) -> bool {
    let classes = ["CorruptHFileException", "NotServingRegionException", "RegionMovedException"];
    matches!(error, hbulk_hbase::Error::Unreachable { .. } | hbulk_hbase::Error::Denied(_))
        || classes.iter().any(|class| error.is_exception(class))
}
