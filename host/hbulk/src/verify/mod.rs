//! Compares a table with the cells that it should have, as a reader of the table sees them.

mod comparer;

use std::sync::Mutex;

pub(crate) use comparer::Comparer;
use hbulk_hbase::TableDescriptor;
use serde::Serialize;

use crate::cluster::Cluster;
use crate::error::counted;
use crate::scan::{Cells, HFiles, Selection};
use crate::sort::{Checksum, KeyRange, Sorted};
use crate::table::Layout;
use crate::threads::{lock, try_map};
use crate::write::{for_workers, sink_of};
use crate::{Error, ErrorKind, Job, Monitor, Options, Result, Stage};

const MAX_SHOWN: usize = 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// The cells that a reader should see.
    pub expected: u64,
    pub missing: u64,
    pub different: u64,
    /// Cells that a delete marker should hide.
    pub undeleted: u64,
    /// Cells that are not expected, because their family keeps fewer versions.
    pub hidden_versions: u64,
    /// The first faults, in words.
    pub shown: Vec<String>,
}

impl Verification {
    /// An error that shows the first faults, if there are any.
    pub fn outcome(&self) -> Result<()> {
        let Verification { expected, missing, different, undeleted, shown, .. } = self;
        let counts = format!(
            "of {}, {missing} missing and {different} different; {undeleted} not deleted",
            counted(*expected, "cell")
        );
        let error = Error::new(ErrorKind::Mismatch, format!("the table does not hold what was built: {counts}"));
        let help = "a delete marker or a newer version in the table hides a cell, whichever was written first";
        if shown.is_empty() { Ok(()) } else { Err(shown.iter().fold(error, Error::quote).help(help)) }
    }

    fn sum(mut parts: Vec<(Vec<u8>, Verification)>) -> Verification {
        parts.sort_by(|a, b| a.0.cmp(&b.0));
        parts.into_iter().fold(Verification::default(), |mut sum, (_, part)| {
            sum.expected += part.expected;
            sum.missing += part.missing;
            sum.different += part.different;
            sum.undeleted += part.undeleted;
            sum.hidden_versions += part.hidden_versions;
            sum.shown.extend(part.shown.into_iter().take(MAX_SHOWN - sum.shown.len()));
            sum
        })
    }
}

pub(crate) struct Verifier<'a> {
    pub(crate) cluster: &'a Cluster,
    pub(crate) table: &'a TableDescriptor,
    pub(crate) options: &'a Options,
    pub(crate) monitor: &'a Monitor,
}

impl Verifier<'_> {
    /// `splits` are where the work is divided.
    pub(crate) fn against_files(
        &self,
        HFiles { files, manifest, .. }: &HFiles,
        splits: &[Vec<u8>],
    ) -> Result<Verification> {
        let step = (splits.len() + 1).div_ceil(4 * self.options.workers());
        let starts: Vec<&[u8]> = [&[][..]].into_iter().chain(splits.iter().map(Vec::as_slice)).step_by(step).collect();
        let ranges: Vec<_> = (0..starts.len())
            .map(|index| KeyRange { start: starts[index], end: starts.get(index + 1).copied() })
            .collect();
        let total = manifest.iter().flat_map(|manifest| &manifest.files).map(|file| file.cells).sum();
        self.compare(&ranges, total, |range, comparer| {
            let selection =
                Selection { start: range.start.into(), stop: range.end.map(Vec::from), ..Selection::default() };
            let mut cells = Cells::of_list(files.clone(), &selection)?;
            while let Some(cell) = cells.next_cell()? {
                comparer.expect(&cell)?;
            }
            Ok(())
        })
    }

    /// The checksum shows that the merge gives what the mapper gave, so nothing after the mapper is taken on trust.
    pub(crate) fn against_runs(&self, sorted: &Sorted, layout: &Layout, job: &Job) -> Result<Verification> {
        let merged = Mutex::new(Checksum::default());
        let ranges = for_workers(&sorted.keys, &layout.splits, self.options.workers(), self.options.batch_bytes);
        let found = self.compare(&ranges, sorted.cells, |range, comparer| {
            let checksum = sorted.checksum_of(range)?;
            *lock(&merged) += checksum;
            sorted.read(range, job.map.duplicates, &mut sink_of(layout, |cell| comparer.expect(cell))).map(drop)
        })?;
        if *lock(&merged) != sorted.checksum {
            return Err(Error::new(ErrorKind::Mismatch, "the sorted cells do not have the checksum of the mapper's")
                .help("this machine's memory or hbulk itself is at fault; import again, with a new timestamp"));
        }
        Ok(found)
    }

    fn compare(
        &self,
        ranges: &[KeyRange],
        total: u64,
        feed: impl Fn(KeyRange, &mut Comparer) -> Result<()> + Sync,
    ) -> Result<Verification> {
        let parts = self.monitor.stage(Stage::Verify, total, || {
            try_map(self.options.workers(), ranges, |&range, _| {
                let mut comparer = Comparer::new(self, range.end);
                feed(range, &mut comparer)?;
                Ok((range.start.to_vec(), comparer.finish()?))
            })
        });
        let verification = Verification::sum(parts?);
        self.monitor.update(|report| report.verification = Some(verification.clone()));
        self.monitor.tell_of_hidden_versions(verification.hidden_versions);
        Ok(verification)
    }
}
