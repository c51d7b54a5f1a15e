//! Merges any range of keys from all the runs that a sorter took.

use std::sync::OnceLock;

use hbulk_base::{Error, ErrorKind, Result};

use crate::block::Context;
use crate::checksum::Checksum;
use crate::cursor::Run;
use crate::merge::merge;
use crate::pack::pack;
use crate::piece::Encoder;
use crate::ranges::KeyRange;
use crate::sample::{Keys, Sample};
use crate::settle::{CellSink, Duplicates, Settled, Settler};

/// Every cell of a job. Threads can read different ranges at once.
pub struct Sorted {
    pub(crate) runs: Vec<Run>,
    pub(crate) context: Context,
    pub sample: Sample,
    pub(crate) keys: OnceLock<Keys>,
    /// Before duplicates are settled.
    pub cells: u64,
    pub has_ttl: bool,
    /// Of the cells as they left the mapper, if the job is to be verified.
    pub checksum: Checksum,
}

impl Sorted {
    /// The sample is sorted once, for the regions and for every sink.
    pub fn keys(&self) -> &Keys {
        self.keys.get_or_init(|| self.sample.keys())
    }

    /// Of the range's cells as the merge gives them, before duplicates are settled.
    pub fn checksum_of(&self, range: KeyRange) -> Result<Checksum> {
        let mut sum = Checksum::default();
        merge(&self.runs, &self.context, range, &mut sum).map(|()| sum)
    }

    /// Gives `take` the range's cells, duplicates and all, for a sorter in another process. Returns their digest.
    pub fn pieces(
        &self,
        range: KeyRange,
        block_bytes: usize,
        mut take: impl FnMut(Vec<u8>) -> Result<()>,
    ) -> Result<u64> {
        let failed = |error| Error::new(ErrorKind::Storage, format!("cannot compress sorted cells: {error}"));
        let mut encoder = Encoder::new().map_err(failed)?;
        let mut digest = 0_u64;
        pack(&self.runs, &self.context, range, block_bytes, |block| {
            let (piece, own) = encoder.encode(block, &self.context.columns, self.context.timestamp).map_err(failed)?;
            digest = digest.wrapping_add(own);
            take(piece)
        })?;
        Ok(digest)
    }

    /// Gives `sink` the range's cells in HBase's order, no two of them equal.
    pub fn read(&self, range: KeyRange, policy: Duplicates, sink: &mut impl CellSink) -> Result<Settled> {
        let mut settler = Settler::new(policy, sink);
        merge(&self.runs, &self.context, range, &mut settler)?;
        Ok(settler.finish())
    }
}
