//! Names for files and loads.

use sha2::{Digest, Sha256};

/// 32 hex digits that stand for `parts`, in every version.
pub fn fingerprint(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let digest = parts.into_iter().fold(Sha256::new(), |hash, part| hash.chain_update(Sha256::digest(part))).finalize();
    format!("{digest:x}")[..32].into()
}

/// 32 hex digits that nobody can guess, which is also the shape of HBase's own file names.
pub fn random_name() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// Adds the port to a host that names none. The colons of an IPv6 address in brackets are no port.
pub fn with_port(host: &str, port: &str) -> String {
    if host.contains(':') && !host.ends_with(']') { host.into() } else { format!("{host}:{port}") }
}
