//! Loads into two region servers while regions change, servers die and hbulk is killed.
//!
//! `HBULK_FAULT_ROUNDS` and `HBULK_FAULT_SEED` choose a longer or another run.

use std::thread;
use std::time::Duration;

use hbulk_test_support::{Cluster, Special};

use crate::dice::Dice;
use crate::strikes::{FAULTS, Fault, REGIONS, strike};
use crate::support::running::Running;
use crate::support::{Workdir, digest, example, make_workload};

const RECORDS: u32 = 5000;
const CELLS: u32 = 12 * RECORDS;
const STEPS: [&str; 5] = ["written", "claimed", "called", "fenced", "finished"];

/// One cluster serves both, as it is slow to start.
#[test]
fn loads_and_exports_outlast_faults() {
    let cluster = Cluster::special(Special::Faults);
    crate::export_faults::no_gap_and_no_repeat(&cluster);
    files_wait_for_a_data_node_that_is_down(&cluster);
    no_cell_is_lost_and_no_file_is_loaded_twice(&cluster);
}

#[test]
fn large_files_outlast_faults_of_hdfs() {
    crate::hdfs_faults::large_files_outlast_faults(&Cluster::special(Special::Faults));
}

/// Among so many files it is first in some pipelines and second in others, which fail at different steps.
fn files_wait_for_a_data_node_that_is_down(cluster: &Cluster) {
    let (dir, job) = (Workdir::on(cluster), example("bank/job.toml"));
    make_workload("bank", RECORDS, &dir.path("bank.csv"));
    cluster.restart("datanode1");
    dir.run(&format!("import {job} bank.csv --table patient --set table.splits=hex:{REGIONS} --threads 8")).ok();
    cluster.settle();
    assert_eq!(cluster.admin_line("digest patient + drop patient"), digest(&dir.read("bank.csv")));
}

fn no_cell_is_lost_and_no_file_is_loaded_twice(cluster: &Cluster) {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let mut dice = Dice::new(setting("HBULK_FAULT_SEED", 1));
    let rounds = setting("HBULK_FAULT_ROUNDS", FAULTS.len() as u64);
    let (dir, job) = (Workdir::on(cluster), example("bank/job.toml"));
    make_workload("bank", RECORDS, &dir.path("bank.csv"));
    dir.run(&format!("build {job} bank.csv --out out --offline --set table.splits=hex:{REGIONS}")).ok();

    for (number, fault) in (0..rounds).zip(FAULTS.into_iter().cycle()) {
        // A fault is wasted on a load that has finished.
        let moment = Moment::random(&STEPS[..STEPS.len() - 1], &mut dice);
        let mut has_struck = Round::new(cluster, &dir, &format!("round{number}"), &mut dice).play(fault, moment);
        if !has_struck {
            has_struck = Round::new(cluster, &dir, &format!("again{number}"), &mut dice).play(fault, Moment::EARLY);
        }
        assert!(has_struck, "round {number}: {fault:?} met no load that was under way");
    }
}

/// So long after a run has logged a step so many times.
#[derive(Clone, Copy, Debug)]
struct Moment {
    step: &'static str,
    times: u64,
    delay: Duration,
}

impl Moment {
    /// No machine is so fast that the load is over by then.
    const EARLY: Moment = Moment { step: "claimed", times: 1, delay: Duration::ZERO };

    fn random(steps: &[&'static str], dice: &mut Dice) -> Moment {
        let step = dice.pick(steps);
        let times = if ["written", "finished"].contains(&step) { 1 } else { 1 + dice.below(REGIONS - 5) };
        let delay = Duration::from_millis(dice.below(2) * dice.below(150));
        Moment { step, times, delay }
    }
}

/// One load into a new table.
struct Round<'a> {
    cluster: &'a Cluster,
    dir: &'a Workdir,
    table: &'a str,
    command: String,
    dice: &'a mut Dice,
}

impl<'a> Round<'a> {
    fn new(cluster: &'a Cluster, dir: &'a Workdir, table: &'a str, dice: &'a mut Dice) -> Round<'a> {
        let tracker = dice.pick(&["DEFAULT", "DEFAULT", "FILE"]);
        let import = format!("import {} bank.csv --table {table}", example("bank/job.toml"));
        let command = dice.pick(&[&import, &format!("load out {table}")]).clone();
        println!("{table}: {command}, with the {tracker} tracker");
        cluster.admin_line(&format!(
            "create {table} C1,VERSIONS=9 hex:{REGIONS} table:hbase.store.file-tracker.impl={tracker}"
        ));
        Round { cluster, dir, table, command, dice }
    }

    /// Gives whether the fault met a run that still had files to hand over.
    fn play(mut self, fault: Fault, moment: Moment) -> bool {
        let Round { cluster, dir, table, .. } = self;
        let running = self.frozen_at(moment);
        strike(cluster, table, fault, self.dice);
        let loaded: u32 = cluster.admin(&["loaded", table]).trim().parse().unwrap();
        let has_struck = running.is_frozen() && loaded < CELLS;
        println!("  {fault:?} with {loaded} of {CELLS} cells loaded");

        let mut is_done = self.end_or_thaw(running);
        for _ in 0..2 {
            if !is_done {
                let moment = Moment::random(&STEPS, self.dice);
                let running = self.frozen_at(moment);
                is_done = self.end_or_thaw(running);
            }
        }
        if !is_done {
            dir.run(&self.command).ok();
        }

        cluster.settle();
        let seen = cluster.admin_line(&format!("digest {table} + loaded {table} + drop {table}"));
        assert_eq!(seen, format!("{}{CELLS}\n", digest(&dir.read("bank.csv"))), "{table}");
        assert!(self.nothing_is_unfinished(), "{table}");
        has_struck
    }

    fn frozen_at(&self, moment: Moment) -> Running {
        println!("  frozen at {moment:?}");
        let mut running = Running::start(self.dir, &self.command);
        let has_reached = (0..moment.times).all(|_| running.reaches(moment.step));
        if has_reached && !moment.delay.is_zero() {
            running.release();
            thread::sleep(moment.delay);
        }
        running.signal("STOP");
        running
    }

    /// Gives whether the load is done.
    fn end_or_thaw(&mut self, running: Running) -> bool {
        let signal = self.dice.pick(&["KILL", "KILL", "TERM", "CONT"]);
        running.signal(signal);
        running.signal("CONT");
        let ran = running.wait();
        let error = ran.stderr.lines().find(|line| line.starts_with("error")).unwrap_or_default();
        println!("  after {signal} it ended with {:?}: {error}", ran.status);
        assert!(matches!(ran.status, None | Some(0 | 1 | 4)), "{}", ran.stderr);
        // An import that is repeated after it has left no trace is a new import.
        ran.status == Some(0) || (ran.stderr.contains("step: finished") && self.nothing_is_unfinished())
    }

    fn nothing_is_unfinished(&self) -> bool {
        self.dir.run("status --json").ok().stdout == "[]\n"
    }
}
