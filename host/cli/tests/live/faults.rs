//! Loads into two region servers while regions change, servers die and hbulk is killed.
//!
//! `HBULK_FAULT_ROUNDS` and `HBULK_FAULT_SEED` choose a longer or another run.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::thread;
use std::time::Duration;

use hbulk_test_support::Cluster;

use crate::support::running::Running;
use crate::support::{Workdir, digest, example, make_workload};

const RECORDS: u32 = 5000;
/// More than are called at once.
const REGIONS: u64 = 20;
const STEPS: [&str; 5] = ["written", "claimed", "called", "fenced", "finished"];
const FAULTS: [Fault; 6] = [Fault::Split, Fault::Server, Fault::NameNode, Fault::DataNode, Fault::Merge, Fault::Move];

#[derive(Clone, Copy, Debug)]
enum Fault {
    Split,
    Merge,
    Move,
    Server,
    DataNode,
    NameNode,
}

struct Dice {
    seed: u64,
    throws: u64,
}

impl Dice {
    fn below(&mut self, limit: u64) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.throws += 1;
        (self.seed, self.throws).hash(&mut hasher);
        hasher.finish() % limit
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }
}

/// One cluster serves both, as it is slow to start.
#[test]
fn loads_and_exports_outlast_faults() {
    let settings = [
        // The archive must keep every file that was ever loaded.
        "hbase.master.hfilecleaner.ttl=86400000",
        "hbase.client.scanner.timeout.period=3000",
        "hbase.server.thread.wakefrequency=500",
    ];
    let options = settings.iter().flat_map(|setting| ["--set", setting]);
    let cluster = Cluster::start(&options.chain(["--servers", "2", "--datanodes", "2", "--ha"]).collect::<Vec<_>>());
    crate::export_faults::no_gap_and_no_repeat(&cluster);
    files_wait_for_a_data_node_that_is_down(&cluster);
    no_cell_is_lost_and_no_file_is_loaded_twice(&cluster);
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
    let mut dice = Dice { seed: setting("HBULK_FAULT_SEED", 1), throws: 0 };
    let (dir, job) = (Workdir::on(cluster), example("bank/job.toml"));
    make_workload("bank", RECORDS, &dir.path("bank.csv"));
    dir.run(&format!("build {job} bank.csv --out out --offline --set table.splits=hex:{REGIONS}")).ok();
    let expected = format!("{}{}\n", digest(&dir.read("bank.csv")), 12 * RECORDS);

    for round in 0..setting("HBULK_FAULT_ROUNDS", 4) as usize {
        let (table, tracker) = (format!("round{round}"), dice.pick(&["DEFAULT", "DEFAULT", "FILE"]));
        let command =
            dice.pick(&[&format!("import {job} bank.csv --table {table}"), &format!("load out {table}")]).clone();
        println!("round {round}: {command}, with the {tracker} tracker");
        cluster.admin_line(&format!(
            "create {table} C1,VERSIONS=9 hex:{REGIONS} table:hbase.store.file-tracker.impl={tracker}"
        ));
        let faults = [Some(FAULTS[round % FAULTS.len()]), None, None];
        if !faults.into_iter().any(|fault| survives(cluster, &dir, &command, &table, fault, &mut dice)) {
            dir.run(&command).ok();
        }
        cluster.settle();
        assert_eq!(
            cluster.admin_line(&format!("digest {table} + loaded {table} + drop {table}")),
            expected,
            "round {round}"
        );
        assert_eq!(dir.run("status --json").ok().stdout, "[]\n", "round {round}");
    }
}

/// Freezes a run at some point, strikes, and then ends the run or lets it go on. Gives whether the load is done.
fn survives(
    cluster: &Cluster,
    dir: &Workdir,
    command: &str,
    table: &str,
    fault: Option<Fault>,
    dice: &mut Dice,
) -> bool {
    let mut running = Running::start(dir, command);
    // A fault is wasted on a load that has finished.
    let step = dice.pick(&STEPS[..STEPS.len() - usize::from(fault.is_some())]);
    let times = if ["written", "finished"].contains(&step) { 1 } else { 1 + dice.below(REGIONS - 5) };
    let delay = Duration::from_millis(dice.below(2) * dice.below(150));
    let signal = dice.pick(&["KILL", "KILL", "TERM", "CONT"]);
    println!("  {delay:?} after {times} times {step}: {fault:?}, then {signal}");
    if (0..times).all(|_| running.reaches(step)) {
        running.release();
        thread::sleep(delay);
    }
    running.signal("STOP");
    if let Some(fault) = fault {
        strike(cluster, table, fault, dice);
    }
    running.signal(signal);
    running.signal("CONT");
    let ran = running.wait();
    println!(
        "  ended with {:?}: {}",
        ran.status,
        ran.stderr.lines().find(|line| line.starts_with("error")).unwrap_or_default()
    );
    assert!(matches!(ran.status, None | Some(0 | 1 | 4)), "{}", ran.stderr);
    // An import that is repeated after it has left no trace is a new import.
    ran.status == Some(0) || (ran.stderr.contains("step: finished") && dir.run("status --json").ok().stdout == "[]\n")
}

fn strike(cluster: &Cluster, table: &str, fault: Fault, dice: &mut Dice) {
    // The last regions are called last.
    let last_start = format!("{:08x}", (REGIONS - 1) * ((1 << 32) / REGIONS));
    match fault {
        Fault::Split => drop(cluster.admin_line(&format!("split {table} f8 + split {table} {:02x}1", dice.below(240)))),
        Fault::Merge => drop(cluster.admin_line(&format!("merge {table} {last_start}"))),
        Fault::Move => drop(cluster.admin_line(&format!("move {table} f8"))),
        Fault::Server => cluster.restart(dice.pick(&["regionserver1", "regionserver2"])),
        Fault::DataNode => cluster.restart(dice.pick(&["datanode1", "datanode2"])),
        Fault::NameNode => cluster.failover(),
    }
}
