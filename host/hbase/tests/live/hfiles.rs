//! Files from our own writer, handed over by our own client.

use std::fmt::Write;
use std::fs::{self, File};

use hbulk_hfile::{Cell, CellKind, Compression, Encoding, Writer, WriterOptions, ttl_tag};
use hbulk_test_support::Cluster;

use crate::{connect, java, new_table_name, regions};

const ROWS: u32 = 3000;
/// How the cell-aware encoder starts a block: a gzip header, and a deflate header that declares every symbol.
const CELL_AWARE: &[u8] = b"\x1F\x8B\x08\0\0\0\0\0\0\xFF\xED\xFD";

/// Gives the cells as Java prints them.
fn write_three_levels(file: File, options: WriterOptions) -> String {
    let (mut writer, mut printed) = (Writer::new(file, options).unwrap(), String::new());
    for number in 0..ROWS {
        // HBase's Bloom hash differs from the usual one where a key ends in a high byte.
        let (start, end) = (format!("{number:05}{}", "-".repeat(number as usize % 4)), 0x80 | number as u8);
        let row = &[start.as_bytes(), &[end]].concat();
        for column in 0..=number % 9 {
            let (name, text) = (format!("column{column}"), (number.wrapping_mul(2_654_435_761) >> column).to_string());
            let (qualifier, value, kind) = (name.as_bytes(), text.as_bytes(), CellKind::Put);
            writer.append(&Cell { row, family: b"f", qualifier, timestamp: 5, kind, value, tags: b"" }).unwrap();
            writeln!(printed, "{start}\\x{end:02X}\tf:{name}\t5\tPut\t{text}").unwrap();
        }
    }
    assert_eq!(writer.finish().unwrap().1.index_levels, 3);
    printed
}

#[test]
fn java_finds_every_cell_through_three_index_levels_and_the_bloom_filter() {
    let cluster = Cluster::shared();
    let client = connect(cluster);
    for (compression, block_size, index_chunk_size) in [(Compression::None, 256, 1024), (Compression::Gz, 8192, 100)] {
        let name = new_table_name();
        let (local, dir) = (tempfile::tempdir().unwrap(), format!("{}/user/etl/{name}", cluster.hdfs()));
        let options =
            WriterOptions { compression, block_size, index_chunk_size, bloom_chunk_size: 512, ..Default::default() };
        let cells = write_three_levels(File::create(local.path().join("file")).unwrap(), options);
        let file = fs::read(local.path().join("file")).unwrap();
        let cell_aware_blocks = file.windows(CELL_AWARE.len()).filter(|bytes| bytes == &CELL_AWARE).count();
        assert_eq!(cell_aware_blocks > 20, compression == Compression::Gz, "{cell_aware_blocks} blocks");
        cluster.dfs(&["-put", local.path().to_str().unwrap(), &dir]);
        cluster.dfs(&["-chmod", "-R", "777", &dir]);

        java(cluster, &name, "create T f");
        let region = &regions(&client, &name)[0];
        assert!(client.bulk_load(region, &[("f".into(), format!("{dir}/file"))]).unwrap());
        let seen = java(cluster, &name, "scan T raw + check T + drop T");
        let checked = seen.strip_prefix(&cells).unwrap_or_else(|| panic!("Java sees other cells with {compression}"));
        assert!(checked.starts_with(&format!("rows={ROWS} ")), "{checked}");
        cluster.dfs(&["-rm", "-r", &dir]);
    }
}

#[test]
fn java_obeys_every_marker_and_the_ttl_tag_in_every_encoding() {
    let (cluster, name) = (Cluster::shared(), new_table_name());
    let (local, dir) = (tempfile::tempdir().unwrap(), format!("{}/user/etl/{name}", cluster.hdfs()));
    let (expired, lasting) = (ttl_tag(1), ttl_tag(i64::MAX / 2));
    // Each row already has f:q at the timestamps 4 and 6.
    let cells: [(_, _, _, &[u8], &[i64]); 6] = [
        ("column", "q", CellKind::DeleteColumn, b"", &[]),
        ("expired", "q", CellKind::Put, &expired, &[4]),
        ("family", "", CellKind::DeleteFamily, b"", &[]),
        ("family-version", "", CellKind::DeleteFamilyVersion, b"", &[4]),
        ("lasting", "q", CellKind::Put, &lasting, &[6, 4]),
        ("version", "q", CellKind::Delete, b"", &[4]),
    ];
    let (mut create, mut puts, mut files) = (String::from("create T"), String::from("put T"), Vec::new());
    for (index, encoding) in Encoding::ALL.into_iter().enumerate() {
        let family = format!("f{index}");
        let options = WriterOptions { encoding, tags: true, block_size: 64, ..Default::default() };
        let mut writer = Writer::new(File::create(local.path().join(&family)).unwrap(), options).unwrap();
        for (row, qualifier, kind, tags, _) in cells {
            let (value, family_name) = (if kind == CellKind::Put { "v" } else { "" }, &family);
            let [key, family, qualifier, value] = [row, family_name, qualifier, value].map(str::as_bytes);
            writer.append(&Cell { row: key, family, qualifier, timestamp: 6, kind, value, tags }).unwrap();
            write!(puts, " {row} {family_name}:q 4 v").unwrap();
            if kind != CellKind::Put {
                write!(puts, " {row} {family_name}:q 6 v").unwrap();
            }
        }
        writer.finish().unwrap();
        write!(create, " {family},VERSIONS=3").unwrap();
        files.push((family.clone().into_bytes(), format!("{dir}/{family}")));
    }
    cluster.dfs(&["-put", local.path().to_str().unwrap(), &dir]);
    cluster.dfs(&["-chmod", "-R", "777", &dir]);
    java(cluster, &name, &format!("{create} + {puts}"));
    let client = connect(cluster);
    assert!(client.bulk_load(&regions(&client, &name)[0], &files).unwrap());

    let mut visible = String::new();
    for ((row, .., left), family) in cells.iter().flat_map(|cell| (0..5).map(move |family| (cell, family))) {
        left.iter().for_each(|timestamp| writeln!(visible, "{row}\tf{family}:q\t{timestamp}\tPut\tv").unwrap());
    }
    assert_eq!(java(cluster, &name, "scan T + check-columns T + compact T + scan T + drop T"), visible.repeat(2));
    cluster.dfs(&["-rm", "-r", &dir]);
}
