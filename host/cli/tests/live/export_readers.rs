//! Exports, read by Hive's own SerDes and by pyarrow.

use std::process::Command;

use hbulk_test_support::{Cluster, repository_root, unique_name};
use serde_json::{Value, json};

use crate::support::{Ran, Workdir, escaped};

/// The last four have line ends.
const AWKWARD: [&str; 18] = [
    "\u{FEFF}mark",
    "",
    r"\N",
    r"\\N",
    "NULL",
    r"ends in \",
    r"\n\r\t",
    "one\u{1}two\u{2}three\u{3}",
    "a,b;c\td",
    "\"quoted\" 'twice'",
    "  padded  ",
    "转账 😀\u{85}\u{2028}",
    "nul\0",
    "=1+1",
    "two\nlines",
    "\r",
    "\r\n",
    "\\\n",
];

/// Qualifier, type and bytes; then the type and the text in Spark, and in pyarrow.
type Typed = (&'static str, &'static str, &'static [u8], [&'static str; 2], [&'static str; 2]);

const TYPED: [Typed; 15] = [
    ("a", "boolean", b"\xFF", ["boolean", "true"], ["bool", "True"]),
    ("b", "tinyint", b"\x80", ["tinyint", "-128"], ["int8", "-128"]),
    ("c", "smallint", b"\x01\x02", ["smallint", "258"], ["int16", "258"]),
    ("d", "int", b"\xFF\xFF\xFF\xFE", ["int", "-2"], ["int32", "-2"]),
    ("e", "bigint", &i64::MIN.to_be_bytes(), ["bigint", "-9223372036854775808"], ["int64", "-9223372036854775808"]),
    ("f", "float", &1.5_f32.to_be_bytes(), ["float", "1.5"], ["float", "1.5"]),
    ("g", "double", &1e-300_f64.to_be_bytes(), ["double", "1.0E-300"], ["double", "1e-300"]),
    ("h", "double", &f64::NAN.to_be_bytes(), ["double", "NaN"], ["double", "nan"]),
    ("i", "float", &f32::NEG_INFINITY.to_be_bytes(), ["float", "-Infinity"], ["float", "-inf"]),
    ("j", "decimal(6,3)", b"\0\0\0\x02\xFB", ["decimal(6,3)", "-0.050"], ["decimal128(6, 3)", "-0.050"]),
    (
        "k",
        "timestamp",
        &1_706_745_540_123_i64.to_be_bytes(),
        ["timestamp", "2024-01-31 23:59:00.123"],
        ["timestamp[ms, tz=UTC]", "2024-01-31 23:59:00.123000+00:00"],
    ),
    ("l", "date", &(-86_400_000_i64).to_be_bytes(), ["date", "1969-12-31"], ["date32[day]", "1969-12-31"]),
    ("m", "binary", b"\0\xFF\n", ["binary", "00FF0A"], ["binary", r"b'\x00\xff\n'"]),
    ("n", "gbk", b"\xD6\xD0", ["string", "中"], ["string", "中"]),
    ("o", "hex", b"\xCA\xFE", ["string", "CAFE"], ["string", "CAFE"]),
];

pub fn read(sources: &[String]) -> Vec<Value> {
    let mut python = Command::new("python3");
    python.arg(repository_root().join("tests/spark/read_exports.py")).args(sources);
    serde_json::from_str(&Ran::from(python.output().unwrap()).ok().stdout).unwrap()
}

/// Each awkward value is also a part of its key and its qualifier.
fn key(index: usize) -> String {
    format!("{index:02}{}", AWKWARD[index])
}

fn awkward_cells(count: usize, header: [&str; 5]) -> Value {
    let line = |index: usize| json!([key(index), "s", AWKWARD[index], AWKWARD[index], index.to_string()]);
    [json!(header)].into_iter().chain((0..count).map(line)).collect()
}

/// One row has every column, and the other has only an empty string.
fn typed_rows(pick: fn(&Typed) -> [&'static str; 2]) -> Value {
    let line = |first: &str, of: &dyn Fn(&Typed) -> Value, last: Value| -> Value {
        [json!(first)].into_iter().chain(TYPED.iter().map(of)).chain([last]).collect()
    };
    json!([
        line("row string", &|typed| json!(format!("{} {}", typed.0, pick(typed)[0])), json!("text string")),
        line("full", &|typed| json!(pick(typed)[1]), Value::Null),
        line("sparse", &|_| Value::Null, json!("")),
    ])
}

#[test]
fn awkward_values_and_every_type_come_back_exactly() {
    let (cluster, table) = (Cluster::shared(), unique_name("awkward"));
    let mut commands: Vec<String> =
        ["create", &table, "s", "t", "u", "splits:05,12", "+", "put", &table].map(Into::into).into();
    for (index, value) in AWKWARD.iter().enumerate() {
        commands.extend([escaped(key(index)), format!("s:{}", escaped(value)), index.to_string(), escaped(value)]);
    }
    for (qualifier, _, bytes, ..) in TYPED {
        commands.extend(["full".into(), format!("t:{qualifier}"), "1".into(), escaped(bytes)]);
    }
    commands.extend(["old".into(), "u:day".into(), "1".into(), escaped((-14_817_513_600_000_i64).to_be_bytes())]);
    commands.extend(["sparse", "t:text", "1", ""].map(Into::into));
    cluster.admin(&commands.iter().map(String::as_str).collect::<Vec<_>>());

    let dir = Workdir::on(cluster);
    let export = |out: &str, options: &str| dir.run(&format!("export {table} --out \"{out}\" {options}")).ok().stdout;
    let parquet = |out: &str, options: &str| {
        [export(out, &format!("--format parquet {options}")), dir.path(out).display().to_string()]
    };
    let types: Vec<_> = TYPED.iter().map(|(qualifier, kind, ..)| format!("--type 't:{qualifier}={kind}'")).collect();
    let rows = format!("--columns t --shape rows {}", types.join(" "));
    let ([cells_statement, cells_files], [rows_statement, rows_files]) =
        (parquet("cells", "--columns s"), parquet("rows", &format!("{rows} --compression zstd")));

    let [_, old_files] = parquet("old", "--columns u --shape rows --type u:day=date");
    init_reads_text_back(&dir, &table);

    let in_hive = ["row string", "family string", "qualifier string", "value string", "timestamp bigint"];
    let in_csv = ["row string", "family string", "qualifier string", "value string", "timestamp string"];
    let in_arrow = ["row string", "family string", "qualifier string", "value string", "timestamp int64"];
    let all = AWKWARD.len();
    let cases = [
        (export("it's; here", "--columns s"), awkward_cells(all, in_hive)),
        (export("gzip", "--columns s --compression gzip"), awkward_cells(all, in_hive)),
        (export("bzip2", "--columns s --compression bzip2"), awkward_cells(all, in_hive)),
        (export("typed", &rows), typed_rows(|typed| typed.3)),
        (cells_statement, awkward_cells(all, in_hive)),
        (format!("spark:{old_files}"), json!([["row string", "day date"], ["old", "1500-06-15"]])),
        (cells_files, awkward_cells(all, in_arrow)),
        (rows_statement, typed_rows(|typed| typed.3)),
        (rows_files, typed_rows(|typed| typed.4)),
        // Spark ignores the statement's header count.
        (without_header(&dir, export("csv", "--columns s --format csv --stop 12")), awkward_cells(12, in_csv)),
    ];
    let (sources, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    for ((found, expected), source) in read(&sources).into_iter().zip(expected).zip(sources) {
        assert_eq!(found, expected, "{source}");
    }
}

fn init_reads_text_back(dir: &Workdir, table: &str) {
    for (format, options, column) in [("hive", "", "d:c4"), ("csv", "--formulas keep", "d:value")] {
        dir.run(&format!("export {table} --columns s --format {format} {options} --out own-{format}")).ok();
        dir.write("job.toml", dir.run(&format!("init own-{format}")).ok().stdout);
        let cells = dir.cells("--offline");
        let fields = cells.lines().map(|line| line.split('\t').collect::<Vec<_>>());
        let found: Vec<_> =
            fields.filter(|it| it[1] == column).map(|it| (it[0].to_owned(), it[4].to_owned())).collect();
        let written = AWKWARD.iter().enumerate().map(|(index, value)| (escaped(key(index)), escaped(value)));
        assert_eq!(found, written.collect::<Vec<_>>(), "{format}");
    }
}

fn without_header(dir: &Workdir, statement: String) -> String {
    assert!(statement.contains("'skip.header.line.count' = '1'"));
    for part in ["csv/part-00000.csv", "csv/part-00001.csv"] {
        dir.write(part, dir.read(part).strip_prefix("row,family,qualifier,value,timestamp\n").unwrap());
    }
    statement
}
