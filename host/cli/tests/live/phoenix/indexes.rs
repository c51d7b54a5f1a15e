//! An index is never left wrong.

use super::Phoenix;
use crate::support::running::Running;

const JOB: &str = "[input]\npaths = ['in.csv']\n[table]\nname = '{}'\nphoenix = true\n";
const WAYS: [&str; 2] = ["import job.toml", "import job.toml --mode put"];

fn people() -> Phoenix {
    let phoenix = Phoenix::new();
    phoenix.sql(
        "CREATE TABLE {} (ID INTEGER PRIMARY KEY, CITY VARCHAR, AGE INTEGER, NOTE VARCHAR);
         CREATE INDEX {}_CITY ON {} (CITY) INCLUDE (AGE)",
    );
    phoenix.write("job.toml", JOB);
    phoenix
}

impl Phoenix {
    fn input(&self, records: &str) {
        self.write("in.csv", &format!("id,city,age,note\n{}\n", records.replace(' ', "\n")));
    }

    /// Both the table and the index must give these.
    #[track_caller]
    fn assert_shows(&self, rows: &str) {
        for hint in ["NO_INDEX", "INDEX({} {}_CITY)"] {
            let found = self.sql(&format!("SELECT /*+ {hint} */ ID, CITY, AGE FROM {{}}"));
            let mut found: Vec<_> = found.lines().map(|line| line.replace('\t', ",").replace(r"\N", "")).collect();
            found.sort();
            assert_eq!(found.join(" "), rows, "{hint}");
        }
    }
}

#[test]
fn a_table_with_rows_takes_only_what_leaves_its_index_right() {
    let phoenix = people();
    phoenix.sql("UPSERT INTO {} VALUES (1, 'Oslo', 30, 'old');\nUPSERT INTO {} VALUES (2, NULL, NULL, 'old')");
    for way in WAYS {
        for (records, column) in [("1,Rome,30,", "CITY"), ("1,,30,", "CITY"), ("1,Oslo,31,", "AGE"), ("2,,5,", "AGE")] {
            phoenix.input(&format!("3,Bern,3,new {records}"));
            phoenix.run(way).ends(3, &[&format!("with another {column}"), "_CITY", "nothing was loaded"]);
        }
    }
    phoenix.assert_shows("1,Oslo,30 2,,");
    phoenix.run("status").ends(0, &["nothing is unfinished"]);

    for way in WAYS {
        phoenix.input("1,Oslo,30,new 2,,, 3,Bern,3,new");
        phoenix.run(&format!("{way} --verify")).ok();
        phoenix.assert_shows("1,Oslo,30 2,, 3,Bern,3");
    }
    assert_eq!(phoenix.sql("SELECT NOTE FROM {}"), "new\n\\N\nnew\n");

    // Phoenix finds the index's rows again.
    phoenix.sql("UPSERT INTO {} (ID, CITY) VALUES (3, 'Graz');\nDELETE FROM {} WHERE ID = 2");
    phoenix.assert_shows("1,Oslo,30 3,Graz,3");
    phoenix.input("2,Riga,2,");
    phoenix.run("import job.toml --timestamp 1000").ends(3, &["was deleted after the timestamp 1000"]);
    phoenix.run("import job.toml").ok();

    phoenix.input("1,Rome,,x 2,Riga,2, 4,Kyiv,4,");
    phoenix.run("import job.toml --replace").ok();
    phoenix.assert_shows("1,Rome, 2,Riga,2 4,Kyiv,4");
}

#[test]
fn a_key_may_come_twice_only_with_one_row_in_the_index() {
    let phoenix = people();
    phoenix.input("1,Oslo,30,a 2,Bern,2,b 1,Rome,30,a");
    phoenix.run("import job.toml").ends(3, &["conflicting duplicates"]);
    for way in ["import job.toml", "import job.toml --mode put", "build job.toml --out out", "preview job.toml"] {
        let ran = phoenix.run(&format!("{way} --set map.duplicates=last"));
        ran.ends(3, &["_CITY, which would get 1 stale row", "in.csv:2 and ", "in.csv:4"]);
    }
    phoenix.assert_shows("");

    phoenix.input("1,Oslo,30,a 1,Oslo,,b 2,Bern,,a 2,Bern,5,b");
    phoenix.run("import job.toml --set map.duplicates=last").ok();
    phoenix.assert_shows("1,Oslo, 2,Bern,5");
    phoenix.input("3,Oslo,30,a 3,Oslo,,b 4,Bern,,a 4,Bern,5,b");
    phoenix.run("import job.toml --set map.duplicates=first").ok();
    phoenix.assert_shows("1,Oslo, 2,Bern,5 3,Oslo,30 4,Bern,");
}

/// After UPSERT it shows NULL.
#[test]
fn an_index_of_single_cells_shows_a_default_as_its_table_does() {
    let phoenix = Phoenix::new();
    phoenix.sql(
        "CREATE IMMUTABLE TABLE {} (ID INTEGER PRIMARY KEY, CITY VARCHAR, AGE INTEGER DEFAULT 18);
         CREATE INDEX {}_CITY ON {} (CITY) INCLUDE (AGE)",
    );
    phoenix.write("in.csv", "1,Oslo\n");
    phoenix.run("phoenix -t {} -i in.csv -c ID,CITY").ok();
    phoenix.assert_shows("1,Oslo,18");
}

#[test]
fn built_files_go_in_whole_and_only_while_they_fit() {
    let phoenix = people();
    phoenix.input("1,Oslo,30,a 2,Bern,2,b");
    phoenix.run("build job.toml --out out").ok();
    phoenix.run("build job.toml --out other --offline").ends(2, &["cannot run offline"]);
    phoenix.run("load out/{}").ends(3, &["together with its indexes", "_CITY"]);
    phoenix.run("load out/{}_CITY").ends(3, &["together with its indexes"]);
    phoenix.run("load out/{} OTHER").ends(2, &["encoded for the Phoenix table"]);
    phoenix.sql("CREATE INDEX {}_AGE ON {} (AGE)");
    phoenix.run("load out").ends(3, &["have changed since"]);
    phoenix.write("many.toml", &"[[output]]\ntable = { name = '{}', phoenix = true }\n".repeat(11));
    phoenix.run("import many.toml in.csv").ends(2, &["has 33 outputs"]);
    phoenix.sql("DROP INDEX {}_AGE ON {};\nUPSERT INTO {} VALUES (2, 'Riga', 2, NULL)");
    phoenix.run("load out").ends(3, &["with another CITY"]);
    phoenix.assert_shows("2,Riga,2");

    phoenix.input("1,Oslo,30,a 3,Bern,2,b");
    for line in ["build job.toml --out again", "load again", "verify again"] {
        phoenix.run(line).ok();
    }
    phoenix.assert_shows("1,Oslo,30 2,Riga,2 3,Bern,2");
}

#[test]
fn a_run_that_is_killed_between_table_and_index_is_finished_by_the_next() {
    let phoenix = people();
    phoenix.input("1,Oslo,30,a 2,Bern,2,b");
    let mut running = Running::start(&phoenix.dir, "import job.toml");
    assert!(running.reaches("called"));
    running.signal("KILL");
    running.wait();
    assert_ne!(phoenix.admin("scan {}"), "");
    assert_eq!(phoenix.admin("scan {}_CITY"), "");
    phoenix.run("import job.toml").ends(0, &["went on with an unfinished load"]);
    phoenix.assert_shows("1,Oslo,30 2,Bern,2");
}
