//! kill -9, at each stage of an import.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use hbulk_test_support::Cluster;
use serde_json::{Value, json};

use crate::support::service::{Service, Tenant, eventually};
use crate::support::{digest, make_workload};
use crate::{job_of, service};

const RECORDS: u32 = 20_000;

/// No load into its table can end before it is opened, however fast the machine.
struct Gate(PathBuf);

impl Gate {
    fn with_new_table(service: &Service, tenant: &Tenant, name: &str) -> Gate {
        let path = service.dir.path(&format!("{name}.gate"));
        File::create(&path).unwrap();
        let gate = format!("table:coprocessor$1=|Gate|1001| table:GATE={}", path.display());
        Cluster::shared().admin_line(&format!("create {}:{name} C1 hex:16 {gate}", tenant.name));
        Gate(path)
    }

    fn open(self) {
        fs::remove_file(self.0).unwrap();
    }
}

fn reaches(tenant: &Tenant, id: &str, is_far_enough: impl Fn(&Value) -> bool) {
    eventually(|| {
        let import = tenant.import(id);
        assert!(import["ended_ms"].is_null(), "it ended while it was held: {import}");
        is_far_enough(&import["progress"]).then_some(())
    });
}

fn has_loaded_some(progress: &Value) -> bool {
    progress["stage"] == "load" && progress["done"] != 0
}

fn file_of(service: &Service, tenant: &Tenant, id: &str, name: &str) -> PathBuf {
    service.dir.path(&format!("data/tenants/{}/imports/{id}/{name}", tenant.name))
}

/// Returns once the import's child has ended too.
fn kill_during(service: &mut Service, tenant: &Tenant, id: &str) {
    service.kill();
    File::open(file_of(service, tenant, id, "lock")).unwrap().lock().unwrap();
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
    let [loading_gate, loaded_gate, stalling_gate] =
        ["loading", "loaded", "stalling"].map(|table| Gate::with_new_table(&service, &tenant, table));
    // The first import cannot get past mapping while its upload is a silent pipe.
    let stored = format!("data/tenants/{}/uploads/{upload}", tenant.name);
    fs::rename(service.dir.path(&stored), service.dir.path("aside")).unwrap();
    service.dir.fifo(&stored);
    let [building, loading, loaded, stalling] =
        tables.map(|t| tenant.start("d", json!({ "upload": upload, "variables": { "t": t } })));
    let was_resumed =
        |import: &Value| import["report"]["notes"].to_string().contains("went on with an unfinished load");

    reaches(&tenant, &building, |progress| progress["stage"] == "map");
    kill_during(&mut service, &tenant, &building);
    fs::rename(service.dir.path("aside"), service.dir.path(&stored)).unwrap();
    service.restart();
    assert_eq!(tenant.ends(&building, "succeeded", "")["attempts"], 2);

    reaches(&tenant, &loading, has_loaded_some);
    kill_during(&mut service, &tenant, &loading);
    loading_gate.open();
    service.restart();
    assert!(was_resumed(&tenant.ends(&loading, "succeeded", "")));

    // The child finishes, and the service dies before it has heard.
    reaches(&tenant, &loaded, has_loaded_some);
    assert!(Command::new("kill").args(["-STOP", &service.process.id().to_string()]).status().unwrap().success());
    loaded_gate.open();
    let outcome = file_of(&service, &tenant, &loaded, "outcome.json");
    eventually(|| outcome.exists().then_some(()));
    service.kill();
    service.restart();
    assert_eq!(tenant.ends(&loaded, "succeeded", "")["attempts"], 2);

    reaches(&tenant, &stalling, has_loaded_some);
    kill_during(&mut service, &tenant, &stalling);
    stalling_gate.open();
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
    tenant.add_version("d", &job_of("bank/job.toml"), &[]).ok();
    let gate = Gate::with_new_table(&service, &tenant, "t");
    make_workload("bank", RECORDS, &service.dir.path("bank.csv"));
    let id = tenant.start("d", json!({ "upload": tenant.upload("bank.csv", service.dir.read("bank.csv")) }));
    reaches(&tenant, &id, has_loaded_some);
    kill_during(&mut service, &tenant, &id);
    gate.open();
    let table = format!("{}:t", tenant.name);
    cluster.admin(&["truncate", &table]);
    service.restart();
    assert!(tenant.ends(&id, "succeeded", "")["report"]["notes"].to_string().contains("started over"));
    assert_eq!(cluster.admin(&["digest", &table]), digest(&service.dir.read("bank.csv")));
}
