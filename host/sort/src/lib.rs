//! Holds sorted runs, spills them past the memory budget, and merges any range of keys from all of them.
//!
//! Duplicates are settled only in that last merge, so the result does not depend on what was spilled.

mod block;
mod checksum;
mod cursor;
mod merge;
mod mixed;
mod pack;
mod piece;
mod prefetch;
mod ranges;
mod row;
mod sample;
mod settle;
mod sorted;
mod sorter;
mod spill;
mod spill_file;
mod tournament;

pub use block::Origin;
pub use checksum::Checksum;
pub use ranges::{KeyRange, auto_splits, even_splits, for_workers};
pub use row::{HeldCell, HeldRow};
pub use sample::{Keys, Sample};
pub use settle::{CellSink, Conflict, Duplicates, Settled};
pub use sorted::Sorted;
pub use sorter::{Budget, Sorter, SpillCounts};
pub use spill_file::spill_error;
