//! Counts records in input order, however the workers finish, so that a run always stops at the same bad record.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::Counts;
use super::feed::Position;
use super::rejects::Rejects;
use crate::error::excerpt;
use crate::input::{BadRecord, InputFile, Preamble};
use crate::job::Advice;
use crate::threads::lock;
use crate::{Error, ErrorKind, Job, MaxErrors, Monitor, Result};

/// Of bad records that wait for an earlier file to finish.
const MAX_BACKLOG_BYTES: usize = 16 << 20;

/// What became of a chunk's records.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) accepted: u64,
    pub(super) filtered: u64,
    /// In order.
    pub(super) bad: Vec<BadRecord>,
    pub(super) preamble: Option<Preamble>,
}

/// `None` marks the end of a file.
type Entry = Result<Option<Tally>>;

pub(super) struct Ledger<'a> {
    files: &'a [InputFile],
    max_errors: MaxErrors,
    monitor: &'a Monitor,
    advice: Advice,
    state: Mutex<State<'a>>,
}

#[derive(Default)]
struct State<'a> {
    rejects: Option<Rejects<'a>>,
    next: Position,
    waiting: BTreeMap<Position, Entry>,
    waiting_bytes: usize,
    counts: Counts,
    failure: Option<Error>,
}

impl<'a> Ledger<'a> {
    pub(super) fn new(
        files: &'a [InputFile],
        job: &Job,
        max_errors: MaxErrors,
        rejects: Option<Rejects<'a>>,
        monitor: &'a Monitor,
    ) -> Ledger<'a> {
        Ledger {
            files,
            max_errors,
            monitor,
            advice: job.advice.clone(),
            state: Mutex::new(State { rejects, ..State::default() }),
        }
    }

    pub(super) fn is_backlogged(&self) -> bool {
        lock(&self.state).waiting_bytes > MAX_BACKLOG_BYTES
    }

    /// Returns whether the run goes on.
    pub(super) fn enter(&self, position: Position, entry: Entry) -> bool {
        let state = &mut *lock(&self.state);
        state.waiting_bytes += size_of_entry(&entry);
        state.waiting.insert(position, entry);
        while state.failure.is_none()
            && let Some(entry) = state.waiting.remove(&state.next)
        {
            state.waiting_bytes -= size_of_entry(&entry);
            match entry {
                Ok(Some(tally)) => {
                    let file = &self.files[state.next.file];
                    state.failure = self.count(tally, state).err().map(|error| file.explain(error));
                    state.next.chunk += 1;
                }
                Ok(None) => state.next = Position { file: state.next.file + 1, chunk: 0 },
                Err(error) => state.failure = Some(error),
            }
        }
        state.failure.is_none()
    }

    fn count(&self, tally: Tally, state: &mut State) -> Result<()> {
        let rejected = tally.bad.len() as u64;
        let records = tally.accepted + tally.filtered + rejected;
        self.monitor.update(|report| {
            report.records += records;
            report.accepted += tally.accepted;
            report.filtered += tally.filtered;
            report.rejected += rejected;
        });
        let before = state.counts.rejected;
        state.counts.add(&Counts { accepted: tally.accepted, filtered: tally.filtered, rejected, first_bad: None });
        for (number, bad) in (before + 1..).zip(tally.bad) {
            self.monitor.tell_of_reject(&self.files[state.next.file], &bad);
            if let (Some(rejects), Some(preamble)) = (&mut state.rejects, &tally.preamble) {
                rejects.add(state.next.file, preamble, &bad)?;
            }
            match self.max_errors {
                MaxErrors::Count(0) => {
                    return Err(self.error(state.next.file, &bad).help(&self.advice.bad_records));
                }
                MaxErrors::Count(allowed) if number > allowed => {
                    let help = format!("this is bad record {number}, and --max-errors allows {allowed}");
                    return Err(self.error(state.next.file, &bad).help(help));
                }
                _ if number == 1 => state.counts.first_bad = Some(self.error(state.next.file, &bad)),
                _ => {}
            }
        }
        Ok(())
    }

    /// Gives the counts, also if the run has failed.
    pub(super) fn close(&self, out: &mut Counts) -> Result<()> {
        let State { failure, counts, rejects, .. } = std::mem::take(&mut *lock(&self.state));
        let kept = rejects.map(Rejects::finish).transpose();
        kept.iter().flatten().filter(|_| counts.rejected > 0).for_each(|note| self.monitor.note(note));
        *out = counts;
        failure.map_or(kept.map(drop), Err)
    }

    fn error(&self, file: usize, bad: &BadRecord) -> Error {
        bad_record_error(&self.files[file], bad)
    }
}

pub(crate) fn bad_record_error(file: &InputFile, bad: &BadRecord) -> Error {
    let error = Error::new(ErrorKind::BadRecords, format!("{file}:{}: {}", bad.line, bad.reason));
    if bad.text.is_empty() { error } else { error.quote(excerpt(&bad.text)) }.help_if(bad.help)
}

fn size_of_entry(entry: &Entry) -> usize {
    let bad = entry.iter().flatten().flat_map(|tally| &tally.bad);
    bad.map(|bad| size_of::<BadRecord>() + bad.text.len() + bad.exact.len() + bad.reason.len()).sum()
}
