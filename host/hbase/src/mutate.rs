//! Live writes, as Multi calls.
//!
//! A call that succeeds can still hold failures, of a whole region or of single actions. Each round sends what is
//! left, and keeps only what failed for the next.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::thread;

use crate::client::Backoff;
use crate::connection::{Call, Service};
use crate::error::Reaction;
use crate::row_mutation::Part;
use crate::{Client, Durability, Error, Exception, ListedRegion, Region, RowMutation, Rows, Server, TableName, proto};

/// Above this many, a server logs a warning, and may be set to refuse the call.
const MAX_CALL_ACTIONS: usize = 5000;
const MAX_CALL_BYTES: usize = 8 << 20;
/// How many servers one `mutate` talks to at once.
const MAX_PARALLEL_SERVERS: usize = 8;

#[derive(Clone, Copy)]
struct Action<'a> {
    row: &'a [u8],
    part: &'a Part,
}

/// An action, and the region that should take it.
type Routed<'a, 'r> = (&'r Region, Action<'a>);

/// Neighbouring actions that one region should take.
type Run<'a, 's> = (Arc<Region>, &'s [Action<'a>]);

/// What a round did not get done.
#[derive(Default)]
struct Failures<'a> {
    actions: Vec<Action<'a>>,
    /// The error that a retry is least likely to cure, and its row.
    worst: Option<(&'a [u8], Error)>,
    /// The start keys of the regions that must be looked up again.
    stale: HashSet<Vec<u8>>,
}

impl Client {
    /// Writes the rows, and returns once the servers have acknowledged every cell.
    ///
    /// What fails because a region moved, split or is busy, or a server died, is sent again until `retry_timeout`
    /// passes with no progress. That adds no versions, but it does reorder: of two cells with the same row, column and
    /// timestamp, either may win. After an error, any of the rows may have been written.
    pub fn mutate(&self, table: &TableName, rows: &[RowMutation], durability: Durability) -> Result<(), Error> {
        let not_written =
            |row: &[u8], cause| Error::RowNotWritten { table: table.clone(), row: row.into(), cause: Box::new(cause) };
        if let Some((row, flaw)) = rows.iter().find_map(|row| Some((row, row.flaw()?))) {
            return Err(not_written(&row.row, Error::InvalidRequest(flaw.into())));
        }
        let mut pending: Vec<_> =
            rows.iter().flat_map(|row| row.parts.iter().map(|part| Action { row: &row.row, part })).collect();
        let mut backoff = Backoff::new(self);
        while !pending.is_empty() {
            let failures = self.write_round(table, &pending, durability);
            if failures.actions.len() < pending.len() {
                backoff.note_progress();
            }
            match failures.worst {
                Some((_, error @ (Error::TableDisabled(_) | Error::TableNotFound(_)))) => return Err(error),
                Some((row, error)) if !may_pass(&error) || !backoff.wait(&error) => {
                    return Err(not_written(row, error));
                }
                _ => pending = failures.actions,
            }
        }
        Ok(())
    }

    fn write_round<'a>(&self, table: &TableName, actions: &[Action<'a>], durability: Durability) -> Failures<'a> {
        let mut failures = Failures::default();
        let runs = self.route(table, actions, &mut failures);
        let by_server = share_out(&runs);
        let write = |shares: &[Vec<Routed<'a, '_>>]| {
            let mut failures = Failures::default();
            shares.iter().for_each(|share| self.write_to_server(share, durability, &mut failures));
            failures
        };
        thread::scope(|scope| {
            let mut groups = by_server.chunks(by_server.len().div_ceil(MAX_PARALLEL_SERVERS).max(1));
            let ours = groups.next().unwrap_or_default();
            let start = |group| (group, thread::Builder::new().spawn_scoped(scope, move || write(group)));
            let others: Vec<_> = groups.map(start).collect();
            failures.merge(write(ours));
            for (group, helper) in others {
                failures.merge(match helper {
                    Ok(helper) => helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                    Err(_) => write(group),
                });
            }
        });
        for (region, _) in runs.iter().filter(|(region, _)| failures.stale.contains(&region.start)) {
            self.known_regions.forget(table, region);
        }
        failures
    }

    /// Cuts the actions into runs, each within one open region. The others are added to `failures`.
    fn route<'a, 's>(
        &self,
        table: &TableName,
        actions: &'s [Action<'a>],
        failures: &mut Failures<'a>,
    ) -> Vec<Run<'a, 's>> {
        let mut runs = Vec::new();
        let mut closed: Vec<Rows> = Vec::new();
        let mut rest = actions;
        while let Some(first) = rest.first() {
            let length_in = |rows: &Rows| rest.iter().take_while(|action| rows.contains(action.row)).count();
            let run;
            if let Some(rows) = closed.iter().find(|rows| rows.contains(first.row)) {
                (run, rest) = rest.split_at(length_in(rows));
                failures
                    .add(run.iter().copied(), Error::RegionClosed { table: table.clone(), start: rows.start.clone() });
            } else if let Some(region) = self.known_regions.holding(table, first.row) {
                (run, rest) = rest.split_at(length_in(&region.rows()));
                runs.push((region, run));
            } else {
                match self.read_region_at(table, first.row) {
                    Ok(ListedRegion { rows, open: None }) => closed.push(rows),
                    // It is known now.
                    Ok(_) => {}
                    Err(error) => {
                        failures.add(rest.iter().copied(), error);
                        break;
                    }
                }
            }
        }
        runs
    }

    fn write_to_server<'a>(&self, mut share: &[Routed<'a, '_>], durability: Durability, failures: &mut Failures<'a>) {
        while !share.is_empty() {
            let mut bytes = 0;
            let has_room = |(_, action): &&Routed| {
                let before = bytes;
                bytes += action.part.block.len();
                before < MAX_CALL_BYTES
            };
            let (batch, rest) = share.split_at(share.iter().take(MAX_CALL_ACTIONS).take_while(has_room).count());
            if let Err(error) = self.multi(batch, durability, failures) {
                // The rest would only wait for the same timeout.
                return failures.add_routed(share, error);
            }
            share = rest;
        }
    }

    /// On an error nothing is added to `failures`, and the outcome of every action is unknown.
    fn multi<'a>(
        &self,
        batch: &[Routed<'a, '_>],
        durability: Durability,
        failures: &mut Failures<'a>,
    ) -> Result<(), Error> {
        let groups: Vec<_> = batch.chunk_by(|a, b| std::ptr::eq(a.0, b.0)).collect();
        let to_proto = |group: &&[Routed]| proto::multi_request::RegionActions {
            region: group[0].0.specifier(),
            actions: (group.iter().zip(0..))
                .map(|((_, Action { row, part }), index)| proto::Action {
                    index,
                    mutation: part.to_proto(row, durability),
                })
                .collect(),
        };
        let request = proto::MultiRequest { regions: groups.iter().map(to_proto).collect() };
        let cells: Vec<_> = batch.iter().map(|(_, action)| &action.part.block[..]).collect();
        let call = self.ordinary_call(&batch[0].0.server, Service::Region, "Multi");
        let reply: proto::MultiResponse = self.finish(call, self.begin(call, &request, &cells)?)?.message;
        if reply.regions.len() != groups.len() {
            return Err(call.malformed("it does not answer for each region"));
        }
        let mut found = Failures::default();
        for (group, outcome) in groups.into_iter().zip(reply.regions) {
            found.add_region(call, group, outcome)?;
        }
        failures.merge(found);
        Ok(())
    }
}

/// Each server's actions, ordered by region.
fn share_out<'a, 'r>(runs: &'r [Run<'a, '_>]) -> Vec<Vec<Routed<'a, 'r>>> {
    let mut ordered: Vec<_> = runs.iter().collect();
    ordered.sort_by_key(|(region, _)| &region.start);
    let mut by_server: HashMap<&Server, Vec<Routed>> = HashMap::new();
    for (region, actions) in ordered {
        by_server.entry(&region.server).or_default().extend(actions.iter().map(|&action| (&**region, action)));
    }
    by_server.into_values().collect()
}

/// A failing log or a row lock that is held too long comes as a bare `IOException`. Writing again is harmless.
fn may_pass(error: &Error) -> bool {
    error.is_transient() || error.is_exception("IOException")
}

impl<'a> Failures<'a> {
    fn add(&mut self, actions: impl IntoIterator<Item = Action<'a>>, error: Error) {
        let before = self.actions.len();
        self.actions.extend(actions);
        self.note(self.actions.get(before).map(|first| (first.row, error)));
    }

    fn add_routed(&mut self, routed: &[Routed<'a, '_>], error: Error) {
        if error.reaction() != Reaction::BackOff {
            let by_region = routed.chunk_by(|a, b| std::ptr::eq(a.0, b.0));
            self.stale.extend(by_region.map(|group| group[0].0.start.clone()));
        }
        self.add(routed.iter().map(|(_, action)| *action), error);
    }

    fn add_region(&mut self, call: Call, group: &[Routed<'a, '_>], outcome: proto::RegionOutcome) -> Result<(), Error> {
        let threw = |pair: proto::Pair| {
            call.threw(Exception::new(&String::from_utf8_lossy(&pair.key), &String::from_utf8_lossy(&pair.value)))
        };
        if let Some(exception) = outcome.exception {
            self.add_routed(group, threw(exception));
            return Ok(());
        }
        let mut unanswered: Vec<_> = group.iter().copied().map(Some).collect();
        let mut failed = Vec::new();
        for result in outcome.actions {
            let action = result.index.and_then(|index| unanswered.get_mut(index as usize)?.take());
            let action =
                action.ok_or_else(|| call.malformed("it answers an action twice, or one that was not sent"))?;
            failed.extend(result.exception.map(|exception| (result.index, action, exception)));
        }
        if unanswered.iter().any(Option::is_some) {
            return Err(call.malformed("it does not answer for each action"));
        }
        failed.sort_by_key(|(index, ..)| *index);
        failed.into_iter().for_each(|(_, action, exception)| self.add_routed(&[action], threw(exception)));
        Ok(())
    }

    fn merge(&mut self, other: Failures<'a>) {
        self.actions.extend(other.actions);
        self.stale.extend(other.stale);
        self.note(other.worst);
    }

    fn note(&mut self, failure: Option<(&'a [u8], Error)>) {
        let rank = |failure: &Option<(_, Error)>| {
            failure.as_ref().map(|(_, error)| (!may_pass(error), error.reaction() == Reaction::LookUpAgain))
        };
        if rank(&failure) > rank(&self.worst) {
            self.worst = failure;
        }
    }
}
