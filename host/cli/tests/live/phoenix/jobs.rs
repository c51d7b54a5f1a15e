//! Job files for Phoenix's tables.

use std::fs;

use super::Phoenix;
use crate::support::example;

impl Phoenix {
    /// `map` has the lines of `[map]`.
    pub fn job(&self, input: &str, map: &str) {
        self.write(
            "job.toml",
            &format!("input.paths = ['{input}']\ntable = {{ name = '{{}}', phoenix = true }}\n[map]\n{map}"),
        );
    }

    /// With spaces between the values.
    pub fn rows(&self, query: &str) -> Vec<String> {
        self.sql(query).lines().map(|line| line.replace('\t', " ")).collect()
    }
}

#[test]
fn the_example_gives_its_rows() {
    let phoenix = Phoenix::new();
    let read = |file: &str| fs::read_to_string(example(&format!("phoenix/{file}"))).unwrap().replace("SHOP.", "{}.");
    phoenix.sql(read("schema.sql").trim_end_matches([';', '\n']));
    phoenix.write("job.toml", &read("job.toml"));
    phoenix.write("payments.csv", &read("payments.csv"));
    let preview = phoenix.run("preview job.toml").ok().stdout;
    assert!(preview.contains("PAYMENTS_BY_CITY"), "{preview}");
    phoenix.run("import job.toml --verify --report r.json").ok();
    assert_eq!(phoenix.sql("SELECT * FROM {}.PAYMENTS ORDER BY CUSTOMER, PAID DESC"), read("expected.tsv"));
    assert_eq!(phoenix.rows("SELECT SUM(AMOUNT) FROM {}.PAYMENTS WHERE CITY = 'OSLO'"), ["22.49"]);
    assert_eq!([0, 1].map(|table| phoenix.dir.json("r.json")["tables"][table]["rows"].clone()), [4, 4]);
}

#[test]
fn typed_and_nested_input_fills_columns_by_name() {
    let phoenix = Phoenix::new();
    phoenix.sql(
        "CREATE TABLE {} (ID BIGINT NOT NULL, POS SMALLINT NOT NULL, \"sku\" VARCHAR, TOTAL DECIMAL(8,2), \
         SIZES INTEGER ARRAY, PARTS BINARY(2) ARRAY, AT TIMESTAMP CONSTRAINT PK PRIMARY KEY (ID, POS));
         CREATE INDEX {}_SKU ON {} (\"sku\")",
    );
    phoenix.write(
        "in.jsonl",
        r#"{"id": 1, "at": "2024-01-31T10:00:00Z", "sizes": [1, 2], "parts": ["00", "CAFE"], "items": [{"sku": "a", "qty": 2}, {"sku": "b", "qty": 3}]}
{"id": 2, "sizes": [], "items": [{"qty": 1}]}
{"id": 3, "items": [{"sku": "c", "qty": 1}, {"sku": "d", "qty": 1000000}]}
"#,
    );
    let columns = "[map.columns]\nPOS = 'n'\nsku = 'item.sku'\nTOTAL = 'item.qty * 1.25'";
    phoenix.job("in.jsonl", &format!("explode = 'posexplode(items) AS n, item'\nbinary = 'hex'\n{columns}"));
    phoenix.run("import job.toml --max-errors 1").ends(0, &["in.jsonl:3", "is out of the range of DECIMAL(8,2)"]);
    let rest = "[1,2] [0000,cafe] 2024-01-31 10:00:00.000000000";
    assert_eq!(
        phoenix.rows("SELECT * FROM {}"),
        [format!("1 0 a 2.5 {rest}"), format!("1 1 b 3.75 {rest}"), r"2 0 \N 1.25 \N \N \N".into()]
    );
    assert_eq!(phoenix.admin("scan {}_SKU").lines().count(), 3);
}

#[test]
fn a_value_that_does_not_fit_its_column_is_a_bad_record() {
    let unfit = [
        ("VARCHAR(2)", "abc", "is too long for"),
        ("CHAR(3)", "é", "is not ASCII"),
        ("BINARY(1)", "AAAA", "is too long for"),
        ("VARBINARY", "*", "is not base64"),
        ("BOOLEAN", "maybe", "is no BOOLEAN"),
        ("TINYINT", "128", "is out of the range of"),
        ("UNSIGNED_INT", "-1", "is out of the range of"),
        ("BIGINT", "1.5", "is no BIGINT"),
        ("FLOAT", "1e39", "is no FLOAT"),
        ("UNSIGNED_DOUBLE", "-0.1", "is out of the range of"),
        ("DECIMAL(4,2)", "100", "is out of the range of"),
        ("DATE", "2023-02-29", "is no DATE"),
        ("UNSIGNED_TIMESTAMP", "1969-12-31", "is out of the range of"),
        ("INTEGER ARRAY", "1::2", "has a NULL"),
        ("VARCHAR", "zero\0byte", "has a zero byte"),
        ("DOUBLE", "NaN", "is no number that the key can hold"),
    ];
    let phoenix = Phoenix::new();
    let columns: String = (0..).zip(unfit).map(|(number, (kind, ..))| format!(", C{number} {kind}")).collect();
    phoenix
        .sql(&format!("CREATE TABLE {{}} (ID INTEGER PRIMARY KEY{columns});\nCREATE INDEX {{}}_I ON {{}} (C14, C15)"));
    let record = |id: &str, place: usize, value: &str| {
        format!("{id},{}{value}{}\n", ",".repeat(place), ",".repeat(unfit.len() - 1 - place))
    };
    let bad: String = unfit.iter().enumerate().map(|(place, (_, value, _))| record("1", place, value)).collect();
    phoenix.write("in.csv", &(bad + &record("", 0, "ok") + &record("2", 0, "ok")));
    phoenix.run("phoenix -t {} -i in.csv -g --rejects bad.csv").ok();
    let reasons = phoenix.dir.read("bad.csv.reasons");
    let reasons: Vec<_> = reasons.lines().filter(|line| line.contains("in.csv")).collect();
    for (place, (.., why)) in unfit.iter().enumerate() {
        assert!(reasons[place].contains(&format!("C{place}")) && reasons[place].contains(why), "{}", reasons[place]);
    }
    assert!(reasons[unfit.len()].contains("ID is NULL"), "{reasons:?}");
    assert_eq!(phoenix.rows("SELECT ID, C0 FROM {}"), ["2 ok"]);
    assert_eq!(phoenix.admin("scan {}_I").lines().count(), 1);
}

#[test]
fn what_cannot_be_kept_right_is_refused_before_the_input_is_read() {
    let phoenix = Phoenix::new();
    phoenix.sql("CREATE TABLE {} (ID VARCHAR NOT NULL PRIMARY KEY, V VARCHAR, W INTEGER DEFAULT 1 + 1)");
    // Nothing ever opens its other end.
    phoenix.dir.fifo("never.csv");
    phoenix.job("never.csv", "");
    let refused =
        |table: &str, why: &str| drop(phoenix.run(&format!("import job.toml --table {table}")).ends(1, &[why]));
    for (kind, statement) in [
        ("functional", "INDEX {}_I ON {} (UPPER(V))"),
        ("partial", "INDEX {}_I ON {} (V) WHERE V > 'a'"),
        ("uncovered", "UNCOVERED INDEX {}_I ON {} (V)"),
        ("local", "LOCAL INDEX {}_I ON {} (V)"),
    ] {
        phoenix.sql(&format!("CREATE {statement}"));
        refused("{}", &phoenix.fill(&format!("has the {kind} index {{}}_I")));
        phoenix.sql("DROP INDEX {}_I ON {}");
    }
    phoenix.sql("CREATE INDEX {}_I ON {} (W)");
    refused("{}_I", "is an index");
    phoenix.run("import job.toml --set map.columns.W=DEFAULT").ends(2, &["does not compute its DEFAULT"]);
    phoenix.run("import job.toml --set map.columns.VV=v").ends(2, &["has no column `VV`"]);
    phoenix.run("import job.toml --set map.key=id").ends(2, &["has its own keys and cells"]);
    phoenix.run("import job.toml --set table.splits=hex:4").ends(2, &["only Phoenix creates its own"]);
    phoenix.write("in.csv", "id,w\na,1\n");
    phoenix.run("import job.toml in.csv").ends(2, &["the column V takes the field of its name"]);
    phoenix
        .write("plain.toml", "input.paths = ['never.csv']\ntable.name = '{}'\nmap.key = 'id'\nmap.cells.'0:W' = 'w'");
    phoenix.run("import plain.toml").ends(1, &["is a Phoenix table", "phoenix = true"]);

    phoenix.sql(
        "CREATE VIEW {}_V (X VARCHAR) AS SELECT * FROM {};
         CREATE INDEX {}_X ON {}_V (X);
         CREATE TABLE {}_M (T VARCHAR NOT NULL, ID VARCHAR NOT NULL CONSTRAINT PK PRIMARY KEY (T, ID)) MULTI_TENANT=true",
    );
    phoenix.sql("CREATE TABLE {}_R (AT UNSIGNED_LONG NOT NULL CONSTRAINT PK PRIMARY KEY (AT ROW_TIMESTAMP))");
    refused("{}_R", "ROW_TIMESTAMP of an unsigned type");
    refused("{}_V", "is a view");
    refused("{}", "has had a view with an index");
    refused("{}_M", "is a multi-tenant table");
    refused("SYSTEM.CATALOG", "one of Phoenix's own tables");
    refused("{}_NONE", "Phoenix has no table");
    // A real one needs Omid's server. This is the cell by which the catalog tells of it.
    phoenix.admin(r"put SYSTEM.CATALOG \x00\x00{}_M 0:MULTI_TENANT 9999999999999 \x00 \x00\x00{}_M 0:TRANSACTION_PROVIDER 9999999999999 \x82");
    refused("{}_M", "is a transactional table");
}

#[test]
fn columns_that_were_added_and_dropped_keep_their_places() {
    let phoenix = Phoenix::new();
    for (table, options) in [("{}_A", ""), ("{}_B", "IMMUTABLE_ROWS=true")] {
        phoenix.sql(&format!(
            "CREATE TABLE {table} (ID VARCHAR NOT NULL PRIMARY KEY, GONE VARCHAR, V VARCHAR) {options};
             CREATE INDEX {table}_I ON {table} (V);
             ALTER TABLE {table} DROP COLUMN GONE;
             ALTER TABLE {table} ADD LATE INTEGER, PART VARCHAR PRIMARY KEY"
        ));
        phoenix.write("in.csv", "a,x,1,\nb,y,,p\n");
        phoenix.upsert(table, "in.csv", "ID V LATE PART");
        let state = || [phoenix.cells(table, false), phoenix.cells(&format!("{table}_I"), false)];
        let expected = state();
        phoenix.admin(&format!("truncate {table} + truncate {table}_I"));
        phoenix.run(&format!("phoenix -t {table} -i in.csv")).ok();
        assert_eq!(state(), expected);
    }
}
