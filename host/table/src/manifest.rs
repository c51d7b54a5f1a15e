//! `_manifest.json`: the files of a build, and the table that they are for. Only these files are ever loaded.

use std::collections::BTreeSet;

use hbulk_base::{Error, RecordCounts, Result, Risk, random_name};
use hbulk_fs::{Access, Draft, Location};
use hbulk_hbase::{Rows, TableName, row_after};
use serde::{Deserialize, Serialize};

use crate::layout::{Layout, check_family_name};
use crate::survey::{Ages, CellKey, Depths, Survey, Witness};

/// Version 2 has the optional keys of [`Layout`], and lists of tables. A manifest that needs neither is written as version
/// 1, which an earlier hbulk can load too.
pub(crate) const FORMAT_VERSION: u32 = 2;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    format_version: u32,
    /// Names the build. Copies of it keep the name.
    pub id: String,
    /// Whether loading takes the files from this directory, rather than from a copy of it.
    pub staged: bool,
    /// Whether the finished load is remembered, so that it is not repeated.
    pub leaves_receipt: bool,
    /// That of cells for which the job computes none.
    pub timestamp: Option<i64>,
    /// Whether that is this import's own reading of the clock.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub own_timestamp: bool,
    /// The one that was taken before this load began.
    pub snapshot: Option<String>,
    /// Of an import, so that the run that finishes it can report them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counts: Option<InputCounts>,
    /// What the command that began this load went on in spite of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allowed: Vec<Risk>,
    /// There was no record, so loading does nothing. A table that was made for no keys would have one region.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub empty_input: bool,
    pub table: Layout,
    pub files: Vec<BuiltFile>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BuiltFile {
    pub family: String,
    pub name: String,
    pub bytes: u64,
    pub cells: u64,
    pub first_cell: CellKey,
    #[serde(with = "hbulk_base::printable")]
    pub last_row: Vec<u8>,
    #[serde(flatten)]
    pub ages: Ages,
    #[serde(default, skip_serializing_if = "Depths::is_empty")]
    pub depths: Depths,
    /// Without any, `first_cell` is asked for by its key alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub witnesses: Vec<Witness>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputCounts {
    #[serde(flatten)]
    pub records: RecordCounts,
    /// Of those that were accepted, how many have cells only in other tables.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub elsewhere: Option<u64>,
    pub rows: u64,
    pub duplicates: u64,
}

impl BuiltFile {
    /// `None` if the survey saw no cell.
    pub fn new(family: String, name: String, bytes: u64, last_row: Vec<u8>, mut survey: Survey) -> Option<Self> {
        Some(BuiltFile {
            family,
            name,
            bytes,
            cells: survey.cells,
            first_cell: survey.witnesses.first()?.key.clone(),
            last_row,
            ages: survey.ages,
            depths: survey.take_depths(),
            witnesses: survey.witnesses,
        })
    }

    /// The row to stop before.
    pub fn end_row(&self) -> Vec<u8> {
        row_after(&self.last_row)
    }

    pub fn within(&self, dir: &Location) -> Location {
        dir.join(&self.family).join(&self.name)
    }
}

/// From the lowest row of these files to the highest. With no file, the first row that there can be.
pub fn rows_of<'a>(files: impl IntoIterator<Item = &'a BuiltFile> + Clone) -> Rows {
    let first = files.clone().into_iter().map(|file| &file.first_cell.row[..]).min();
    let last = files.into_iter().map(|file| &file.last_row[..]).max();
    Rows { start: first.unwrap_or_default().into(), stop: row_after(last.unwrap_or_default()) }
}

impl Manifest {
    pub const FILE_NAME: &str = "_manifest.json";

    pub fn new(table: Layout, files: Vec<BuiltFile>, timestamp: Option<i64>) -> Manifest {
        let mut manifest = Manifest {
            format_version: if table.is_plain() { 1 } else { FORMAT_VERSION },
            id: random_name(),
            staged: false,
            leaves_receipt: false,
            timestamp,
            own_timestamp: false,
            snapshot: None,
            counts: None,
            allowed: Vec::new(),
            empty_input: false,
            table,
            files,
        };
        manifest.keep_every_version();
        manifest
    }

    /// A family that names no number of versions gets as many as its files have.
    pub fn keep_every_version(&mut self) {
        self.table.keep_every_version(self.files.iter().map(|file| (file.family.as_str(), &file.depths)));
    }

    /// Those that get cells.
    pub fn families(&self) -> BTreeSet<&str> {
        self.files.iter().map(|file| file.family.as_str()).collect()
    }

    pub fn cells(&self) -> u64 {
        self.files.iter().map(|file| file.cells).sum()
    }

    /// `None` if there is no cell.
    pub fn ages(&self) -> Option<Ages> {
        (!self.files.is_empty()).then(|| Ages::of_all(self.files.iter().map(|file| file.ages)))
    }

    /// Whether no other load can have written any of its cells, so that one of them proves that a table has it all.
    pub fn is_unique(&self, file: &BuiltFile) -> bool {
        // The second is a file with nothing but the markers of a replacement.
        let of_its_own = |own: i64| {
            [Ages { oldest_put: Some(own), newest: own }, Ages { oldest_put: None, newest: own.saturating_sub(1) }]
        };
        self.own_timestamp && self.timestamp.is_some_and(|own| of_its_own(own).contains(&file.ages))
    }

    pub fn is_in(dir: &Location) -> Result<bool> {
        Ok(dir.join(Manifest::FILE_NAME).status()?.is_some())
    }

    /// Aims the files at `table`, if one is given.
    pub fn retarget(&mut self, table: Option<&str>) -> Result<()> {
        let Some(table) = table else { return Ok(()) };
        let table = table.parse::<TableName>().map_err(Error::job)?.to_string();
        if self.staged && table != self.table.name {
            return Err(Error::job(format!(
                "this is an unfinished load into {}, and cannot go to {table}",
                self.table.name
            )));
        }
        if self.table.phoenix.is_some() && table != self.table.name {
            let message = format!("these files are encoded for the Phoenix table {}", self.table.name);
            return Err(Error::job(message).help(format!("build them anew for {table}")));
        }
        self.table.name = table;
        Ok(())
    }

    /// These names become paths, so they must not lead out of the directory.
    pub(crate) fn check_names(&self) -> Result<(), &'static str> {
        let is_plain = |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if !is_plain(&self.id) || !self.files.iter().all(|file| is_plain(&file.name)) {
            return Err("a name holds more than letters and digits");
        }
        self.files.iter().try_for_each(|file| check_family_name(&file.family))
    }

    pub fn write(&self, dir: &Location, access: Access) -> Result<()> {
        write_json(self, dir, access)
    }
}

pub(crate) fn write_json(content: &impl Serialize, dir: &Location, access: Access) -> Result<()> {
    let file = dir.join(Manifest::FILE_NAME);
    let mut json = serde_json::to_vec_pretty(content).map_err(|error| file.failed("write", error))?;
    json.push(b'\n');
    Draft::write_file(&file, &*json, access)
}
