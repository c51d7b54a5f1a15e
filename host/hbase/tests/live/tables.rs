use hbulk_hbase::{Client, Config, Error, FamilyDescriptor, Rows, Scan, TableDescriptor, TableName};
use hbulk_test_support::{Cluster, unique_name};

use crate::{connect, java, new_table_name, regions};

fn ranges(client: &Client, table: &TableName) -> Vec<String> {
    let regions = regions(client, table);
    regions.iter().map(|region| format!("{}..{}", region.start.escape_ascii(), region.end.escape_ascii())).collect()
}

#[test]
fn java_sees_the_table_that_we_create() {
    check_creating(Cluster::shared(), &connect(Cluster::shared()));
}

pub fn check_creating(cluster: &Cluster, client: &Client) {
    let namespace = unique_name("client");
    let name: TableName = format!("{namespace}:client_t").parse().unwrap();
    let compressed = FamilyDescriptor::new("C1").with("COMPRESSION", "GZ").with("VERSIONS", "3");
    let mut table = TableDescriptor::new(name.clone(), vec![compressed, FamilyDescriptor::new("plain")]);
    table.attributes.insert("MAX_FILESIZE".into(), "123456789".into());

    assert_eq!(client.describe(&name).unwrap(), None);
    assert!(client.create_table(&table, &[b"\0".into(), b"m,".into(), b"\xff".into()]).unwrap());
    assert_eq!(ranges(client, &name), [r"..\x00", r"\x00..m,", r"m,..\xff", r"\xff.."]);
    assert!(!client.create_table(&table, &[]).unwrap());

    let seen = java(cluster, &name, &format!("regions T + describe T + drop T + drop-namespace {namespace}"));
    let lines: Vec<_> = seen.lines().collect();
    assert_eq!(lines[..4], ["", r"\x00", "m,", r"\xFF"]);
    for attribute in ["\tMAX_FILESIZE=123456789", "C1\tCOMPRESSION=GZ", "C1\tVERSIONS=3", "plain\tVERSIONS=1"] {
        assert!(lines.contains(&attribute), "{attribute} is not in\n{seen}");
    }
}

#[test]
fn we_follow_a_table_that_java_creates_splits_disables_and_drops() {
    check_following(Cluster::shared(), &connect(Cluster::shared()));
}

pub fn check_following(cluster: &Cluster, client: &Client) {
    let name = new_table_name();
    // The second table's rows come right after ours in meta.
    java(cluster, &name, &format!("create T a,COMPRESSION=GZ,BLOCKSIZE=8192 b,TTL=60 hex:3 + create {name}-2 a"));
    let table = client.describe(&name).unwrap().unwrap();
    let setting = |family: &str, key| table.family(family.as_bytes()).unwrap().get(key);
    assert_eq!(table.families.len(), 2);
    assert_eq!([setting("a", "COMPRESSION"), setting("a", "BLOCKSIZE")], [Some("GZ"), Some("8192")]);
    assert_eq!([setting("b", "TTL"), setting("b", "ENCRYPTION")], [Some("60"), None]);
    assert!(client.is_enabled(&name).unwrap());
    assert_eq!(ranges(client, &name), ["..55555555", "55555555..aaaaaaaa", "aaaaaaaa.."]);

    java(cluster, &name, "put T 6 a:q 1 v 8 a:q 1 v + split T 7");
    assert_eq!(ranges(client, &name), ["..55555555", "55555555..7", "7..aaaaaaaa", "aaaaaaaa.."]);

    assert_eq!(java(cluster, &name, "disable T + exists T"), "true\n");
    assert!(!client.is_enabled(&name).unwrap());
    assert!(matches!(client.regions(&name, &Rows::ALL), Err(Error::TableDisabled(_))));

    assert_eq!(java(cluster, &name, &format!("drop T + drop {name}-2 + exists T")), "false\n");
    assert_eq!(client.describe(&name).unwrap(), None);
    assert!(matches!(client.is_enabled(&name), Err(Error::TableNotFound(_))));
    assert!(matches!(client.scan(&name, Scan::default()).next(), Some(Err(Error::TableNotFound(_)))));
}

#[test]
fn a_wrong_parent_node_is_named() {
    let config = Config { znode_parent: "/elsewhere".into(), ..Config::new(Cluster::shared().zookeeper(), "etl") };
    let error = Client::connect(config).unwrap_err();
    assert!(matches!(&error, Error::WrongParentNode { parent, .. } if parent == "/elsewhere"), "{error}");
}

#[test]
fn a_lookup_gives_just_the_regions_of_its_rows_whatever_their_keys() {
    let (cluster, name) = (Cluster::shared(), new_table_name());
    let client = connect(cluster);
    // In meta, commas divide a region's name, and these two tables are its neighbours.
    let neighbours = [format!("{name}-"), format!("{name}0")];
    java(cluster, &name, &format!("create {} f + create {} f", neighbours[0], neighbours[1]));
    java(cluster, &name, r"create T f splits:\x00,a,a\x2C,a\x2C9,a\x2C:,\xFF + put T b f:q 1 x y f:q 1 x + split T m");
    let starts: [&[u8]; 8] = [b"", b"\0", b"a", b"a,", b"a,9", b"a,:", b"m", b"\xFF"];
    let longest = vec![b'a'; 32_767];
    let others: [&[u8]; 6] = [b"\0\0", b",", b"a,5", b"a,,", b"\xFF\xFF", &longest];
    let keys = [&starts[..], &others].concat();

    for &start in &keys {
        for &stop in keys.iter().filter(|&&stop| stop.is_empty() || start < stop) {
            let first = starts.iter().rposition(|&own| own <= start).unwrap();
            let expected = starts[first..].iter().filter(|&&own| stop.is_empty() || own < stop);
            let found = client.regions(&name, &Rows { start: start.to_vec(), stop: stop.to_vec() }).unwrap();
            assert!(found.iter().map(|region| &region.rows.start).eq(expected), "{start:?} to {stop:?}");
        }
    }
    java(cluster, &name, &format!("drop T + drop {} + drop {}", neighbours[0], neighbours[1]));
}
