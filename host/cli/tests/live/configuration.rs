//! Finding a cluster by the files that people really have.

use std::net::TcpListener;

use hbulk_test_support::{Cluster, unique_name};

use crate::loading::{CELLS, small_job};
use crate::site::{own_file, properties, site_file, with_settings};
use crate::support::Workdir;
use crate::support::service::Service;

/// Puts the input on HDFS too, and gives its path.
fn put_input(cluster: &Cluster, dir: &Workdir, name: &str) -> String {
    let input = format!("/user/etl/{name}.csv");
    cluster.dfs(&["-put", dir.path("in.csv").to_str().unwrap(), &input]);
    input
}

/// Loads it, and checks that its file was moved into the store. The servers' copy would belong to them.
fn imports(cluster: &Cluster, dir: &Workdir, arguments: &str) {
    let table = unique_name("found");
    dir.run(&format!("import job.toml --table {table} --timestamp 1000 {arguments}")).ends(0, &["records  2"]);
    assert_eq!(cluster.admin(&["scan", &table]), CELLS);
    let files = cluster.dfs(&["-ls", &format!("/hbase/data/default/{table}/*/d")]);
    assert!(files.contains(" etl "), "{files}");
}

fn nowhere() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

#[test]
fn includes_variables_and_a_name_service_in_hbases_own_file() {
    let (cluster, name) = (Cluster::shared(), unique_name("layered"));
    let (_silent, unused_port) = nowhere();
    let rude = TcpListener::bind("127.0.0.1:0").unwrap();
    let standby = rude.local_addr().unwrap();
    std::thread::spawn(move || rude.incoming().for_each(drop));
    let dir = small_job(Workdir::new())
        .with_env("HADOOP_USER_NAME", "etl")
        .with_env("HBASE_CONF_DIR", "conf")
        .with_env("HADOOP_CONF_DIR", "bare")
        .with_env("ZOOKEEPER_PORT", &cluster.port("zookeeper").to_string());
    dir.write("bare/core-site.xml", site_file(""));
    let core = [
        "fs.defaultFS=hdfs://service",
        "hadoop.security.authentication=SIMPLE",
        "hadoop.security.key.provider.path=jceks://file/keys",
    ];
    dir.write("conf/core-site.xml", site_file(&properties(&core)));
    let hbase = properties(&[
        "hbase.rootdir=/hbase",
        "hbase.zookeeper.quorum=localhost",
        &format!("hbase.zookeeper.property.clientPort={unused_port}"),
        "dfs.ha.namenodes.service=nn1,\n nn2",
        &format!("dfs.namenode.rpc-address.service.nn1={standby}"),
        &format!("dfs.namenode.rpc-address.service.nn2=${{host}}:{}", cluster.port("namenode")),
        "host=${env.UNSET:-localhost}",
    ]);
    dir.write("conf/hbase-site.xml", site_file(&(hbase + r#"<xi:include href="client.xml"/>"#)));
    let client = [
        "hbase.client.zookeeper.quorum= localhost ,",
        "hbase.client.zookeeper.property.clientPort=${env.ZOOKEEPER_PORT}",
    ];
    dir.write("conf/client.xml", site_file(&properties(&client)));
    let input = put_input(cluster, &dir, &name);

    for system in ["hdfs://", "hdfs://service", "HDFS://service:8020"] {
        dir.cells(&format!("{system}{input} --table {name}"));
    }
    let both = format!("hdfs://service{input} hdfs://127.0.0.1:{}{input}", cluster.port("namenode"));
    dir.run(&format!("import job.toml {both} --table {name} --timestamp 1000 --mode put")).ends(0, &["records  2"]);
    assert_eq!(cluster.admin(&["scan", &name]), CELLS);
    dir.run("build job.toml hdfs://service.invalid/in.csv --out other").ends(1, &["neither a name service nor"]);
}

#[test]
fn a_root_without_a_scheme_and_two_spellings_of_its_file_system() {
    let (cluster, name) = (Cluster::shared(), unique_name("spelt"));
    let by_number = cluster.hdfs().replace("localhost", "127.0.0.1");
    for root in ["/hbase", "hdfs:///hbase", "${fs.defaultFS}/hbase/"] {
        let dir = small_job(with_settings(cluster, &[&format!("hbase.rootdir={root}")]));
        imports(cluster, &dir, &format!("--staging {by_number}/tmp/{name}"));
        assert!(!dir.run("status -v").ok().stderr.contains("PrepareBulkLoad"), "{root} is known without asking");
    }
}

#[test]
fn a_host_without_a_port_has_the_usual_one() {
    let (cluster, name) = (Cluster::shared(), unique_name("portless"));
    let dir = small_job(Workdir::on(cluster));
    let input = put_input(cluster, &dir, &name);
    let host = forward_from_port_8020(cluster.port("namenode"));
    assert_eq!(dir.cells(&format!("hdfs://{host}{input} --offline")), CELLS);
}

/// Gives the loopback address on which it listens.
fn forward_from_port_8020(port: u16) -> String {
    let listener = (2..255).find_map(|host| TcpListener::bind(format!("127.0.80.{host}:8020")).ok()).unwrap();
    let host = listener.local_addr().unwrap().ip().to_string();
    std::thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let far = std::net::TcpStream::connect(("127.0.0.1", port)).unwrap();
            for (mut from, mut to) in [(near.try_clone().unwrap(), far.try_clone().unwrap()), (far, near)] {
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    host
}

#[test]
fn another_clusters_root_is_not_kept() {
    let (cluster, name) = (Cluster::shared(), unique_name("stale"));
    // It passes for a root, and the files in it could even be loaded.
    let other = Workdir::new();
    other.write("root/hbase.id", "");
    let root = format!("hbase.rootdir=file://{}", other.path("root").display());
    let dir = small_job(with_settings(cluster, &[&root]));
    imports(cluster, &dir, &format!("--bootstrap localhost:{}", cluster.port("master")));
    imports(cluster, &dir, &format!("--zookeeper 127.0.0.1:{}", cluster.port("zookeeper")));

    let moved_away = format!("hbase.rootdir={}/{name}", cluster.hdfs());
    let dir = small_job(with_settings(cluster, &[&moved_away]));
    assert!(dir.run("status -v").ok().stderr.contains("PrepareBulkLoad"));
}

#[test]
fn viewfs_paths_lead_to_their_mounts() {
    let (cluster, name) = (Cluster::shared(), unique_name("mounted"));
    let link = |path: &str, target: &str| format!("fs.viewfs.mounttable.view.link.{path}={}{target}", cluster.hdfs());
    let dir = small_job(with_settings(cluster, &[&link("/data/a", "/user/etl"), &link("/data/b", "/tmp")]));
    put_input(cluster, &dir, &name);
    assert_eq!(dir.cells(&format!("viewfs://view/data/a/{name}.* --offline")), CELLS);
    let build = |path: &str| dir.run(&format!("build job.toml viewfs://view{path} --offline --out other"));
    build(&format!("/data/*/{name}.csv")).ends(2, &["spans mounts"]);
    build("/data/ab").ends(2, &["no fs.viewfs.mounttable.view.link"]);
}

#[test]
fn loaded_files_are_as_readable_as_hbases_own() {
    let (cluster, table) = (Cluster::shared(), unique_name("readable"));
    let files_of = |table: &str| format!("/hbase/data/default/{table}/*/d/*");
    let is_readable = |table: &str| {
        let mut checksum = cluster.command("dfs", &["-checksum", &files_of(table)]);
        checksum.env("AS_USER", "backup").output().unwrap().status.success()
    };
    cluster.admin_line(&format!("create {table} d + put {table} m d:v 1 x + flush {table}"));
    assert!(is_readable(&table));
    let dir = small_job(Workdir::on(cluster));
    dir.run(&format!("import job.toml --table {table}")).ok();
    assert!(is_readable(&table));
    let rights = cluster.dfs(&["-getfacl", &files_of(&table)]);
    assert!(!rights.contains("other::rw") && !rights.contains("group::rw"), "{rights}");

    for (umask, readers) in [("077", ""), ("027", "group:hbase:r--\n")] {
        let table = format!("{table}_{umask}");
        let settings = ["hbase.data.umask.enable=true", &format!("hbase.data.umask={umask}")];
        small_job(with_settings(cluster, &settings)).run(&format!("import job.toml --table {table}")).ok();
        assert!(!is_readable(&table));
        let rights = cluster.dfs(&["-getfacl", &files_of(&table)]);
        assert!(rights.contains(&format!("group::---\n{readers}mask::rw-\nother::---")), "{rights}");
    }
}

#[test]
fn the_services_imports_get_the_variables_that_its_files_name() {
    let cluster = Cluster::shared();
    let port = cluster.port("zookeeper").to_string();
    let dir = Workdir::on(cluster).with_env("ZOOKEEPER_PORT", &port);
    dir.write("conf/hbase-site.xml", own_file(cluster, "hbase-site.xml").replace(&port, "${env.ZOOKEEPER_PORT}"));
    let service = Service::start(dir.with_env("HBASE_CONF_DIR", "conf"), "");
    let tenant = service.tenant("");
    tenant.add_version("d", "table.name = 'NAME:t'\nmap.key = 'id'\nmap.cells.'d:v' = 'v'", &[]).ok();
    tenant.ends(&tenant.start_upload("d", &tenant.upload("in.csv", "id,v\na,x\n")), "succeeded", "");
    assert_eq!(cluster.admin_line(&format!("scan {}:t", tenant.name)), "a\td:v\t1000\tPut\tx\n");
}
