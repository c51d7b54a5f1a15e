//! Loads that are interrupted, and runs that meet.

use std::fs;

use hbulk_test_support::{Cluster, unique_name};

use crate::loading::CELLS;
use crate::support::running::Running;
use crate::support::service::eventually;
use crate::support::{Workdir, digest, example, make_workload, sample};

/// So many regions take a while to load, and are not all called at once.
const REGIONS: usize = 40;
const RECORDS: u32 = 2000;

pub struct Scene {
    pub dir: Workdir,
    pub table: String,
    pub import: String,
    pub status: String,
}

impl Scene {
    pub fn new(table_settings: &str) -> Scene {
        let (cluster, table) = (Cluster::shared(), unique_name("resume"));
        let dir = Workdir::on(cluster);
        make_workload("bank", RECORDS, &dir.path("bank.csv"));
        cluster.admin_line(&format!("create {table} C1,VERSIONS=5 hex:{REGIONS} {table_settings}"));
        let import = format!("import {} bank.csv --table {table} --staging /tmp/{table}", example("bank/job.toml"));
        Scene { dir, import, status: format!("status --staging /tmp/{table}"), table }
    }

    pub fn interrupted(&self, step: &str, signal: &str) -> Running {
        let mut running = Running::start(&self.dir, &self.import);
        assert!(running.reaches(step), "{}", running.wait().stderr);
        running.signal(signal);
        running
    }

    /// The one that `status` prints.
    pub fn finishing_command(&self) -> String {
        let status = self.dir.run(&self.status).ok().stdout;
        status.lines().find_map(|line| line.strip_prefix("  to finish: hbulk ")).unwrap().to_owned()
    }

    pub fn assert_loaded_once(&self) {
        let Scene { dir, table, .. } = self;
        let seen = Cluster::shared().admin_line(&format!("digest {table} + loaded {table} + drop {table}"));
        assert_eq!(seen, format!("{}{}\n", digest(&dir.read("bank.csv")), 12 * RECORDS));
    }

    pub fn assert_nothing_is_left(&self) {
        assert_eq!(self.dir.run(&format!("{} --json", self.status)).ok().stdout, "[]\n");
        assert_eq!(Cluster::shared().dfs(&["-ls", &format!("/tmp/{}", self.table)]), "");
    }
}

#[test]
fn a_killed_import_is_listed_private_and_resumed_by_the_same_command() {
    let scene = Scene::new("table:hbase.store.file-tracker.impl=FILE");
    assert_eq!(scene.interrupted("called", "KILL").wait().status, None);
    let listing = Cluster::shared().dfs(&["-ls", "-R", &format!("/tmp/{}", scene.table)]);
    let (closed, readable): (Vec<_>, Vec<_>) = listing.lines().partition(|line| &line[7..9] == "--");
    assert!(closed.len() > 10, "{listing}");
    // A claimed file has the readers that it will have in the store, and its directory keeps them out.
    for path in readable.iter().map(|line| line.rsplit(' ').next().unwrap()) {
        let parent = path.rsplit_once('/').unwrap().0;
        assert!(closed.iter().any(|line| line.ends_with(parent) && &line[7..10] == "---"), "{listing}");
    }
    let status = scene.dir.run(&scene.status).ok().stdout;
    assert!(status.contains(&format!("of {REGIONS} files loaded; stopped at")), "{status}");

    scene
        .dir
        .run(&format!("{} --verify", scene.import))
        .ends(0, &["went on with an unfinished load", "verified 24,000"]);
    scene.assert_loaded_once();
    scene.assert_nothing_is_left();
}

#[test]
fn signals_stop_a_load_and_the_command_that_status_prints_finishes_it() {
    let scene = Scene::new("");
    scene.interrupted("called", "INT").wait().ends(4, &["cancelled", "to load the rest", "the table is partly loaded"]);
    let finish = scene.finishing_command();
    scene.dir.run(&format!("{finish} other")).ends(2, &["cannot go to other"]);
    scene.dir.run(&finish).ok();
    scene.assert_loaded_once();
    scene.assert_nothing_is_left();
}

#[test]
fn two_runs_exclude_each_other() {
    let scene = Scene::new("");
    let first = scene.interrupted("written", "STOP");
    assert!(scene.dir.run(&scene.status).ok().stdout.contains("running as process"));
    let mut second = Running::start(&scene.dir, &scene.import);
    assert!(second.reaches("found the load held"));
    first.signal("CONT");
    second.wait().ends(1, &["another run, process"]);
    first.wait().ok();
    scene.assert_loaded_once();
    scene.assert_nothing_is_left();
}

#[test]
fn a_run_that_was_taken_for_dead_loads_nothing_twice() {
    let scene = Scene::new("");
    let frozen = scene.interrupted("claimed", "STOP");
    let mut heir = Running::start(&scene.dir, &scene.import);
    assert!(heir.reaches("claimed"));
    frozen.signal("CONT");
    assert_ne!(frozen.wait().status, Some(0));
    heir.wait().ends(0, &["went on with an unfinished load"]);
    scene.assert_loaded_once();
}

#[test]
fn a_run_that_waited_for_another_does_not_repeat_what_that_has_finished() {
    let scene = Scene::new("");
    let first = scene.interrupted("written", "STOP");
    let mut second = Running::start(&scene.dir, &scene.import);
    assert!(second.reaches("found the load held"));
    second.signal("STOP");
    first.signal("CONT");
    first.wait().ok();
    second.signal("CONT");
    second.wait().ends(1, &["another run, process", "has just ended"]);
    scene.assert_loaded_once();
    scene.assert_nothing_is_left();
}

#[test]
fn a_run_that_slept_through_its_whole_import_leaves_nothing() {
    let scene = Scene::new("");
    // It waits for the reader of its rejects, with the load in hand and no record mapped.
    let sleeper = Running::start(scene.dir.fifo("bad"), &format!("{} --rejects bad", scene.import));
    eventually(|| scene.dir.run(&scene.status).ok().stdout.contains("running as").then_some(()));
    sleeper.signal("STOP");
    scene.dir.run(&scene.import).ok();
    sleeper.signal("CONT");
    fs::read(scene.dir.path("bad")).unwrap();
    sleeper.wait().ends(1, &["another run has taken over this load"]);
    scene.assert_loaded_once();
    scene.assert_nothing_is_left();
}

/// Its manifest has no witnesses, and its marks name no opening.
#[test]
fn an_unfinished_load_of_the_first_release_is_finished_unless_the_table_has_lost_it() {
    let (cluster, table) = (Cluster::shared(), unique_name("released"));
    let dir = Workdir::on(cluster);
    let manifest = String::from_utf8(sample("unfinished-0.1.0/_manifest.json")).unwrap().replace("TABLE", &table);
    let files: serde_json::Value = serde_json::from_str(&manifest).unwrap();
    let [taken, waiting] = [0, 1].map(|index| files["files"][index]["name"].as_str().unwrap());
    dir.write("load/idle@@0/_manifest.json", &manifest);
    dir.write(&format!("load/idle@@0/d/{waiting}"), sample(&format!("unfinished-0.1.0/{waiting}")));
    fs::create_dir_all(dir.path(&format!("load/idle@@0/_loaded/{taken}"))).unwrap();
    cluster.dfs(&["-mkdir", &format!("/tmp/{table}")]);
    cluster.dfs(&["-put", dir.path("load").to_str().unwrap(), &format!("/tmp/{table}/{table}-0")]);
    cluster.admin_line(&format!("create {table} d splits:m"));

    let load = format!("load hdfs:///tmp/{table}/{table}-0");
    dir.run(&load).ends(4, &["lacks a cell that was loaded, in row a"]);
    cluster.admin_line(&format!("put {table} a d:v 1000 1"));
    dir.run(&load).ends(0, &["of which 1 file had been handed over"]);
    assert_eq!(cluster.admin(&["scan", &table]), CELLS);
}
