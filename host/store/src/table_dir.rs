//! A table's directory, or a copy of one.
//!
//! ```text
//! .tabledesc/.tableinfo.N[.LENGTH]      the table's settings; the highest N counts
//! REGION/.regioninfo
//! REGION/FAMILY/FILE
//! REGION/FAMILY/.filelist/f1.N, f2.N    with the FILE tracker, which of them count
//! REGION/recovered.edits/N              writes of a dead server that are in no HFile yet
//! ```

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hbulk_base::{Error, ErrorKind, Result, try_map};
use hbulk_fs::{Entry, Location};
use hbulk_hbase::stored::{self, ListedFile, RegionInfo};
use hbulk_hbase::{FamilyDescriptor, TableDescriptor};
use hbulk_table::lists_its_files;

use crate::names::{Homes, Name};
use crate::stored::{Region, StoredTable};

const SETTINGS: &str = ".tabledesc";
const REGION_INFO: &str = ".regioninfo";
const LISTERS: usize = 16;

pub fn is_table_dir(dir: &Location) -> Result<bool> {
    Ok(dir.join(SETTINGS).status()?.is_some())
}

/// Whether this is the directory of a region, or of one of its families, or a file there.
pub fn is_in_a_region(location: &Location, is_dir: bool) -> Result<bool> {
    let first = if is_dir { location.clone() } else { location.parent() };
    Ok(first.join(REGION_INFO).status()?.is_some() || first.parent().join(REGION_INFO).status()?.is_some())
}

/// The root, if the directory lies in one as HBase has it: `ROOT/data/NAMESPACE/TABLE`.
pub fn root_above(dir: &Location) -> Option<Location> {
    let data = dir.parent().parent();
    (data.name() == "data").then(|| data.parent())
}

pub fn read_table_dir(dir: &Location) -> Result<StoredTable> {
    let table = read_settings(dir)?;
    let homes = Homes { table: table.name.clone(), root: root_above(dir), dir: Some(dir.clone()) };
    let is_region = |entry: &Entry| entry.is_dir && entry.name.bytes().all(|byte| byte.is_ascii_hexdigit());
    let dirs: Vec<_> = dir.list()?.into_iter().filter(is_region).map(|entry| dir.join(&entry.name)).collect();
    let found = try_map(LISTERS, &dirs, |dir, _| Ok(read_region_info(dir)?.map(|info| (info, dir.clone()))))?;
    let live = newest(found.into_iter().flatten().filter(|(info, _)| !info.is_superseded).collect());
    let regions = try_map(LISTERS, &live, |(info, dir), _| {
        check_all_is_flushed(dir)?;
        let mut files = Vec::new();
        for family in &table.families {
            files.extend(list_store(dir, &table, family)?);
        }
        Region::new(info.clone(), dir.name(), files, &homes)
    })?;
    StoredTable::new(table, regions, homes, &dir.to_string())
}

fn read_settings(dir: &Location) -> Result<TableDescriptor> {
    let dir = dir.join(SETTINGS);
    let is_info = |entry: &Entry| entry.name.starts_with(".tableinfo.") && !entry.name.ends_with(".crc");
    // Their numbers have ten digits. The last may be half written.
    for entry in dir.list()?.into_iter().filter(is_info).rev() {
        if let Some(table) = stored::table_info(&dir.join(&entry.name).read_all()?) {
            return Ok(table);
        }
    }
    Err(damaged(&dir))
}

/// `None` for what is left of a region that is gone. If it was needed, its rows show as a gap.
fn read_region_info(dir: &Location) -> Result<Option<RegionInfo>> {
    let file = dir.join(REGION_INFO);
    if file.status()?.is_none() {
        return Ok(None);
    }
    stored::region_info(&file.read_all()?).map(Some).ok_or_else(|| damaged(&file))
}

/// A region stays after it was split or merged, and only meta says so. But those that took its rows are younger.
fn newest(mut regions: Vec<(RegionInfo, Location)>) -> Vec<(RegionInfo, Location)> {
    regions.sort_by_key(|(info, _)| Reverse(info.id));
    let mut live = BTreeMap::<Vec<u8>, (RegionInfo, Location)>::new();
    for (info, dir) in regions {
        let before = live.range(..info.rows.start.clone()).next_back();
        let after = live.range(info.rows.start.clone()..).next();
        if !before.into_iter().chain(after).any(|(_, (younger, _))| younger.rows.overlaps(&info.rows)) {
            live.insert(info.rows.start.clone(), (info, dir));
        }
    }
    live.into_values().collect()
}

fn check_all_is_flushed(region: &Location) -> Result<()> {
    let dir = region.join("recovered.edits");
    let is_log = |entry: &Entry| entry.len > 0 && entry.name.bytes().all(|byte| byte.is_ascii_digit());
    if !dir.list()?.iter().any(is_log) {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Format, format!("{dir} holds writes that are in no HFile yet"))
        .help("HBase takes them in when it opens the region; then take a snapshot, and read that"))
}

fn list_store(region: &Location, table: &TableDescriptor, family: &FamilyDescriptor) -> Result<Vec<ListedFile>> {
    let name = str::from_utf8(&family.name).ok().filter(|_| hbulk_hfile::check_family(&family.name).is_ok());
    let dir = region.join(name.ok_or_else(|| damaged(&region.parent().join(SETTINGS)))?);
    let tracked = if lists_its_files(table, family) { tracked_names(&dir)? } else { None };
    let names = match tracked {
        Some(names) => names,
        None => names_in(&dir)?,
    };
    let listed = |name: String| {
        let file = dir.join(&name);
        let half = match Name::parse(&name).and_then(|name| name.parent) {
            Some(_) => Some(stored::reference(&file.read_all()?).ok_or_else(|| damaged(&file))?),
            None => None,
        };
        Ok(ListedFile { family: family.name.clone(), name, half })
    };
    names.into_iter().map(listed).collect()
}

/// HBase passes over an empty file, unless it is a link.
fn names_in(store: &Location) -> Result<Vec<String>> {
    let counts = |entry: &Entry| !entry.is_dir && !entry.is_hidden() && (entry.len > 0 || entry.name.contains('='));
    Ok(store.list()?.into_iter().filter(counts).map(|entry| entry.name).collect())
}

/// Two lists are written in turn, so that one is always whole. `None` if the store has none yet.
fn tracked_names(store: &Location) -> Result<Option<Vec<String>>> {
    let dir = store.join(".filelist");
    let mut lists = Vec::new();
    let entries: Vec<_> = dir.list()?.into_iter().filter(|entry| !entry.is_hidden()).collect();
    for entry in &entries {
        let opening: Option<u64> = entry.name.split_once('.').and_then(|(_, number)| number.parse().ok());
        lists.extend(stored::tracked_files(&dir.join(&entry.name).read_all()?).map(|list| (opening, list)));
    }
    match lists.into_iter().max_by_key(|(opening, list)| (*opening, list.written_ms)) {
        None if !entries.is_empty() => Err(damaged(&dir)),
        newest => Ok(newest.map(|(_, list)| list.names)),
    }
}

fn damaged(file: &Location) -> Error {
    Error::new(ErrorKind::Format, format!("{file} is damaged")).help("copy the table's directory again")
}
