//! Jobs whose input is a table or a snapshot, and exports with expressions.

use std::collections::BTreeSet;

use hbulk_test_support::{Cluster, unique_name};

use crate::exporting::exported;
use crate::history::{History, assert_same_lines};
use crate::support::toolchains::built;
use crate::support::{Workdir, example, job};

fn long(number: u8) -> String {
    format!(r"{}\x{number:02X}", r"\x00".repeat(7))
}

/// With a snapshot of the same name.
fn orders() -> (Workdir, String) {
    let (cluster, table) = (Cluster::shared(), unique_name("orders"));
    let row =
        |key: &str, state: &str, attempts: u8| format!("{key} d:state 5 {state} {key} d:attempts 6 {}", long(attempts));
    let rows =
        [row("a-1", "cancelled", 3), row("b-2", "cancelled", 2), row("c-3", "open", 9), row("d-4", "cancelled", 200)]
            .join(" ");
    cluster.admin_line(&format!(
        "create {table} d,VERSIONS=2,COMPRESSION=GZ e splits:c + put {table} {rows} a-1 e:note 7 x c-3 d:price 5 12.5 c-3 d:Price 5 9 \
         c-3 d:state 4 new e-5 e:note 5 y + snapshot {table} {table}"
    ));
    (Workdir::on(cluster), table)
}

#[test]
fn the_example_salts_a_table_and_keeps_its_versions() {
    let cluster = Cluster::shared();
    let mut history = History::new(cluster, 400);
    history.live_on(2);
    let snapshot = history.snapshot();
    let seen = history.admin("scan");
    for source in [format!("snapshot:{snapshot}"), format!("table:{}", history.table)] {
        let salted = unique_name("salted");
        history
            .dir
            .run(&format!("import {} {source} --table {salted}", example("rekey/job.toml")))
            .ends(0, &["a new table"]);
        let found = cluster.admin(&["scan", &salted]);
        // The first digit of md5("a"), and of md5("m").
        assert!(found.contains("0-a\t") && found.contains("\n6-m\t"), "{found}");
        let sorted =
            |text: &str, salt: usize| text.lines().map(|line| format!("{}\n", &line[salt..])).collect::<BTreeSet<_>>();
        assert_same_lines(&String::from_iter(sorted(&found, 2)), &String::from_iter(sorted(&seen, 0)), &source);
        let settings = |table: &str| {
            cluster.admin(&["describe", table]).lines().filter(|line| !line.starts_with('\t')).collect::<String>()
        };
        assert_eq!(settings(&salted), settings(&history.table));
        assert!(history.dir.run(&format!("scan {salted} --format jsonl")).ok().stdout.contains("\"ttl\":3600000"));
    }
}

#[test]
fn the_example_deletes_the_rows_that_match() {
    let (dir, table) = orders();
    let job = format!("{} table:{table} --table {table}", example("deletes/matching.toml"));
    assert!(dir.run(&format!("preview {job}")).ok().stdout.contains("DeleteFamily"));
    dir.run(&format!("import {job}")).ends(0, &["4 (2 accepted, 0 rejected, 2 filtered)"]);
    let left: BTreeSet<_> =
        Cluster::shared().admin(&["scan", &table]).lines().map(|line| line[..3].to_owned()).collect();
    assert_eq!(Vec::from_iter(left), ["b-2", "c-3", "e-5"]);
}

#[test]
fn a_row_is_a_record() {
    let (dir, table) = orders();
    let cells = |input: &str, map: &str| {
        dir.write("job.toml", job(&format!("paths = 'snapshot:{table}'\n{input}"), &format!("key = '_key'\n{map}")));
        crate::support::brief(&dir.cells(""))
    };
    let computed = "cells.'d:twice' = '`d:price` * 2'\ncells.'d:other' = '`d:Price`'\ncells.'d:at' = '_timestamp'\nwhere = '`d:price` > 10'";
    assert_eq!(cells("", computed), ["c-3 at=6", "c-3 other=9", "c-3 twice=25.0"]);
    assert_eq!(
        cells("start = 'c'\nlimit = 1", "cells.'d:*' = '* EXCEPT (`d:attempts`, `d:Price`)'"),
        ["c-3 price=12.5", "c-3 state=open"]
    );
    assert_eq!(cells("", "cells.'d:*' = 'e.*'"), ["a-1 note=x", "e-5 note=y"]);
    assert_eq!(cells("columns = ['e']", "cells.'d:*' = '*'"), ["a-1 note=x", "e-5 note=y"]);
    assert_eq!(cells("prefix = 'c'\nto = 5", "cells.'d:*' = 'd.* EXCEPT (price)'"), ["c-3 state=new"]);

    let refused = |input: &str, map: &str, parts: &[&str]| {
        dir.write("job.toml", job(&format!("paths = 'table:{table}'\n{input}"), &format!("key = '_key'\n{map}")));
        dir.run("build job.toml --out refused").ends(2, parts);
    };
    refused("", "cells.'d:v' = 'state'", &["a row has no field `state`", "`FAMILY:state`"]);
    refused("", "cells.'d:v' = 'd.state'", &["`d:state`"]);
    refused("", "cells.'d:v' = 'value'", &["record = \"cell\""]);
    refused("", "cells.'d:v' = '`d:STATE`'", &["no field `d:STATE`", "did you mean `d:state`"]);
    refused("", "cells.'d:v' = '`f:state`'", &["no family `f`"]);
    refused("", "cells.'n:*' = '*'", &["several families", "d.*"]);
    refused("columns = ['d:state']", "cells.'d:v' = '`d:price`'", &["not among the columns"]);
    refused("versions = 2", "cells.'d:v' = '`d:state`'", &["record = \"cell\""]);
    refused("separator = ';'", "cells.'d:v' = '`d:state`'", &["`separator` has no meaning for a table"]);
    dir.write("job.toml", job("", "key = '_key'\ncells.'d:*' = '*'")).write("in.csv", "id\n1\n");
    dir.run(&format!("build job.toml table:{table} in.csv --out refused"))
        .ends(2, &["in.csv would be a file among them"]);
    dir.write("job.toml", job("paths = 'in.csv'\nstart = 'a'", "key = 'id'\ncells.'d:v' = 'id'"));
    dir.run("build job.toml --out refused").ends(2, &["`start` has no meaning for files"]);

    dir.write(
        "job.toml",
        job(&format!("paths = 'table:{table}'"), "key = '_key'\ncells.'d:n' = \"from_bytes(`d:state`, 'int')\""),
    );
    dir.run("build job.toml --out bad --max-errors 3 --rejects rejects.txt").ends(0, &["is no int of Bytes.toBytes"]);
    assert_eq!(dir.read("rejects.txt"), "a-1\nb-2\nd-4\n");
}

#[test]
fn a_custom_mapper_gets_a_field_for_each_column() {
    let (dir, table) = orders();
    let mapper = built("tests/mappers/unruly");
    let cells = |input: &str| {
        let table = format!("[input]\npaths = 'snapshot:{table}'\n{input}\n[table]\nname = 'demo'\nfamilies.d = {{}}");
        dir.write(
            "job.toml",
            format!("{table}\n[map]\nmodule = '{}'\nconfig.deed = 'list the fields'", mapper.display()),
        );
        crate::support::brief(&dir.cells(""))
    };
    assert_eq!(
        cells("columns = ['d:state', 'e']\nstop = 'c'"),
        ["a-1 d:state=cancelled", "a-1 e:note=x", "b-2 d:state=cancelled"]
    );
    assert!(cells("record = 'cell'\nprefix = 'e'").contains(&"e-5 qualifier=note".to_owned()));
}

#[test]
fn an_export_takes_a_condition_and_computed_fields() {
    let (dir, table) = orders();
    let export = |source: &str, options: &[&str]| {
        let mut command = dir.command(&format!("export {source}:{table} --out out --overwrite"));
        crate::support::Ran::from(command.args(options).output().unwrap())
    };
    let lines = |options: &[&str]| {
        let [from_files, served] = ["snapshot", "table"].map(|source| {
            export(source, options).ok();
            exported(&dir, "out").1
        });
        assert_eq!(from_files, served);
        served
    };
    let rows = ["--shape", "rows", "--columns", "d:state"];
    let parts = ["--field", "letter=split(_key, '-')[0]", "--field", "number=cast(substr(_key, 3) AS int) * 2"];
    let many = ["--where", "`d:attempts` >= 3", "--type", "d:attempts=bigint"];
    assert_eq!(lines(&[&rows[..], &parts, &many].concat()), "a-1|a|2|cancelled\nc-3|c|6|open\nd-4|d|8|cancelled\n");
    assert_eq!(lines(&[&rows[..], &many, &["--limit", "2"]].concat()), "a-1|cancelled\nc-3|open\n");
    let statement = export("snapshot", &[&rows[..], &parts].concat()).ok().stdout;
    assert!(statement.contains("`row` STRING,\n  `letter` STRING,\n  `number` INT,\n  `state` STRING"), "{statement}");

    let by_row = ["--columns", "e", "--where", "from_bytes(`d:attempts`, 'bigint') = 3", "--field", "price=`d:price`"];
    assert_eq!(lines(&by_row), "a-1|\\N|e|note|x|7\n");
    let by_cell = [
        "--versions",
        "all",
        "--where",
        "qualifier = 'state' AND `d:price` IS NOT NULL",
        "--field",
        "at=timestamp_millis(timestamp)",
    ];
    assert_eq!(
        lines(&by_cell),
        "c-3|1970-01-01 00:00:00.005|d|state|open|5\nc-3|1970-01-01 00:00:00.004|d|state|new|4\n"
    );

    export("table", &["--where", "`d:state` > 1", "--stop", "c"])
        .ends(3, &["row a-1", "cancelled", "nothing was exported"]);
    export("table", &["--where", "stat = 1"]).ends(2, &["a row has no field `stat`"]);
    export("table", &["--where", "`d:stat` = 1"]).ends(0, &["no row has the column d:stat"]);
    export("table", &["--field", "value=1"]).ends(2, &["cannot be named `value`"]);
    export("table", &["--field", "a`b=1"]).ends(2, &["cannot be named"]);
    let file = format!(
        "table = 'snapshot:{table}'\nout = 'by_file'\ncolumns = ['e']\nwhere = \"value = 'y'\"\n[fields]\nkey = 'upper(row)'"
    );
    dir.write("export.toml", file).run("export export.toml --report report.json").ok();
    assert_eq!(exported(&dir, "by_file").1, "e-5|E-5|e|note|y|5\n");
    assert_eq!(dir.json("report.json")["rows"], 1);
}
