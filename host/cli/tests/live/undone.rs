//! Tables that lose what was loaded, before or while the same load runs again.

use hbulk_test_support::{Cluster, unique_name};

use crate::resuming::Scene;
use crate::support::running::Running;
use crate::support::{PLAIN_JOB, Workdir, digest, example};

fn cells(rows: &str) -> String {
    let cell = |row: &str| format!("{}\td:v\t1000\tPut\t{}\n", &row[..1], &row[2..]);
    rows.split(' ').map(cell).collect()
}

/// Builds a directory of each name, from rows like `a,1`.
fn with_builds(builds: &[(&str, &str)]) -> Workdir {
    let dir = Workdir::on(Cluster::shared());
    for (name, rows) in builds {
        dir.write("job.toml", PLAIN_JOB).write("in.csv", format!("id,v\n{}\n", rows.replace(' ', "\n")));
        dir.run(&format!("build job.toml --offline --timestamp 1000 --out {name}")).ok();
    }
    dir
}

#[test]
fn a_finished_load_is_repeated_if_the_table_lacks_any_of_its_cells() {
    let (cluster, table) = (Cluster::shared(), unique_name("again"));
    let dir = with_builds(&[("day1", "a,1 c,1 e,1"), ("day2", "b,2 d,2"), ("mended", "a,1 c,9 e,1")]);
    let load = |name: &str| dir.run(&format!("load {name} {table}")).ok().stderr;
    load("day1");
    load("day2");
    load("mended");
    for undo in [format!("drop {table}"), format!("truncate {table} + put {table} cc d:v 1 x + delete {table} cc d 1")]
    {
        cluster.admin_line(&undo);
        let notes = ["day1", "day2", "mended"].map(load);
        assert_eq!(cluster.admin(&["scan", &table]), cells("a,1 b,2 c,9 d,2 e,1"), "after {undo}");
        assert!(notes.iter().all(|note| note.contains("these files were loaded before, but")), "{notes:?}");
    }

    // What later writes have replaced is not lacking.
    cluster.admin_line(&format!("put {table} b d:v 2000 newer + compact {table} + delete {table} d d 2000"));
    assert!(load("day2").contains("already has these files"));
}

/// Leaves an import that has stopped with some of its files loaded. Gives what it printed.
fn stop_half_way(scene: &Scene) -> String {
    scene.interrupted("claimed", "INT").wait().ends(4, &["the table is partly loaded"]).stderr
}

fn assert_whole(scene: &Scene) {
    assert_eq!(Cluster::shared().admin(&["digest", &scene.table]), digest(&scene.dir.read("bank.csv")));
    assert_eq!(scene.dir.run(&format!("{} --json", scene.status)).ok().stdout, "[]\n");
}

#[test]
fn an_unfinished_import_starts_over_if_the_table_has_lost_its_files() {
    for undo in ["truncate T", "drop T + create T C1 hex:40", "drop T", "drop-family T C1 + add-family T C1"] {
        let scene = Scene::new("other");
        stop_half_way(&scene);
        Cluster::shared().admin_line(&undo.replace(" T", &format!(" {}", scene.table)));
        scene.dir.run(&scene.finishing_command()).ends(4, &["run the command that began this load again"]);
        scene.dir.run(&scene.import).ends(0, &["an unfinished load was started over"]);
        assert_whole(&scene);
    }
}

#[test]
fn an_unfinished_load_of_built_files_starts_over_too() {
    let mut scene = Scene::new("");
    scene.dir.run(&format!("build {} bank.csv --table {} --out out", example("bank/job.toml"), scene.table)).ok();
    scene.import = format!("load out --staging /tmp/{}", scene.table);
    stop_half_way(&scene);
    Cluster::shared().admin(&["truncate", &scene.table]);
    scene.dir.run(&scene.import).ends(0, &["an unfinished load was started over"]);
    assert_whole(&scene);
}

/// The table has every key of the import, and lacks only one value, which is in the first region to be loaded.
fn nearly_loaded() -> Scene {
    let mut scene = Scene::new("");
    scene.import += " --timestamp 1000";
    let right = scene.dir.read("bank.csv");
    let mut lines: Vec<_> = right.lines().collect();
    lines.sort_unstable();
    scene.dir.write("bank.csv", right.replace(lines[3], &format!("{}0", lines[3])));
    scene.dir.run(&scene.import).ok();
    scene.dir.write("bank.csv", &right);
    scene
}

#[test]
fn a_restored_snapshot_is_noticed_however_little_it_differs() {
    let mut scene = nearly_loaded();
    scene.import += " --snapshot";
    let printed = stop_half_way(&scene);
    let snapshot = printed.split_once("restore_snapshot '").unwrap().1.split_once('\'').unwrap().0;
    Cluster::shared().admin(&["restore", &scene.table, snapshot]);
    scene.dir.run(&scene.finishing_command()).ends(4, &["must be compared with the input"]);
    scene.dir.run(&scene.import).ends(0, &["an unfinished load was started over"]);
    assert_whole(&scene);
}

#[test]
fn a_snapshot_that_is_restored_during_a_load_fails_it() {
    let scene = nearly_loaded();
    Cluster::shared().admin(&["snapshot", &scene.table, &scene.table]);
    let mut running = Running::start(&scene.dir, &scene.import);
    assert!(running.reaches("fenced"));
    running.signal("STOP");
    Cluster::shared().admin(&["restore", &scene.table, &scene.table]);
    running.signal("CONT");
    running.wait().ends(4, &["must be compared with the input"]);
    scene.dir.run(&scene.import).ok();
    assert_whole(&scene);
}

#[test]
fn a_load_that_is_dated_by_the_clock_needs_no_input_after_the_table_was_disabled() {
    let scene = Scene::new("");
    stop_half_way(&scene);
    Cluster::shared().admin_line(&format!("disable {0} + enable {0}", scene.table));
    scene.dir.run(&scene.finishing_command()).ends(0, &["went on with an unfinished load"]);
    scene.assert_loaded_once();
}

#[test]
fn regions_that_were_only_closed_get_no_file_twice() {
    let mut scene = Scene::new("");
    scene.import += " --timestamp 1000";
    stop_half_way(&scene);
    Cluster::shared().admin_line(&format!("disable {0} + enable {0}", scene.table));
    scene.dir.run(&scene.import).ends(0, &["went on with an unfinished load"]);
    scene.assert_loaded_once();
}

#[test]
fn cells_that_have_expired_are_not_lost() {
    let mut scene = Scene::new("");
    scene.import += " --timestamp 1000 --set map.ttl=5";
    stop_half_way(&scene);
    Cluster::shared().admin_line(&format!("disable {0} + enable {0}", scene.table));
    scene.dir.run(&scene.import).ends(0, &["went on with an unfinished load"]);
}

#[test]
fn a_table_that_is_truncated_during_a_load_fails_it() {
    let scene = Scene::new("");
    let mut running = Running::start(&scene.dir, &scene.import);
    assert!(running.reaches("fenced"));
    running.signal("STOP");
    Cluster::shared().admin(&["truncate", &scene.table]);
    running.signal("CONT");
    running.wait().ends(4, &["lacks a cell that was loaded", "truncated or restored"]);
    scene.dir.run(&scene.import).ends(0, &["started over"]);
    assert_whole(&scene);
}

/// Each version of HBase keeps the state of tables and regions in its own way.
pub fn truncating_is_noticed(cluster: &Cluster) {
    let (dir, table) = (Workdir::on(cluster), unique_name("emptied"));
    let rows: String =
        (0..400).map(|number| format!("{:02x}{number},{}\n", number % 256, "v".repeat(10_000))).collect();
    dir.write("job.toml", PLAIN_JOB).write("in.csv", format!("id,v\n{rows}"));
    let import = format!("import job.toml --table {table} --set table.splits=hex:40");
    let mut running = Running::start(&dir, &import);
    assert!(running.reaches("claimed"));
    running.signal("INT");
    running.wait().ends(4, &[]);
    cluster.admin(&["truncate", &table]);
    dir.run(&import).ends(0, &["started over"]);
    assert!(cluster.admin(&["digest", &table]).starts_with("rows=400 "));

    let export = format!("export {table} --out exports/out --overwrite --threads 1");
    dir.run(&export).ends(0, &["400 in 400 rows"]);
    let good = crate::exporting::exported(&dir, "exports/out");
    let running = crate::export_faults::half_way(&dir, &format!("{export} --rate 1MB"));
    cluster.admin(&["truncate", &table]);
    running.signal("CONT");
    running.wait().ends(1, &["was truncated, restored, dropped or disabled while it was read", "nothing was exported"]);
    assert!(crate::exporting::exported(&dir, "exports/out") == good);
}

#[test]
fn truncating_fails_an_export_and_restarts_an_import() {
    truncating_is_noticed(Cluster::shared());
}

/// Puts rows of 10 kB in a new table with two regions. Gives the command that did.
fn filled_by_puts(dir: &Workdir, table: &str, rows: u32) -> String {
    let rows: String = (0..rows).map(|number| format!("{number:04},{}\n", "v".repeat(10_000))).collect();
    dir.write("job.toml", PLAIN_JOB).write("in.csv", format!("id,v\n{rows}"));
    Cluster::shared().admin_line(&format!("create {table} d other splits:1000"));
    let import = format!("import job.toml --table {table} --mode put --threads 1");
    dir.run(&import).ok();
    import
}

#[test]
fn a_family_that_is_deleted_and_added_again_fails_an_export() {
    let (cluster, table) = (Cluster::shared(), unique_name("renewed"));
    let dir = Workdir::on(cluster);
    filled_by_puts(&dir, &table, 2000);
    let export_around = |change: &str| {
        let export = format!("export {table} --out exports/out --overwrite --threads 1 --rate 8MB");
        let running = crate::export_faults::half_way(&dir, &export);
        cluster.admin_line(&change.replace(" T ", &format!(" {table} ")));
        running.signal("CONT");
        running.wait()
    };
    export_around("delete T 0000 d 4000000000000 + add-family T third").ends(0, &["2,000 in 2,000 rows"]);
    let good = crate::exporting::exported(&dir, "exports/out");
    export_around("drop-family T d + add-family T d").ends(1, &["family d was deleted", "nothing was exported"]);
    assert!(crate::exporting::exported(&dir, "exports/out") == good);
}

#[test]
fn puts_fail_if_the_table_loses_those_that_were_sent() {
    let (cluster, table) = (Cluster::shared(), unique_name("unput"));
    let dir = Workdir::on(cluster);
    let import = filled_by_puts(&dir, &table, 8000);
    for (undo, cause) in [("drop-family T d + add-family T d", "family d was deleted"), ("truncate T", "was truncated")]
    {
        let mut running = Running::start(&dir, &import);
        assert!(running.reaches("sent"));
        running.signal("STOP");
        cluster.admin_line(&undo.replace(" T", &format!(" {table}")));
        running.signal("CONT");
        running.wait().ends(4, &[cause]);
    }
}
