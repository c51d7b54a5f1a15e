//! TLS on HBase's connections, with the stores of `tests/support/src/certificates.rs`.

use std::fs;

use hbulk_test_support::{Cluster, STORE_PASSWORD, Special, unique_name};
use serde_json::json;

use crate::loading::{CELLS, small_job};
use crate::support::service::Service;
use crate::support::{Ran, Workdir};

const ON: &str = "hbase.client.netty.tls.enabled=true";

/// A client with the cluster's settings but for these. One with no value is left out. `~` stands for `hbase.rpc.tls.`, and
/// `@` for the stores' directory.
fn client(cluster: &Cluster, settings: &str) -> Workdir {
    let settings = settings.replace('~', "hbase.rpc.tls.").replace('@', &format!("{}/tls/", cluster.dir().display()));
    let site = fs::read_to_string(cluster.dir().join("conf/hbase-site.xml")).unwrap();
    let mut lines: Vec<_> = site.lines().map(String::from).collect();
    for (name, value) in settings.split_whitespace().filter_map(|pair| pair.split_once('=')) {
        lines.retain(|line| !line.contains(&format!("<name>{name}</name>")));
        if !value.is_empty() {
            lines.insert(1, format!("<property><name>{name}</name><value>{value}</value></property>"));
        }
    }
    let dir = small_job(Workdir::on(cluster));
    dir.write("conf/hbase-site.xml", lines.join("\n"));
    let conf = dir.path("conf").display().to_string();
    dir.with_env("HBASE_CONF_DIR", &conf)
}

/// With the log, in which no password may be.
fn run(dir: &Workdir, line: &str) -> Ran {
    let ran = dir.run(&format!("{line} -v"));
    assert!(!ran.stderr.contains(STORE_PASSWORD), "{}", ran.stderr);
    ran
}

#[track_caller]
fn is_refused_at_once(dir: &Workdir, line: &str, expected: &str) {
    let ran = run(dir, line).ends(1, &["error: TLS: ", expected]);
    assert!(!ran.stderr.contains("retrying"), "{}", ran.stderr);
}

fn loads_in_both_modes(cluster: &Cluster, dir: &Workdir, options: &str) -> String {
    let tables = ["bulk", "put"].map(|mode| {
        let table = unique_name(mode);
        run(dir, &format!("import job.toml --table {table} --timestamp 1000 --mode {mode} --verify {options}")).ok();
        assert_eq!(cluster.admin_line(&format!("scan {table}")), CELLS);
        table
    });
    format!("scan table:{} --format tsv", tables[0])
}

#[test]
fn every_kind_of_store_works_with_both_protocols() {
    let cluster = Cluster::special(Special::Tls);
    let bootstrap = format!("--bootstrap 127.0.0.1:{}", cluster.port("master"));
    let scan = loads_in_both_modes(&cluster, &client(&cluster, ""), &bootstrap);
    for settings in [
        "~keystore.location=@client.jks ~truststore.location=@trust.p12",
        "~keystore.location=@client.p12 ~keystore.type=pkcs12 ~enabledProtocols=TLSv1.2",
        "~keystore.location=@legacy.p12 ~ciphersuites=TLS_AES_256_GCM_SHA384",
        "~keystore.location=@client.pem ~truststore.location=@ca.pem",
        "~keystore.location=@sealed.pem ~truststore.location=@server.crt ~truststore.type=PEM",
    ] {
        assert_eq!(run(&client(&cluster, settings), &scan).ok().stdout, CELLS, "{settings}");
    }

    let without_store = || client(&cluster, "~truststore.location=");
    is_refused_at_once(&without_store(), &scan, "a certificate that we trust");
    let roots = cluster.dir().join("tls/ca.pem").display().to_string();
    assert_eq!(run(&without_store().with_env("SSL_CERT_FILE", &roots), &scan).ok().stdout, CELLS);

    // Calls and replies of many records each.
    let (dir, table) = (client(&cluster, ""), unique_name("large"));
    let rows: String = (0..50).map(|row| format!("{row:02},{}\n", "v".repeat(100_000))).collect();
    dir.write("in.csv", format!("id,v\n{rows}")).run(&format!("import job.toml --table {table} --mode put")).ok();
    let held = cluster.admin_line(&format!("scan {table}"));
    assert_eq!(held.lines().count(), 50);
    assert!(dir.run(&format!("scan table:{table} --format tsv")).ok().stdout == held);
}

#[test]
fn each_mistake_is_named_at_once() {
    let cluster = Cluster::special(Special::Tls);
    let by_address = format!("count absent --bootstrap 127.0.0.1:{}", cluster.port("regionserver1"));
    let no_lookup = "~host-verification.reverse-dns.enabled=false";
    for (settings, expected) in [
        ("hbase.client.netty.tls.enabled=false", "demands TLS, and it is off here"),
        ("~truststore.location=@stranger.crt", "does not have a certificate that we trust"),
        ("~keystore.location=", "demands a client certificate"),
        ("~keystore.location= ~enabledProtocols=TLSv1.2", "demands a client certificate"),
        ("~keystore.location=@stranger.pem", "refused our client certificate"),
        ("~keystore.location=@stranger.pem ~enabledProtocols=TLSv1.2", "refused our client certificate"),
        ("~ciphersuites=TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "no protocol and cipher suite in common"),
        ("~enabledProtocols=TLSv1.1", "leave nothing that hbulk has"),
        ("~keystore.password=wrong", "server.p12 has another password"),
        ("~truststore.password=wrong", "trust.jks has another password"),
        ("~keystore.location=@sealed.pem ~keystore.password=wrong", "sealed.pem has another password"),
        ("~keystore.password=", "reads no credential provider"),
        ("~keystore.type=BCFKS", "has the type BCFKS"),
        ("~keystore.location=@ca.pem", "has 0 keys"),
        ("~truststore.location=@client.jks", "has no trusted certificate"),
        ("~truststore.location=@absent.jks", "absent.jks cannot be read"),
        ("~truststore.location=@ca.pem ~truststore.type=JKS", "neither JKS nor PKCS12"),
    ] {
        for line in ["count absent", &by_address] {
            is_refused_at_once(&client(&cluster, settings), line, expected);
        }
    }
    run(&client(&cluster, "~ocsp=true"), "count absent").ends(2, &["hbase.rpc.tls.ocsp is on"]);

    is_refused_at_once(&client(&cluster, no_lookup), &by_address, "for \"localhost\", which is not its host name");
    let unchecked = client(&cluster, &format!("{no_lookup} hbase.client.netty.tls.verify.server.hostname=false"));
    run(&unchecked, &by_address).ends(1, &["table absent does not exist"]);
}

#[test]
fn there_is_no_falling_back_to_clear_text() {
    is_refused_at_once(&client(Cluster::shared(), ON), "count absent", "does not speak TLS");
}

#[test]
fn a_tenant_gets_tls_and_cannot_read_the_key_store() {
    let cluster = Cluster::special(Special::Tls);
    let service = Service::start(client(&cluster, "~keystore.location=@client.pem"), "");
    let tenant = service.tenant("--user etl");
    tenant.add_version("d", "table.name = 'NAME:t'\nmap.key = 'id'\nmap.cells.'d:v' = 'v'", &[]).ok();
    tenant.ends(&tenant.start_upload("d", &tenant.upload("in.csv", "id,v\na,x\n")), "succeeded", "");
    assert_eq!(cluster.admin_line(&format!("scan {}:t", tenant.name)), "a\td:v\t1000\tPut\tx\n");

    let store = cluster.dir().join("tls/client.pem").display().to_string();
    for path in
        [store.clone(), format!("file://{store}"), service.dir.path("conf/hbase-site.xml").display().to_string()]
    {
        tenant.send("POST /api/datasets/d/imports", json!({ "paths": [path] })).refused(403, "you may not read");
    }
}

/// Its servers take clear text too, so only the refusal shows that TLS is spoken.
#[test]
fn kerberos_logs_in_through_tls_and_by_a_servers_address() {
    let cluster = Cluster::special(Special::Kerberos);
    let bootstrap = format!("--bootstrap 127.0.0.1:{}", cluster.port("master"));
    let principals = ["master", "regionserver"].map(|role| format!("hbase.{role}.kerberos.principal=hbase/_HOST"));
    let principals = principals.join(" ");
    let scan = loads_in_both_modes(&cluster, &client(&cluster, &format!("{ON} {principals}")), &bootstrap);
    let scan = format!("{scan} {bootstrap}");
    assert_eq!(run(&client(&cluster, &principals), &scan).ok().stdout, CELLS);

    // The servers are asked for their principals.
    let unknown = principals.replace("hbase/_HOST", "");
    assert_eq!(run(&client(&cluster, &format!("{ON} {unknown}")), &scan).ok().stdout, CELLS);
    for settings in [&principals, &unknown] {
        let trusts_nobody = client(&cluster, &format!("{ON} {settings} ~truststore.location="));
        is_refused_at_once(&trusts_nobody, &scan, "a certificate that we trust");
    }

    // To the resolver, 127.1 is another name of 127.0.0.1.
    let by_alias = scan.replace("127.0.0.1", "127.1");
    assert_eq!(run(&client(&cluster, &principals), &by_alias).ok().stdout, CELLS);
    let as_given = format!("{principals} hbase.unsafe.client.kerberos.hostname.disable.reversedns=true");
    run(&client(&cluster, &as_given), &by_alias).ends(1, &["knows no principal hbase/127.1"]);
}
