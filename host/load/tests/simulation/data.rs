//! The cells that every command loads: one in each row and family.

use hbulk_base::{Result, Watch};
use hbulk_fs::{Access, Location};
use hbulk_hfile::{Bloom, Cell, CellKind, WriterOptions};
use hbulk_store::Directory;
use hbulk_table::{Family, Layout, Manifest};

pub const TABLE: &str = "t";
pub const FAMILIES: [&str; 2] = ["a", "b"];
/// Each is a row. A file has more of them than witnesses.
pub const ROWS: &[u8] = b"abcdefghijkl";
pub const QUALIFIER: &[u8] = b"q";
/// Of a build, and of an import that is given one.
pub const FIXED_TIMESTAMP: i64 = 1000;

pub fn layout(splits: Vec<Vec<u8>>) -> Layout {
    // So that no import's cells hide another's, which a load would rightly count as held.
    let family = |name: &str| Family { name: name.into(), attributes: [("VERSIONS".into(), "100".into())].into() };
    Layout { name: TABLE.into(), families: FAMILIES.map(family).into(), splits, ..Layout::default() }
}

pub fn first_splits() -> Vec<Vec<u8>> {
    vec![b"g".to_vec()]
}

/// Its value is its row.
pub fn cell<'a>(row: &'a [u8], family: &'a str, timestamp: i64) -> Cell<'a> {
    Cell { row, family: family.as_bytes(), qualifier: QUALIFIER, timestamp, kind: CellKind::Put, value: row, tags: b"" }
}

/// A file for each region and family.
pub fn write_files(dir: &Location, layout: Layout, timestamp: i64) -> Result<Manifest> {
    let region_of = |row: u8| layout.splits.partition_point(|split| **split <= [row][..]);
    let files = Directory::new(dir, Access::Private, &Watch::default())
        .fill(1, &[()], |(), directory| {
            let mut files = Vec::new();
            for rows in ROWS.chunk_by(|a, b| region_of(*a) == region_of(*b)) {
                for family in FAMILIES {
                    let options = WriterOptions { bloom: Bloom::None, block_size: 1024, ..WriterOptions::default() };
                    let mut file = directory.create(family, options)?;
                    for row in rows.chunks(1) {
                        file.append(&cell(row, family, timestamp))?;
                    }
                    files.push(directory.close(file)?);
                }
            }
            Ok(files)
        })?
        .concat();
    Ok(Manifest::new(layout, files, Some(timestamp)))
}
