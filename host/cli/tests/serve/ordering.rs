//! An import's timestamp, and what a tenant may allow.

use hbulk_test_support::Cluster;
use serde_json::json;

use crate::{PLAIN, service};

#[test]
fn of_two_imports_the_one_that_was_accepted_later_wins() {
    let mut service = service("");
    let tenant = service.tenant("--jobs 0");
    tenant.add_version("d", PLAIN, &[]).ok();
    let uploads = ["old", "newer", "newest"].map(|value| tenant.upload("in.csv", format!("id,v\na,{value}\n")));
    let ids = uploads.map(|upload| tenant.start("d", json!({ "upload": upload })));
    service.kill();
    service.restart();
    service.operate(&format!("tenant set {} --jobs 3", tenant.name));

    let imports = ids.map(|id| tenant.ends(&id, "succeeded", ""));
    let [old, newer, newest] = imports.map(|import| {
        assert_eq!(import["report"]["timestamp"], import["created_ms"]);
        import["created_ms"].as_i64().unwrap()
    });
    assert!(old < newer && newer < newest);
    let table = format!("{}:t", tenant.name);
    assert_eq!(Cluster::shared().admin(&["scan", &table]), format!("a\td:v\t{newest}\tPut\tnewest\n"));
}

#[test]
fn a_tenant_can_allow_only_its_own_risks() {
    let (cluster, service) = (Cluster::shared(), service(""));
    let tenant = service.tenant("");
    let table = format!("{}:t", tenant.name);
    cluster.admin_line(&format!("create {table} d,REPLICATION_SCOPE=1"));
    tenant.add_version("d", PLAIN, &[]).ok();
    let upload = tenant.upload("in.csv", "id,v\na,1\n");
    let start = |request| tenant.send("POST /api/datasets/d/imports", request);
    start(json!({ "upload": upload, "timestamp": 1_706_659_200 })).refused(422, r#""allow": ["time-unit"]"#);
    start(json!({ "upload": upload, "allow": ["readonly"] })).refused(400, "readonly");

    tenant.ends(&tenant.start_upload("d", &upload), "failed", r#""allow": ["replicated"]"#);
    let allowed = json!({ "upload": upload, "timestamp": 1_706_659_200, "allow": ["replicated", "time-unit"] });
    tenant.ends(&tenant.start("d", allowed.clone()), "succeeded", "");
    cluster.admin(&["alter", &table, "READONLY", "true"]);
    let refused = tenant.ends(&tenant.start("d", allowed), "failed", "is READONLY");
    assert!(!refused["error"].to_string().contains("allow"), "{refused}");
}
