//! `hbulk doctor`.

use std::net::TcpListener;

use hbulk_test_support::{Cluster, Special, unique_name};

use crate::loading::small_job;
use crate::site::with_settings;
use crate::support::{Ran, Workdir};

/// Each check's verdict and subject.
fn verdicts(ran: &Ran) -> String {
    let checks = ran.stdout.split_once("\nchecks\n").unwrap().1.lines().filter(|line| !line.starts_with("   "));
    checks.map(|line| line.split_whitespace().take(2).collect::<Vec<_>>().join(" ")).collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn shows(ran: &Ran, parts: &[&str]) {
    for part in parts {
        assert!(ran.stdout.contains(part), "expected {part:?} in:\n{}", ran.stdout);
    }
}

#[test]
fn it_shows_what_was_read_and_no_secret() {
    let (cluster, table) = (Cluster::shared(), unique_name("examined"));
    cluster.admin_line(&format!("create {table} d splits:m"));
    let secrets = [
        "fs.s3a.secret.key=hunter2",
        "hbase.rpc.tls.keystore.password=${env.PASSWORD}",
        "hbase.crypto.keyprovider.parameters=jceks:///keys?password=hunter2",
        "fs.viewfs.mounttable.old.link./s3=s3a://key:hunter2@bucket/",
    ];
    let dir =
        with_settings(cluster, &secrets).with_env("PASSWORD", "hunter2").with_env("AWS_SECRET_ACCESS_KEY", "hunter2");
    let ran = dir.run(&format!("doctor {table} --staging /tmp/{table}")).ok();
    println!("{}", ran.stdout);
    assert_eq!(
        verdicts(&ran),
        "pass user, pass spill, pass HDFS, pass registry, pass master, pass table, pass READ, pass WRITE, pass CREATE, \
         pass root, pass staging, pass storing"
    );
    let core_site = cluster.dir().join("conf/core-site.xml").display().to_string();
    let root = format!("hbase.rootdir = {}/hbase  [hbase-site.xml]", cluster.hdfs());
    shows(
        &ran,
        &["conf/hbase-site.xml", &core_site, &root, "etl, by HADOOP_USER_NAME", "HBase 2.6.1", "2 regions on 1 server"],
    );
    shows(
        &ran,
        &["keystore.password = (not shown)", "s3a://***@bucket", "the servers move files from there, as hbase"],
    );
    assert!(!(ran.stdout + &ran.stderr).contains("hunter2"));
    assert_eq!(cluster.dfs(&["-ls", &format!("/tmp/{table}")]), "");
}

#[test]
fn each_fault_gets_a_remedy() {
    let (cluster, table) = (Cluster::shared(), unique_name("ailing"));
    cluster.admin_line(&format!("create {table} d + disable {table}"));
    let ran = Workdir::on(cluster).run(&format!("doctor {table} --staging /forbidden --spill-dir absent"));
    shows(&ran, &["FAIL  spill", &format!("enable '{table}'"), "FAIL  staging", "Permission denied", "--staging DIR"]);
    ran.ends(1, &["3 of 11 checks failed"]);

    shows(&Workdir::new().run("doctor").ends(1, &[]), &["none;", "FAIL  registry", "set HBASE_CONF_DIR"]);
    let broken = Workdir::new().with_env("HBASE_CONF_DIR", "conf");
    shows(&broken.write("conf/hbase-site.xml", "<configuration>").run("doctor").ends(1, &[]), &["FAIL  settings"]);

    let rude = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = rude.local_addr().unwrap().to_string();
    std::thread::spawn(move || rude.incoming().for_each(drop));
    let ran = Workdir::on(cluster).run(&format!("doctor --bootstrap {address}")).ends(1, &[]);
    assert_eq!(verdicts(&ran), "pass user, pass spill, pass HDFS, FAIL registry");
}

#[test]
fn the_grants_that_it_advises_are_those_that_an_import_needs() {
    let cluster = Cluster::special(Special::HBase2_5);
    let (table, user) = (unique_name("examined"), unique_name("user"));
    cluster.admin_line(&format!("create {table} d + grant {user} R {table}"));
    let dir = small_job(Workdir::on(&cluster).with_env("HADOOP_USER_NAME", &user));
    let ran = dir.run(&format!("doctor {table}")).ends(1, &[]);
    assert!(verdicts(&ran).contains("pass table, pass READ, FAIL WRITE, FAIL CREATE, pass root"), "{}", ran.stdout);
    shows(&ran, &[&format!("grant '{user}', 'W', '{table}'"), &format!("grant '{user}', 'C', '{table}'")]);

    cluster.admin_line(&format!("grant {user} WC {table}"));
    dir.run(&format!("doctor {table}")).ok();
    dir.run(&format!("import job.toml --table {table} --verify")).ok();
}
