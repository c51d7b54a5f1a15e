//! `export`: what it selects, where it writes, and what it refuses.

use std::fs;
use std::io::Read;

use hbulk_test_support::{Cluster, S3Server, unique_name};

use crate::support::{Workdir, example, job};

/// The names in a directory, and what its parts hold, with `|` for Hive's separator.
pub fn exported(dir: &Workdir, out: &str) -> (Vec<String>, String) {
    let entries = fs::read_dir(dir.path(out)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    let parts = names.iter().filter(|name| name.starts_with("part-"));
    let text = parts.map(|name| dir.read(&format!("{out}/{name}"))).collect::<String>().replace('\u{1}', "|");
    (names, text)
}

fn table_with(families: &str, cells: &str) -> (Workdir, String) {
    let (cluster, table) = (Cluster::shared(), unique_name("export"));
    cluster.admin_line(&format!(
        "create {table} {families} + put {table} {}",
        cells.replace(" T ", &format!(" {table} "))
    ));
    (Workdir::on(cluster), table)
}

#[test]
fn the_example_exports_a_column_with_its_timestamps_to_hdfs() {
    let (cluster, table) = (Cluster::shared(), unique_name("money"));
    let dir = Workdir::on(cluster);
    dir.run(&format!("import {} --table {table} --timestamp 1000", example("bank/job.toml"))).ok();
    let file = fs::read_to_string(example("export/export.toml")).unwrap();
    dir.write("export.toml", file.replace("ITCAST_BANK:TRANSFER_RECORD", &table));
    let export = format!("export export.toml --var dir=/user/etl/{table}/money");
    let statement = dir.run(&export).ends(0, &["10 in 10 rows"]).stdout;
    assert!(statement.contains(&format!("LOCATION '{}/user/etl/{table}/money'", cluster.hdfs())), "{statement}");
    dir.run(&export).ends(2, &["is not empty", "--overwrite"]);
    dir.run(&format!("{export} --overwrite")).ok();

    cluster.dfs(&["-get", &table, dir.path("copy").to_str().unwrap()]);
    let line = |transfer: &str| {
        format!("{}|C1|money|{}|1000\n", transfer.split(',').next().unwrap(), transfer.rsplit(',').next().unwrap())
    };
    let mut expected: Vec<_> = fs::read_to_string(example("bank/transfers.csv")).unwrap().lines().map(line).collect();
    expected.sort();
    let (names, text) = exported(&dir, "copy/money");
    assert_eq!((&*names[0], text), ("_SUCCESS", expected.concat()));
    assert_eq!(exported(&dir, "copy").0, ["money"]);
}

#[test]
fn export_scan_and_count_take_the_same_selections() {
    let cells = "a f:x 10 a10 a f:x 20 a20 a f:x 30 a30 a f:y 10 ay ab g:x 20 ab m f:y 20 m n f:x 10 hidden z g:z 40 z";
    let (dir, table) = table_with("f,VERSIONS=5 g splits:b,d,n", &format!("{cells} + delete T n f:x 15"));
    for (selection, values, rows) in [
        ("--versions 1 --stop n", "a30 ay ab m", 3),
        ("--versions all --prefix a", "a30 a20 a10 ay ab", 2),
        ("--versions 2 --columns f:x,g --stop b", "a30 a20 ab", 2),
        ("--versions 1 --columns f:y", "ay m", 2),
        ("--versions 1 --from 20 --to 30", "a20 ab m", 3),
        ("--versions 1 --from 1970-01-01T00:00:00.030Z", "a30 z", 2),
        ("--versions 1 --start ab --limit 2", "ab m", 2),
        ("--start o --stop p", "", 0),
    ] {
        let field = |text: String, separator, index| {
            text.lines().map(|line| line.split(separator).nth(index).unwrap()).collect::<Vec<_>>().join(" ")
        };
        dir.run(&format!("export {table} --out out --overwrite {selection}")).ok();
        assert_eq!(field(exported(&dir, "out").1, '|', 3), values, "export {selection}");
        let scan = dir.run(&format!("scan table:{table} --format tsv {selection}")).ok().stdout;
        assert_eq!(field(scan, '\t', 4), values, "scan {selection}");
        assert_eq!(
            dir.run(&format!("count table:{table} {selection}")).ok().stdout,
            format!("{rows}\n"),
            "{selection}"
        );
    }
    dir.run(&format!("export {table} --out rows --shape rows --timestamps --format csv --start m")).ok();
    assert_eq!(exported(&dir, "rows").1, "row,y,y_ts,z,z_ts\nm,m,20,,\nrow,y,y_ts,z,z_ts\nz,,,z,40\n");
    dir.run(&format!("export {table} --out other --columns h")).ends(2, &["has no family `h`"]);
}

#[test]
fn count_by_column_tells_the_levels_of_the_logs_example_apart() {
    let (dir, table) = (Workdir::on(Cluster::shared()), unique_name("levels"));
    dir.run(&format!("import {} --table {table}", example("logs/job.toml"))).ok();
    let cells = fs::read_to_string(example("logs/expected.tsv")).unwrap();
    let line = |level| format!("style:{level}\t{}\n", cells.matches(&format!("\tstyle:{level}\t")).count());
    assert_eq!(
        dir.run(&format!("count table:{table} --by-column")).ok().stdout,
        ["ERROR", "INFO", "WARN"].map(line).concat()
    );
}

#[test]
fn an_import_of_an_export_reproduces_the_table() {
    let cells = r"\x00\xFF f:\x01 10 \x80old \x00\xFF f:\x01 20 new\x0A \x00\xFF f: 5 \x5CN \xFE\x0A\x5C g:q 0 \x01";
    let (dir, table) = table_with("f,VERSIONS=3 g splits:m", cells);
    dir.run(&format!("export {table} --out out --versions all --bytes base64")).ok();
    dir.run(&format!("export {table} --out typed --versions all --bytes binary --format parquet")).ok();
    let text = "paths = 'out'\nformat = 'tsv'\nseparator = \"\\u0001\"\nfields = ['row', 'family', 'qualifier', 'value', 'timestamp']";
    let cells = |decode: &str| {
        let of = |family| {
            format!("cells.'{family}:{{{decode}(qualifier)}}' = \"if(family = '{family}', {decode}(value), NULL)\"")
        };
        format!("key = '{decode}(row)'\ntimestamp = 'cast(timestamp AS bigint)'\n{}\n{}", of("f"), of("g"))
    };
    for (name, job) in [("text", job(text, &cells("unbase64"))), ("typed", job("paths = 'typed'", &cells("")))] {
        let families = "--set table.families.f.versions=3 --set table.families.g.versions=1";
        dir.write("job.toml", job).run(&format!("import job.toml --table {table}_{name} {families}")).ok();
    }
    let scans = Cluster::shared().admin_line(&format!("scan {table} + scan {table}_text + scan {table}_typed"));
    assert_eq!(scans, scans.split_inclusive('\n').take(4).collect::<String>().repeat(3));
}

#[test]
fn a_value_of_another_type_is_named_and_the_old_export_stays() {
    let (dir, table) = table_with("f splits:m", r"a f:n 1 \x00\x00\x00\x07 z f:n 2 \xFF\xFE");
    let export = format!("export {table} --out exports/out");
    dir.run(&format!("{export} --type value=int --stop b")).ok();
    dir.run(&format!("{export} --overwrite --shape rows --type f:n=int"))
        .ends(3, &["row z, column f:n, timestamp 2", "has 2 bytes, and an int has 4", "nothing was exported"]);
    dir.run(&format!("{export} --overwrite")).ends(3, &["row z, column f:n", "is not UTF-8", "--bytes base64"]);
    assert_eq!(exported(&dir, "exports").0, ["out"]);
    assert_eq!(exported(&dir, "exports/out"), (vec!["_SUCCESS".into(), "part-00000.txt".into()], "a|f|n|7|1\n".into()));

    dir.run(&format!("{export} --overwrite --start b --type value=hex --format jsonl --compression zstd")).ok();
    let mut text = String::new();
    let part = fs::File::open(dir.path("exports/out/part-00001.jsonl.zst")).unwrap();
    zstd::Decoder::new(part).unwrap().read_to_string(&mut text).unwrap();
    assert_eq!(text, "{\"row\":\"z\",\"family\":\"f\",\"qualifier\":\"n\",\"value\":\"FFFE\",\"timestamp\":2}\n");
    assert!(!dir.path("exports/out/part-00000.txt").exists());
}

#[test]
fn csv_keeps_null_apart_and_stops_at_formulas() {
    let (dir, table) = table_with("f", r"a f:x 1 =1+1 a f:y 1 -5 b f:x 1 one\x0A\x22two\x22 c f:y 1 @x");
    Cluster::shared().admin(&["put", &table, "c", "f:x", "1", ""]);
    let export = format!("export {table} --out out --overwrite --format csv --shape rows");
    dir.run(&export).ends(3, &["row a, column f:x", "is a formula", "--formulas guard", "--formulas keep"]);
    assert!(!dir.path("out").exists());
    dir.run(&format!("{export} --columns f:y")).ok();
    assert_eq!(exported(&dir, "out").1, "row,y\na,-5\nc,@x\n");
    assert_eq!(dir.run(&format!("{export} --formulas keep")).ends(0, &["which Hive cannot read from CSV"]).stdout, "");
    assert_eq!(exported(&dir, "out").1, "row,x,y\na,=1+1,-5\nb,\"one\n\"\"two\"\"\",\nc,\"\",@x\n");
    for guard in ["--formulas guard", "--guard-formulas"] {
        dir.run(&format!("{export} {guard}")).ok();
        assert_eq!(exported(&dir, "out").1, "row,x,y\na,\"'=1+1\",-5\nb,\"one\n\"\"two\"\"\",\nc,\"\",\"'@x\"\n");
    }
    Cluster::shared().admin(&["put", &table, "=2+2", "f:z", "1", "plain"]);
    dir.run(&format!("{export} --columns f:z")).ends(3, &["the row is a formula"]);
}

#[test]
fn an_export_to_s3_is_replaced_whole_or_not_at_all() {
    let (cluster, table, server) = (Cluster::shared(), unique_name("bucket"), S3Server::start());
    // The first region takes two parts of an upload.
    cluster.admin_line(&format!(r"create {table} f splits:s + fill {table} f 10 1 1000000 + put {table} z f:q 1 \xFF"));
    let dir = server.env().iter().fold(Workdir::on(cluster), |dir, (name, value)| dir.with_env(name, value));
    let export = format!("export {table} --out s3://bucket/out");
    server.put("out/old.txt", b"old");
    dir.run(&export).ends(2, &["is not empty"]);
    dir.run(&format!("{export} --overwrite")).ends(3, &["is not UTF-8"]);
    assert_eq!(server.files("out"), [("old.txt".into(), b"old".into())]);

    let statement = dir.run(&format!("{export} --overwrite --stop s")).ok().stdout;
    assert!(statement.contains("LOCATION 's3a://bucket/out'"), "{statement}");
    let line = |row| format!("r{row:05}\u{1}f\u{1}q00000\u{1}r{row:05}q00000{}\u{1}1\n", "\0".repeat(1_000_000 - 12));
    let [(success, _), (part, content)] = &server.files("out")[..] else { panic!("not two files") };
    assert!(success == "_SUCCESS" && part.starts_with("part-00000-") && part.ends_with(".txt"), "{success} {part}");
    assert!(content == (0..10).map(line).collect::<String>().as_bytes());
}

/// See `tests/cluster/Lapse.java`.
#[test]
fn a_scanner_whose_lease_has_lapsed_is_opened_again() {
    let (cluster, table) = (Cluster::shared(), unique_name("lapsed"));
    cluster.admin_line(&format!("create {table} f table:coprocessor$1=|Lapse|1001| + fill {table} f 100 10 10000"));
    let dir = Workdir::on(cluster);
    dir.run(&format!("export {table} --out out -v")).ends(0, &["LeaseException"]);
    let keys: Vec<_> = exported(&dir, "out").1.lines().map(|line| line[..15].to_owned()).collect();
    let expected: Vec<_> = (0..1000).map(|cell| format!("r{:05}|f|q{:05}", cell / 10, cell % 10)).collect();
    assert_eq!(keys, expected);
}
