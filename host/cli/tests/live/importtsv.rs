//! `hbulk importtsv` beside HBase's own ImportTsv.

use hbulk_test_support::{Cluster, unique_name};

use crate::support::{PLAIN_JOB, Workdir};

#[test]
fn well_formed_input_gives_the_table_of_the_java_tool() {
    let (cluster, name) = (Cluster::shared(), unique_name("tsv"));
    let dir = Workdir::on(cluster);
    dir.write(
        "in/a",
        b"\xEF\xBB\xBFx|k1|7|\"quoted| spaced |\\N\r\n|k2|+08|a||\n\xFF\xFE|k\xE9|9\nnew|k1|10|5\" disk\r",
    );
    dir.write("in/b", "only|k3|11").write("in/_SUCCESS", "");
    cluster.dfs(&["-put", dir.path("in").to_str().unwrap(), &name]);
    let columns = "-Dimporttsv.columns=d:a,HBASE_ROW_KEY,HBASE_TS_KEY,d:{b}:*,e,e:c -Dimporttsv.separator=|";

    for (round, options) in
        [columns.to_owned(), format!("{columns} -Dimporttsv.skip.empty.columns=true")].iter().enumerate()
    {
        let [java, filled, bulk] = ["java", "filled", "bulk"].map(|way| format!("{name}_{way}{round}"));
        cluster.admin_line(&[&java, &filled, &bulk].map(|table| format!("create {table} d,VERSIONS=3 e")).join(" + "));
        let tool = format!(
            "org.apache.hadoop.hbase.mapreduce.ImportTsv -Dhbase.fs.tmp.dir=/user/etl/tmp {options} {java} {name}"
        );
        cluster.java(&tool.split(' ').collect::<Vec<_>>());
        dir.run(&format!("importtsv {options} {filled} {name}")).ok();
        dir.run(&format!("importtsv {options} -Dimporttsv.bulk.output={bulk} {bulk} /user/etl/{name}")).ok();
        dir.run(&format!("load hdfs:///user/etl/{bulk}")).ok();

        let expected = cluster.admin(&["scan", &java]);
        assert_eq!(expected.lines().count(), [12, 9][round]);
        assert_eq!(cluster.admin(&["scan", &filled, "+", "scan", &bulk]), expected.repeat(2));
    }
    dir.run(&format!("importtsv {columns} -Dcreate.table=no {name}_absent {name}")).ends(1, &["does not exist"]);
}

#[test]
fn load_finds_the_output_by_the_path_that_importtsv_was_given() {
    let (cluster, name) = (Cluster::shared(), unique_name("steps"));
    let dir = Workdir::on(cluster);
    cluster.dfs(&["-put", dir.write("in", "a\t1\n").path("in").to_str().unwrap(), &name]);
    for (number, out) in [format!("{name}_out"), format!("/tmp/{name}_out")].iter().enumerate() {
        let table = format!("{name}_{number}");
        let properties = "-Dimporttsv.columns=HBASE_ROW_KEY,d:v -Dimporttsv.timestamp=1000";
        dir.run(&format!("load {out} {table}")).ends(1, &["does not exist, and neither does hdfs://"]);
        dir.run(&format!("importtsv {properties} -Dimporttsv.bulk.output={out} {table} {name}"))
            .ends(0, &[&format!("built {}/", cluster.hdfs())]);
        for command in [format!("load {out} {table}"), format!("verify {out}"), format!("inspect {out}")] {
            dir.run(&command).ok();
        }
        assert_eq!(cluster.admin(&["scan", &table]), dir.run(&format!("scan {out} --format tsv")).ok().stdout);
        assert_eq!(cluster.admin(&["scan", &table]), "a\td:v\t1000\tPut\t1\n");
    }
    dir.write("job.toml", PLAIN_JOB).write("in.csv", "id,v\nb,2\n");
    dir.run(&format!("build job.toml --offline --out {name}_out")).ok();
    dir.run(&format!("load {name}_out {name}_0")).ends(0, &["is taken from the local disk"]);
}
