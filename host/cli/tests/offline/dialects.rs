//! The text of databases and of Hive. Spark's own is read in the Python tests.

use crate::support::{BY_ID, Workdir, brief, escaped, job, sample};

/// What was inserted. PostgreSQL cannot hold the last row.
const WRITTEN: [(&str, Option<&str>); 8] = [
    ("tab\there", Some("two\nlines")),
    ("C:\\new\\", Some("\\N")),
    ("", None),
    ("cr\rhere", Some("ends in cr\r")),
    ("\"quoted\", é", Some("\\.")),
    ("\x08\x0C\x0B\x1A\x01", Some("crlf\r\nend")),
    ("", Some("")),
    ("nul\x001", Some("\\0")),
];

fn written(rows: usize) -> Vec<String> {
    let mut cells = Vec::new();
    for (id, (first, second)) in (1..).zip(&WRITTEN[..rows]) {
        cells.push(format!("{id} c2={}", escaped(first)));
        cells.extend(second.map(|value| format!("{id} c3={}", escaped(value))));
    }
    cells
}

#[test]
fn a_database_s_text_is_read_exactly_by_its_dialect_and_through_init() {
    for (name, keys, rows) in [
        ("postgres.txt", "dialect = 'postgres'", 7),
        ("mysql.txt", "dialect = 'mysql'", 8),
        ("mysql.csv", "dialect = 'mysql'\nseparator = ','\nquote = '\"'", 8),
    ] {
        let dir = Workdir::new();
        let input = format!("paths = '{name}'\n{keys}\nfields = ['id', 'c2', 'c3']");
        dir.write(name, sample(name)).write("job.toml", job(&input, BY_ID));
        assert_eq!(brief(&dir.cells("")), written(rows), "{name}");
        dir.write("job.toml", dir.run(&format!("init {name}")).ok().stdout);
        assert_eq!(brief(&dir.cells("")), written(rows), "{name}");
    }
}

#[test]
fn a_row_of_empty_values_is_a_record() {
    let dir = Workdir::new();
    let by_line = "key = '_line'\ncells.'d:*' = '*'";
    dir.write("job.toml", job("paths = 't'\ndialect = 'hive'\nfields = ['a', 'b']", by_line));
    assert_eq!(brief(&dir.write("t", "\x01\n \x01\\N\n").cells("")), ["1 a=", "1 b=", "2 a= "]);
    dir.write("job.toml", job("paths = 't'\ndialect = 'postgres'\nfields = ['a']", by_line));
    assert_eq!(brief(&dir.write("t", "\n\\101\\x42\n\\.\n").cells("")), ["1 a=", "2 a=AB"]);
    dir.write("t", "\\377\n").run("build job.toml --out bad").ends(3, &["t:1", "not valid UTF-8"]);
}
