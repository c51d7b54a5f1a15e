//! Jobs with several outputs.

use std::fs;

use serde_json::json;

use crate::support::{Workdir, brief, example};

/// Each is a table, and the lines of its map.
fn outputs(input: &str, all: &[(&str, &str)]) -> String {
    let output = |(table, map): &(&str, &str)| format!("[[output]]\ntable.name = '{table}'\n[output.map]\n{map}\n");
    format!("input.paths = '{input}'\n{}", all.iter().map(output).collect::<String>())
}

fn built(dir: &Workdir, options: &str, tables: [&str; 2]) -> [Vec<String>; 2] {
    let _ = fs::remove_dir_all(dir.path("out"));
    dir.run(&format!("build job.toml --out out --timestamp 1000 --report r.json {options}")).ok();
    tables.map(|table| brief(&dir.run(&format!("scan out/{table} --format tsv")).ok().stdout))
}

#[test]
fn the_orders_give_a_directory_for_each_table() {
    let dir = Workdir::new();
    let job = example("orders/job.toml");
    let parts = ["for shop:orders and shop:orders_by_customer", "shop:orders: 15 cells in 6 rows, from 3 records"];
    dir.run(&format!("build {job} --out out --timestamp 1000")).ends(0, &parts);
    for table in ["orders", "orders_by_customer"] {
        let expected = fs::read_to_string(example(&format!("orders/{table}.expected.tsv"))).unwrap();
        assert_eq!(dir.run(&format!("scan out/shop+{table} --format tsv")).ok().stdout, expected);
    }
    dir.run("scan out").ends(2, &["several tables", "out/shop+orders"]);
    assert!(dir.run("inspect out").ok().stdout.contains("shop+orders_by_customer/o/"));
    let shown = dir.run(&format!("preview {job}")).ok().stdout;
    assert!(shown.contains("  shop:orders row 00001001#001\n") && shown.contains("  shop:orders_by_customer row ada#"));

    fs::remove_file(dir.path("out/shop+orders/_manifest.json")).unwrap();
    dir.run("inspect out").ends(1, &["lists the table shop:orders"]);
}

#[test]
fn a_record_that_one_output_rejects_is_in_none() {
    let dir = Workdir::new();
    let all = [
        ("a", "key = 'id'\ncells.'d:x' = 'int(x)'"),
        ("_b", "where = \"y <> '-'\"\nkey = 'y'\ncells.'d:id' = 'int(id)'"),
    ];
    dir.write("job.toml", outputs("in.csv", &all)).write("in.csv", "id,x,y\n1,1,p\n2,x,q\nid3,3,r\n4,4,-\nid5,x,s\n");
    dir.run("build job.toml --out out").ends(3, &["in.csv:3", "for a, d:x = int(x)"]);
    assert_eq!(
        built(&dir, "--max-errors 3 --rejects bad", ["a", "default+_b"]),
        [vec!["1 x=1", "4 x=4"], vec!["p id=1"]]
    );
    assert_eq!(dir.read("bad"), "id,x,y\n2,x,q\nid3,3,r\nid5,x,s\n");
    let report = dir.json("r.json");
    assert_eq!(["records", "accepted", "rejected", "rows"].map(|name| &report[name]), [5, 2, 3, 3]);
    let of_table = |index: usize| ["table", "accepted", "cells"].map(|name| report["tables"][index][name].clone());
    assert_eq!(json!([of_table(0), of_table(1)]), json!([["a", 2, 2], ["_b", 1, 1]]));
}

#[test]
fn each_table_gets_what_it_would_from_a_job_of_its_own_whatever_the_memory() {
    let record = |n: u32| {
        format!(
            "{{\"id\": {}, \"k{}\": {n}, \"of\": {{\"city\": \"c{}\"}}, \"tags\": [{n}, 0]}}\n",
            n % 9000,
            n % 3,
            n % 700
        )
    };
    let maps = [
        "key = 'id'\nduplicates = 'last'\ncells.'d:*' = '* EXCEPT (of, tags)'",
        "explode = 'explode(tags) AS tag'\nkey = 'of.city'\nduplicates = 'first'\ncells.'d:{tag}' = 'repeat(id, 9)'",
    ];
    let dir = Workdir::new();
    dir.write("in.jsonl", (0..40_000).map(record).collect::<String>());
    let alone = maps.map(|map| brief(&dir.write("job.toml", outputs("in.jsonl", &[("t", map)])).cells("")));
    dir.write("job.toml", outputs("in.jsonl", &[("a", maps[0]), ("b", maps[1])]));
    assert!(built(&dir, "--threads 1", ["a", "b"]) == alone);
    assert!(built(&dir, "--threads 3 --memory 2MiB", ["a", "b"]) == alone);
    assert!(dir.json("r.json")["spills"].as_u64() > Some(1));
}

#[test]
fn outputs_for_one_table_meet_in_their_order() {
    let dir = Workdir::new();
    let job = |policy: &str| {
        let maps = ["x", "y"].map(|field| format!("key = 'id'\nduplicates = '{policy}'\ncells.'d:v' = '{field}'"));
        outputs("in.csv", &[("t", &maps[0]), ("t", &maps[1])])
    };
    dir.write("in.csv", "id,x,y\n1,a,b\n1,c,d\n").write("job.toml", job("error"));
    dir.run("build job.toml --out out").ends(3, &["conflicting", "1 cell of t"]);
    assert_eq!(brief(&dir.write("job.toml", job("first")).cells("")), ["1 v=a"]);
    assert_eq!(brief(&dir.write("job.toml", job("last")).cells("")), ["1 v=d"]);
}

#[test]
fn mistakes_between_outputs_are_named() {
    let dir = Workdir::new();
    let map = "key = 'id'\ncells.'d:v' = 'v'";
    let job = outputs("in.csv", &[("t", map), ("t", map)]);
    dir.write("in.csv", "id,v\n1,a\n").write("job.toml", &job);
    for (options, reason) in [
        ("--table other", "--set output.1.table.name=NAME"),
        ("--set map.key=v", "each output has its own map"),
        ("--set output.3.map.key=v", "a number from 1 to 2"),
        ("--set output.2.map.key=w", "no field `w`"),
        ("--set output.2.table.name=", "names no table"),
        ("--set output.2.map.duplicates=last", "different rules for duplicates"),
        ("--set output.1.table.splits=hex:2 --set output.2.table.splits=hex:3", "has another value here"),
        ("--set output.1.table.families.d.ttl=9 --set output.2.table.families.d.ttl=8", "has another value here"),
    ] {
        dir.run(&format!("build job.toml --out out {options}")).ends(2, &[reason]);
    }
    dir.write("job.toml", outputs("in.csv", &[("t", map); 17]))
        .run("preview job.toml")
        .ends(2, &["can have 16 outputs"]);
    dir.write("job.toml", outputs("in.csv", &[("t", map); 33])).run("preview job.toml").ends(2, &["1 to 32 outputs"]);
    dir.write("job.toml", outputs("in.csv", &[("t", map)]).replace("[[output]]", "[output]"));
    dir.run("preview job.toml").ends(2, &["double brackets"]);

    dir.write("job.toml", job).cells(
        "--set output.2.table.splits=hex:4 --set output.1.table.families.e.ttl=9 --set output.1.table.families.d.ttl=8",
    );
    let table = &dir.json("out/_manifest.json")["table"];
    assert_eq!(["splits", "families"].map(|name| table[name].as_array().unwrap().len()), [3, 2]);
}
