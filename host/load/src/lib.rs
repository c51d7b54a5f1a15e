//! Hands HFiles to the region servers, so that each is loaded exactly once.
//!
//! The files wait in a staging directory on HBase's own file system, and the servers move them out of it. A rename is
//! atomic, so a file's place is its state: `handoff` has the steps. After any fault the same steps go on from there.
//!
//! Where HBase's root is on another file system, the servers copy. A file may then be loaded twice, with the same cells.
//!
//! No record is trusted over the table, which may have been truncated or restored since. `marks` tells which files it
//! may have lost, and `confirm` asks it for those.
//!
//! A [`Loader`] takes the lease of a load, has its files staged (`prepare`), and loads them (`finish`). It sees the
//! file system, the servers and the clock through traits, so `tests/simulation` runs it in memory.

mod checked;
mod confirm;
mod finish;
mod handoff;
mod host;
mod lease;
mod loader;
mod marks;
mod overlaps;
mod place;
mod prebuilt;
mod prepare;
mod recut;
mod refusal;
mod rounds;
mod staging;
mod status;
mod take_up;
mod zones;

pub use confirm::Originals;
pub use finish::{LoadCounts, Loaded};
pub use host::{Heartbeat, Host, Process, ThisHost};
pub use lease::Lease;
pub use loader::{LoadOptions, Loader, Staged};
pub use place::{CLUSTER_ID, StagingPlace};
pub use prebuilt::Prebuilt;
pub use prepare::{Begun, Supply};
pub use staging::Staging;
pub use status::{Unfinished, unfinished, unfinished_in};
pub use zones::ServerDirs;
