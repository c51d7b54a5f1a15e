//! A check, a preview or an import, as a child process.
//!
//! The child runs in a directory of its own. It reads its [`Order`] as one line of stdin. A further line cancels it, and
//! it ends at once when stdin closes, as it does when the service dies. It writes progress to stdout, and its
//! [`Outcome`] to a file, which outlasts a crash of the service.

mod child;
mod preview;
mod supervise;

use std::collections::BTreeMap;
use std::fs::{self};
use std::io::{self};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

pub use child::run_as_child;
pub use preview::Previewed;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use supervise::{Ending, Task, Watch};

use crate::error::Problem;
use crate::store::ImportRequest;
use crate::{Tenant, files};

const OUTCOME: &str = "outcome.json";
/// A child holds it while it works.
const LOCK: &str = "lock";
const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub enum Work {
    Check,
    Preview {
        records: usize,
    },
    Import {
        id: String,
        is_repeat: bool,
    },
    /// Finishes an import that had begun to load, and else clears it away.
    Settle {
        id: String,
    },
}

#[derive(Serialize, Deserialize)]
struct Order {
    work: Work,
    tenant: Tenant,
    job: String,
    /// Its variables take in the version's.
    request: ImportRequest,
    /// Within the child's directory.
    upload: Option<String>,
    zookeeper: Option<String>,
    bootstrap: Vec<String>,
    /// The service's environment variables that the cluster's configuration refers to.
    site_variables: BTreeMap<String, String>,
    threads: NonZeroUsize,
    /// Of the built-in mapper, and of a custom one.
    caches: [PathBuf; 2],
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Checked {
        table: String,
        has_mapper: bool,
    },
    Previewed(Previewed),
    Loaded {
        report: Value,
    },
    NothingLoaded,
    /// With `is_settled`, it is known that nothing was loaded or left in the staging directory.
    Failed {
        problem: Problem,
        report: Option<Value>,
        is_settled: bool,
    },
}

#[derive(Serialize, Deserialize)]
struct Saved<T> {
    format_version: u32,
    outcome: T,
}

impl Outcome {
    fn save(&self) -> io::Result<()> {
        files::save(OUTCOME.as_ref(), &serde_json::to_vec(&Saved { format_version: FORMAT_VERSION, outcome: self })?)
    }

    fn read(dir: &Path) -> io::Result<Option<Outcome>> {
        match fs::read(dir.join(OUTCOME)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            bytes => Ok(Some(serde_json::from_slice::<Saved<_>>(&bytes?)?.outcome)),
        }
    }
}
