use std::thread;

use hbulk_hbase::{Client, Durability, Error, FamilyDescriptor, RowMutation, Scan, TableDescriptor, TableName};
use hbulk_test_support::Cluster;

use crate::{connect, java, new_table_name};

pub fn put(row: &str, family: &str, value: &[u8]) -> RowMutation {
    let mut mutation = RowMutation::new(row.as_bytes());
    mutation.push(family.as_bytes(), b"q", 1, 4, None, value);
    mutation
}

/// The rows that Java's `fill` writes.
pub fn filled(rows: std::ops::Range<usize>, columns: usize, size: usize) -> Vec<RowMutation> {
    let row = |number| {
        let key = format!("r{number:05}");
        let mut mutation = RowMutation::new(key.as_bytes());
        for qualifier in (0..columns).map(|column| format!("q{column:05}")) {
            let mut value = format!("{key}{qualifier}").into_bytes();
            value.resize(size, 0);
            mutation.push(b"f", qualifier.as_bytes(), 1, 4, None, &value);
        }
        mutation
    };
    rows.map(row).collect()
}

/// Has Java fill a table of its own with `shape` (rows, columns and bytes), compares the two, and drops both.
#[track_caller]
pub fn assert_filled(cluster: &Cluster, name: &TableName, shape: &str) {
    let twin = new_table_name();
    let commands = format!("create {twin} f + fill {twin} f {shape} + digest {twin} + digest T + drop {twin} + drop T");
    let digests = java(cluster, name, &commands);
    let (expected, seen) = digests.trim().split_once('\n').unwrap();
    assert_eq!(seen, expected);
}

#[test]
fn java_sees_every_kind_of_cell_that_we_write() {
    check_every_kind_of_cell(Cluster::shared(), &connect(Cluster::shared()));
}

pub fn check_every_kind_of_cell(cluster: &Cluster, client: &Client) {
    let name = new_table_name();
    java(cluster, &name, "create T f,VERSIONS=5 g splits:c,m");
    let (mut mixed, mut mortal) = (RowMutation::new(b"x\xff"), RowMutation::new(b"d"));
    for (family, qualifier, timestamp, kind, value) in [
        ("f", "", 2, 14, ""),
        ("f", "a", 9, 4, "kept"),
        ("f", "a", 8, 8, ""),
        ("f", "a", 8, 4, "hidden"),
        ("g", "", 3, 10, ""),
        ("g", "", 4, 4, ""),
        ("g", "b", 5, 12, ""),
    ] {
        mixed.push(family.as_bytes(), qualifier.as_bytes(), timestamp, kind, None, value.as_bytes());
    }
    for (qualifier, ttl) in [("expired", Some(1)), ("lasting", Some(i64::MAX / 2)), ("old", Some(1)), ("plain", None)] {
        mortal.push(b"f", qualifier.as_bytes(), 6, 4, ttl, b"v");
    }
    let rows = [mixed, put("a", "f", b"first"), RowMutation::new(b"empty"), mortal];
    for durability in [Durability::Table, Durability::Skip, Durability::Async, Durability::Sync, Durability::Fsync] {
        client.mutate(&name, &rows[1..2], durability).unwrap();
    }
    client.mutate(&name, &rows, Durability::Table).unwrap();
    let first = "a\tf:q\t1\tPut\tfirst\n";
    let mortal = "d\tf:lasting\t6\tPut\tv\nd\tf:plain\t6\tPut\tv\n";
    let mixed = "f:\t2\tDeleteFamily\t|f:a\t9\tPut\tkept|f:a\t8\tDelete\t|f:a\t8\tPut\thidden|g:\t4\tPut\t\
                 |g:\t3\tDeleteFamilyVersion\t|g:b\t5\tDeleteColumn\t";
    let mixed: String = mixed.split('|').map(|cell| format!("x\\xFF\t{cell}\n")).collect();
    let visible = "x\\xFF\tf:a\t9\tPut\tkept\nx\\xFF\tg:\t4\tPut\t\n";
    let seen = java(cluster, &name, "scan T + scan T raw time:2,6 + scan T raw time:7,10 + split T b");
    let (plain, raw) = seen.split_at(seen.len().min(first.len() + mortal.len() + visible.len()));
    assert_eq!(plain, [first, mortal, visible].concat());
    assert_eq!(sorted(raw), sorted(&mixed));

    // The first region of this call is gone, and the server must still give the next one its own cells.
    let rows = ["a1", "b1", "e", "z"].map(|row| put(row, "g", row.as_bytes()));
    client.mutate(&name, &rows, Durability::Table).unwrap();
    let rows = [put("b2", "g", b"b2"), put("b3", "nope", b"")];
    let refused = client.mutate(&name, &rows, Durability::Table).unwrap_err();
    assert!(refused.is_exception("NoSuchColumnFamilyException"), "{refused}");
    assert!(refused.to_string().starts_with(&format!("cannot write row \"b3\" to table {name}")), "{refused}");
    let expected = ["a1", "b1", "b2", "e", "z"].map(|row| format!("{row}\tg:q\t1\tPut\t{row}\n")).concat();
    assert_eq!(java(cluster, &name, "scan T time:1,2 + disable T"), [first, &expected].concat());

    assert!(matches!(client.mutate(&name, &rows[..1], Durability::Table), Err(Error::TableDisabled(_))));
    java(cluster, &name, "drop T");
    assert!(matches!(client.mutate(&name, &rows[..1], Durability::Table), Err(Error::TableNotFound(_))));
}

fn sorted(lines: &str) -> Vec<&str> {
    let mut lines: Vec<_> = lines.lines().collect();
    lines.sort_unstable();
    lines
}

#[test]
fn threads_write_more_rows_and_wider_ones_than_one_call_takes() {
    let cluster = Cluster::shared();
    let (client, tall, wide) = (&connect(cluster), &new_table_name(), &new_table_name());
    java(cluster, tall, &format!("create T f splits:r07000,r19000 + create {wide} f"));
    thread::scope(|scope| {
        for rows in [0..12_000, 12_000..24_000] {
            scope.spawn(|| client.mutate(tall, &filled(rows, 2, 20), Durability::Table).unwrap());
        }
        client.mutate(wide, &filled(0..2, 100, 100_000), Durability::Table).unwrap();
    });
    assert_filled(cluster, tall, "24000 2 20");
    assert_filled(cluster, wide, "2 100 100000");
}

/// Requests and replies of megabytes, which end inside rows. Each client writes its share, and reads everything.
pub fn check_many_replies(cluster: &Cluster, clients: &[&Client]) {
    let name = new_table_name();
    let table = TableDescriptor::new(name.clone(), vec![FamilyDescriptor::new("f")]);
    assert!(clients[0].create_table(&table, &[b"r00005".into()]).unwrap());
    for (client, rows) in clients.iter().zip(filled(0..6, 15, 100_000).chunks(6 / clients.len())) {
        client.mutate(&name, rows, Durability::Table).unwrap();
    }
    let expected: Vec<_> = (0..6 * 15).map(|i| (format!("r{:05}q{:05}", i / 15, i % 15), 100_000)).collect();
    for client in clients {
        assert!(client.scan(&name, Scan::default()).next().unwrap().is_ok());
        let cells = client.scan(&name, Scan::default()).map(Result::unwrap);
        let seen: Vec<_> =
            cells.map(|cell| (cell.value()[..12].escape_ascii().to_string(), cell.value().len())).collect();
        assert_eq!(seen, expected);
    }
    assert_filled(cluster, &name, "6 15 100000");
}

#[test]
fn java_restores_our_snapshot() {
    check_snapshot(Cluster::shared(), &connect(Cluster::shared()));
}

pub fn check_snapshot(cluster: &Cluster, client: &Client) {
    let name = new_table_name();
    let snapshot = format!("{name}.before");
    java(cluster, &name, "create T f splits:m + put T a f:q 1 unflushed");
    client.snapshot(&name, &snapshot).unwrap();
    let taken = client.snapshot(&name, &snapshot).unwrap_err();
    assert!(taken.is_exception("SnapshotExistsException"), "{taken}");
    let missing = client.snapshot(&new_table_name(), &format!("{name}.other")).unwrap_err();
    assert!(missing.to_string().contains("exist"), "{missing}");

    let commands = format!("put T z f:q 1 later + snapshots T + restore T {snapshot} + scan T + files T");
    let seen = java(cluster, &name, &format!("{commands} + drop-snapshot {snapshot} + drop T"));
    assert_eq!(seen, format!("{snapshot}\na\tf:q\t1\tPut\tunflushed\n\tf\t1\t0\nm\tf\t0\t0\n"));
}
