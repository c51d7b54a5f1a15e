//! The clock, the faults, and whose turn it is.
//!
//! Each run has a thread, and only the one whose turn it is goes on. At each step, and when it sleeps, the turn may pass
//! to the run that is due next, and the clock then jumps to that moment.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::JoinHandle;

use hbulk_base::lock;
use hbulk_fs::memory::{Fate, Memory};

use crate::data::{FAMILIES, ROWS};
use crate::hbase::{Call, HBase};
use crate::history::{CallFault, Fault, History, Random};

const START_MS: i64 = 1_700_000_000_000;
/// A lease lasts 15 s.
const FREEZE_MS: std::ops::Range<u64> = 14_000..40_000;
const MAX_RUNS: usize = 30;

/// What a run does, given its number. It gives how it ended.
pub type Program = fn(&Arc<World>, usize) -> Exit;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    /// With the timestamp of its cells.
    Done(i64),
    /// It says that the table is unchanged.
    Failed(String),
    PartlyLoaded(String),
    Crashed,
}

pub struct World {
    pub history: History,
    /// As a server sees them, so with no fault.
    pub files: Memory,
    program: Program,
    state: Mutex<State>,
    turn_passed: Condvar,
}

pub struct State {
    pub now_ms: i64,
    pub steps: u64,
    pub random: Random,
    pub hbase: HBase,
    pub runs: Vec<Run>,
    pub call_faults: VecDeque<CallFault>,
    /// Each with the step at which it goes on.
    pub late_calls: Vec<(u64, Call)>,
    pub events: BTreeSet<&'static str>,
    /// `None` unless it is wanted.
    pub log: Option<Vec<String>>,
    /// The most store files that have had one cell.
    pub most_copies: u32,
    /// All that loaded cells have had.
    pub timestamps: BTreeSet<i64>,
    faults: VecDeque<(u64, Fault)>,
    turn: Option<usize>,
    threads: Vec<JoinHandle<()>>,
}

#[derive(Default)]
pub struct Run {
    /// A run can tell that another has died only on the same one.
    pub host: u64,
    pub exit: Option<Exit>,
    pub has_crashed: bool,
    pub heartbeat: Option<Box<dyn Fn() + Send + Sync>>,
    /// Whether a call of its own has put cells in the table.
    pub has_changed_the_table: bool,
    /// The timestamps with which the table had every cell, at some moment of its life.
    pub saw_complete: BTreeSet<i64>,
    /// Whether it found no load at its first look.
    pub starts_afresh: Option<bool>,
    due_ms: i64,
    frozen_until_ms: i64,
}

impl World {
    pub fn new(history: &History, program: Program, keeps_log: bool) -> Arc<World> {
        let state = State {
            now_ms: START_MS,
            steps: 0,
            random: Random(!history.seed),
            hbase: HBase::default(),
            runs: Vec::new(),
            call_faults: history.calls.iter().copied().collect(),
            late_calls: Vec::new(),
            events: BTreeSet::new(),
            log: keeps_log.then(Vec::new),
            most_copies: 0,
            timestamps: BTreeSet::new(),
            faults: history.faults.iter().copied().collect(),
            turn: None,
            threads: Vec::new(),
        };
        let files = Memory::default();
        files.set_time(START_MS);
        Arc::new(World {
            history: history.clone(),
            files,
            program,
            state: Mutex::new(state),
            turn_passed: Condvar::new(),
        })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Starts a run, and returns once it and all that were started beside it have ended.
    pub fn run(self: &Arc<Self>) {
        let mut state = self.state();
        self.add_run(&mut state);
        self.pass_turn(&mut state);
        drop(state);
        loop {
            let Some(thread) = self.state().threads.pop() else { return };
            thread.join().unwrap();
        }
    }

    fn add_run(self: &Arc<Self>, state: &mut State) {
        let number = state.runs.len();
        assert!(number < MAX_RUNS);
        let host = state.random.below(2);
        // No two imports read the same time from the clock.
        state.now_ms += 1;
        let saw_complete = state.complete_timestamps();
        state.runs.push(Run { host, due_ms: state.now_ms, saw_complete, ..Run::default() });
        let world = self.clone();
        state.threads.push(std::thread::spawn(move || {
            drop(world.wait_for_turn(world.state(), number));
            let exit = (world.program)(&world, number);
            let mut state = world.state();
            let exit = if state.runs[number].has_crashed { Exit::Crashed } else { exit };
            state.say(|| format!("run {number} ends: {exit:?}"));
            state.runs[number].exit = Some(exit);
            world.pass_turn(&mut state);
        }));
    }

    fn pass_turn(&self, state: &mut State) {
        let living = state.runs.iter().enumerate().filter(|(_, run)| run.exit.is_none());
        let next = living.map(|(number, run)| (run.due_ms, number)).min();
        if let Some((due_ms, _)) = next {
            self.advance_clock(state, due_ms);
        }
        let next = next.map(|(_, number)| number);
        if std::mem::replace(&mut state.turn, next) != next {
            self.turn_passed.notify_all();
        }
    }

    fn wait_for_turn<'a>(&'a self, state: MutexGuard<'a, State>, run: usize) -> MutexGuard<'a, State> {
        self.turn_passed.wait_while(state, |state| state.turn != Some(run)).unwrap()
    }

    fn advance_clock(&self, state: &mut State, to_ms: i64) {
        let before_ms = state.now_ms;
        state.now_ms = before_ms.max(to_ms);
        self.files.set_time(state.now_ms);
        state.hbase.now_ms = state.now_ms;
        if state.now_ms / 1000 == before_ms / 1000 {
            return;
        }
        for run in state.runs.iter().filter(|run| !run.has_crashed && run.frozen_until_ms < state.now_ms) {
            if let Some(beat) = &run.heartbeat {
                beat();
            }
        }
    }

    fn wait<'a>(&'a self, mut state: MutexGuard<'a, State>, run: usize, milliseconds: u64) -> MutexGuard<'a, State> {
        state.runs[run].due_ms = state.now_ms + milliseconds as i64;
        self.pass_turn(&mut state);
        self.wait_for_turn(state, run)
    }

    pub fn sleep(&self, run: usize, milliseconds: u64) {
        let mut state = self.state();
        // A sleep may take longer than was asked, which also keeps waits from using up the steps.
        let stretched = milliseconds * (1 + state.random.below(16));
        drop(self.wait(state, run, stretched));
    }

    /// Comes before each call of a run, and says what becomes of it.
    pub fn step(self: &Arc<Self>, run: usize, call: &str, subject: &str) -> Fate {
        let mut state = self.state();
        if state.runs[run].has_crashed {
            return Fate::Fail;
        }
        let step = state.steps;
        state.steps += 1;
        self.go_on_with_late_calls(&mut state, step);

        let mut fate = Fate::Pass;
        while let Some((_, fault)) = state.faults.pop_front_if(|(due, _)| *due <= step) {
            state.say(|| format!("-- {fault:?}"));
            match fault {
                Fault::Crash => state.runs[run].has_crashed = true,
                Fault::FailCall => fate = Fate::Fail,
                Fault::LoseReply => fate = Fate::LoseAnswer,
                Fault::Rival => self.add_run(&mut state),
                Fault::Freeze => {
                    self.add_run(&mut state);
                    let length = FREEZE_MS.start + state.random.below(FREEZE_MS.end - FREEZE_MS.start);
                    state.runs[run].frozen_until_ms = state.now_ms + length as i64;
                    state = self.wait(state, run, length);
                }
                _ => {
                    state.strike_table(fault);
                    continue;
                }
            }
            state.events.insert(fault.name());
        }
        // Now and then a call is slow, so that runs side by side take turns at any step.
        if state.random.below(10) == 0 {
            let length = state.random.below(40).pow(2);
            state = self.wait(state, run, length);
        }
        if state.runs[run].has_crashed {
            return Fate::Fail;
        }
        state.say(|| format!("{step:4} run {run}: {call} {subject}"));
        fate
    }

    pub fn go_on_with_late_calls(&self, state: &mut State, step: u64) {
        while let Some(index) = state.late_calls.iter().position(|(due, _)| *due <= step) {
            let (_, mut call) = state.late_calls.remove(index);
            while state.take_file(&mut call, &self.files) {
                state.events.insert("late call");
            }
        }
    }
}

impl State {
    pub fn say(&mut self, line: impl FnOnce() -> String) {
        if let Some(log) = &mut self.log {
            log.push(line());
        }
    }

    pub fn strike_table(&mut self, fault: Fault) {
        if self.hbase.suffer(fault, &mut self.random) {
            self.events.insert(fault.name());
            self.table_has_changed();
        }
    }

    pub fn take_file(&mut self, call: &mut Call, files: &Memory) -> bool {
        if !self.hbase.take_file(call, files, true) {
            return false;
        }
        self.say(|| format!("     a server loads a file of run {}", call.run));
        self.runs[call.run].has_changed_the_table = true;
        self.table_has_changed();
        true
    }

    fn table_has_changed(&mut self) {
        let copies = self.hbase.cells.values().map(|(_, copies)| *copies).max();
        self.most_copies = self.most_copies.max(copies.unwrap_or(0));
        self.timestamps.extend(self.hbase.loaded_cells().keys());
        let complete = self.complete_timestamps();
        for run in self.runs.iter_mut().filter(|run| run.exit.is_none()) {
            run.saw_complete.extend(&complete);
        }
    }

    pub fn complete_timestamps(&self) -> BTreeSet<i64> {
        let loaded = self.hbase.loaded_cells().into_iter();
        loaded.filter(|(_, count)| *count == ROWS.len() * FAMILIES.len()).map(|(timestamp, _)| timestamp).collect()
    }

    pub fn stop_faults(&mut self) {
        self.faults.clear();
        self.call_faults.clear();
        self.hbase.open_all();
    }
}
