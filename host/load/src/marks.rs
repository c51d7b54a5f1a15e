//! The record of which files HBase has taken: an empty directory `_loaded/<file>@<opening>` for each.
//!
//! An opening is one stretch in which a region stays open. To truncate, drop or restore a table, or to delete a family,
//! HBase closes its regions. So a mark proves that the table has the file only while its opening lasts, and one that
//! names none proves nothing.
//!
//! `_loaded/@<epoch>` records an epoch of the table in which it held every marked file.

use std::collections::{HashMap, HashSet};

use hbulk_base::Result;
use hbulk_fs::{Access, Location};
use hbulk_hbase::Region;
use hbulk_table::BuiltFile;
use hbulk_table::opening;

const DIR: &str = "_loaded";

#[derive(Default)]
pub(crate) struct Marks {
    /// By the names of files.
    openings: HashMap<String, String>,
    epochs: HashSet<String>,
}

impl Marks {
    pub(crate) fn prepare(dir: &Location) -> Result<()> {
        dir.join(DIR).create_dir(Access::Private)
    }

    pub(crate) fn read(dir: &Location) -> Result<Marks> {
        let mut marks = Marks::default();
        for entry in dir.join(DIR).list()? {
            match entry.name.split_once('@').unwrap_or((&entry.name, "")) {
                ("", epoch) => drop(marks.epochs.insert(epoch.to_owned())),
                (file, opening) => drop(marks.openings.insert(file.to_owned(), opening.to_owned())),
            }
        }
        Ok(marks)
    }

    /// `region` is the one that answered that it took the file, as it was known before the call.
    pub(crate) fn write(dir: &Location, file: &BuiltFile, region: Option<&Region>) -> Result<()> {
        let name = format!("{}@{}", file.name, region.map(opening).unwrap_or_default());
        dir.join(DIR).join(&name).create_dir(Access::Private)
    }

    pub(crate) fn write_epoch(dir: &Location, epoch: &str) -> Result<()> {
        dir.join(DIR).join(&format!("@{epoch}")).create_dir(Access::Private)
    }

    pub(crate) fn are_all_older_than(&self, epoch: &str) -> bool {
        !self.epochs.is_empty() && !self.epochs.contains(epoch)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.openings.is_empty()
    }

    pub(crate) fn has(&self, file: &BuiltFile) -> bool {
        self.openings.contains_key(&file.name)
    }

    /// The marked files that these regions may have lost.
    pub(crate) fn in_doubt<'f>(&self, files: &'f [BuiltFile], regions: &[Region]) -> Vec<&'f BuiltFile> {
        let lasting: HashSet<String> = regions.iter().map(opening).collect();
        let is_in_doubt =
            |file: &&BuiltFile| self.openings.get(&file.name).is_some_and(|opening| !lasting.contains(opening));
        files.iter().filter(is_in_doubt).collect()
    }
}
