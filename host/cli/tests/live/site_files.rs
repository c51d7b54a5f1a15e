//! The reader of site files, beside Hadoop's own class.

use hbulk_fs::{Settings, Site, Variables};
use hbulk_test_support::Cluster;

use crate::site::{XINCLUDE, properties, site_file};
use crate::support::Workdir;

const VARIABLES: [(&str, &str); 3] = [("SET", "from the environment"), ("EMPTY", ""), ("WHICH", "one")];

fn write_files(dir: &Workdir) {
    let core = properties(&[
        "fs.default.name=hdfs://old-name",
        "plain=1",
        "replaced=core",
        "not.emptied=core",
        "blanked=core",
        " spaced.name =\n  spaced value\n  ",
        "list= nn1, nn2 ,,\n nn3\n nn4,",
        "yes= TRUE ",
        "no=False",
        "neither=yes",
        "escaped=a &amp; b &lt;c&gt; <![CDATA[<d>]]> e<!-- remark -->f",
        "refers=${plain}/${later}",
        "refers.to.old.name=${fs.default.name}",
        "unbound=${plain} ${absent} ${plain}",
        "loop=a${loop}",
        "ping=${pong}",
        "pong=x${ping}",
        "key.one=nested",
        "nested=${key.${env.WHICH}}",
        "no.references=${} ${a b} $plain {plain} ${plain",
        "after.a.false.start=${a ${plain}",
        "env.set=${env.SET} ${env.SET:-d} ${env.SET-d}",
        "env.empty=[${env.EMPTY}] ${env.EMPTY:-d} [${env.EMPTY-d}]",
        "env.unset=${env.UNSET:-a-b} ${env.UNSET-c:-d} [${env.UNSET:-}] ${env.UNSET}",
        "env.default.refers=${env.UNSET:-${plain}}",
    ]);
    let forms = r#"
        <property name="attribute" value="form"/>
        <property name="attribute.final" value="core" final="true"/>
        <property name="mixed"><value>element</value></property>
        <property><name>final</name><value>core</value><final>true</final><description>x</description></property>
        <property><name>final.unset</name><final>true</final></property>
        <property><name>not.quite.final</name><value>core</value><final> true</final></property>
        <property><value>nameless</value></property>
        <!-- <property><name>remarked</name><value>out</value></property> -->
        <configuration><property><name>deeper</name><value>1</value></property></configuration>
        <xi:include href="parts/first.xml"/>
        <xi:include href="absent.xml"><xi:fallback><property name="fallback" value="taken"/></xi:fallback></xi:include>
        <xi:include href="found.xml"><xi:fallback><property name="fallback.unused" value="1"/></xi:fallback></xi:include>
        <xi:include href="absent.xml"><xi:fallback/></xi:include>
        <property name="after.include" value="core"/>
    "#;
    dir.write("hadoop/core-site.xml", site_file(&(core + forms)));
    let first = properties(&["included=first", "after.include=first"]) + r#"<xi:include href="parts/second.xml"/>"#;
    dir.write("hadoop/parts/first.xml", site_file(&first));
    dir.write("hadoop/parts/second.xml", r#"<property name="included.twice" value="second"/>"#);
    dir.write("hadoop/found.xml", site_file(&properties(&["found=beside"])));
    dir.write("hbase/found.xml", site_file(&properties(&["found=first on the class path"])));

    dir.write("hadoop/hdfs-site.xml", site_file(&properties(&["hidden=hadoop"])));
    let hdfs = properties(&["hidden=hbase", "dfs.block.size=1m", "dfs.permissions=FALSE", "entity=&host;"]);
    dir.write(
        "hbase/hdfs-site.xml",
        format!("\u{feff}<!DOCTYPE c [<!ENTITY host \"nn\">]><configuration>{hdfs}</configuration>"),
    );

    let overrides = ["later", "replaced", "final", "final.unset", "attribute.final", "not.quite.final"];
    let overrides = overrides.map(|name| format!(r#"<property name="{name}" value="hbase"/>"#)).concat();
    let by_uri = format!(r#"<xi:include href="file://{}"/>"#, dir.path("elsewhere.xml").display());
    dir.write("elsewhere.xml", site_file(&properties(&["by.uri=1"])));
    let emptied = properties(&["not.emptied=", "blanked= "]);
    dir.write("hbase/hbase-site.xml", site_file(&(overrides + &by_uri + &emptied)));
}

fn read(dir: &Workdir) -> hbulk::Result<Site> {
    let settings = Settings {
        hbase_conf_dir: Some(dir.path("hbase")),
        hadoop_conf_dir: Some(dir.path("hadoop")),
        variables: Variables(VARIABLES.map(|(name, value)| (name.into(), value.into())).into()),
        ..Settings::default()
    };
    settings.site()
}

/// `None` if Hadoop refuses the files.
fn as_hadoop_reads(dir: &Workdir) -> Option<String> {
    let [hbase, hadoop] = ["hbase", "hadoop"].map(|name| dir.path(name).display().to_string());
    let mut java = Cluster::shared().command("java", &["-XX:TieredStopAtLevel=1", "SiteFiles", &hbase, &hadoop]);
    let output = java.envs(VARIABLES).output().unwrap();
    println!("{}", String::from_utf8_lossy(&output.stderr));
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
}

#[test]
fn every_value_is_the_one_that_hadoop_reads() {
    let dir = Workdir::new();
    write_files(&dir);
    // Hadoop throws when it is asked for these, and for no other.
    let core = dir.read("hadoop/core-site.xml");
    let circle = properties(&["ping=${pong}", "pong=x${ping}"]);
    assert_eq!(read(&dir).unwrap().get("ping").unwrap(), "${pong}");
    dir.write("hadoop/core-site.xml", core.replace(&circle, ""));

    let site = read(&dir).unwrap();
    let line = |name: &str| {
        let value = site.get(name)?.replace('\n', "\\n");
        let [low, high] = [false, true].map(|default| site.flag(name, default));
        Some(format!("{name}\t{value}\t{}\t{low}\t{high}\n", site.list(name).join("|")))
    };
    let ours: String = site.names().filter_map(line).collect();
    assert_eq!(ours, as_hadoop_reads(&dir).unwrap());
    assert!(ours.lines().count() > 35, "{ours}");
}

#[test]
fn files_that_hadoop_refuses_are_refused_by_name() {
    let broken = [
        (site_file(r#"<xi:include href="absent.xml"/>"#), "includes absent.xml, which does not exist"),
        (site_file(r#"<xi:include href="hbase-site.xml"/>"#), "include each other"),
        (format!("<configuration {XINCLUDE}><property>"), "hbase-site.xml"),
    ];
    for (text, cause) in broken {
        let dir = Workdir::new();
        dir.write("hbase/hbase-site.xml", text);
        let error = read(&dir).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!(as_hadoop_reads(&dir), None);
    }
}
