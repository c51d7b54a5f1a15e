use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use hbulk_hbase::{Client, Config, Durability, Scan};
use hbulk_test_support::{Cluster, Special};

use crate::writes::{assert_filled, filled, put};
use crate::{connect, java, new_table_name};

/// A row takes more than one reply, so each fault strikes inside a row. Faults are two rows apart, because the scanner
/// reads ahead.
const ROWS: usize = 12;
const COLUMNS: usize = 30;
const VALUE_BYTES: usize = 100_000;

#[test]
fn scans_and_writes_outlast_whatever_happens_to_their_regions() {
    let cluster = &Cluster::special(Special::Faults);
    a_scan_has_no_gap_or_repeat(cluster);
    writes_lose_nothing_unless_they_skip_the_log(cluster);
}

fn restart_both_servers(cluster: &Cluster) {
    ["regionserver1", "regionserver2"].into_iter().for_each(|server| cluster.restart(server));
}

fn a_scan_has_no_gap_or_repeat(cluster: &Cluster) {
    let (client, name) = (connect(cluster), new_table_name());
    java(cluster, &name, &format!("create T f + fill T f {ROWS} {COLUMNS} {VALUE_BYTES}"));

    let mut scanner = client.scan(&name, Scan::default());
    for row in 0..ROWS {
        for column in 0..COLUMNS {
            let cell = scanner.next().unwrap().unwrap();
            let expected = format!("r{row:05}q{column:05}");
            assert_eq!([cell.row(), cell.qualifier()].concat(), expected.as_bytes());
            assert!(cell.value().starts_with(expected.as_bytes()) && cell.value().len() == VALUE_BYTES);
        }
        match row {
            // The scanner's lease is three seconds.
            0 => thread::sleep(Duration::from_secs(5)),
            2 => drop(java(cluster, &name, "move T r")),
            4 => drop(java(cluster, &name, "split T r00009")),
            6 => drop(java(cluster, &name, "compact T + merge T r00009")),
            8 => restart_both_servers(cluster),
            _ => {}
        }
    }
    assert!(scanner.next().is_none());
}

fn writes_lose_nothing_unless_they_skip_the_log(cluster: &Cluster) {
    cluster.settle();
    // The one node given dies too.
    let bootstrap = vec![format!("localhost:{}", cluster.port("regionserver1"))];
    let client = Client::connect(Config { bootstrap, ..Config::new("", "etl") }).unwrap();
    let (name, other) = (new_table_name(), new_table_name());
    java(cluster, &name, &format!("create T f,VERSIONS=9 splits:r00050 + create {other} f"));
    let rows = thread::scope(|scope| {
        let (go_on, stop) = mpsc::channel::<()>();
        let (client, name) = (&client, &name);
        let writer = scope.spawn(move || {
            let mut rows = 0;
            while stop.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout) {
                let batch = [filled(0..1, 2, 20), filled(rows..rows + 10, 2, 20)].concat();
                client.mutate(name, &batch, Durability::Table).unwrap();
                rows += 10;
            }
            rows
        });
        java(cluster, name, "move T a + split T r00100 + move T z");
        client.mutate(&other, &[put("logged", "f", b"v")], Durability::Sync).unwrap();
        client.mutate(&other, &[put("skipped", "f", b"v")], Durability::Skip).unwrap();
        restart_both_servers(cluster);
        assert_eq!(java(cluster, &other, "scan T"), "logged\tf:q\t1\tPut\tv\n");
        drop(go_on);
        writer.join().unwrap()
    });
    assert_filled(cluster, &name, &format!("{rows} 2 20"));
}
