//! Why a request or a task was refused, in words that a tenant may see.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::terms::RequestFields;

pub type Result<T, E = Problem> = std::result::Result<T, E>;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub kind: Kind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    BadRequest,
    Unauthorized,
    /// It reaches outside what is the tenant's.
    Forbidden,
    NotFound,
    /// It does not fit the present state.
    Conflict,
    TooLarge,
    TooMany,
    /// The job, its mapper or its input is at fault.
    Job,
    Input,
    BadRecords,
    Duplicates,
    Mapper,
    /// A task passed the tenant's quota of time, memory or stored bytes.
    Limit,
    Cancelled,
    /// HBase or a file system failed or refused.
    Cluster,
    Internal,
}

impl Kind {
    pub fn because(self, message: impl fmt::Display) -> Problem {
        Problem { kind: self, message: message.to_string() }
    }
}

/// The same whether it does not exist or is another tenant's.
pub fn no_such(thing: &str) -> Problem {
    Kind::NotFound.because(format!("you have no such {thing}"))
}

/// The cause goes to the operator alone, as it may name other tenants' things.
pub fn internal(cause: impl fmt::Display) -> Problem {
    tracing::error!(%cause, "internal error");
    Kind::Internal.because("the service failed; its log has the cause")
}

macro_rules! internal_from {
    ($($error:ty),*) => {$(
        impl From<$error> for Problem {
            fn from(cause: $error) -> Problem {
                internal(cause)
            }
        }
    )*};
}
internal_from!(std::io::Error, rusqlite::Error, serde_json::Error, tokio::task::JoinError);

impl From<hbulk::Error> for Problem {
    fn from(error: hbulk::Error) -> Problem {
        use hbulk::ErrorKind::*;
        let kind = match error.kind() {
            Job => Kind::Job,
            Input => Kind::Input,
            BadRecords => Kind::BadRecords,
            Conflicts => Kind::Duplicates,
            Mapper => Kind::Mapper,
            Cancelled => Kind::Cancelled,
            Internal => return internal(error),
            _ => Kind::Cluster,
        };
        kind.because(error.worded(&RequestFields))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}
