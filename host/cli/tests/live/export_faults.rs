//! Exports that are frozen half-way, while something happens to their regions.

use std::time::Duration;
use std::{fs, thread};

use hbulk_test_support::Cluster;

use crate::exporting::exported;
use crate::support::Workdir;
use crate::support::running::Running;

const ROWS: usize = 8;
const COLUMNS: usize = 50;
const VALUE_BYTES: usize = 20_000;
/// It also makes each reply smaller than a row.
const EXPORT: &str = "export wide --out exports/out --overwrite --threads 2 --rate 4MB";

/// The cluster has two servers, whose scanners expire after three seconds.
pub fn no_gap_and_no_repeat(cluster: &Cluster) {
    cluster
        .admin_line(&format!("create wide f splits:r00004 + fill wide f {ROWS} {COLUMNS} {VALUE_BYTES} + flush wide"));
    let line = |cell: usize| {
        let (row, qualifier) = (format!("r{:05}", cell / COLUMNS), format!("q{:05}", cell % COLUMNS));
        format!("{row}|f|{qualifier}|{row}{qualifier}{}|1\n", "\0".repeat(VALUE_BYTES - 12))
    };
    let (dir, expected) = (Workdir::on(cluster), (0..ROWS * COLUMNS).map(line).collect::<String>());
    let faults: [(&str, &dyn Fn()); 5] = [
        ("expiry", &|| thread::sleep(Duration::from_secs(5))),
        ("move", &|| drop(cluster.admin_line("move wide a + move wide z"))),
        ("merge", &|| drop(cluster.admin_line("merge wide r00004 + compact wide"))),
        ("split", &|| drop(cluster.admin_line("split wide r00005"))),
        ("dead servers", &|| ["regionserver1", "regionserver2"].into_iter().for_each(|name| cluster.restart(name))),
    ];
    for (name, strike) in faults {
        let running = half_way(&dir, EXPORT);
        strike();
        running.signal("CONT");
        running.wait().ok();
        assert!(exported(&dir, "exports/out").1 == expected, "after {name}");
    }
    cluster.settle();

    let running = half_way(&dir, EXPORT);
    ["TERM", "CONT"].into_iter().for_each(|signal| running.signal(signal));
    running.wait().ends(1, &["cancelled"]);
    assert_eq!(exported(&dir, "exports").0, ["out"]);
    assert!(exported(&dir, "exports/out").1 == expected);
}

/// Freezes an export to `exports/out` once it has written something.
pub fn half_way(dir: &Workdir, export: &str) -> Running {
    let running = Running::start(dir, export);
    let drafts = || {
        let all = fs::read_dir(dir.path("exports")).into_iter().flatten().flatten();
        all.filter(|entry| entry.file_name() != "out").map(|entry| entry.path().join("part-00000.txt"))
    };
    let has_begun = || drafts().any(|part| part.metadata().is_ok_and(|part| part.len() > 0));
    let mut naps = (0..6000).map(|_| thread::sleep(Duration::from_millis(10)));
    assert!(naps.any(|()| has_begun()), "it did not begin");
    running.signal("STOP");
    assert!(has_begun(), "it has ended already");
    running
}
