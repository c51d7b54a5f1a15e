//! Who a tenant is, and what it may use.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tenant {
    pub name: String,
    pub namespace: String,
    /// Whom its tasks act as. With Kerberos, that is the keytab's first principal.
    pub user: String,
    pub keytab: Option<String>,
    /// The prefixes below which it may read.
    pub inputs: Vec<String>,
    /// How many imports it may run at once.
    pub jobs: u32,
    /// Both are for each task.
    pub memory_bytes: u64,
    pub seconds: u64,
    pub stored_bytes: u64,
}

impl Tenant {
    /// With the default quotas, and no input but uploads.
    pub fn named(name: &str) -> Tenant {
        Tenant {
            name: name.into(),
            namespace: name.replace('-', "_"),
            user: name.into(),
            keytab: None,
            inputs: Vec::new(),
            jobs: 2,
            memory_bytes: 2 << 30,
            seconds: 3600,
            stored_bytes: 20 << 30,
        }
    }
}
