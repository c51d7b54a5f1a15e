//! How files are laid out while a DataNode is dead.
//!
//! The NameNode offers a dead DataNode for ten more minutes. hdfs-native cannot ask for others, so a block that gets it
//! fails its file, and only a file that is created again gets new ones. That is cheap for its first block alone. So after
//! a failure, files get blocks that are large enough to have only one.
//!
//! Where every DataNode holds a replica, each attempt gets the dead one. Then files are written with one replica less,
//! as Java's client would write them, and HDFS is asked for the rest once they are closed.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use hbulk_base::lock;
use hdfs_native::WriteOptions;

/// By default, HDFS declares a DataNode dead after 10.5 minutes.
pub(crate) const OFFERED_WHEN_DEAD: Duration = Duration::from_secs(12 * 60);
const BLOCK_STEP: u64 = 128 << 20;
/// A DataNode must have room for a whole block.
const MAX_BLOCK: u64 = 15 * BLOCK_STEP;
/// With DataNodes to spare, so many attempts in a row hardly ever fail.
const FAILURES_TO_DROP_A_REPLICA: u32 = 8;
/// With two replicas on three DataNodes, two attempts in three still fail.
const FAILURES_TO_DROP_THE_SECOND: u32 = 32;

#[derive(Default)]
pub(super) struct Placement(Mutex<State>);

#[derive(Default)]
struct State {
    last_failure: Option<Instant>,
    largest_file: u64,
    /// What HDFS gives a file by itself, once that has been asked.
    usual_replicas: Option<u32>,
    /// Fewer than those.
    replicas: Option<u32>,
}

impl Placement {
    pub(super) fn for_new_file(&self, usual: &WriteOptions) -> WriteOptions {
        let mut state = lock(&self.0);
        if state.last_failure.is_none_or(|failure| failure.elapsed() > OFFERED_WHEN_DEAD) {
            state.replicas = None;
            return usual.clone();
        }
        let block = (4 * state.largest_file).next_multiple_of(BLOCK_STEP).clamp(BLOCK_STEP, MAX_BLOCK);
        WriteOptions { block_size: Some(block), replication: state.replicas, ..usual.clone() }
    }

    /// DataNodes have taken so many bytes of one file.
    pub(super) fn note_stored(&self, bytes: u64) {
        let mut state = lock(&self.0);
        state.largest_file = state.largest_file.max(bytes);
    }

    /// If not, they are more likely out of reach than dead.
    pub(super) fn has_stored(&self) -> bool {
        lock(&self.0).largest_file > 0
    }

    pub(super) fn note_failure(&self) {
        lock(&self.0).last_failure = Some(Instant::now());
    }

    /// One file has had so many `failures` of DataNodes in a row, each with these `replicas`.
    pub(super) fn note_streak(&self, failures: u32, replicas: u32) {
        let mut state = lock(&self.0);
        state.usual_replicas.get_or_insert(replicas);
        let limit = if replicas > 2 { FAILURES_TO_DROP_A_REPLICA } else { FAILURES_TO_DROP_THE_SECOND };
        if failures >= limit && replicas > 1 {
            state.replicas = Some(replicas - 1);
        }
    }

    pub(super) fn usual_replicas(&self) -> Option<u32> {
        lock(&self.0).usual_replicas
    }
}
