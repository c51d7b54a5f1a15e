//! The child's side.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;
use std::{process, thread};

use hbulk::api::{Compile, Import, PreviewJob, Resume};
use hbulk::{Engine, Environment, ErrorKind, Format, Job, Monitor, Options, Overrides, Report, Stage};
use rustix::process::{Resource, Rlimit, nice, setrlimit};
use serde_json::json;

use super::{LOCK, Order, Outcome, Previewed, Work};
use crate::confine;
use crate::error::{Kind, Result};
use crate::files::{MODULE, REJECTS};

/// The service watches the memory that is in use. The kernel counts thread stacks and untouched pages as well.
const UNTOUCHED_BYTES: u64 = 512 << 20;

/// Does one task for the service that started this process.
pub fn run_as_child() -> anyhow::Result<()> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let order: Order = serde_json::from_str(&line)?;
    let data_bytes = order.tenant.memory_bytes + UNTOUCHED_BYTES + order.threads.get() as u64 * (64 << 20);
    for (resource, limit) in [(Resource::Data, data_bytes), (Resource::Core, 0)] {
        let limit = Some(rustix::process::getrlimit(resource).maximum.map_or(limit, |most| most.min(limit)));
        setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
    }
    // The service must answer however busy its children are, and outlive them if the machine runs out of memory.
    nice(10)?;
    let _ = fs::write("/proc/self/oom_score_adj", "500");

    let monitor = Monitor::new().on_loaded(|report| {
        if let Err(error) = loaded(report).save() {
            // Ending here leaves the load on record, and the next attempt finds it complete.
            eprintln!("cannot save the outcome: {error}");
            process::exit(1);
        }
    });
    listen_and_tell(&monitor)?;
    // The service has looked too, but an earlier child that was only just starting held no lock then.
    let turn = File::create(LOCK)?;
    turn.lock()?;
    if matches!(Outcome::read(".".as_ref())?, Some(Outcome::Loaded { .. })) {
        return Ok(());
    }

    let outcome = work(&order, &monitor).unwrap_or_else(|problem| {
        let report = monitor.report();
        let has_written = report.stages.iter().any(|time| time.stage == Stage::Write);
        // These come before the files are on record, and the import has then removed them itself.
        let is_clean = !has_written || problem.kind == Kind::Duplicates;
        let is_settled = is_clean && matches!(order.work, Work::Import { is_repeat: false, .. });
        Outcome::Failed { problem, report: Some(json!(report)), is_settled }
    });
    Ok(outcome.save()?)
}

fn loaded(report: &Report) -> Outcome {
    Outcome::Loaded { report: json!(report) }
}

fn listen_and_tell(monitor: &Monitor) -> io::Result<()> {
    let cancelled = monitor.clone();
    let watched = monitor.clone();
    thread::Builder::new().spawn(move || {
        io::stdin().lines().map_while(io::Result::ok).for_each(|_| cancelled.cancel());
        process::exit(1)
    })?;
    thread::Builder::new().spawn(move || {
        loop {
            if let Some(progress) = watched.progress() {
                let mut line = json!(progress);
                line["records"] = watched.report().records.into();
                let _ = writeln!(io::stdout(), "{line}");
            }
            thread::sleep(Duration::from_millis(50));
        }
    })?;
    Ok(())
}

fn work(order: &Order, monitor: &Monitor) -> Result<Outcome> {
    let job = match confined_job(order) {
        // A job that does not parse has never loaded anything.
        Err(_) if matches!(order.work, Work::Settle { .. }) => return Ok(Outcome::NothingLoaded),
        job => job?,
    };
    let engine = engine_for(order, &job);
    if matches!(order.work, Work::Preview { .. } | Work::Import { .. }) {
        confine::check_snapshots(&order.tenant, &job, &engine)?;
    }
    let mut options = Options::default();
    options.threads = order.threads;
    options.memory = order.tenant.memory_bytes as usize / 4;
    options.timestamp = order.request.timestamp;
    options.max_errors = order.request.max_errors()?;
    options.allow = order.request.risks();
    options.replace = order.request.replace;
    match &order.work {
        Work::Check => {
            let checked = Outcome::Checked { table: job.table(), has_mapper: job.module().is_some() };
            engine.call(&Compile { job }, monitor)?;
            Ok(checked)
        }
        Work::Preview { records } => {
            let preview = engine.call(&PreviewJob { job, count: *records, options }, monitor)?;
            Ok(Outcome::Previewed(Previewed::of(preview, monitor.report())))
        }
        Work::Settle { id } => {
            options.id = Some(id.clone());
            let report = engine.call(&Resume { job, options }, monitor)?;
            Ok(report.as_ref().map_or(Outcome::NothingLoaded, loaded))
        }
        Work::Import { id, is_repeat } => {
            options.id = Some(id.clone());
            // Settling has no time limit, so a tenant must not be able to slow it.
            options.rate = order.request.rate()?;
            Ok(loaded(&import(&engine, job, options, *is_repeat, monitor)?))
        }
    }
}

fn engine_for(order: &Order, job: &Job) -> Engine {
    let mut environment = Environment::from_process();
    environment.zookeeper.clone_from(&order.zookeeper);
    environment.bootstrap.clone_from(&order.bootstrap);
    environment.variables = hbulk::Variables(order.site_variables.clone());
    environment.cache_dir = Some(order.caches[usize::from(job.module().is_some())].clone());
    Engine::new(environment)
}

fn import(engine: &Engine, job: Job, mut options: Options, is_repeat: bool, monitor: &Monitor) -> Result<Report> {
    if is_repeat {
        match engine.call(&Resume { job: job.clone(), options: options.clone() }, monitor) {
            Ok(Some(report)) => return Ok(report),
            Ok(None) => {}
            // The table may have lost what was loaded, which the import finds out.
            Err(lack) if lack.kind() == ErrorKind::Mismatch => {}
            Err(error) => return Err(error.into()),
        }
    }
    crate::files::remove(REJECTS.as_ref())?;
    fs::create_dir(REJECTS)?;
    options.rejects = Some(Path::new(REJECTS).join(name_of_rejects(&job)));
    Ok(engine.call(&Import { job, options }, monitor)?)
}

fn confined_job(Order { work, tenant, job, request, upload, .. }: &Order) -> Result<Job> {
    let inputs = upload.iter().chain(&request.paths).cloned().collect();
    let overrides = Overrides { inputs, variables: request.variables.clone(), ..Overrides::default() };
    let job = Job::parse(job, "job.toml".as_ref(), &overrides)?;
    // It reads nothing, and what it may finish was judged when it began.
    if matches!(work, Work::Settle { .. }) {
        return Ok(job);
    }
    confine::check_job(tenant, &job)?;
    let check = if matches!(work, Work::Check) { confine::check_saved_path } else { confine::check_path };
    job.paths().iter().filter(|path| upload.as_ref() != Some(path)).try_for_each(|path| check(tenant, path))?;
    if job.paths().is_empty() && !matches!(work, Work::Check) {
        return Err(Kind::Job.because("the job names no input: give an upload, or paths"));
    }
    if job.module().is_some() && !Path::new(MODULE).exists() {
        return Err(Kind::Job.because(format!("the job uses {MODULE}: send the mapper with it")));
    }
    Ok(job)
}

/// With the input's extension, so that they can be mended and uploaded as they are.
fn name_of_rejects(job: &Job) -> String {
    match job.paths().first().and_then(|path| Format::of_name(path)) {
        Some(format) => format!("records.{}", format.of_rejects().extension()),
        None => "records".into(),
    }
}
