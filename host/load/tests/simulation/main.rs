//! Runs loads in memory, against fake region servers and a fake clock, and strikes them with faults.
//!
//! A `history` says which command a user runs and which faults strike at which step. A step is a call to the file system
//! or to a server. The `world` runs one thread at a time, so a seed always gives the same history. `judge` has the rules.
//!
//! `HBULK_SEED=N` runs one history and prints its steps. `HBULK_HISTORIES=N` runs more than the usual ten thousand.

mod commands;
mod data;
mod hbase;
mod history;
mod judge;
mod process;
mod world;

use std::collections::BTreeMap;

use hbulk_base::try_map;
use history::{CallFault, Fault, Habits, History};
use judge::{Verdict, play};

const HISTORIES: u64 = 10_000;

fn number_in(variable: &str) -> Option<u64> {
    std::env::var(variable).ok().map(|text| text.parse().expect("a number"))
}

/// Gives how often each thing happened, so that a test can tell that its histories reach what they are meant to.
fn play_all(histories: &[History]) -> BTreeMap<&'static str, u64> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let verdicts = try_map(threads, histories, |history, _| Ok(play(history, false))).unwrap();
    let broken: Vec<_> = histories.iter().zip(&verdicts).filter(|(_, verdict)| verdict.broken_rule.is_some()).collect();
    if let Some((history, _)) = broken.first() {
        let Verdict { broken_rule, log, .. } = play(history, true);
        let (count, total) = (broken.len(), histories.len());
        let seeds: Vec<_> = broken.iter().take(10).map(|(history, _)| history.seed).collect();
        println!("{}\n{history:?}", log.join("\n"));
        panic!("{count} of {total} histories break a rule, first those of the seeds {seeds:?}: {broken_rule:?}");
    }
    let mut seen = BTreeMap::new();
    for event in verdicts.iter().flat_map(|verdict| &verdict.events) {
        *seen.entry(*event).or_default() += 1;
    }
    seen
}

#[test]
fn every_step_outlasts_each_fault() {
    let mut histories = Vec::new();
    for clean in History::without_faults() {
        for step in 0..play(&clean, false).steps {
            for fault in Fault::ALL {
                histories.push(History { faults: vec![(step, fault)], ..clean.clone() });
            }
        }
    }
    let seen = play_all(&histories);
    println!("{} histories: {seen:#?}", histories.len());
    assert!(["exit 0", "exit 1", "exit 4"].iter().all(|exit| seen[exit] > 100), "{seen:#?}");
}

#[test]
fn seeded_histories_keep_the_rules() {
    if let Some(seed) = number_in("HBULK_SEED") {
        let Verdict { broken_rule, log, .. } = play(&History::of_seed(seed), true);
        println!("{}", log.join("\n"));
        return assert_eq!(broken_rule, None);
    }
    let histories: Vec<_> = (0..number_in("HBULK_HISTORIES").unwrap_or(HISTORIES)).map(History::of_seed).collect();
    let seen = play_all(&histories);
    println!("{} histories: {seen:#?}", histories.len());
    let outcomes = ["exit 0", "exit 1", "exit 4", "busy", "already loaded", "started over", "cut again", "taken over"];
    let calls = ["late call", "file lost from the list", "gave up on a closed region"];
    for event in Fault::ALL.map(Fault::name).into_iter().chain(outcomes).chain(calls) {
        assert!(seen.get(event).is_some_and(|&count| count >= 50), "{event} is too rare: {seen:#?}");
    }
}

#[test]
fn seeded_histories_with_many_restores_keep_the_rules() {
    // In these, a restore falls between two questions to the table, or brings back what was loaded before a new start.
    let rare = [6796, 7293, 7886, 11732, 13828, 19753];
    let seeds = (0..number_in("HBULK_HISTORIES").unwrap_or(HISTORIES) / 10).chain(rare);
    let seen = play_all(&seeds.map(History::with_many_restores).collect::<Vec<_>>());
    assert!(seen["started over"] >= 20, "{seen:#?}");
}

#[test]
fn servers_that_copy_or_demand_a_token_keep_the_rules() {
    let count = number_in("HBULK_HISTORIES").unwrap_or(HISTORIES) / 10;
    for (copy, demand_a_token) in [(true, false), (false, true), (true, true)] {
        let history = |seed| History { servers: Habits { copy, demand_a_token }, ..History::of_seed(seed) };
        let seen = play_all(&(0..count).map(history).collect::<Vec<_>>());
        assert!(["exit 0", "exit 1", "exit 4", "taken over"].iter().all(|event| seen[event] >= 20), "{seen:#?}");
    }
}

/// A call with a token gets the same answer for a busy region as for a hopeless file.
#[test]
fn refusals_without_a_reason_get_a_loads_whole_patience() {
    let servers = Habits { copy: false, demand_a_token: true };
    let refused = |times| {
        let calls = vec![CallFault::Refuse; times];
        play_all(&[History { servers, calls, ..History::without_faults().remove(0) }])
    };
    // These last longer than ten seconds, and even with the longest sleeps less than three minutes.
    assert_eq!(refused(8).into_keys().collect::<Vec<_>>(), ["exit 0"]);
    assert!(refused(200).contains_key("exit 1"));
}

#[test]
fn a_seed_gives_the_same_history_every_time() {
    for seed in 0..100 {
        let [first, second] = [(); 2].map(|()| play(&History::of_seed(seed), true).log);
        assert!(first == second, "seed {seed}");
    }
}
