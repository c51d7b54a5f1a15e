//! Checks HFiles in full, and says what is in them.

mod statistics;

use hbulk_base::{Error, ErrorKind, Result, try_map};
use hbulk_fs::Location;
use hbulk_hfile::{Bloom, BloomDescription, Compression, Description};
use hbulk_store::{FileCells, HFiles};
use hbulk_table::{BuiltFile, Framing, RegionBytes, gaps, region_bytes};
use serde::Serialize;
use statistics::Counter;
pub use statistics::{LargeCell, LargeRow, Statistics};

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// Those that passed every check.
    pub files: Vec<FileFacts>,
    /// For each other file, its name and what is wrong with it.
    pub faults: Vec<String>,
    /// Of `files`. A row counts once for each file that it is in.
    pub total: Statistics,
    /// For a directory: the regions of its manifest, or else each stretch of rows in which files overlap.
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

pub(crate) fn inspect(location: &Location, threads: usize) -> Result<Inspection> {
    let HFiles { files, is_dir, manifest } = HFiles::at(location)?;
    let listed = |index: usize| manifest.as_ref().map(|manifest| &manifest.files[index]);
    let files: Vec<_> = files.iter().enumerate().collect();
    let checked = try_map(threads, &files, |&(index, file), _| Ok(inspect_file(file, listed(index))))?;
    let faults = checked.iter().filter_map(|file| Some(file.as_ref().err()?.message().to_owned())).collect();
    let files: Vec<_> = checked.into_iter().flatten().collect();
    let total = files.iter().fold(Statistics::default(), |total, file| total.merged(&file.statistics));
    let regions = is_dir.then(|| {
        let ranges: Vec<_> = files.iter().map(|file| &file.statistics).filter(|file| file.cells > 0).collect();
        let splits = manifest.map_or_else(
            || gaps(ranges.iter().map(|file| (&*file.first_row, &*file.last_row)).collect()),
            |manifest| manifest.table.splits,
        );
        region_bytes(&splits, ranges.iter().map(|file| (&*file.first_row, file.bytes)))
    });
    Ok(Inspection { files, faults, total, regions })
}

fn inspect_file(location: &Location, listed: Option<&BuiltFile>) -> Result<FileFacts> {
    let mut cells = FileCells::open(location)?;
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
