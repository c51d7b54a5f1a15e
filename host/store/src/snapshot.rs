//! A snapshot, under HBase's root or where ExportSnapshot put it.
//!
//! ```text
//! ROOT/.hbase-snapshot/NAME/.snapshotinfo     the table's name
//! ROOT/.hbase-snapshot/NAME/data.manifest     its settings, its regions and the names of their files
//! ROOT/data, ROOT/archive, ROOT/mobdir        the files
//! ```

use hbulk_base::{Error, ErrorKind, Result, did_you_mean};
use hbulk_fs::Location;
use hbulk_hbase::TableName;
use hbulk_hbase::stored::{ListedFile, SnapshotContent, SnapshotInfo, snapshot_content, snapshot_info};

use crate::file::StoreFile;
use crate::names::{Homes, MOB_START, region_dir};
use crate::stored::{Region, StoredTable};

pub const SNAPSHOTS: &str = ".hbase-snapshot";
const INFO: &str = ".snapshotinfo";
const MANIFEST: &str = "data.manifest";
const LAYOUT: i32 = 2;

pub fn is_snapshot(dir: &Location) -> Result<bool> {
    Ok(dir.join(INFO).status()?.is_some())
}

/// The table of which the snapshot in `dir` was taken.
pub fn snapshot_table(dir: &Location) -> Result<TableName> {
    info_of(dir).map(|info| info.table)
}

fn info_of(dir: &Location) -> Result<SnapshotInfo> {
    if !is_snapshot(dir)? {
        let others: Vec<_> = dir.parent().list_if_allowed()?.into_iter().filter(|entry| !entry.is_hidden()).collect();
        let message = format!("there is no snapshot {} in {}", dir.name(), dir.parent());
        let similar = did_you_mean(dir.name(), others.iter().map(|entry| entry.name.as_str()));
        return Err(Error::new(ErrorKind::Input, message).help_if(similar));
    }
    let file = dir.join(INFO);
    snapshot_info(&file.read_all()?).ok_or_else(|| damaged(&file))
}

/// Also gives the bytes of its manifest, which stand for all its cells.
pub fn read_snapshot(dir: &Location) -> Result<(StoredTable, Vec<u8>)> {
    let info = info_of(dir)?;
    if info.layout != LAYOUT {
        let message = format!("snapshot {dir} has the layout of HBase 0.98 and earlier, which hbulk does not read");
        return Err(Error::new(ErrorKind::Format, message).help("clone it, and take a snapshot of the clone"));
    }
    if dir.parent().name() != SNAPSHOTS {
        let message = format!("{dir} lists a snapshot's files, and does not lie in ROOT/{SNAPSHOTS}, beside them");
        return Err(
            Error::new(ErrorKind::Input, message).help("wait until ExportSnapshot has ended, and keep its layout")
        );
    }
    let file = dir.join(MANIFEST);
    let bytes = file.read_all()?;
    let content = snapshot_content(&bytes).filter(|content| content.table.name == info.table);
    let SnapshotContent { table, regions: listed } = content.ok_or_else(|| damaged(&file))?;

    let homes = Homes { table: info.table, root: Some(dir.parent().parent()), dir: None };
    let mut regions = Vec::new();
    let mut mob_files = Vec::new();
    for (region, mut files) in listed.into_iter().filter(|(region, _)| !region.is_superseded) {
        files.retain(|file| table.family(&file.family).is_some());
        if region.id == 0 && region.rows.start == MOB_START {
            mob_files.extend(files.iter().filter_map(|file| mob_file(file, &homes)));
        } else {
            let dir = region_dir(&homes.table, &region.rows.start, region.id);
            regions.push(Region::new(region, &dir, files, &homes)?);
        }
    }
    let mut stored = StoredTable::new(table, regions, homes, &format!("snapshot {dir}"))?;
    stored.mob_files = mob_files;
    stored.taken_ms = info.taken_ms;
    Ok((stored, bytes))
}

/// A clone's are links, named `[NAMESPACE=]TABLE=REGION-FILE`.
fn mob_file(file: &ListedFile, homes: &Homes) -> Option<StoreFile> {
    let (table, name) = match file.name.rsplit_once('=') {
        Some((table, rest)) => (table.replace('=', ":").parse().ok()?, rest.split_once('-')?.1),
        None => (homes.table.clone(), &*file.name),
    };
    Some(StoreFile { places: homes.places_of_mob(&table, &file.family, name.as_bytes())?, half: None })
}

fn damaged(file: &Location) -> Error {
    Error::new(ErrorKind::Format, format!("{file} is damaged")).help("take or export the snapshot again")
}
