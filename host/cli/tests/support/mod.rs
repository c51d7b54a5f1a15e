//! Runs the `hbulk` binary as a user would, in a directory of its own.
#![allow(dead_code, reason = "each test binary uses a part")]

pub mod partitions;
pub mod running;
pub mod service;
pub mod toolchains;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use hbulk_test_support::{Cluster, repository_root};
use running::Running;
use tempfile::TempDir;

pub struct Workdir {
    dir: TempDir,
    env: Vec<(String, String)>,
}

impl Workdir {
    /// With no cluster in sight.
    pub fn new() -> Workdir {
        Workdir { dir: tempfile::tempdir().unwrap(), env: Vec::new() }
    }

    pub fn on(cluster: &Cluster) -> Workdir {
        Workdir { env: cluster.env(), ..Workdir::new() }
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Workdir {
        self.env.push((name.into(), value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Workdir {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// Whoever opens it waits until its other end is opened.
    pub fn fifo(&self, name: &str) -> &Workdir {
        assert!(Command::new("mkfifo").arg(self.path(name)).status().unwrap().success());
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// `line` is split as a shell would split it.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hbulk"));
        command.args(shlex::split(line).unwrap()).current_dir(&self.dir).env_clear().envs(self.env.iter().cloned());
        // Shared, so that the mapper is compiled once.
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).env("TMPDIR", std::env::temp_dir());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }

    /// Builds `input` by [`PLAIN_JOB`], and runs `meanwhile` once the build has begun and before it has read to the end.
    pub fn build_around(&self, input: &str, meanwhile: impl FnOnce()) -> Ran {
        let _ = fs::remove_file(self.path("first.csv"));
        self.write("job.toml", PLAIN_JOB).fifo("first.csv");
        let running =
            Running::start(self, &format!("build job.toml first.csv {input} --offline --out out --threads 1"));
        let mut first = fs::File::options().write(true).open(self.path("first.csv")).unwrap();
        meanwhile();
        first.write_all(b"id,v\n0,first\n").unwrap();
        drop(first);
        running.wait()
    }

    /// Also gives the most memory that it held, in MiB. Python asks the kernel for that.
    pub fn run_measured(&self, line: &str) -> (Ran, u64) {
        const MEASURE: &str = "import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)
sys.exit(status)";
        let inner = self.command(line);
        let mut command = Command::new("python3");
        command.args(["-c", MEASURE]).arg(inner.get_program()).args(inner.get_args()).current_dir(&self.dir);
        command.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let ran = Ran::from(command.output().unwrap());
        let mebibytes = ran.stdout.trim().parse().unwrap();
        (ran, mebibytes)
    }

    /// Builds `job.toml` with these further arguments, and gives the cells.
    #[track_caller]
    pub fn cells(&self, arguments: &str) -> String {
        let _ = fs::remove_dir_all(self.path("out"));
        self.run(&format!("build job.toml --out out --timestamp 1000 {arguments}")).ok();
        self.run("scan out --format tsv").ok().stdout
    }
}

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Ran {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { status: output.status.code(), stdout, stderr }
    }
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> Ran {
        self.ends(0, &[])
    }

    /// Checks the exit status, and that stderr holds each of `parts`.
    #[track_caller]
    pub fn ends(self, status: i32, parts: &[&str]) -> Ran {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        for part in parts {
            assert!(self.stderr.contains(part), "expected {part:?} in:\n{}", self.stderr);
        }
        self
    }
}

pub fn example(path: &str) -> String {
    repository_root().join("examples").join(path).display().to_string()
}

/// As Java's `Bytes.toStringBinary`.
pub fn escaped(bytes: impl AsRef<[u8]>) -> String {
    let spelt = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\x{byte:02X}"),
    };
    bytes.as_ref().iter().map(spelt).collect()
}

/// Writes one of the benchmark's workloads to `path`.
pub fn make_workload(name: &str, records: u32, path: &Path) {
    let mut command = Command::new(repository_root().join("bench/make-workload"));
    assert!(
        command.args([name, &records.to_string()]).stdout(fs::File::create(path).unwrap()).status().unwrap().success()
    );
}

/// A job that keys `in.csv` by `id`, and puts the other fields in family `d`.
pub const PLAIN_JOB: &str = "\
[input]
paths = [\"in.csv\"]

[table]
name = \"demo\"

[map]
key = \"id\"

[map.cells]
\"d:*\" = \"* EXCEPT (id)\"
";

pub fn sample(name: &str) -> Vec<u8> {
    fs::read(repository_root().join("host/cli/tests/data").join(name)).unwrap()
}

/// Each example's job and expected scan.
pub const EXAMPLES: [(&str, &str); 5] = [
    ("bank/job.toml", "bank/expected.tsv"),
    ("telecom/job.toml", "telecom/expected.tsv"),
    ("movies/job.toml", "movies/expected.tsv"),
    ("logs/job.toml", "logs/expected.tsv"),
    ("logs/keep-all.toml", "logs/keep-all.expected.tsv"),
];

/// A scan as `row qualifier=value` lines, for puts at the timestamp 1000.
pub fn brief(scan: &str) -> Vec<String> {
    let shorten = |line: &str| line.replacen("\td:", " ", 1).replacen("\t1000\tPut\t", "=", 1);
    scan.lines().map(shorten).collect()
}

/// A job with these lines in `[input]` and `[map]`.
pub fn job(input: &str, map: &str) -> String {
    format!("[input]\n{input}\n[table]\nname = 'demo'\n[map]\n{map}\n")
}

pub const BY_ID: &str = "key = 'id'\ncells.'d:*' = '* EXCEPT (id)'";

const QUALIFIERS: &str = "code rec_account rec_bank_name rec_name pay_account pay_name pay_comments pay_channel pay_way status timestamp money";

/// What `admin digest` must print for bank transfers, from the input alone.
pub fn digest(csv: &str) -> String {
    let line_sum = |line: &str| -> u64 {
        let (row, values) = line.split_once(',').unwrap();
        let cells = QUALIFIERS.split(' ').zip(values.split(','));
        cells
            .map(|(qualifier, value)| u64::from(crc32fast::hash(format!("{row}\0C1\0{qualifier}\0{value}").as_bytes())))
            .sum()
    };
    let rows = csv.lines().count();
    format!("rows={rows} cells={} sum={}\n", rows * 12, csv.lines().map(line_sum).sum::<u64>())
}
