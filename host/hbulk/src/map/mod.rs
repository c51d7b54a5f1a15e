//! The map stage: workers split chunks, run the mapper on them, and give the sorted runs to the sorter.

mod bindings;
mod counts;
mod feed;
mod ledger;
mod missing;
mod rejects;
mod worker;

pub(crate) use bindings::Bindings;
pub(crate) use counts::{Counts, empty_input};
use feed::Feed;
pub(crate) use ledger::bad_record_error;
use ledger::{Ledger, Tally};
pub(crate) use rejects::Rejects;
pub(crate) use worker::{MappedBatch, Part, Worker};

use crate::build::Build;
use crate::input::{Chunk, Input, InputFile, Records};
use crate::sort::{Origin, Sorter};
use crate::threads::on_threads;
use crate::{ErrorKind, MaxErrors, Result};

/// Maps every record of the build. Whatever the thread count, it fails with the error that comes first in the input.
pub(crate) fn map_all<'a>(
    build: &'a Build,
    bindings: &Bindings,
    sorter: &Sorter,
    rejects: Option<Rejects<'a>>,
    counts: &mut Counts,
) -> Result<()> {
    let Build { job, options, monitor, files, .. } = build;
    let input = Input::new(&job.input, options.batch_bytes, bindings, monitor);
    let feed = Feed::new(&input, files, options.workers());
    let ledger = Ledger::new(files, job, build.max_errors(), rejects, monitor);
    let max_crashes = if let MaxErrors::Count(count) = build.max_errors() { count } else { u64::MAX };
    on_threads(options.workers(), || {
        let mut worker = Worker::new(bindings, max_crashes);
        while let Some((position, chunk)) = feed.next(|| ledger.is_backlogged()) {
            let map = |chunk| map_chunk(chunk, &files[position.file], &mut worker, sorter);
            let tally = monitor.check_cancelled().and(chunk).and_then(|chunk| chunk.map(map).transpose());
            if tally.is_err() {
                feed.stop_from(position.file);
            }
            if !ledger.enter(position, tally) {
                feed.stop_from(0);
            }
        }
    });
    let check_names = || input.check_paths_were_seen().and_then(|()| bindings.missing.check());
    match ledger.close(counts) {
        // A misspelt key in JSON shows first as records that are all bad.
        Err(error) if error.kind() == ErrorKind::BadRecords && counts.accepted == 0 => check_names().and(Err(error)),
        outcome => outcome.and_then(|()| check_names()),
    }
}

fn map_chunk(chunk: Box<dyn Chunk + '_>, file: &InputFile, worker: &mut Worker, sorter: &Sorter) -> Result<Tally> {
    let mut tally = Tally::default();
    chunk.split(&mut |mut records| {
        let mut mapped = worker.map(&mut records, file, &mut |part, records| push_run(part, records, file, sorter))?;
        tally.accepted += mapped.accepted;
        tally.filtered += mapped.filtered;
        tally.bad.append(&mut mapped.bad);
        tally.preamble = Some(records.preamble);
        Ok(())
    })?;
    Ok(tally)
}

pub(crate) fn push_run(part: Part, records: &Records, file: &InputFile, sorter: &Sorter) -> Result<()> {
    let Part { first, run, columns } = part;
    sorter.push(run, &columns, |record| Origin::new(file.number, records.sources[(first + record) as usize].0))
}
