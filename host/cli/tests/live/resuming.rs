//! Loads that are interrupted, and runs that meet.

use hbulk_test_support::{Cluster, unique_name};

use crate::running::Running;
use crate::support::{Workdir, digest, example, make_workload};

/// So many regions take a while to load, and are not all called at once.
const REGIONS: usize = 40;
const RECORDS: u32 = 2000;

struct Scene {
    dir: Workdir,
    table: String,
    import: String,
    status: String,
}

impl Scene {
    fn new(table_settings: &str) -> Scene {
        let (cluster, table) = (Cluster::shared(), unique_name("resume"));
        let dir = Workdir::on(cluster);
        make_workload("bank", RECORDS, &dir.path("bank.csv"));
        cluster.admin_line(&format!("create {table} C1,VERSIONS=5 hex:{REGIONS} {table_settings}"));
        let import = format!("import {} bank.csv --table {table} --staging /tmp/{table}", example("bank/job.toml"));
        Scene { dir, import, status: format!("status --staging /tmp/{table}"), table }
    }

    fn interrupted(&self, step: &str, signal: &str) -> Running {
        let mut running = Running::start(&self.dir, &self.import);
        assert!(running.reaches(step), "{}", running.wait().stderr);
        running.signal(signal);
        running
    }

    fn assert_loaded_once(&self) {
        let Scene { dir, table, .. } = self;
        let seen = Cluster::shared().admin_line(&format!("digest {table} + loaded {table} + drop {table}"));
        assert_eq!(seen, format!("{}{}\n", digest(&dir.read("bank.csv")), 12 * RECORDS));
    }

    fn assert_nothing_is_left(&self) {
        assert_eq!(self.dir.run(&format!("{} --json", self.status)).ok().stdout, "[]\n");
        assert_eq!(Cluster::shared().dfs(&["-ls", &format!("/tmp/{}", self.table)]), "");
    }
}

#[test]
fn a_killed_import_is_listed_private_and_resumed_by_the_same_command() {
    let scene = Scene::new("table:hbase.store.file-tracker.impl=FILE");
    assert_eq!(scene.interrupted("called", "KILL").wait().status, None);
    let listing = Cluster::shared().dfs(&["-ls", "-R", &format!("/tmp/{}", scene.table)]);
    assert!(listing.lines().count() > 10 && listing.lines().all(|line| &line[7..9] == "--"), "{listing}");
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
    let status = scene.dir.run(&scene.status).ok().stdout;
    let finish = status.lines().find_map(|line| line.strip_prefix("  to finish: hbulk ")).unwrap();
    scene.dir.run(&format!("{finish} other")).ends(2, &["cannot go to other"]);
    scene.dir.run(finish).ok();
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
