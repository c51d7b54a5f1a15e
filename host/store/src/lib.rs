//! Reads HFiles as a region server would, and writes them in the layout that HBase's tools share.
//!
//! `snapshot` and `table_dir` each give a [`StoredTable`]: regions, with the files of each. `names` finds the file behind
//! a link or a reference, `merged` puts the cells of many files in order, and `mob` fetches the values that lie apart.

mod directory;
mod file;
mod listing;
mod merged;
mod mob;
mod moving;
mod names;
mod paced;
mod snapshot;
mod stored;
mod table_dir;

pub use directory::{Directory, OpenFile, Piece};
pub use file::{FileCells, StoreFile};
pub use listing::HFiles;
pub use merged::{FromFile, Merged, TakeCell, read_rows};
pub use snapshot::{SNAPSHOTS, is_snapshot, read_snapshot, snapshot_table};
pub use stored::{StoredCells, StoredTable, Wanted};
pub use table_dir::{is_in_a_region, is_table_dir, read_table_dir, root_above};
