//! Checks HFiles in full, and says what is in them.

mod statistics;

use hbulk_base::{Command, Error, ErrorKind, Result, try_map};
use hbulk_fs::Location;
use hbulk_hbase::TableName;
use hbulk_hfile::{Bloom, BloomDescription, Compression, Description};
use hbulk_store::{HFiles, StoreFile, read_snapshot, read_table_dir};
use hbulk_table::{BuiltFile, Framing, RegionBytes, gaps, region_bytes};
use serde::Serialize;
use statistics::Counter;
pub use statistics::{LargeCell, LargeRow, Statistics};

use crate::connections::Connections;
use crate::scan::{Found, Purpose, find, root_dir};

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// Those that passed every check.
    pub files: Vec<FileFacts>,
    /// For each other file, its name and what is wrong with it.
    pub faults: Vec<String>,
    /// Of `files`. A row counts once for each file that it is in.
    pub total: Statistics,
    /// For a directory: the regions of its table or its manifest, or else each stretch of rows in which files overlap.
    pub regions: Option<Vec<RegionBytes>>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FileFacts {
    pub path: String,
    /// Major and minor.
    pub version: (u32, u32),
    pub compression: String,
    pub zstd_framing: Option<String>,
    pub encoding: String,
    pub index_levels: u32,
    pub bloom: Option<BloomFacts>,
    pub delete_family_bloom: Option<BloomFacts>,
    pub has_checksums: bool,
    pub created_ms: Option<i64>,
    #[serde(flatten)]
    pub statistics: Statistics,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BloomFacts {
    #[serde(rename = "type")]
    pub kind: String,
    pub prefix_length: Option<u16>,
    pub keys: u64,
    pub bytes: u64,
    pub hashes: u32,
}

pub(crate) fn inspect(connections: &Connections, name: &str, threads: usize) -> Result<Inspection> {
    let table = match find(connections, name, Purpose::Look)? {
        Found::HFiles(location) => {
            let by_table = HFiles::by_table(&location, None)?;
            let files: Vec<_> = by_table.iter().flat_map(|found| &found.files).map(StoreFile::at).collect();
            let listed: Vec<_> = by_table.iter().flat_map(|found| &found.manifest).flat_map(|own| &own.files).collect();
            let regions = match &by_table[..] {
                [only] if only.is_dir => Some(only.manifest.as_ref().map(|manifest| manifest.table.splits.clone())),
                _ => None,
            };
            return inspect_files(&files, &listed, regions, threads);
        }
        Found::Snapshot(dir) => read_snapshot(&dir)?.0,
        Found::TableDir(dir) => read_table_dir(&dir.resolved())?,
        Found::Table(table) => read_table_dir(&dir_of(connections, &table)?)?,
        Found::Exported(location) => {
            let message = format!("{location} holds the SequenceFiles of an Export, and only HFiles can be inspected");
            return Err(Error::new(ErrorKind::Input, message).advise("to see its cells, use {}", Command::Scan));
        }
    };
    inspect_files(&table.files(), &[], Some(Some(table.splits())), threads)
}

fn dir_of(connections: &Connections, table: &TableName) -> Result<Location> {
    // This fails for a table that is not there.
    let is_enabled = connections.cluster()?.client.is_enabled(table)?;
    let root = root_dir(connections, is_enabled.then_some(table))?;
    Ok(root.join("data").join(table.namespace()).join(table.qualifier()))
}

/// `listed` is what their manifests say, if they have any. `regions` is `None` for a lone file and for several tables.
/// Otherwise it has the splits, if they are known.
fn inspect_files(
    files: &[StoreFile],
    listed: &[&BuiltFile],
    regions: Option<Option<Vec<Vec<u8>>>>,
    threads: usize,
) -> Result<Inspection> {
    let files: Vec<_> = files.iter().enumerate().collect();
    let checked = try_map(threads, &files, |&(index, file), _| Ok(inspect_file(file, listed.get(index).copied())))?;
    let faults = checked.iter().filter_map(|file| Some(file.as_ref().err()?.message().to_owned())).collect();
    let files: Vec<_> = checked.into_iter().flatten().collect();
    let total = files.iter().fold(Statistics::default(), |total, file| total.merged(&file.statistics));
    let regions = regions.map(|splits| {
        let ranges: Vec<_> = files.iter().map(|file| &file.statistics).filter(|file| file.cells > 0).collect();
        let splits =
            splits.unwrap_or_else(|| gaps(ranges.iter().map(|file| (&*file.first_row, &*file.last_row)).collect()));
        region_bytes(&splits, ranges.iter().map(|file| (&*file.first_row, file.bytes)))
    });
    Ok(Inspection { files, faults, total, regions })
}

fn inspect_file(file: &StoreFile, listed: Option<&BuiltFile>) -> Result<FileFacts> {
    let mut cells = file.open()?;
    let location = cells.location().clone();
    let mut counter = Counter::default();
    let verified = cells.verify(|cell| counter.add(cell))?;
    let Description {
        version,
        bytes,
        compression,
        zstd_framing,
        encoding,
        index_levels,
        bloom,
        delete_family_bloom,
        created_ms,
        ..
    } = cells.description();
    let statistics = counter.finish(bytes, &verified);
    if let Some(listed) = listed.filter(|listed| (listed.bytes, listed.cells) != (bytes, statistics.cells)) {
        let found = format!("{} cells in {bytes} bytes", statistics.cells);
        let expected = format!("{} in {}", listed.cells, listed.bytes);
        return Err(Error::new(
            ErrorKind::Format,
            format!("{location}: it has {found}, and its manifest says {expected}"),
        ));
    }
    Ok(FileFacts {
        path: location.to_string(),
        version,
        compression: compression.to_string(),
        zstd_framing: zstd_framing
            .filter(|_| compression == Compression::Zstd)
            .map(|framing| Framing::from(framing).to_string()),
        encoding: encoding.to_string(),
        index_levels,
        bloom: bloom.map(BloomFacts::new),
        delete_family_bloom: delete_family_bloom.map(BloomFacts::new),
        has_checksums: verified.has_checksums,
        created_ms,
        statistics,
    })
}

impl BloomFacts {
    fn new(BloomDescription { kind, keys, bytes, hashes, .. }: BloomDescription) -> BloomFacts {
        let prefix_length = if let Bloom::RowPrefix(len) = kind { Some(len) } else { None };
        BloomFacts { kind: kind.to_string(), prefix_length, keys, bytes, hashes }
    }
}
