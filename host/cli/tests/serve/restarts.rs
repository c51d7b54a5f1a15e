//! kill -9, at each stage of an import.

use std::fs;
use std::process::Command;

use hbulk_test_support::Cluster;
use serde_json::{Value, json};

use crate::support::service::{Tenant, eventually};
use crate::support::{digest, make_workload};
use crate::{job_of, service};

const RECORDS: u32 = 20_000;

fn reaches(tenant: &Tenant, id: &str, stages: &[&str]) {
    eventually(|| {
        let import = tenant.import(id);
        assert!(import["ended_ms"].is_null(), "it ended before the test saw {stages:?}: {import}");
        stages.iter().any(|stage| import["progress"]["stage"] == *stage).then_some(())
    });
}

#[test]
fn no_accepted_import_is_lost_or_loaded_twice() {
    let (cluster, mut service) = (Cluster::shared(), service(""));
    let tenant = service.tenant("--jobs 1");
    let job = job_of("bank/job.toml").replace(":t'", ":${t}'").replace("hex:6", "hex:16");
    tenant.add_version("d", &job, &[("variables", br#"{"t": "t"}"#)]).ok();
    make_workload("bank", RECORDS, &service.dir.path("bank.csv"));
    let upload = tenant.upload("bank.csv", fs::read(service.dir.path("bank.csv")).unwrap());
    let tables = ["building", "loading", "loaded", "stalling"];
    let [building, loading, loaded, stalling] =
        tables.map(|t| tenant.start("d", json!({ "upload": upload, "variables": { "t": t } })));
    let was_resumed =
        |import: &Value| import["report"]["notes"].to_string().contains("went on with an unfinished load");

    reaches(&tenant, &building, &["map", "write"]);
    service.kill();
    service.restart();
    assert_eq!(tenant.ends(&building, "succeeded", "")["attempts"], 2);

    reaches(&tenant, &loading, &["load"]);
    service.kill();
    service.restart();
    assert!(was_resumed(&tenant.ends(&loading, "succeeded", "")));

    // The child finishes, and the service dies before it has heard.
    reaches(&tenant, &loaded, &["create", "load"]);
    assert!(Command::new("kill").args(["-STOP", &service.process.id().to_string()]).status().unwrap().success());
    let outcome = service.dir.path(&format!("data/tenants/{}/imports/{loaded}/outcome.json", tenant.name));
    eventually(|| outcome.exists().then_some(()));
    service.kill();
    service.restart();
    assert_eq!(tenant.ends(&loaded, "succeeded", "")["attempts"], 2);

    reaches(&tenant, &stalling, &["load"]);
    service.kill();
    cluster.admin_line(&format!("disable {}:stalling", tenant.name));
    service.restart();
    tenant.ends(&stalling, "stalled", "disabled");
    cluster.admin_line(&format!("enable {}:stalling", tenant.name));
    tenant.call(&format!("POST /api/imports/{stalling}/resume")).ok();
    assert!(was_resumed(&tenant.ends(&stalling, "succeeded", "")));

    for id in [building, loading, loaded, stalling] {
        let report = &tenant.import(&id)["report"];
        assert!(report["records"] == RECORDS && report["region_bytes"].as_array().unwrap().len() == 16, "{report}");
    }
    let questions = tables.map(|table| format!("digest {0}:{table} + loaded {0}:{table}", tenant.name));
    let answer = format!("{}{}\n", digest(&service.dir.read("bank.csv")), RECORDS * 12);
    assert_eq!(cluster.admin_as("hbase", &Vec::from_iter(questions.join(" + ").split(' '))), answer.repeat(4));
}

#[test]
fn an_import_starts_over_if_its_table_was_truncated_while_the_service_was_down() {
    let (cluster, mut service) = (Cluster::shared(), service(""));
    let tenant = service.tenant("");
    tenant.add_version("d", &job_of("bank/job.toml").replace("hex:6", "hex:64"), &[]).ok();
    make_workload("bank", RECORDS, &service.dir.path("bank.csv"));
    let id = tenant.start("d", json!({ "upload": tenant.upload("bank.csv", service.dir.read("bank.csv")) }));
    eventually(|| {
        let import = tenant.import(&id);
        assert!(import["ended_ms"].is_null(), "it ended before the test saw it load: {import}");
        (import["progress"]["stage"] == "load" && import["progress"]["done"] != 0).then_some(())
    });
    service.kill();
    let table = format!("{}:t", tenant.name);
    cluster.admin(&["truncate", &table]);
    service.restart();
    assert!(tenant.ends(&id, "succeeded", "")["report"]["notes"].to_string().contains("started over"));
    assert_eq!(cluster.admin(&["digest", &table]), digest(&service.dir.read("bank.csv")));
}
