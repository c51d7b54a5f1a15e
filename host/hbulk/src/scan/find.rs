//! What the name of a source stands for.
//!
//! `table:` and `snapshot:` say so, and what cannot be a table's name is a path. A bare name is a table, unless a file or
//! a directory of that name holds HBase's data.

use hbulk_base::{Error, ErrorKind, Result, Risk};
use hbulk_fs::Location;
use hbulk_hbase::{Error as HBaseError, TableName};
use hbulk_store::{FileCells, SNAPSHOTS, is_snapshot, is_table_dir};
use hbulk_table::Manifest;

use super::exported::is_exported;
use crate::connections::Connections;
use crate::source_name::SourceName;
use crate::staging::Root;

pub(crate) enum Found {
    Table(TableName),
    Snapshot(Location),
    TableDir(Location),
    /// By HBase's Export.
    Exported(Location),
    HFiles(Location),
}

#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    /// To show what is there.
    Look,
    /// For a result that must stand for the whole table.
    Work { allowed: &'a [Risk] },
}

pub(crate) fn find(connections: &Connections, text: &str, purpose: Purpose) -> Result<Found> {
    match SourceName::parse(text) {
        Some(SourceName::Table(name)) => Ok(Found::Table(name.parse().map_err(Error::job)?)),
        Some(SourceName::Snapshot(name)) => Ok(Found::Snapshot(snapshot_dir(connections, name)?)),
        Some(SourceName::SnapshotAt(path)) => Ok(Found::Snapshot(connections.locate_files(path)?)),
        None => match text.parse() {
            Ok(table) => find_bare(connections, text, table, purpose),
            Err(_) => at_path(connections, text),
        },
    }
}

fn find_bare(connections: &Connections, text: &str, table: TableName, purpose: Purpose) -> Result<Found> {
    let is_look = matches!(purpose, Purpose::Look);
    // Only to look is a name taken as Hadoop would take it. Reading a table must not depend on HDFS,
    // nor on the right to see the working directory.
    let location = if is_look { connections.locate_files(text).ok() } else { Some(connections.storage.local(text)) };
    let data = location.and_then(|location| data_at(&location).ok().flatten());
    let has_cluster = connections.environment.names_a_cluster();
    match data {
        Some(found) if is_look || !has_cluster || !is_table(connections, &table)? => Ok(found),
        Some(_) => Err(Error::job(format!("{text} is both a table and a path with HBase's files"))
            .help(format!("write table:{text} for the one, or ./{text} for the other"))),
        None if is_look && !has_cluster => at_path(connections, text),
        None if is_table(connections, &table)? => Ok(Found::Table(table)),
        None if is_look && connections.storage.local(text).status()?.is_some() => at_path(connections, text),
        None => Err(not_found(connections, text, table)),
    }
}

pub(super) fn is_table(connections: &Connections, table: &TableName) -> Result<bool> {
    match connections.cluster()?.client.is_enabled(table) {
        Err(HBaseError::TableNotFound(_)) => Ok(false),
        answer => Ok(answer.map(|_| true)?),
    }
}

fn not_found(connections: &Connections, text: &str, table: TableName) -> Error {
    let error = Error::from(HBaseError::TableNotFound(table));
    if snapshot_dir(connections, text).and_then(|dir| is_snapshot(&dir)).unwrap_or(false) {
        return error.help(format!("for the snapshot of that name, write snapshot:{text}"));
    }
    match connections.locate_files(text) {
        Ok(path) if path.status().is_ok_and(|status| status.is_some()) => {
            error.help(format!("for the path of that name, write {}", path.uri().unwrap_or_default()))
        }
        _ => error.help("there is no file or directory of that name either"),
    }
}

fn at_path(connections: &Connections, path: &str) -> Result<Found> {
    let location = connections.locate_files(path)?;
    Ok(data_at(&location)?.unwrap_or(Found::HFiles(location)))
}

/// `None` if nothing is there that HBase or hbulk has written.
fn data_at(location: &Location) -> Result<Option<Found>> {
    let Some(status) = location.status()? else { return Ok(None) };
    let mut first_file = Some(location.clone());
    if status.is_dir {
        if Manifest::is_in(location)? {
            return Ok(Some(Found::HFiles(location.clone())));
        }
        if is_snapshot(location)? {
            return Ok(Some(Found::Snapshot(location.clone())));
        }
        if is_table_dir(location)? {
            return Ok(Some(Found::TableDir(location.clone())));
        }
        check_is_no_root(location)?;
        first_file = location.visible_files()?.into_iter().next().map(|(file, _)| file);
    }
    Ok(match first_file {
        Some(file) if FileCells::open(&file).is_ok() => Some(Found::HFiles(location.clone())),
        Some(file) if is_exported(&file)? => Some(Found::Exported(location.clone())),
        _ => None,
    })
}

/// Its HFiles are those of several snapshots and tables, and some count only by half.
fn check_is_no_root(dir: &Location) -> Result<()> {
    let snapshots = if dir.name() == SNAPSHOTS { dir.clone() } else { dir.join(SNAPSHOTS) };
    let names: Vec<_> = snapshots.list_if_allowed()?.into_iter().filter(|entry| !entry.is_hidden()).collect();
    match names.iter().map(|entry| &entry.name).min() {
        Some(first) => Err(Error::new(ErrorKind::Input, format!("{dir} holds snapshots"))
            .help(format!("name one of them, as in snapshot:{}", snapshots.join(first)))),
        None => Ok(()),
    }
}

fn snapshot_dir(connections: &Connections, name: &str) -> Result<Location> {
    if name.contains(':') || name.parse::<TableName>().is_err() {
        return Err(Error::job(format!("`{name}` cannot be a snapshot's name"))
            .help(format!("write snapshot:NAME, or for an exported one snapshot:ROOT/{SNAPSHOTS}/NAME")));
    }
    let dir = root_dir(connections, None)?.join(SNAPSHOTS).join(name);
    match dir.status() {
        Ok(_) => Ok(dir),
        Err(error) => Err(error
            .help("a snapshot is read from HBase's own files, which takes the right to read them")
            .help("without it, read table:NAME, or have the snapshot exported with ExportSnapshot")),
    }
}

/// An `existing` table lets the servers be asked with fewer rights.
pub(crate) fn root_dir(connections: &Connections, existing: Option<&TableName>) -> Result<Location> {
    Root::find(connections.cluster()?, &connections.storage, existing)?.dir(&connections.storage)
}
