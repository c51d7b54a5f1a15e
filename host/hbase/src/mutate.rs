//! Live writes, as Multi calls.
//!
//! A call that succeeds can still hold failures, of a whole region or of single actions. Each round sends what is
//! left, and keeps only what failed for the next.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use crate::client::Backoff;
use crate::connection::Service;
use crate::failures::{Action, Failures, Routed, may_pass};
use crate::{
    Client, Durability, Error, ListedRegion, Region, Right, RowMutation, Rows, Scope, Server, TableName, proto,
};

/// The wait that a quota names is for the call that it refused. Before a smaller one, this much of it is kept.
const WAIT_BEFORE_A_SMALLER_CALL: Duration = Duration::from_millis(500);
const MAX_CALL_BYTES: usize = 8 << 20;
/// How many servers one `mutate` talks to at once.
const MAX_PARALLEL_SERVERS: usize = 8;

/// Neighbouring actions that one region should take.
type Run<'a, 's> = (Arc<Region>, &'s [Action<'a>]);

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
            let can_shrink = pending.len().min(self.call_size.get()) > 1;
            let longest = if can_shrink { WAIT_BEFORE_A_SMALLER_CALL } else { Duration::MAX };
            let failures = self.write_round(table, &pending, durability);
            if failures.actions.len() < pending.len() {
                backoff.note_progress();
            }
            match failures.worst {
                Some((_, error @ (Error::TableDisabled(_) | Error::TableNotFound(_)))) => return Err(error),
                Some((_, error)) if error.is_exception("AccessDeniedException") => {
                    return Err(self.explain(error, Right::Write, Scope::Table(table.clone()), "write its cells"));
                }
                Some((row, error)) if !may_pass(&error) || !backoff.wait_at_most(&error, longest) => {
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
            let (batch, rest) = share.split_at(share.iter().take(self.call_size.get()).take_while(has_room).count());
            let found = match self.multi(batch, durability) {
                Ok(found) => found,
                // The rest would only wait for the same timeout.
                Err(error) => return failures.add_routed(share, error),
            };
            let is_throttled = found.is_throttled;
            failures.merge(found);
            if is_throttled {
                self.call_size.was_refused(batch.len());
                return failures.actions.extend(rest.iter().map(|(_, action)| *action));
            }
            self.call_size.has_passed(batch.len());
            share = rest;
        }
    }

    /// On an error, the outcome of every action is unknown.
    fn multi<'a>(&self, batch: &[Routed<'a, '_>], durability: Durability) -> Result<Failures<'a>, Error> {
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
        Ok(found)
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
