//! With namespace mapping, and with no more rights than are needed.

use hbulk_test_support::Special;
use serde_json::json;

use super::Phoenix;
use crate::exporting::exported;
use crate::support::Workdir;
use crate::support::service::Service;

/// `schema` may have small letters.
fn create(phoenix: &Phoenix, schema: &str) {
    phoenix.sql(&format!(
        "CREATE SCHEMA \"{schema}\";
         CREATE TABLE \"{schema}\".T (ID INTEGER PRIMARY KEY, CITY VARCHAR);
         CREATE INDEX T_CITY ON \"{schema}\".T (CITY)"
    ));
}

#[test]
fn a_schema_is_a_namespace_and_each_missing_right_is_named() {
    let mut phoenix = Phoenix::on(Special::PhoenixMapped);
    create(&phoenix, "{}");
    let user = phoenix.name.to_lowercase();
    phoenix.dir = Workdir::on(&phoenix.cluster).with_env("HADOOP_USER_NAME", &user);
    phoenix.write("in.csv", "1,Oslo\n2,Bern\n");
    let puts = "phoenix -s {} -t T -i in.csv --mode put";
    for (rights, table) in [("R", "SYSTEM:CATALOG"), ("W", "{}:T"), ("W", "{}:T_CITY")] {
        phoenix.run(puts).ends(1, &[&phoenix.fill(&format!("'{table}'"))]);
        phoenix.admin(&format!("grant {user} {rights} {table}"));
    }
    phoenix.run(puts).ends(1, &["READ right"]);
    phoenix.admin(&format!("grant {user} R @{{}}"));
    phoenix.run(puts).ok();

    phoenix.run("export {}:T --out out").ok();
    assert_eq!(exported(&phoenix.dir, "out").1, "1|Oslo\n2|Bern\n");

    phoenix.write("in.csv", "3,Graz\n");
    phoenix.admin(&format!("grant {user} RC @{{}}"));
    phoenix.run("phoenix -t {}.T -i in.csv").ok();
    assert_eq!(phoenix.rows("SELECT CITY, ID FROM {}.T WHERE CITY > 'A'"), ["Bern 2", "Graz 3", "Oslo 1"]);
    assert_eq!(phoenix.admin("scan {}:T_CITY").lines().count(), 3);
}

#[test]
fn a_tenant_reaches_only_the_tables_of_its_own_schema() {
    let phoenix = Phoenix::on(Special::PhoenixMapped);
    let service = Service::start(Workdir::on(&phoenix.cluster), "");
    let tenant = service.tenant("");
    let (own, other) = (&tenant.name, tenant.name.to_uppercase());
    create(&phoenix, own);
    create(&phoenix, &other);
    phoenix.sql(&format!("CREATE TABLE {other}.U (ID INTEGER PRIMARY KEY, CITY VARCHAR)"));
    phoenix.admin(&format!("grant {own} RWC"));

    let job = |table: &str| format!("table = {{ name = '{table}', phoenix = true }}");
    for outside in [&format!("{other}:T"), &format!("{other}.T"), "NAME.T"] {
        tenant.add_version("d", &job(outside), &[]).refused(403, "outside your namespace");
    }
    let upload = tenant.upload("in.csv", "id,city\n1,Oslo\n");
    tenant.add_version("d", &job("NAME:U"), &[]).ok();
    tenant.ends(&tenant.start("d", json!({ "upload": upload })), "failed", "Phoenix has no table");
    tenant.add_version("d", &job("NAME:t"), &[]).ok();
    tenant.send("POST /api/datasets/d/preview", json!({ "input": { "upload": upload } })).ok();
    tenant.ends(&tenant.start("d", json!({ "upload": upload })), "succeeded", "");
    assert_eq!(phoenix.admin(&format!("scan {own}:T_CITY")).lines().count(), 1);
    assert_eq!(phoenix.admin(&format!("scan {other}:T + scan {other}:U")), "");
}
