//! `hbulk phoenix` beside Phoenix's own CsvBulkLoadTool.

use super::Phoenix;

const TABLE: &str = "CREATE TABLE S.{} (ID VARCHAR NOT NULL, N BIGINT NOT NULL, A.NOTE VARCHAR, B.NOTE VARCHAR, \
    RAW VARBINARY, TAGS VARCHAR ARRAY, SEEN DATE, PRICE DECIMAL(6,2) DEFAULT 1 CONSTRAINT PK PRIMARY KEY (ID, N DESC)) \
    SALT_BUCKETS=2, COMPRESSION='GZ';
    CREATE INDEX {}_SEEN ON S.{} (SEEN DESC) INCLUDE (B.NOTE)";

const FIRST: &str = r"n|id|note|note|raw|tags|seen
1|a|'x|y'|tab\there|abc|p;q|2024-01-31
2|a|C:\dir\\|'it''s \'so\''|||2024-01-31T10:00:00+02:00
no number|b|||||
3|b|pipe\|too||z|;r|1500-03-01 12:00:00
";

#[test]
fn its_command_line_gives_the_cells_of_the_java_tool() {
    let phoenix = Phoenix::new();
    phoenix.sql(TABLE);
    phoenix.write("one.csv", FIRST);
    phoenix.write("two.csv", "header\n-9223372036854775808|é|||||1969-12-31 23:59:59.999\n");
    let [one, two] = ["one", "two"].map(|name| format!("{}_{name}.csv", phoenix.name));
    for (local, remote) in [("one.csv", &one), ("two.csv", &two)] {
        phoenix.cluster.dfs(&["-put", &phoenix.dir.path(local).to_string_lossy(), remote]);
    }
    let line = phoenix.fill(&format!(
        "-s s --table {} -i {one},{two} -c N,ID,A.NOTE,B.NOTE,RAW,TAGS,SEEN -k -g -d | -q ' -a ; -b ascii \
         -o /user/etl/{{}}_out -z {}:/hbase -corruptindexes",
        phoenix.name.to_lowercase(),
        phoenix.cluster.zookeeper()
    ));
    let words: Vec<_> = line.split(' ').collect();
    phoenix.cluster.java(&[&["org.apache.phoenix.mapreduce.CsvBulkLoadTool"], &words[..]].concat());
    let state = || [phoenix.cells("S.{}", false), phoenix.cells("S.{}_SEEN", false)];
    let mut expected = state();
    // The tool gives a table's rows the mark of an index's, where UPSERT writes an x.
    expected[0].iter_mut().for_each(|cell| *cell = cell.replace("\\x00\tPut\t\\x01", "\\x00\tPut\tx"));
    assert_eq!(phoenix.sql("SELECT COUNT(*) FROM S.{}"), "4\n");

    phoenix.admin("truncate S.{} + truncate S.{}_SEEN");
    let line = format!("phoenix {}", shlex::try_join(words).unwrap());
    phoenix.run(&line.replace(" -g", "")).ends(3, &["one.csv:4", "N: 'no number' is no BIGINT", "pass -g"]);
    phoenix.run(&format!("{line} -it {{}}_SEEN")).ends(2, &["all its indexes together"]);
    phoenix.run(&format!("{line} -Dphoenix.query.dateFormat=dd/MM/yyyy")).ends(2, &["only ISO times"]);
    phoenix.run(&line).ok();
    assert_eq!(state(), expected);
}

#[test]
fn fields_go_to_the_columns_in_their_order() {
    let phoenix = Phoenix::new();
    phoenix.sql(TABLE);
    phoenix.write("in.csv", "a,1,x,y,AP8=,p:q,2024-01-31,2.5\n");
    phoenix.run("phoenix -t S.{} -i in.csv").ok();
    phoenix.write("in.csv", "b,skipped,2\n");
    phoenix.run("phoenix -t S.{} -i in.csv").ends(3, &["in.csv:1"]);
    phoenix
        .run("phoenix -t S.{} -i in.csv -c ID,,NOTE")
        .ends(2, &["several columns named", "\"A.NOTE\" or \"B.NOTE\""]);
    phoenix.run("phoenix -t S.{} -i in.csv -c ID,,PRICE").ends(2, &["the column N of", "NOT NULL"]);
    phoenix.run("phoenix -t S.{} -i in.csv -c id,,n").ok();
    assert_eq!(
        phoenix.sql("SELECT * FROM S.{} ORDER BY ID").replace('\t', " "),
        "a 1 x y 00ff [p,q] 2024-01-31 00:00:00.000000000 2.5\nb 2 \\N \\N \\N \\N \\N 1\n"
    );
}
