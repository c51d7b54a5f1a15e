//! A running cluster, driven through `tests/cluster/hbase-cluster` and its Java client.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs, mem, thread};

use tempfile::TempDir;

use crate::special::{Loan, Special};
use crate::{client, repository_root, stdout_of};

const CLIENT_USER: &str = "etl";
/// `tests/run` stops the clusters whose directories are named so.
pub(crate) const PREFIX: &str = "hbulk-cluster-";

/// HDFS runs as user `hdfs`, HBase as `hbase` and clients as `etl`, whose home is `/user/etl`.
pub struct Cluster {
    dir: PathBuf,
    tenure: Tenure,
}

enum Tenure {
    Shared,
    /// It is ours to stop.
    Own(TempDir),
    /// It is ours alone for now, and other tests will use it later.
    Borrowed(Loan),
}

impl Cluster {
    /// The cluster that all tests share. Use names from [`unique_name`] on it, and leave its daemons alone.
    pub fn shared() -> &'static Cluster {
        static SHARED: OnceLock<Cluster> = OnceLock::new();
        SHARED.get_or_init(|| {
            let dir = env::var_os("HBULK_TEST_CLUSTER").filter(|dir| !dir.is_empty());
            let dir = dir.expect("this test needs HBase: run it with tests/run, or set HBULK_TEST_CLUSTER");
            let dir = fs::canonicalize(dir).ok().filter(|dir| dir.join("state.json").exists());
            Cluster {
                dir: dir.expect("HBULK_TEST_CLUSTER names no cluster: unset it and use tests/run"),
                tenure: Tenure::Shared,
            }
        })
    }

    /// Starts a cluster that stops on drop. `options` are those of `hbase-cluster up`.
    pub fn start(options: &[&str]) -> Cluster {
        let cluster = Cluster::in_new_directory();
        cluster.up(options);
        cluster
    }

    /// Waits until no other test has the cluster of this kind. `tests/run` starts it once, for the first test that asks.
    pub fn special(kind: Special) -> Cluster {
        let cluster = match Loan::take(kind) {
            Some(loan) => Cluster { dir: loan.dir().into(), tenure: Tenure::Borrowed(loan) },
            None => Cluster::in_new_directory(),
        };
        if cluster.dir.join("state.json").exists() {
            cluster.settle();
        } else {
            cluster.up(&kind.prepare(&cluster.dir));
        }
        cluster
    }

    fn in_new_directory() -> Cluster {
        let dir = TempDir::with_prefix(PREFIX).expect("a temporary directory");
        Cluster { dir: dir.path().canonicalize().expect("its real path"), tenure: Tenure::Own(dir) }
    }

    fn up(&self, options: &[impl AsRef<OsStr>]) {
        let mut command = self.command("up", &["--brief"]);
        command.args(options);
        stdout_of(command);
    }

    fn down(&self) -> bool {
        self.command("down", &[]).status().is_ok_and(|status| status.success())
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The quorum, as `host:port`.
    pub fn zookeeper(&self) -> String {
        format!("localhost:{}", self.port("zookeeper"))
    }

    /// The filesystem's URI, as `hdfs://host:port`, or with `--ha` as `hdfs://nameservice`.
    pub fn hdfs(&self) -> String {
        match self.state()["active"].as_str() {
            Some(_) => "hdfs://testcluster".into(),
            None => format!("hdfs://localhost:{}", self.port("namenode")),
        }
    }

    /// With `--kerberos`, the keytab of `etl@EXAMPLE.TEST`.
    pub fn keytab(&self) -> PathBuf {
        self.dir.join(format!("conf/{CLIENT_USER}.keytab"))
    }

    /// The variables that point a client at this cluster.
    pub fn env(&self) -> Vec<(String, String)> {
        let conf = self.dir.join("conf").display().to_string();
        let mut env = vec![("HADOOP_CONF_DIR".into(), conf.clone()), ("HBASE_CONF_DIR".into(), conf.clone())];
        if self.state()["kerberos"] == true {
            env.push(("KRB5_CONFIG".into(), format!("{conf}/krb5.conf")));
            env.push(("KRB5CCNAME".into(), format!("FILE:{}/{CLIENT_USER}.ticket", self.dir.display())));
        } else {
            env.push(("HADOOP_USER_NAME".into(), CLIENT_USER.into()));
        }
        env
    }

    /// Runs commands of `tests/cluster/Oracle.java`. A `"+"` argument joins several.
    #[track_caller]
    pub fn admin(&self, args: &[&str]) -> String {
        self.admin_as(CLIENT_USER, args)
    }

    #[track_caller]
    pub fn admin_as(&self, user: &str, args: &[&str]) -> String {
        client::call(self.port("client"), "admin", user, args)
    }

    /// As [`Cluster::admin`], with the arguments separated by white space.
    #[track_caller]
    pub fn admin_line(&self, line: &str) -> String {
        self.admin(&line.split_whitespace().collect::<Vec<_>>())
    }

    /// Runs statements of `tests/cluster/Sql.java`, on a cluster with Phoenix.
    #[track_caller]
    pub fn sql(&self, statements: &[&str]) -> String {
        client::call(self.port("client"), "tool", CLIENT_USER, &[&["Sql"], statements].concat())
    }

    /// Runs `hdfs dfs`.
    #[track_caller]
    pub fn dfs(&self, args: &[&str]) -> String {
        self.dfs_as(CLIENT_USER, args)
    }

    #[track_caller]
    pub fn dfs_as(&self, user: &str, args: &[&str]) -> String {
        client::call(self.port("client"), "dfs", user, args)
    }

    /// Runs one of Hadoop's tools as the user `hdfs`: its class below `org.apache.hadoop`, then its arguments.
    #[track_caller]
    pub fn hadoop_tool(&self, line: &str) -> String {
        let line = format!("org.apache.hadoop.{line}");
        client::call(self.port("client"), "tool", "hdfs", &line.split(' ').collect::<Vec<_>>())
    }

    /// Runs any class of HBase or Hadoop in a JVM of its own: JVM flags, then the class, then its arguments.
    #[track_caller]
    pub fn java(&self, args: &[&str]) -> String {
        stdout_of(self.command("java", &[&["-XX:TieredStopAtLevel=1"], args].concat()))
    }

    /// It stays dead until [`Cluster::settle`].
    #[track_caller]
    pub fn kill(&self, daemon: &str) {
        self.assert_alone();
        stdout_of(self.command("kill", &[daemon]));
    }

    /// Kills a daemon, such as `regionserver1` or `datanode2`, and starts it again without waiting for it.
    #[track_caller]
    pub fn restart(&self, daemon: &str) {
        self.assert_alone();
        stdout_of(self.command("restart", &[daemon]));
    }

    /// With `--ha`: kills the active NameNode, and returns once the other takes writes. It may be repeated.
    #[track_caller]
    pub fn failover(&self) {
        stdout_of(self.command("failover", &[]));
    }

    /// Starts the daemons that have died, and waits until every region is served.
    #[track_caller]
    pub fn settle(&self) {
        self.assert_alone();
        stdout_of(self.command("settle", &[]));
    }

    /// Restarts HBase with another value for one of its settings, unless it has that value.
    #[track_caller]
    pub fn set(&self, key: &str, value: &str) {
        self.assert_alone();
        stdout_of(self.command("set", &[&format!("{key}={value}")]));
    }

    #[track_caller]
    fn assert_alone(&self) {
        let is_shared = matches!(self.tenure, Tenure::Shared);
        assert!(!is_shared, "other tests use the shared cluster: take one from Cluster::special");
    }

    /// `hbase-cluster VERB DIR ARGS`, not yet run, for a test that expects it to fail.
    pub fn command(&self, verb: &str, args: &[&str]) -> Command {
        let mut command = Command::new(repository_root().join("tests/cluster/hbase-cluster"));
        command.arg(verb).arg(&self.dir).args(args).env("AS_USER", CLIENT_USER);
        command
    }

    /// The port of a daemon, such as `master` or `regionserver1`.
    pub fn port(&self, daemon: &str) -> u16 {
        let port = self.state()["ports"][daemon].as_u64().and_then(|port| port.try_into().ok());
        port.unwrap_or_else(|| panic!("the cluster has no daemon {daemon}"))
    }

    /// The process id of a daemon, which changes with each restart.
    pub fn pid(&self, daemon: &str) -> u64 {
        let pid = self.state()["daemons"][daemon]["pid"].as_u64();
        pid.unwrap_or_else(|| panic!("the cluster has no daemon {daemon}"))
    }

    /// With `--ha`, the NameNode that takes writes.
    pub fn active_namenode(&self) -> String {
        self.state()["active"].as_str().expect("a cluster with two NameNodes").into()
    }

    fn state(&self) -> serde_json::Value {
        serde_json::from_slice(&fs::read(self.dir.join("state.json")).expect("the cluster's state.json")).expect("JSON")
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        match mem::replace(&mut self.tenure, Tenure::Shared) {
            Tenure::Shared => {}
            Tenure::Own(dir) => {
                if !self.down() || thread::panicking() {
                    eprintln!("the cluster's logs are kept in {}", dir.keep().join("logs").display());
                }
            }
            // A test that failed may have left it in any state, so the next test gets a new one.
            Tenure::Borrowed(_loan) if thread::panicking() => {
                self.down();
            }
            Tenure::Borrowed(loan) => loan.give_back(),
        }
    }
}
