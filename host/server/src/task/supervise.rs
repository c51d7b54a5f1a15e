//! The service's side: it starts a child, and holds it to the tenant's limits.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf, absolute};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use serde_json::Value;

use super::{LOCK, OUTCOME, Order, Outcome, Work};
use crate::error::{Kind, Problem, Result, internal};
use crate::files::{self, MODULE, REJECTS, TenantFiles};
use crate::store::{ImportRequest, Version};
use crate::sync::lock;
use crate::{Config, Store, Tenant};

const TICK: Duration = Duration::from_millis(20);
const TICKS_PER_DISK_CHECK: u32 = 10;
/// Compiling cannot be cancelled, nor can one call of a mapper.
const CANCEL_GRACE: Duration = Duration::from_secs(3);
/// Someone waits for a check or a preview.
const MAX_TRIAL_SECONDS: u64 = 120;
/// The rest of a load is the cluster's work, so it has its own time.
const SETTLE_SECONDS: u64 = 3600;
const ABORTED: i32 = 6;

#[derive(Default)]
pub struct Watch {
    pub progress: Mutex<Option<Value>>,
    pub cancel: AtomicBool,
}

pub struct Task<'a> {
    pub config: &'a Config,
    pub store: &'a Store,
    pub tenant: &'a Tenant,
    pub version: &'a Version,
    /// It holds the custom mapper.
    pub mapper_dir: Option<PathBuf>,
    pub request: &'a ImportRequest,
    pub dir: &'a Path,
}

pub enum Ending {
    Outcome(Outcome),
    /// At a limit, or by a cancel.
    Stopped(Problem),
    /// By something else.
    Killed(Problem),
}

impl Ending {
    /// For an ending other than the one that was hoped for.
    pub fn problem(self) -> Problem {
        match self {
            Ending::Outcome(Outcome::Failed { problem, .. }) | Ending::Stopped(problem) | Ending::Killed(problem) => {
                problem
            }
            Ending::Outcome(_) => internal("a task gave the outcome of another kind of task"),
        }
    }
}

impl Task<'_> {
    pub fn run(&self, work: Work, watch: &Watch) -> Result<Ending> {
        files::create_private(self.dir)?;
        // The child of a service that was just killed may still be here.
        File::create(self.dir.join(LOCK))?.lock()?;
        if let Some(loaded @ Outcome::Loaded { .. }) = Outcome::read(self.dir)? {
            return Ok(Ending::Outcome(loaded));
        }
        files::remove(&self.dir.join(OUTCOME))?;
        let seconds = match work {
            Work::Check | Work::Preview { .. } => self.tenant.seconds.min(MAX_TRIAL_SECONDS),
            Work::Import { .. } => self.tenant.seconds,
            Work::Settle { .. } => SETTLE_SECONDS,
        };
        let order = serde_json::to_string(&self.prepare(work)?)?;
        let room = self.store.room(self.tenant)?;
        let mut child = self.command()?.spawn()?;
        let progress = child.stdout.take().map(BufReader::new);
        let stopped = thread::scope(|scope| {
            scope.spawn(|| {
                for line in progress.into_iter().flat_map(BufRead::lines).map_while(Result::ok) {
                    *lock(&watch.progress) = serde_json::from_str(&line).ok();
                }
            });
            tell(&mut child, &order);
            let stopped = self.hold_to_limits(&mut child, seconds, room, watch);
            let _ = child.kill();
            stopped
        });
        let status = child.wait()?;
        if let Some((hash, dir)) = self.version.summary.mapper.as_ref().zip(self.mapper_dir.as_ref()) {
            let _ = self.store.resize_mapper(self.tenant, hash, files::size(dir));
        }
        match (Outcome::read(self.dir)?, stopped) {
            (Some(outcome), _) => Ok(Ending::Outcome(outcome)),
            (_, Some(problem)) => Ok(Ending::Stopped(problem)),
            _ => {
                let mut said = Vec::new();
                File::open(self.dir.join("stderr"))?.take(4096).read_to_end(&mut said)?;
                let said = String::from_utf8_lossy(&said);
                if status.signal() == Some(ABORTED) && said.contains("memory allocation of") {
                    return Ok(Ending::Stopped(self.out_of_memory()));
                }
                Ok(Ending::Killed(internal(format!("a task of {} ended with {status}: {said}", self.tenant.name))))
            }
        }
    }

    /// Leaves only the rejects.
    pub fn tidy(dir: &Path) -> std::io::Result<()> {
        fs::read_dir(dir)?
            .flatten()
            .filter(|entry| entry.file_name() != REJECTS)
            .try_for_each(|entry| files::remove(&entry.path()))
    }

    /// Links the mapper and the upload into the directory, so that messages name no path of the service's.
    fn prepare(&self, work: Work) -> Result<Order> {
        let Task { config, store, tenant, version, request, dir, .. } = self;
        let link = |from: PathBuf, name: &str| {
            files::remove(&dir.join(name)).and_then(|()| fs::hard_link(from, dir.join(name)))
        };
        ["tmp", "upload"].iter().try_for_each(|name| files::create_private(&dir.join(name)))?;
        self.mapper_dir.iter().try_for_each(|mapper| link(mapper.join(MODULE), MODULE))?;
        let upload = request.upload.as_ref().map(|id| {
            let name = format!("upload/{}", store.upload(tenant, id)?.name);
            Result::<_>::Ok(link(TenantFiles::of(&config.data, tenant).upload(id), &name).map(|()| name)?)
        });
        let variables = version.variables.clone().into_iter().chain(request.variables.clone()).collect();
        Ok(Order {
            work,
            tenant: (*tenant).clone(),
            job: version.job.clone(),
            request: ImportRequest { variables, ..(*request).clone() },
            upload: upload.transpose()?,
            zookeeper: config.environment.zookeeper.clone(),
            bootstrap: config.environment.bootstrap.clone(),
            // If the files cannot be read, the child says so.
            site_variables: config.environment.variables_in_use().unwrap_or_default().0,
            threads: config.threads,
            caches: [&config.data, self.mapper_dir.as_deref().unwrap_or(dir)].map(|dir| dir.join("cache")),
        })
    }

    fn command(&self) -> Result<Command> {
        let Task { config, tenant, dir, .. } = self;
        let mut command = Command::new(&config.child_command[0]);
        command
            .args(&config.child_command[1..])
            .current_dir(dir)
            .env_clear()
            .env("HOME", dir)
            .env("TMPDIR", dir.join("tmp"));
        // The child's limit on data would count the allocator's arenas, whether they are in use or not.
        command.env("MIMALLOC_ARENA_RESERVE", "0");
        // A Ctrl-C at the terminal is for the service, and the import goes on after its restart.
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(dir.join("stderr"))?);
        let hbulk::Environment { hbase_conf_dir, hadoop_conf_dir, aws, .. } = &config.environment;
        for (name, path) in [("HBASE_CONF_DIR", hbase_conf_dir), ("HADOOP_CONF_DIR", hadoop_conf_dir)] {
            command.envs(path.as_ref().map(absolute).transpose()?.map(|path| (name, path)));
        }
        command.envs(
            ["KRB5_CONFIG", "LD_LIBRARY_PATH"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        // Kerberos would otherwise find the service's own tickets and keytab by their default names.
        command
            .env("KRB5CCNAME", "MEMORY:hbulk")
            .env("KRB5_CLIENT_KTNAME", tenant.keytab.as_deref().unwrap_or("/dev/null"));
        command.envs(tenant.keytab.is_none().then_some(("HADOOP_USER_NAME", &tenant.user)));
        command.envs(aws.0.iter().filter(|_| tenant.inputs.iter().any(|prefix| prefix.starts_with("s3"))));
        Ok(command)
    }

    /// Returns once the child has ended, or else with why it must.
    fn hold_to_limits(&self, child: &mut Child, seconds: u64, room: u64, watch: &Watch) -> Option<Problem> {
        let start = Instant::now();
        let process = PathBuf::from(format!("/proc/{}", child.id()));
        let mut cancelled = None;
        let rejects_before = files::size(&self.dir.join(REJECTS));
        for tick in (0..TICKS_PER_DISK_CHECK).cycle() {
            if !matches!(child.try_wait(), Ok(None)) {
                break;
            }
            if watch.cancel.load(Ordering::Relaxed) && cancelled.is_none() {
                tell(child, "cancel");
                cancelled = Some(Instant::now());
            }
            if cancelled.is_some_and(|at| at.elapsed() > CANCEL_GRACE) {
                return Some(Kind::Cancelled.because("cancelled"));
            }
            if start.elapsed().as_secs() >= seconds {
                return Some(Kind::Limit.because(format!("it was stopped at its time limit of {seconds} s")));
            }
            if resident_bytes(&process) > self.tenant.memory_bytes {
                return Some(self.out_of_memory());
            }
            if tick == 0 && spilled_bytes(&process) + files::size(&self.dir.join(REJECTS)) > room + rejects_before {
                let quota = ByteSize(self.tenant.stored_bytes);
                return Some(
                    Kind::Limit.because(format!("its sorted cells and rejects passed your quota of {quota} stored")),
                );
            }
            thread::sleep(TICK);
        }
        None
    }

    fn out_of_memory(&self) -> Problem {
        Kind::Limit.because(format!("it was stopped at its memory limit of {}", ByteSize(self.tenant.memory_bytes)))
    }
}

/// A child that does not listen has ended, which shows elsewhere.
fn tell(child: &mut Child, line: &str) {
    let _ = child.stdin.as_mut().map(|stdin| writeln!(stdin, "{line}"));
}

/// Without the pages of the program, which all children share.
fn resident_bytes(process: &Path) -> u64 {
    let status = fs::read_to_string(process.join("status")).unwrap_or_default();
    let own =
        status.lines().filter(|line| ["RssAnon:", "RssShmem:", "VmSwap:"].iter().any(|name| line.starts_with(name)));
    own.filter_map(|line| line.split_whitespace().nth(1)?.parse::<u64>().ok()).sum::<u64>() << 10
}

/// Spills are open files that have no name.
fn spilled_bytes(process: &Path) -> u64 {
    let open = fs::read_dir(process.join("fd")).into_iter().flatten().flatten().map(|entry| entry.path());
    let on_disk =
        open.filter(|path| fs::read_link(path).is_ok_and(|target| !target.to_string_lossy().starts_with("/memfd:")));
    on_disk.flat_map(fs::metadata).filter(|file| file.is_file() && file.nlink() == 0).map(|file| file.len()).sum()
}
