//! Plays a history as a user would, who runs the command until it succeeds, and holds it to the rules:
//!
//! 1. A run that exits 0 has seen the table with every cell, at some moment of its life.
//! 2. A run that exits 1 has put no cell in the table, and no call of its own ever will.
//! 3. No cell is in two store files, unless the table has lost cells and a load was started over, or the servers copy.
//! 4. An import gets a new timestamp only from a run that found no load.
//! 5. Once the faults stop, the command succeeds, and leaves the table complete and no load behind.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::commands::run_command;
use crate::data::{first_splits, layout};
use crate::history::{Command, History, Table};
use crate::process::STAGING;
use crate::world::{Exit, State, World};

/// With faults, and then without.
const TRIES: usize = 6;

pub struct Verdict {
    pub broken_rule: Option<String>,
    pub steps: u64,
    pub events: BTreeSet<&'static str>,
    pub log: Vec<String>,
}

pub fn play(history: &History, keeps_log: bool) -> Verdict {
    let world = World::new(history, run_command, keeps_log);
    if history.table != Table::Missing {
        let mut descriptor = layout(Vec::new()).descriptor().unwrap();
        if history.table == Table::ListsItsFiles {
            descriptor.attributes.insert("hbase.store.file-tracker.impl".into(), "FILE".into());
        }
        world.state().hbase.create(descriptor, &first_splits());
    }
    let mut ending = run_until_done(&world);
    if let (Some(fault), Ok(())) = (history.encore, &ending) {
        world.state().say(|| format!("-- {fault:?}, and once more"));
        world.state().strike_table(fault);
        ending = run_until_done(&world);
    }

    let mut state = world.state();
    world.go_on_with_late_calls(&mut state, u64::MAX);
    let broken_rule = check_runs(&mut state).and(check_table(&state, history)).and(ending).err();
    Verdict {
        broken_rule,
        steps: state.steps,
        events: std::mem::take(&mut state.events),
        log: state.log.take().unwrap_or_default(),
    }
}

fn run_until_done(world: &Arc<World>) -> Result<(), String> {
    for attempt in 0..2 * TRIES {
        if attempt == TRIES {
            world.state().stop_faults();
        }
        world.run();
        let state = world.state();
        let is_complete = matches!(&state.runs.last().unwrap().exit, Some(Exit::Done(timestamp)) if state.complete_timestamps().contains(timestamp));
        if is_complete && loads_left(world).is_empty() {
            return Ok(());
        }
    }
    Err(format!("5: it never succeeds, or leaves {:?}", loads_left(world)))
}

/// The directories of runs. One that was killed before it had put its own in place has left an empty draft.
fn loads_left(world: &World) -> Vec<String> {
    let is_a_run = |path: &String| {
        let below: Vec<_> = path[STAGING.len()..].split('/').collect();
        matches!(below[..], ["", load, run] if !load.starts_with('.') && run.contains('@'))
    };
    world.files.paths().into_iter().filter(is_a_run).collect()
}

fn check_runs(state: &mut State) -> Result<(), String> {
    for (number, run) in state.runs.iter().enumerate() {
        let event = match run.exit.as_ref().unwrap() {
            Exit::Done(timestamp) if !run.saw_complete.contains(timestamp) => {
                return Err(format!("1: run {number} exits 0, and the table never had all its cells"));
            }
            Exit::Failed(_) if run.has_changed_the_table => {
                return Err(format!("2: run {number} exits 1, and has changed the table"));
            }
            Exit::Failed(why) | Exit::PartlyLoaded(why) if why.contains("panicked") => return Err(why.clone()),
            Exit::Done(_) => "exit 0",
            Exit::Failed(_) => "exit 1",
            Exit::PartlyLoaded(_) => "exit 4",
            Exit::Crashed => "killed",
        };
        state.events.insert(event);
    }
    Ok(())
}

fn check_table(state: &State, history: &History) -> Result<(), String> {
    let fresh_starts = state.runs.iter().filter(|run| run.starts_afresh == Some(true)).count();
    // Only a load leaves a receipt, so an import that is run after it has finished is a new one.
    let allowed_copies = if history.command == Command::ImportWithTimestamp { fresh_starts } else { 1 };
    let has_lost_cells = ["truncate", "drop", "restore"].iter().any(|fault| state.events.contains(fault));
    if state.most_copies as usize > allowed_copies && !has_lost_cells && !history.servers.copy {
        return Err(format!("3: a cell is in {} store files", state.most_copies));
    }
    if state.timestamps.len() > fresh_starts {
        return Err(format!("4: {fresh_starts} runs found no load, and the table got {:?}", state.timestamps));
    }
    Ok(())
}
