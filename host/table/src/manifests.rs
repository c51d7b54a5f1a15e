//! The manifests of a directory: its own, or one for each of several tables.
//!
//! With several, each table has a directory that is laid out as for one. The `_manifest.json` above them only lists the
//! tables. It is written last, so that none is loaded unless all are complete.

use std::fmt::Display;

use hbulk_base::{Error, ErrorKind, Result, fingerprint};
use hbulk_fs::{Access, Location};
use hbulk_hbase::TableName;
use serde::{Deserialize, Serialize};

use crate::manifest::{FORMAT_VERSION, Manifest, write_json};

/// There is at least one. They are loaded in this order.
#[derive(Clone, Debug)]
pub struct Manifests(pub Vec<Manifest>);

#[derive(Serialize, Deserialize)]
struct Head {
    format_version: u32,
    #[serde(default)]
    tables: Vec<String>,
}

/// Where a table's files are, in a directory that has those of this many `tables`.
pub fn table_dir(dir: &Location, table: &str, tables: usize) -> Location {
    match table.replace(':', "+") {
        _ if tables == 1 => dir.clone(),
        // Such names are those of our own files.
        name if name.starts_with('_') && !name.contains('+') => dir.join(&format!("default+{name}")),
        name => dir.join(&name),
    }
}

impl Manifests {
    /// Names the build. Copies of it keep the name.
    pub fn id(&self) -> String {
        match &self.0[..] {
            [only] => only.id.clone(),
            all => fingerprint(all.iter().map(|manifest| &manifest.id)),
        }
    }

    pub fn tables(&self) -> Vec<&str> {
        self.0.iter().map(|manifest| manifest.table.name.as_str()).collect()
    }

    /// Each with the directory of its files.
    pub fn within(&self, dir: &Location) -> impl Iterator<Item = (&Manifest, Location)> {
        self.0.iter().map(move |manifest| (manifest, table_dir(dir, &manifest.table.name, self.0.len())))
    }

    /// For what can take only one table's files.
    pub fn only(self, dir: &Location) -> Result<Manifest> {
        <[_; 1]>::try_from(self.0).map(|[only]| only).map_err(|all| {
            let first = table_dir(dir, &all[0].table.name, all.len());
            Error::job(format!("{dir} holds the files of several tables: {}", Manifests(all).tables().join(", ")))
                .help(format!("name the directory of one, such as {first}"))
        })
    }

    /// `None` if the directory has no manifest.
    pub fn read(dir: &Location) -> Result<Option<Manifests>> {
        if !Manifest::is_in(dir)? {
            return Ok(None);
        }
        let (Head { tables, .. }, bytes) = read_head(dir)?;
        if tables.is_empty() {
            return Ok(Some(Manifests(vec![parse(dir, &bytes)?])));
        }
        let read_one = |table: &String| {
            table.parse::<TableName>().map_err(|error| damaged(dir, error))?;
            let own = table_dir(dir, table, tables.len());
            if !Manifest::is_in(&own)? {
                return Err(damaged(dir, format!("it lists the table {table}, and {own} has no manifest")));
            }
            let manifest = parse(&own, &read_head(&own)?.1)?;
            if manifest.table.name == *table {
                Ok(manifest)
            } else {
                Err(damaged(&own, format!("it is not of {table}")))
            }
        };
        Ok(Some(Manifests(tables.iter().map(read_one).collect::<Result<_>>()?)))
    }

    pub fn write(&self, dir: &Location, access: Access) -> Result<()> {
        for (manifest, own) in self.within(dir) {
            manifest.write(&own, access)?;
        }
        if self.0.len() == 1 {
            return Ok(());
        }
        let tables = self.tables().into_iter().map(String::from).collect();
        write_json(&Head { format_version: FORMAT_VERSION, tables }, dir, access)
    }
}

fn read_head(dir: &Location) -> Result<(Head, Vec<u8>)> {
    let file = dir.join(Manifest::FILE_NAME);
    let bytes = file.read_all()?;
    let head: Head = serde_json::from_slice(&bytes).map_err(|error| damaged(dir, error))?;
    if head.format_version > FORMAT_VERSION {
        let message =
            format!("{file} has format version {}, and this hbulk reads {FORMAT_VERSION}", head.format_version);
        return Err(Error::new(ErrorKind::Format, message).help("load it with the hbulk that built it, or a later one"));
    }
    Ok((head, bytes))
}

fn parse(dir: &Location, bytes: &[u8]) -> Result<Manifest> {
    let manifest: Manifest = serde_json::from_slice(bytes).map_err(|error| damaged(dir, error))?;
    manifest.check_names().map_err(|error| damaged(dir, error))?;
    Ok(manifest)
}

fn damaged(dir: &Location, why: impl Display) -> Error {
    let message = format!("{} is damaged: {why}", dir.join(Manifest::FILE_NAME));
    Error::new(ErrorKind::Format, message).help("build the files again")
}
