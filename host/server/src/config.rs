//! What the operator starts the service with.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

pub struct Config {
    pub data: PathBuf,
    pub listen: SocketAddr,
    /// The PEM files of the certificate chain and of its key.
    pub tls: Option<(PathBuf, PathBuf)>,
    /// How many imports run at once, and the threads of each.
    pub workers: NonZeroUsize,
    pub threads: NonZeroUsize,
    /// Requests a second, for each tenant.
    pub rate: NonZeroU32,
    pub environment: hbulk::Environment,
    /// The program and arguments that call [`run_as_child`](crate::run_as_child).
    pub child_command: Vec<OsString>,
}
