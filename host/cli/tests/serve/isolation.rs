//! What one tenant can learn of another, and the ways out of its own things.

use hbulk_test_support::Cluster;
use serde_json::{Value, json};

use crate::support::service::{Reply, Tenant, text};
use crate::{PLAIN, UNRULY, service, unruly};

/// Each as `METHOD /path/{with}/{names}`, from the description that the router is built with.
fn routes(anyone: &Tenant) -> Vec<String> {
    let description = anyone.call("GET /openapi.json").ok();
    let of_path = |(path, item): (&String, &Value)| {
        Vec::from_iter(item.as_object().unwrap().keys().map(|method| format!("{} {path}", method.to_uppercase())))
    };
    description["paths"].as_object().unwrap().iter().flat_map(of_path).collect()
}

struct Things {
    dataset: String,
    version: String,
    upload: String,
    import: String,
}

impl Things {
    /// A request that would work for their owner.
    fn ask(&self, tenant: &Tenant, route: &str) -> Reply {
        let Things { dataset, version, upload, import } = self;
        let names = [("{dataset}", dataset), ("{version}", version), ("{upload}", upload), ("{import}", import)];
        let line = names.iter().fold(route.replace("{index}", "0"), |line, (name, value)| line.replace(name, value));
        match route {
            "POST /api/datasets/{dataset}/versions" => tenant.add_version(dataset, &unruly("count"), &[]),
            "PUT /api/datasets/{dataset}/current" => tenant.send(&line, json!({ "version": version })),
            "POST /api/datasets/{dataset}/preview" => tenant.send(&line, json!({ "input": { "upload": upload } })),
            "POST /api/datasets/{dataset}/imports" => tenant.send(&line, json!({ "upload": upload })),
            _ => tenant.call(&line),
        }
    }
}

#[test]
fn on_every_route_anothers_things_are_as_things_that_do_not_exist() {
    let service = service("");
    let (owner, stranger, nobody) = (service.tenant(""), service.tenant(""), service.with_token(""));
    let routes = routes(&nobody);
    assert_eq!(routes.len(), 21, "does `ask` make a sound request of a new route?");
    let readings = |tenant, things: &Things| {
        Vec::from_iter(routes.iter().filter(|route| route.starts_with("GET")).map(|route| things.ask(tenant, route)))
    };
    let absent =
        Things { dataset: "absent".into(), version: "0".repeat(64), upload: "0".repeat(32), import: "0".repeat(32) };
    let alone = readings(&stranger, &absent);

    let version = text(&owner.add_version("secret", &unruly("print"), &[("mapper", &UNRULY)]).ok()["hash"]);
    let upload = owner.upload("in.csv", "id,v\na,x\n,y\n");
    let keyed = |tenant: &Tenant, upload: &str| {
        let request = tenant.request("POST /api/datasets/secret/imports").header("Idempotency-Key", "k");
        Reply::to(request.json(&json!({ "upload": upload, "max_errors": 1 })))
    };
    let import = text(&keyed(&owner, &upload).ok()["id"]);
    owner.ends(&import, "succeeded", "");
    let theirs = Things { dataset: "secret".into(), version, upload, import };
    let before = readings(&owner, &theirs);
    assert!(before.iter().all(|reply| reply.status == 200), "{before:?}");

    assert_eq!(readings(&stranger, &theirs), alone);
    let revoked = service.with_token(&service.operate(&format!("token create {}", owner.name)));
    revoked.call("GET /api/tenant").ok();
    service.operate(&format!("token revoke {}", revoked.token.split('_').nth(1).unwrap()));
    let operator = service.with_token(&service.operate("token create --operator"));
    for route in &routes {
        let reply = theirs.ask(&stranger, route);
        assert_eq!(reply, absent.ask(&stranger, route), "{route}");
        assert!(
            !route.contains('{') || reply.status == 404 || reply.text.contains("send the mapper"),
            "{route}: {reply:?}"
        );
        [&nobody, &revoked].iter().for_each(|tenant| theirs.ask(tenant, route).refused(401, "token"));
        theirs.ask(&operator, route).refused(403, "/metrics alone");
    }
    nobody.call("GET /api/unknown").refused(401, "token");

    // The same names are free, and the other's ids are of no use within one's own dataset.
    stranger.add_version("secret", PLAIN, &[]).ok();
    let own = stranger.upload("in.csv", "id,v\na,x\n");
    let probes = |Things { version, upload, import, .. }: &Things| {
        let inputs = [json!({ "upload": upload }), json!({ "upload": own, "version": version })];
        let lines = [
            format!("GET /api/imports?before={import}"),
            format!("GET /api/datasets/secret/versions/{version}/mapper"),
        ];
        let mut replies = Vec::from(lines.map(|line| stranger.call(&line)));
        replies.push(stranger.send("PUT /api/datasets/secret/current", json!({ "version": version })));
        replies.extend(inputs.clone().map(|input| stranger.send("POST /api/datasets/secret/imports", input)));
        replies
            .extend(inputs.map(|input| stranger.send("POST /api/datasets/secret/preview", json!({ "input": input }))));
        replies
    };
    assert_eq!(probes(&theirs), probes(&absent));
    assert!(probes(&theirs).iter().all(|reply| reply.status == 404));
    assert_eq!(stranger.call("GET /api/imports?dataset=secret").ok(), json!([]));
    assert_eq!(keyed(&stranger, &own).status, 202);
    assert_eq!(readings(&owner, &theirs), before);

    stranger.call("GET /metrics").refused(403, "operator");
    nobody.call("GET /metrics").refused(401, "token");
    let metrics = operator.call("GET /metrics").text;
    assert!(
        metrics.contains(&format!("\nhbulk_imports{{tenant=\"{}\",state=\"succeeded\"}} 1\n", owner.name)),
        "{metrics}"
    );
    assert_eq!(nobody.call("GET /healthz").text, "ok\n");

    owner.call(&format!("GET /api/imports/{0}?token={0}", owner.token)).refused(404, "import");
    let log = service.dir.read("log");
    assert!(!log.contains("hbulk_") && log.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()), "{log}");
    assert!(
        log.contains(&format!("\"route\":\"/api/imports/{{import}}\",\"status\":404,\"tenant\":\"{}\"", owner.name))
    );
}

#[test]
fn a_job_reaches_nothing_but_its_tenants_own() {
    let (cluster, service) = (Cluster::shared(), service(""));
    let tenant = service.tenant("--input hdfs:///tmp/NAME/own");
    let (name, root) = (&tenant.name, format!("/tmp/{}", tenant.name));
    // Every path below leads to a file that the tenant's Hadoop user can read, or to a listener of this test's.
    service.dir.write("tree/own/in.csv", "id,v\na,mine\n").write("tree/own-not/in.csv", "id,v\na,secret\n");
    cluster.dfs(&["-put", service.dir.path("tree").to_str().unwrap(), &root]);
    cluster.admin_line(&format!(
        "symlink {root}/own-not/in.csv {root}/own/file/link.csv + symlink {root}/own-not {root}/own/dir/link"
    ));
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (local, endpoint) =
        (service.dir.path("tree/own-not/in.csv").display().to_string(), listener.local_addr().unwrap());
    let outside = [
        format!("file://{local}"),
        local.clone(),
        "../../../../../tree/own-not/in.csv".into(),
        format!("hdfs://{root}/own-not/in.csv"),
        format!("hdfs://{root}/own/../own-not/in.csv"),
        format!("hdfs://{root}/own/*/../../own-not"),
        format!("hdfs://{root}/own*"),
        format!("hdfs://{root}/*/in.csv"),
        format!("hdfs://{endpoint}{root}/own/in.csv"),
    ];

    let variable = "input.paths = '${path}'\ntable.name = '${table}'\nmap.key = 'id'\nmap.cells.'d:v' = 'v'";
    let defaults = json!({ "path": format!("hdfs://{root}/own/in.csv"), "table": format!("{name}:t") }).to_string();
    tenant.add_version("d", variable, &[("variables", defaults.as_bytes())]).ok();
    let preview = |input: Value| tenant.send("POST /api/datasets/d/preview", json!({ "input": input }));
    assert_eq!(preview(json!({})).ok()["records"][0]["text"], "a,mine");
    for path in &outside {
        tenant.add_version("e", &format!("input.paths = '{path}'\n{PLAIN}"), &[]).refused(403, "you may not read");
        tenant.send("POST /api/datasets/d/imports", json!({ "paths": [path] })).refused(403, "you may not read");
        preview(json!({ "variables": { "path": path } })).refused(403, "you may not read");
        tenant.ends(&tenant.start("d", json!({ "variables": { "path": path } })), "failed", "you may not read");
    }
    ["-", "stderr"]
        .iter()
        .for_each(|path| preview(json!({ "variables": { "path": path } })).refused(403, "may not read"));
    for link in ["file/link.csv", "file", "dir/link/in.csv", "dir/link", "dir/*/*.csv", "**/*.csv"] {
        let reply = preview(json!({ "paths": [format!("hdfs://{root}/own/{link}")] }));
        assert!(reply.status >= 400 && !reply.text.contains("secret"), "{link}: {reply:?}");
    }
    assert!(cluster.admin_line(&format!("cat {root}/own/file/link.csv")).contains("secret"));
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err(), "a job reached an endpoint of its choosing");

    for table in
        ["t".into(), "hbase:meta".into(), format!("{name}_2:t"), format!("{}:t", name.to_uppercase()), name.clone()]
    {
        tenant.add_version("e", &PLAIN.replace("NAME:t", &table), &[]).refused(403, "outside your namespace");
        tenant.ends(&tenant.start("d", json!({ "variables": { "table": table } })), "failed", "outside your namespace");
    }
    for module in [local.as_str(), "../mapper.wasm"] {
        let job = unruly("count").replace("NAME", name).replace("mapper.wasm", module);
        tenant.add_version("e", &job, &[]).refused(403, "only its own mapper");
        tenant.send("POST /api/datasets/d/preview", json!({ "job": job })).refused(403, "only its own mapper");
    }
    tenant.add_version("e", &format!("table.splits = 'hex:9999'\n{PLAIN}"), &[]).refused(403, "512 regions");
    for option in ["rejects", "staging", "spill_dir", "zookeeper", "table"] {
        tenant.send("POST /api/datasets/d/imports", json!({ option: "x" })).refused(400, "unknown field");
    }
    for upload in ["..%2Fx.csv", "%2Ftmp%2Fx.csv", "..", ""] {
        tenant.call(&format!("POST /api/uploads?name={upload}")).refused(400, "name");
    }
    assert_eq!(cluster.admin_line(&format!("exists {name}:t")), "false\n");
    service.dir.run(&format!("tenant add twin --namespace {name} --data data")).ends(2, &["another tenant"]);
    service.dir.run("tenant add local --input /srv --data data").ends(2, &["no input prefix"]);
}

#[test]
fn a_job_reads_only_the_tables_and_snapshots_of_its_own_namespace() {
    let (cluster, service) = (Cluster::shared(), service(""));
    let (tenant, other) = (service.tenant("--input hdfs:///tmp/NAME"), service.tenant(""));
    for name in [&tenant.name, &other.name] {
        cluster.admin_line(&format!(
            "create {name}:source d + put {name}:source {name} d:v 5 1 + snapshot {name}:source {name} \
             + create {name}:t d + put {name}:t old d:v 5 1"
        ));
    }
    let (own, others) = (&tenant.name, &other.name);
    let job = |source: &str| {
        format!("input.paths = '{source}'\ntable.name = 'NAME:t'\nmap.key = '_key'\nmap.cells.'d:*' = '*'\n")
    };
    tenant.add_version("copy", &job(&format!("table:{others}:source")), &[]).refused(403, "outside your namespace");
    tenant.add_version("copy", &job("${source}"), &[("variables", br#"{"source": "in.csv"}"#)]).ok();
    let request = |source: &str| json!({ "variables": { "source": source }, "timestamp": 1000 });
    let import = |source: &str| tenant.start("copy", request(source));

    tenant.ends(&import(&format!("table:{others}:source")), "failed", "outside your namespace");
    tenant.ends(&import(&format!("snapshot:hdfs:///hbase/.hbase-snapshot/{others}")), "failed", "you may not read");
    let refusals = [others.clone(), format!("{others}x")].map(|name| {
        let preview =
            tenant.send("POST /api/datasets/copy/preview", json!({ "input": request(&format!("snapshot:{name}")) }));
        assert_eq!(preview.status, 403);
        text(&tenant.ends(&import(&format!("snapshot:{name}")), "failed", "no snapshot")["error"]["message"])
            .replace(&name, "NAME")
    });
    assert_eq!(refusals[0], refusals[1]);
    tenant
        .send("POST /api/datasets/copy/imports", json!({ "paths": ["table:hbase:meta"] }))
        .refused(403, "outside your namespace");

    tenant.ends(&import(&format!("table:{own}:source")), "succeeded", "");
    let mut replacing = request(&format!("snapshot:{own}"));
    replacing["replace"] = true.into();
    tenant.ends(&tenant.start("copy", replacing), "succeeded", "");
    assert_eq!(cluster.admin(&["scan", &format!("{own}:t")]), format!("{own}\td:v\t1000\tPut\t1\n"));
}

#[test]
fn every_output_is_held_to_the_namespace() {
    let (cluster, service) = (Cluster::shared(), service(""));
    let (tenant, other) = (service.tenant(""), service.tenant(""));
    let (own, others) = (&tenant.name, &other.name);
    let job = |last: &str| format!("[[output]]\n{PLAIN}[[output]]\n{}", PLAIN.replace("NAME:t", last));
    tenant.add_version("d", &job(&format!("{others}:u")), &[]).refused(403, "outside your namespace");
    let with_module = |path: &str| format!("{}[[output]]\ntable.name = 'NAME:v'\nmap.module = '{path}'", job("NAME:u"));
    tenant.add_version("d", &with_module("../mapper.wasm"), &[]).refused(403, "only its own mapper");
    let with_regions = job("NAME:u").replace("table.name", "table.splits = 'hex:300'\ntable.name");
    tenant.add_version("d", &with_regions, &[]).refused(403, "not 600");

    let defaults = json!({ "last": format!("{own}:u") }).to_string();
    tenant.add_version("d", &job("${last}"), &[("variables", defaults.as_bytes())]).ok();
    let upload = tenant.upload("in.csv", "id,v\na,x\n");
    let stray = json!({ "upload": upload, "variables": { "last": format!("{others}:u") } });
    tenant.ends(&tenant.start("d", stray), "failed", "outside your namespace");
    assert_eq!(cluster.admin_line(&format!("exists {own}:t + exists {others}:u")), "false\nfalse\n");

    let preview = tenant.send("POST /api/datasets/d/preview", json!({ "input": { "upload": upload } })).ok();
    assert_eq!(preview["records"][0]["cells"][1]["table"], format!("{own}:u"));
    let import = tenant.ends(&tenant.start("d", json!({ "upload": upload, "timestamp": 1000 })), "succeeded", "");
    assert_eq!(import["report"]["tables"][1]["cells"], 1);
    assert_eq!(cluster.admin_line(&format!("scan {own}:t + scan {own}:u")), "a\td:v\t1000\tPut\tx\n".repeat(2));
}
