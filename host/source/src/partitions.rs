//! Folders named like `dt=2024-01-01`, as fields.

use hbulk_base::{Error, ErrorKind, Result};
use hbulk_fs::Location;
use serde::{Deserialize, Serialize};

/// How Hive names the folder of a NULL.
const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

pub(crate) type Partition = (String, Option<String>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Partitions {
    /// The folders that were found by listing, as they are spelt and as fields.
    pub(crate) path: String,
    pub(crate) found: Vec<Partition>,
    /// Those that the job's path spells out, innermost first. They can be named, and `*` leaves them out.
    pub(crate) spelt: Vec<Partition>,
}

impl Partitions {
    /// The job spells out the first `spelt_len` bytes of the file's path.
    pub(crate) fn of(file: &Location, spelt_len: usize) -> Result<Partitions> {
        let (folders, _) = file.path().rsplit_once('/').unwrap_or_default();
        let (spelt, found) = folders.split_at(spelt_len.min(folders.len()));
        let mut partitions = Partitions::default();
        for folder in found.split('/').filter(|name| is_partition(name)) {
            let misspelt =
                || Error::new(ErrorKind::Input, format!("{file}: the folder name {folder} does not spell UTF-8"));
            partitions.found.push(decode(folder).ok_or_else(misspelt)?);
            partitions.path += &format!("{folder}/");
        }
        partitions.spelt = spelt.rsplit('/').filter(|name| is_partition(name)).filter_map(decode).collect();
        Ok(partitions)
    }
}

fn is_partition(folder: &str) -> bool {
    folder.find('=') > Some(0)
}

/// Hive writes `%XX` for the characters that a path cannot hold.
fn decode(folder: &str) -> Option<Partition> {
    let unescaped = |text| percent_encoding::percent_decode_str(text).decode_utf8().ok().map(String::from);
    match folder.split_once('=')? {
        (name, NULL_PARTITION) => Some((unescaped(name)?, None)),
        (name, value) => Some((unescaped(name)?, Some(unescaped(value)?))),
    }
}
