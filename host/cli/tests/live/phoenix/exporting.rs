//! Exports of Phoenix's tables. `random` has the values of every type.

use serde_json::json;

use super::Phoenix;
use crate::export_readers::read;
use crate::exporting::exported;

fn filled() -> Phoenix {
    let phoenix = Phoenix::new();
    phoenix.sql(
        "CREATE TABLE {} (ID INTEGER NOT NULL, AT TIMESTAMP NOT NULL, PRICE DECIMAL(6,2) DEFAULT 1, \"a note\" VARCHAR, \
         TAGS VARCHAR ARRAY, RAW VARBINARY CONSTRAINT PK PRIMARY KEY (ID DESC, AT));
         UPSERT INTO {} VALUES (1, '2024-01-31 10:00:00.123456', 2.5, 'x,y', ARRAY['p', NULL, 'q'], X'CAFE');
         UPSERT INTO {} (ID, AT) VALUES (2, '9999-12-31 23:59:59')",
    );
    phoenix
}

#[test]
fn hive_and_pyarrow_read_named_and_typed_columns() {
    let phoenix = filled();
    let in_text = phoenix.run("export {} --out text").ok().stdout;
    let in_parquet = phoenix.run("export table:{} --out typed --format parquet").ok().stdout;
    let found = read(&[in_text, in_parquet, phoenix.dir.path("typed").display().to_string()]);
    let in_hive = |tags: [&str; 2]| {
        json!([
            ["ID int", "AT timestamp", "PRICE decimal(6,2)", "a_note string", tags[0], "RAW binary"],
            ["1", "2024-01-31 10:00:00.123456", "2.50", "x,y", tags[1], "CAFE"],
            ["2", "9999-12-31 23:59:59", "1.00", null, null, null],
        ])
    };
    assert_eq!(found[0], in_hive(["TAGS string", r#"["p",null,"q"]"#]));
    assert_eq!(found[1], in_hive(["TAGS array<string>", "[p, null, q]"]));
    assert_eq!(
        found[2][2],
        json!(["1", "2024-01-31 10:00:00.123456+00:00", "2.50", "x,y", "['p', None, 'q']", r"b'\xca\xfe'"])
    );
}

#[test]
fn a_null_that_phoenix_pads_is_empty_text_as_in_a_query() {
    let phoenix = Phoenix::new();
    phoenix.sql("CREATE TABLE {} (ID INTEGER PRIMARY KEY, C CHAR(2), V VARCHAR) STORE_NULLS=true");
    phoenix.write("in.csv", "1,,\n");
    phoenix.upsert("{}", "in.csv", "ID C V");
    phoenix.run("export {} --out out").ok();
    assert_eq!(exported(&phoenix.dir, "out").1, phoenix.sql("SELECT * FROM {}").replace('\t', "|"));
}

#[test]
fn a_snapshot_is_decoded_while_the_catalog_describes_it() {
    let phoenix = filled();
    phoenix.admin("snapshot {} {}_THEN");
    phoenix.sql("DELETE FROM {} WHERE ID = 1;\nUPSERT INTO {} (ID, AT, \"a note\", EXTRA VARCHAR) VALUES (3, '2024-01-31 10:00:00.000000001', '=1+1', 'x')");
    let lines = |arguments: &str| {
        phoenix.run(&format!("export {arguments} --out out --overwrite")).ok();
        exported(&phoenix.dir, "out").1
    };
    assert_eq!(lines("snapshot:{}_THEN --columns raw,id --type raw=hex --format csv"), "RAW,ID\n,2\nCAFE,1\n");
    assert_eq!(lines("{} --columns AT --limit 1"), "2024-01-31 10:00:00.000000001\n");
    assert!(lines("{} --bytes hex --limit 1").contains("|0|00000000|78|"));
    let export = |options: &str| phoenix.run(&format!("export {{}} --out out --overwrite {options}"));
    export("").ends(0, &["left out 1 cell of no column"]);
    export("--format csv").ends(3, &["a note is a formula"]);
    export("--format parquet").ends(3, &["AT is finer than a microsecond", "--type AT=string"]);
    export("--format parquet --type AT=string").ok();
    export("--type ID=string").ends(2, &["cannot be exported as string"]);
    export("--from 1000").ends(2, &["would leave columns out"]);
    export("--where true").ends(2, &["do not apply to its columns"]);

    // Dropping a table would drop its snapshots.
    let copy = format!("/user/etl/{}", phoenix.name);
    phoenix.cluster.dfs(&["-mkdir", "-p", &format!("{copy}/.hbase-snapshot")]);
    phoenix.cluster.dfs(&["-cp", &phoenix.fill("/hbase/.hbase-snapshot/{}_THEN"), &format!("{copy}/.hbase-snapshot")]);
    phoenix.sql("DROP TABLE {};\nCREATE TABLE {} (ID VARCHAR PRIMARY KEY)");
    let old = format!("export snapshot:hdfs://{copy}/.hbase-snapshot/{{}}_THEN --out old");
    phoenix.run(&old).ends(1, &["before today's"]);
}
