//! The record of which files HBase has taken: an empty directory `_loaded/<file>@<opening>` for each.
//!
//! An opening is one stretch in which a region stays open. To truncate, drop or restore a table, or to delete a family,
//! HBase closes its regions. So a mark proves that the table has the file only while its opening lasts, and one that
//! names none proves nothing.

use std::collections::{HashMap, HashSet};

use hbulk_hbase::Region;

use crate::manifest::BuiltFile;
use crate::storage::{Access, Location};
use crate::{Result, fingerprint};

const DIR: &str = "_loaded";

/// Openings by the names of files.
#[derive(Default)]
pub(super) struct Marks(HashMap<String, String>);

impl Marks {
    pub(super) fn prepare(dir: &Location) -> Result<()> {
        dir.join(DIR).create_dir(Access::Private)
    }

    pub(super) fn read(dir: &Location) -> Result<Marks> {
        let mark = |name: &str| {
            let (file, opening) = name.split_once('@').unwrap_or((name, ""));
            (file.to_owned(), opening.to_owned())
        };
        Ok(Marks(dir.join(DIR).list()?.iter().map(|entry| mark(&entry.name)).collect()))
    }

    /// `region` is the one that answered that it took the file, as it was known before the call.
    pub(super) fn write(dir: &Location, file: &BuiltFile, region: Option<&Region>) -> Result<()> {
        let name = format!("{}@{}", file.name, region.map(opening).unwrap_or_default());
        dir.join(DIR).join(&name).create_dir(Access::Private)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn has(&self, file: &BuiltFile) -> bool {
        self.0.contains_key(&file.name)
    }

    /// The marked files that these regions may have lost.
    pub(super) fn in_doubt<'f>(&self, files: &'f [BuiltFile], regions: &[Region]) -> Vec<&'f BuiltFile> {
        let lasting: HashSet<String> = regions.iter().map(opening).collect();
        let is_in_doubt = |file: &&BuiltFile| self.0.get(&file.name).is_some_and(|opening| !lasting.contains(opening));
        files.iter().filter(is_in_doubt).collect()
    }
}

fn opening(region: &Region) -> String {
    fingerprint([&region.name[..], &region.opened_ms.to_be_bytes()])
}
