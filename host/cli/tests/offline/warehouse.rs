//! Directories as a warehouse has them.

use crate::support::{BY_ID, PLAIN_JOB, Workdir, brief, job, sample};

#[test]
fn the_summary_tells_of_files_that_are_left_out() {
    let dir = Workdir::new();
    dir.write("job.toml", PLAIN_JOB).write("in/a.csv", "id,v\n1,a\n").write("in/b.csv", "").write("in/c", "");
    dir.write("in/d.csv._COPYING_", "id,v\n2,").write("in/e.csv.tmp", "id,v\n3,c\n").write("in/f_$folder$", "");
    let notes =
        ["left out 2 unfinished files, such as in/d.csv._COPYING_", "2 empty files", "1 _$folder$ marker: in/f"];
    dir.run("build job.toml in --out all").ends(0, &notes).ends(0, &["1 accepted"]);
    assert_eq!(brief(&dir.cells("'in/*.tmp'")), ["3 v=c"]);
    assert_eq!(brief(&dir.cells("in/e.csv.tmp")), ["3 v=c"]);
    dir.run("build job.toml in/d.csv._COPYING_ --out none --allow empty").ends(1, &["still being written"]);
}

#[test]
fn folders_in_the_job_s_own_path_can_be_named_and_stay_out_of_the_star() {
    let dir = Workdir::new();
    dir.write("t/dt=1/h=2/a.csv", "id,v\n1,a\n").write("t/dt=1/h=2/b.jsonl", "{\"id\":2}\n{\"id\":3,\"dt\":\"own\"}\n");
    dir.write("job.toml", job("paths = 't/dt=${dt}'", &format!("{BY_ID}\ncells.'d:day' = 'dt'")));
    let expected = ["1 day=1", "1 h=2", "1 v=a", "2 day=1", "2 h=2", "3 day=own", "3 dt=own", "3 h=2"];
    assert_eq!(brief(&dir.cells("--var dt=1")), expected);
    assert_eq!(brief(&dir.cells("--var dt=0 t/dt=1/h=2/a.csv")), ["1 day=1", "1 v=a"]);
}

#[test]
fn a_glob_has_alternatives() {
    let dir = Workdir::new();
    dir.write("job.toml", PLAIN_JOB).write("t/{a,b}.csv", "id,v\n9,x\n");
    for day in 1..=3 {
        dir.write(&format!("t/dt={day}/a.csv"), format!("id\n{day}\n"));
    }
    assert_eq!(brief(&dir.cells("'t/dt={1,3}'")), ["1 dt=1", "3 dt=3"]);
    assert_eq!(brief(&dir.cells("'t/{dt=2/*.csv,../t/dt=1}'")), ["2 dt=2"]);
    assert_eq!(brief(&dir.cells("'t/{a,b}.csv'")), ["9 v=x"]);
    dir.run("build job.toml 't/dt={1,4}' --out gap").ends(0, &["no input file is at t/dt=4"]);
    dir.run(&format!("build job.toml 't/{}' --out many", "{a,b}".repeat(40))).ends(2, &["alternatives"]);
}

#[test]
fn any_folder_inside_a_table_is_refused_and_its_neighbours_are_not() {
    for (marker, inside, name) in [
        ("t/_delta_log/0.json", "t/dt=1", "Delta"),
        ("t/.hoodie/hoodie.properties", "t/dt=1", "Hudi"),
        ("t/_spark_metadata/0", "t/dt=1", "streaming sink"),
        ("t/metadata/v1.metadata.json", "t/data/dt=1", "Iceberg"),
        ("t/manifest/manifest-list-1", "t/bucket-0", "Paimon"),
        ("t/_SUCCESS", "t/dt=1/base_0000007_v0000123", "transactional"),
        ("t/delta_12345678_12345678/_orc_acid_version", "t/delta_12345678_12345678", "transactional"),
    ] {
        let dir = Workdir::new();
        dir.write("job.toml", PLAIN_JOB).write(marker, "x").write(&format!("{inside}/a.csv"), "id,v\n1,a\n");
        for path in ["t", inside, &format!("'{inside}/*'"), "'*/**/a.csv'"] {
            dir.run(&format!("build job.toml {path} --out out")).ends(2, &[name, "deleted"]);
        }
        dir.write("u/base_20240101/b.csv", "id,v\n2,b\n");
        assert_eq!(brief(&dir.cells("'**/b.csv'")), ["2 v=b"]);
    }
}

#[test]
fn a_table_s_partitions_may_differ_in_format_under_any_name() {
    let dir = Workdir::new();
    dir.write("job.toml", job("paths = 't'", "key = 'concat(p, id)'\ncells.'d:p' = 'p'"));
    dir.write("t/p=1/a.csv", "id\nz\n").write("t/p=2/a.csv", sample("typed.parquet"));
    dir.write("t/p=3/000000_0", sample("typed.orc")).write("t/p=4/a.parquet.gz", sample("typed.parquet"));
    assert_eq!(dir.cells("").lines().count(), 10);
}
