//! What can go wrong, and whether trying again can help.

use std::time::Duration;
use std::{fmt, io};

use crate::key_text::KeyText;
use crate::{Denial, Server, TableName, quota};

/// The first line of a message says where and what. Lines that start with `=` say what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("invalid table name {name:?}: {reason}")]
    InvalidTableName { name: String, reason: &'static str },

    /// Refused before anything was sent.
    #[error("{0}")]
    InvalidRequest(String),

    #[error(
        "cannot reach ZooKeeper at {quorum}: {reason}\n  \
         = check hbase.zookeeper.quorum and its client port, and that ZooKeeper is running"
    )]
    ZooKeeperUnreachable { quorum: String, reason: String },

    #[error(
        "ZooKeeper at {quorum} has no HBase under {parent}\n  \
         = set zookeeper.znode.parent as the cluster does; /hbase, /hbase-unsecure and /hbase-secure are usual"
    )]
    WrongParentNode { quorum: String, parent: String },

    #[error("cannot use node {path} of ZooKeeper at {quorum}: {reason}\n  = check zookeeper.znode.parent")]
    UnusableNode { quorum: String, path: String, reason: String },

    #[error(
        "no bootstrap node answers: {reasons}\n  \
         = name the RPC port of a running master or region server\n  \
         = older versions, such as 2.1 and 1.3, have no RPC registry and hang up: use ZooKeeper for them"
    )]
    RegistryUnreachable { reasons: String },

    #[error("the cluster has no {role} at present\n  = check that HBase is running")]
    NotRunning { role: &'static str },

    /// Nothing was sent.
    #[error(
        "cannot connect to HBase at {server}: {cause}\n  \
         = check that the server is running, and that this machine can resolve and reach that name"
    )]
    Unreachable { server: Server, cause: io::Error },

    /// The call may or may not have run.
    #[error("{method} on {server}: no reply within {timeout:?}\n  = check the server's load and its log")]
    Timeout { server: Server, method: &'static str, timeout: Duration },

    /// The call may or may not have run.
    #[error("{method} on {server}: the connection broke: {cause}\n  = check the server's log")]
    Disconnected { server: Server, method: &'static str, cause: io::Error },

    /// The call may or may not have run.
    #[error("{method} on {server}: malformed reply: {reason}\n  = check that this is the RPC port of an HBase server")]
    Malformed { server: Server, method: &'static str, reason: String },

    #[error(
        "HBase at {server} demands authentication: {message}\n  \
         = the cluster is secured with Kerberos: set hbase.security.authentication to kerberos, and run kinit"
    )]
    Secured { server: Server, message: String },

    /// The login failed, and no call was sent.
    #[error("Kerberos: {problem}\n  = {fix}")]
    Kerberos { problem: String, fix: String },

    #[error("Kerberos: cannot reach the KDC: {reason}\n  = check the realm's kdc in krb5.conf, and that it is running")]
    KdcUnreachable { reason: String },

    /// No call was run.
    #[error("TLS: {problem}\n  = {fix}")]
    Tls { problem: String, fix: String },

    #[error("{0} needs HBase 2\n  = {1}")]
    NeedsHBase2(&'static str, &'static str),

    #[error("{0}")]
    Denied(Box<Denial>),

    #[error(
        "{method} on {server}: a quota refuses it: {message}\n  \
         = see list_quotas in the HBase shell, and raise the quota with set_quota"
    )]
    Throttled { server: Server, method: &'static str, message: String },

    /// The server answered with an exception.
    #[error("{method} on {server}: {exception}")]
    Remote { server: Server, method: &'static str, exception: Exception },

    #[error("table {0} does not exist")]
    TableNotFound(TableName),

    #[error("table {0} is disabled\n  = in the HBase shell, run: enable '{0}'")]
    TableDisabled(TableName),

    #[error("table {table} is not fully online: {reason}\n  = look for regions in transition on the master's page")]
    RegionsNotReady { table: TableName, reason: String },

    #[error(
        "the region of {table} at row \"{}\" is on no server\n  \
         = look for regions in transition on the master's page; if it was closed by hand, assign it in the HBase shell",
        KeyText(start)
    )]
    RegionClosed { table: TableName, start: Vec<u8> },

    #[error("{method} was accepted as procedure {id}, but {reason}\n  = look it up with list_procedures in the shell")]
    ProcedureUnfinished { method: &'static str, id: u64, reason: String },

    #[error("snapshot {name} is not complete after {timeout:?}\n  = look for it with list_snapshots in the shell")]
    SnapshotUnfinished { name: String, timeout: Duration },

    /// Retries are over. Other rows of the call may or may not have been written.
    #[error("cannot write row \"{}\" to table {table}: {cause}", KeyText(row))]
    RowNotWritten { table: TableName, row: Vec<u8>, cause: Box<Error> },

    #[error(
        "table {table} gave cells out of order at row {}\n  = one of its store files may be unsorted",
        KeyText(row)
    )]
    OutOfOrder { table: TableName, row: Vec<u8> },

    #[error(
        "row \"{}\" of table {table} was written to while it was read, and its scanner was lost\n  = read it again",
        KeyText(row)
    )]
    RowChanged { table: TableName, row: Vec<u8> },
}

/// A Java exception, without its stack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exception {
    /// The class without its package, such as `NotServingRegionException`.
    pub class: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reaction {
    /// What we know of where things are may be stale.
    LookUpAgain,
    BackOff,
    ReopenScanner,
    Fail,
}

impl Error {
    /// Whether it is worth looking the region up again and trying later.
    pub fn is_transient(&self) -> bool {
        self.reaction() != Reaction::Fail
    }

    /// Whether the server threw this class, named without its package.
    pub fn is_exception(&self, class: &str) -> bool {
        match self {
            Error::Remote { exception, .. } => exception.class == class,
            Error::RowNotWritten { cause, .. } => cause.is_exception(class),
            _ => false,
        }
    }

    /// Whether the server is too old to know the call.
    pub(crate) fn is_unknown_method(&self) -> bool {
        matches!(self, Error::Remote { method, exception, .. }
            if exception.class == "UnsupportedOperationException"
                || (exception.class == "DoNotRetryIOException" && exception.message.ends_with(method)))
    }

    /// How long a quota has told us to wait, if one has refused the call.
    pub(crate) fn quota_wait(&self) -> Option<Duration> {
        match self {
            Error::Throttled { message, .. } => Some(quota::named_wait(message).unwrap_or_default()),
            _ => None,
        }
    }

    /// The message without its advice.
    pub(crate) fn headline(&self) -> String {
        self.to_string().lines().next().unwrap_or_default().into()
    }

    pub(crate) fn reaction(&self) -> Reaction {
        match self {
            Error::ZooKeeperUnreachable { .. }
            | Error::RegistryUnreachable { .. }
            | Error::NotRunning { .. }
            | Error::Unreachable { .. }
            | Error::Timeout { .. }
            | Error::Disconnected { .. }
            | Error::RegionClosed { .. }
            | Error::RegionsNotReady { .. } => Reaction::LookUpAgain,
            Error::KdcUnreachable { .. } | Error::Throttled { .. } => Reaction::BackOff,
            Error::Remote { exception, .. } => exception.reaction(),
            _ => Reaction::Fail,
        }
    }
}

impl Exception {
    /// `text` is a bare message, or a stack trace, which opens with `class: message`.
    pub(crate) fn new(class: &str, text: &str) -> Exception {
        let text = text.split("\n\tat ").next().unwrap_or_default();
        let message = text.strip_prefix(class).map_or(text, |rest| rest.trim_start_matches(':'));
        Exception {
            class: class.rsplit(['.', '$']).next().unwrap_or_default().into(),
            message: message.trim().chars().take(2000).collect(),
        }
    }

    /// Goes by class alone: the server's `do_not_retry` flag is false on hopeless errors, such as a missing file.
    fn reaction(&self) -> Reaction {
        match self.class.as_str() {
            "NotServingRegionException"
            | "RegionMovedException"
            | "RegionServerStoppedException"
            | "RegionServerAbortedException"
            | "ServerNotRunningYetException"
            | "WrongRegionException"
            | "DamagedWALException"
            | "WALClosedException"
            | "WALSyncTimeoutIOException"
            | "FailedSyncBeforeLogCloseException"
            | "MasterNotRunningException"
            | "MasterStoppedException" => Reaction::LookUpAgain,
            "RegionOpeningException"
            | "RegionTooBusyException"
            | "CallQueueTooBigException"
            | "RegionInRecoveryException"
            | "TimeoutIOException"
            | "CallDroppedException"
            | "RetryImmediatelyException"
            | "MultiActionResultTooLarge"
            | "PleaseHoldException" => Reaction::BackOff,
            "UnknownScannerException"
            | "LeaseException"
            | "OutOfOrderScannerNextException"
            | "ScannerResetException" => Reaction::ReopenScanner,
            _ => Reaction::Fail,
        }
    }
}

impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.class)?;
        if !self.message.is_empty() {
            write!(f, ": {}", self.message)?;
        }
        Ok(())
    }
}
