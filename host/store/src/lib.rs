//! Reads HFiles as a region server would, and writes them in the layout that HBase's tools share.

mod directory;
mod file;
mod merged;
mod paced;

pub use directory::{Directory, OpenFile, Piece};
pub use file::{FileCells, HFiles};
pub use merged::{FromFile, Merged, TakeCell, read_rows};
