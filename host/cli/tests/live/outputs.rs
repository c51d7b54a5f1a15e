//! Jobs that fill several tables.

use std::fs;

use hbulk_test_support::{Cluster, unique_name};

use crate::support::running::Running;
use crate::support::{Workdir, example};

const TABLES: [&str; 2] = ["orders", "orders_by_customer"];

/// The example, in a namespace of its own.
struct Shop {
    dir: Workdir,
    name: String,
}

impl Shop {
    fn new() -> Shop {
        let shop = Shop { dir: Workdir::on(Cluster::shared()), name: unique_name("shop") };
        let read = |file: &str| fs::read_to_string(example(&format!("orders/{file}"))).unwrap();
        shop.dir.write("job.toml", read("job.toml").replace("shop:", &format!("{}:", shop.name)));
        shop.dir.write("orders.jsonl", read("orders.jsonl"));
        shop
    }

    /// `{}` stands for the namespace.
    fn admin(&self, line: &str) -> String {
        Cluster::shared().admin_line(&line.replace("{}", &self.name))
    }

    #[track_caller]
    fn assert_is_loaded(&self) {
        for table in TABLES {
            let expected = fs::read_to_string(example(&format!("orders/{table}.expected.tsv"))).unwrap();
            assert_eq!(self.admin(&format!("scan {{}}:{table} raw")), expected);
        }
    }
}

#[test]
fn every_way_fills_and_verifies_all_tables() {
    for lines in [
        &["import job.toml --timestamp 1000 --verify"][..],
        &["import job.toml --timestamp 1000 --verify --mode put"],
        &["build job.toml --timestamp 1000 --out out", "load out", "verify out"],
    ] {
        let shop = Shop::new();
        for line in lines {
            shop.dir.run(&format!("{line} --report r.json")).ok();
            assert_eq!([0, 1].map(|index| shop.dir.json("r.json")["tables"][index]["table"].is_string()), [true; 2]);
        }
        shop.assert_is_loaded();
        assert_eq!(
            [0, 1].map(|index| shop.dir.json("r.json")["tables"][index]["verification"]["expected"].clone()),
            [15, 3]
        );
    }
}

#[test]
fn a_build_is_loaded_whole_or_table_by_table() {
    let shop = Shop::new();
    shop.dir.run("build job.toml --timestamp 1000 --out out").ok();
    shop.dir.run("load out other").ends(2, &["several tables"]);
    shop.dir.run(&format!("load out/{}+orders", shop.name)).ok();
    assert_eq!(shop.admin("exists {}:orders_by_customer"), "false\n");
    shop.dir.run("load out").ok();
    shop.dir.run("load out").ends(0, &["already have these files"]);

    shop.admin("truncate {}:orders_by_customer");
    shop.dir.run("verify out").ends(1, &["3 missing", &format!("in {}:orders_by_customer, ", shop.name)]);
    shop.dir.run("load out").ends(0, &["loaded before"]);
    assert_eq!(shop.admin("scan {}:orders_by_customer").lines().count(), 3);
}

#[test]
fn no_table_changes_if_the_last_one_cannot_be_filled() {
    for mode in ["bulk", "put"] {
        let shop = Shop::new();
        let import = format!("import job.toml --timestamp 1000 --mode {mode}");
        shop.dir
            .run(&format!("{import} --set output.3.map.key=customer"))
            .ends(3, &["conflicting", "orders_by_customer"]);
        shop.dir.run(&format!("{import} --set output.3.table.families.o.ttl=60")).ends(1, &["has already expired"]);
        shop.dir.run(&format!("{import} --set output.3.table.create=false")).ends(1, &["does not exist"]);
        assert_eq!(shop.admin("exists {}:orders + exists {}:orders_by_customer"), "false\nfalse\n");
    }
}

#[test]
fn a_killed_import_resumes_for_all_tables_and_loads_each_file_once() {
    // Before anything is on record, between the tables, and once the second has been offered its files.
    for (step, times) in [("written", 1), ("called", 1), ("claimed", 2), ("called", 2), ("finished", 1)] {
        let shop = Shop::new();
        let staging = format!("--staging /tmp/{}", shop.name);
        let import = format!("import job.toml --timestamp 1000 {staging}");
        let mut running = Running::start(&shop.dir, &import);
        assert!((0..times).all(|_| running.reaches(step)), "{}", running.wait().stderr);
        running.signal("KILL");
        running.wait();

        let status = shop.dir.run(&format!("status {staging}")).ok().stdout;
        let finish = status.lines().find_map(|line| line.strip_prefix("  to finish: hbulk "));
        assert_eq!(status.contains("orders_by_customer"), step != "written", "{status}");
        shop.dir.run(&format!("{} --report r.json", finish.filter(|_| times == 2).unwrap_or(&import))).ok();
        assert_eq!([0, 1].map(|index| shop.dir.json("r.json")["tables"][index]["rows"].clone()), [6, 3]);
        shop.assert_is_loaded();
        assert_eq!(shop.admin("loaded {}:orders + loaded {}:orders_by_customer"), "15\n3\n");
        assert_eq!(Cluster::shared().dfs(&["-ls", &format!("/tmp/{}", shop.name)]), "");
    }
}

#[test]
fn a_table_that_was_truncated_while_a_later_one_was_loaded_gets_its_cells_again() {
    let shop = Shop::new();
    let import = "import job.toml --timestamp 1000";
    let mut running = Running::start(&shop.dir, import);
    assert!(running.reaches("claimed") && running.reaches("claimed"));
    shop.admin("truncate {}:orders");
    running.wait().ends(4, &["lacks a cell"]);
    shop.dir.run(import).ends(0, &["started over"]);
    shop.assert_is_loaded();
    assert_eq!(shop.admin("loaded {}:orders_by_customer"), "3\n");
}

#[test]
fn each_table_is_replaced_and_gets_its_own_snapshot() {
    let shop = Shop::new();
    shop.admin("create {}:orders i o + create {}:orders_by_customer o + put {}:orders_by_customer old o:id 5 1");
    let restore = format!("disable '{}:orders_by_customer'; restore_snapshot", shop.name);
    shop.dir
        .run("import job.toml --timestamp 1000 --replace --allow shrink --snapshot")
        .ends(0, &["removed  1 row", &restore]);
    assert_eq!(shop.admin("scan {}:orders_by_customer").lines().count(), 3);
    assert_eq!(shop.admin("snapshots {}:orders + snapshots {}:orders_by_customer").lines().count(), 2);
}
