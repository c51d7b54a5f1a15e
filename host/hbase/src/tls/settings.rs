//! How to speak TLS, as `hbase-site.xml` says it.

use std::fmt;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tls {
    /// `None` means the system's roots.
    pub trust_store: Option<Store>,
    /// With the client's certificate and its key.
    pub key_store: Option<Store>,
    /// Whether a server's certificate must be for its name or its address.
    pub verifies_host: bool,
    /// Whether the name of a server that is known only by its address is looked up for that.
    pub looks_up_names: bool,
    /// Such as `TLSv1.3`. Empty means 1.2 and 1.3.
    pub protocols: Vec<String>,
    /// By Java's names. Empty means all that we have.
    pub cipher_suites: Vec<String>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Store {
    pub path: PathBuf,
    /// `JKS`, `PKCS12` or `PEM`. `None` leaves it to the file.
    pub kind: Option<String>,
    pub password: String,
}

/// Leaves out the secret.
impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").field("path", &self.path).field("kind", &self.kind).finish_non_exhaustive()
    }
}
