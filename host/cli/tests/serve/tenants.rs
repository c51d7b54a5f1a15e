//! What tenants do.

use std::fs;
use std::thread;

use hbulk_test_support::{Cluster, S3Server};
use serde_json::json;

use crate::support::service::{Reply, Service, eventually, text};
use crate::support::toolchains::built;
use crate::support::{Workdir, example};
use crate::{PLAIN, UNRULY, job_of, service, unruly};

#[test]
fn two_tenants_import_with_their_own_mappers_at_once() {
    let (cluster, service) = (Cluster::shared(), service(""));
    let (telco, bank) = (service.tenant("--jobs 0"), service.tenant("--jobs 0 --input hdfs:///tmp/NAME"));
    for (tenant, name) in [(&telco, "telecom-rust"), (&bank, "bank-index")] {
        let wasm = fs::read(built(&format!("examples/mappers/{name}"))).unwrap();
        tenant.add_version("main", &job_of(&format!("mappers/{name}/job.toml")), &[("mapper", &wasm)]).ok();
    }
    cluster.dfs(&["-put", &example("bank"), &format!("/tmp/{}", bank.name)]);
    let first =
        telco.start_upload("main", &telco.upload("traffic.tsv", fs::read(example("telecom/traffic.tsv")).unwrap()));
    let second =
        bank.start("main", json!({ "paths": [format!("hdfs:///tmp/{}/*.csv", bank.name)], "timestamp": 1000 }));
    [&telco, &bank].iter().for_each(|tenant| drop(service.operate(&format!("tenant set {} --jobs 1", tenant.name))));

    let [first, second] = [(&telco, first), (&bank, second)].map(|(tenant, id)| tenant.ends(&id, "succeeded", ""));
    let (starts, ends) = [&first, &second]
        .map(|import| (import["started_ms"].as_i64(), import["ended_ms"].as_i64()))
        .into_iter()
        .unzip::<_, _, Vec<_>, Vec<_>>();
    assert!(starts.iter().max() < ends.iter().min(), "they ran one after the other");
    let expected = ["telecom-rust", "bank-index"]
        .map(|name| fs::read_to_string(example(&format!("mappers/{name}/expected.tsv"))).unwrap());
    assert_eq!(cluster.admin_line(&format!("scan {}:t + scan {}:t", telco.name, bank.name)), expected.concat());
    assert!(
        cluster
            .dfs(&["-ls", "-R", &format!("/hbase/data/{}/t/*/cf", telco.name)])
            .contains(&format!(" {} ", telco.name))
    );

    let rejects = format!("GET /api/imports/{}/rejects", text(&first["id"]));
    assert_eq!(telco.call(&rejects).ok()[0]["name"], "records.tsv");
    assert!(telco.call(&format!("{rejects}/0")).text.contains("1363132800077\t13800138000\t00-FD-07"));
    assert!(telco.call(&format!("{rejects}/1")).text.contains("\nupload/traffic.tsv:4\t"));
}

#[test]
fn versions_are_checked_kept_and_recorded() {
    let service = service("");
    let tenant = service.tenant("");
    tenant.add_version("d", &PLAIN.replace("'v'", "'upper(v'"), &[]).refused(422, "job.toml:3: ");
    tenant.add_version("d", &unruly("print"), &[]).refused(422, "send the mapper");
    tenant.add_version("d", &unruly("print"), &[("mapper", b"MZ")]).refused(422, "mapper.wasm");
    tenant.add_version("d", PLAIN, &[("mapper", &UNRULY)]).refused(422, "does not use the mapper");
    tenant.add_version("..%2Fd", PLAIN, &[]).refused(400, "name");
    assert_eq!(tenant.call("GET /api/datasets").ok(), json!([]));

    let plain = tenant.add_version("d", PLAIN, &[]).ok();
    let printing = tenant.add_version("d", &unruly("print"), &[("mapper", &UNRULY)]).ok();
    let counting = tenant.add_version("d", &unruly("count"), &[]).ok();
    assert_eq!(counting["mapper"], printing["mapper"]);
    assert_eq!(tenant.add_version("d", PLAIN, &[]).ok(), plain);
    assert_eq!(tenant.call("GET /api/datasets/d").ok()["versions"].as_array().unwrap().len(), 3);
    let mapper = tenant.request(&format!("GET /api/datasets/d/versions/{}/mapper", text(&counting["hash"])));
    assert!(mapper.send().unwrap().bytes().unwrap() == *UNRULY);

    tenant.send("PUT /api/datasets/d/current", json!({ "version": printing["hash"] })).ok();
    let upload = tenant.upload("in.csv", "id,v\na,x\n,y\n");
    let preview = tenant.send("POST /api/datasets/d/preview", json!({ "input": { "upload": upload } })).ok();
    assert_eq!(preview["records"][0]["cells"], json!([{ "row": "a", "column": "d:v", "content": "x" }]));
    assert!(preview["records"][1]["rejected"].is_string() && preview["would_fail"] == true, "{preview}");
    tenant.ends(&tenant.start_upload("d", &upload), "failed", "upload/in.csv:3: ");

    let id = tenant.start("d", json!({ "upload": upload, "max_errors": 1 }));
    tenant.send("PUT /api/datasets/d/current", json!({ "version": counting["hash"] })).ok();
    assert_eq!(tenant.ends(&id, "succeeded", "")["version"], printing["hash"]);
    assert_eq!(tenant.call(&format!("GET /api/imports/{id}/log")).text, "saw \\u{1b}]0;x\\u{7}\non stderr\n");

    let imports = tenant.call("GET /api/imports").ok();
    let things = imports.as_array().unwrap().iter().map(|import| format!("imports/{}", text(&import["id"])));
    things
        .chain([format!("uploads/{upload}"), "datasets/d".into()])
        .for_each(|thing| drop(tenant.call(&format!("DELETE /api/{thing}")).ok()));
    assert_eq!(tenant.call("GET /api/tenant").ok()["used_bytes"], 0);
    let left = files_below(&service.dir.path("data/tenants"));
    assert!(left.is_empty(), "{left}");
}

fn files_below(dir: &std::path::Path) -> String {
    String::from_utf8(std::process::Command::new("find").arg(dir).args(["-type", "f"]).output().unwrap().stdout)
        .unwrap()
}

#[test]
fn one_key_starts_one_import_and_a_waiting_one_can_be_cancelled() {
    let service = service("");
    let tenant = service.tenant("--jobs 0");
    tenant.add_version("d", PLAIN, &[]).ok();
    let upload = tenant.upload("in.csv", "id,v\na,x\n");
    let post = |timestamp: i64| {
        let request = tenant.request("POST /api/datasets/d/imports").header("Idempotency-Key", "monday");
        Reply::to(request.json(&json!({ "upload": upload, "timestamp": timestamp })))
    };
    let mut statuses =
        thread::scope(|scope| [(); 8].map(|()| scope.spawn(|| post(1).status)).map(|call| call.join().unwrap()));
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 200, 200, 200, 200, 200, 200, 202]);
    post(2).refused(409, "another request");
    let id = text(&post(1).ok()["id"]);
    assert_eq!(tenant.call("GET /api/imports").ok().as_array().unwrap().len(), 1);

    tenant.call(&format!("DELETE /api/uploads/{upload}")).refused(409, "unfinished import");
    tenant.call("DELETE /api/datasets/d").refused(409, "unfinished import");
    tenant.call(&format!("DELETE /api/imports/{id}")).refused(409, "queued");
    assert_eq!(tenant.call(&format!("POST /api/imports/{id}/cancel")).ok()["state"], "cancelled");
    tenant.call(&format!("POST /api/imports/{id}/resume")).refused(409, "cancelled");
}

#[test]
fn only_a_tenant_with_an_s3_prefix_gets_the_services_keys() {
    let s3 = S3Server::start();
    s3.put("shop/in.csv", b"id,v\na,x\n");
    let dir = s3.env().iter().fold(Workdir::on(Cluster::shared()), |dir, (name, value)| dir.with_env(name, value));
    let service = Service::start(dir.with_env("SERVICE_SECRET", "1"), "");
    let (shop, other) = (service.tenant("--input s3://bucket/shop"), service.tenant(""));
    shop.add_version("d", PLAIN, &[]).ok();
    let preview = shop.send("POST /api/datasets/d/preview", json!({ "input": { "paths": ["s3://bucket/shop"] } })).ok();
    assert_eq!(preview["records"][0]["text"], "a,x");

    other.add_version("d", &unruly("loop"), &[("mapper", &UNRULY)]).ok();
    let id = other.start_upload("d", &other.upload("in.csv", "id,v\na,x\n"));
    eventually(|| Some(()).filter(|()| other.import(&id)["progress"]["stage"] == "map"));
    let child = crate::limits::children(&service).pop().unwrap();
    let variables = fs::read_to_string(format!("/proc/{child}/environ")).unwrap();
    let names: Vec<_> = variables.split_terminator('\0').map(|variable| variable.split('=').next().unwrap()).collect();
    assert_eq!(
        names,
        [
            "HADOOP_CONF_DIR",
            "HADOOP_USER_NAME",
            "HBASE_CONF_DIR",
            "HOME",
            "KRB5CCNAME",
            "KRB5_CLIENT_KTNAME",
            "MIMALLOC_ARENA_RESERVE",
            "TMPDIR"
        ]
    );
    let home = fs::metadata(format!("/proc/{child}/cwd")).unwrap();
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&home) & 0o777, 0o700);
}

#[test]
fn a_nightly_import_may_be_empty_or_slow_and_stays_within_its_tenant() {
    let (cluster, service) = (Cluster::shared(), service(""));
    let tenant = service.tenant("--input hdfs:///tmp/NAME");
    let with = |setting: &str| format!("table.{setting}\n{PLAIN}");
    tenant.add_version("d", &with("splits = 'auto:513'"), &[]).refused(403, "512 regions");
    tenant.add_version("d", &with("splits = 'auto:2'"), &[]).ok();
    tenant.add_version("strict", &with("create = false"), &[]).ok();

    let never = [format!("hdfs:///tmp/{}/dt=1", tenant.name)];
    tenant.ends(&tenant.start("d", json!({ "paths": never })), "failed", "add \"allow\": [\"empty\"]");
    let empty = tenant.ends(&tenant.start("d", json!({ "paths": never, "allow": ["empty"] })), "succeeded", "");
    assert_eq!(empty["report"]["empty_input"], true);
    let start = |request| tenant.send("POST /api/datasets/d/imports", request);
    start(json!({ "paths": ["hdfs:///tmp/other"], "allow": ["empty"] })).refused(403, "you may not read");
    start(json!({ "paths": never, "rate": 5 })).refused(400, "rate: expected a size");

    let upload = tenant.upload("in.csv", "id,v\na,1\nb,2\n");
    tenant.ends(&tenant.start_upload("strict", &upload), "failed", "create = false");
    let slow = tenant.ends(&tenant.start("d", json!({ "upload": upload, "rate": "20KB" })), "succeeded", "");
    let written = slow["report"]["stages"].as_array().unwrap().iter().find(|time| time["stage"] == "write").unwrap();
    assert!(written["seconds"].as_f64().unwrap() >= slow["report"]["bytes"].as_f64().unwrap() / 20_000.0 - 0.1);
    assert_eq!(cluster.admin_line(&format!("regions {}:t", tenant.name)), "\nb\n");
}
