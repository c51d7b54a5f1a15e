//! The file of `--report`.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use hbulk::{Engine, ErrorKind, Report};
use hbulk_fs::{Location, publish_file};
use serde::Serialize;

use crate::exit::{Usage, exit_status};
use crate::flags::Flags;

/// How every report starts.
const START: &str = "{\n  \"exit_status\":";

#[derive(Serialize)]
struct Content<'a> {
    exit_status: u8,
    error: Option<String>,
    error_kind: Option<ErrorKind>,
    seconds: f64,
    #[serde(flatten)]
    report: &'a Report,
}

pub enum ReportFile {
    Stdout,
    Local(File),
    Remote(Location),
}

const NO_REPORT: &str = "this file is no report, and would be overwritten";
const IS_REJECTS: &str = "--rejects writes there too";

impl ReportFile {
    /// It replaces nothing but an earlier report, so a slip cannot cost the input, the job or any other file. That one
    /// is emptied now, so that it cannot pass for the report of a run that is killed.
    pub fn create(engine: &Engine, path: &Path, rejects: Option<&Path>) -> Result<ReportFile> {
        if path == Path::new("-") {
            return Ok(ReportFile::Stdout);
        }
        let mut others = Vec::new();
        if let Some(rejects) = rejects {
            others.push(engine.locate(rejects)?);
            others.push(engine.locate(&rejects.with_added_extension("reasons"))?);
        }
        let file = engine.locate(path)?;
        match file.local_path() {
            Some(path) => ReportFile::create_local(path, &others),
            None => ReportFile::create_remote(file, &others),
        }
    }

    fn create_local(path: &Path, others: &[Location]) -> Result<ReportFile> {
        let failed = || format!("cannot write the report {path:?}");
        if let Some(own) = [io::stdout().as_fd(), io::stderr().as_fd()].into_iter().find_map(|fd| open_as(path, fd)) {
            return Ok(ReportFile::Local(own));
        }
        let is_file = fs::metadata(path).is_ok_and(|status| status.is_file());
        if is_file && !File::open(path).and_then(is_empty_or_report).with_context(failed)? {
            return Err(refusal(path.display(), NO_REPORT));
        }
        let file = File::create(path).with_context(failed)?;
        if file.metadata()?.is_file() && others.iter().filter_map(Location::local_path).any(|other| is_at(&file, other))
        {
            return Err(refusal(path.display(), IS_REJECTS));
        }
        Ok(ReportFile::Local(file))
    }

    fn create_remote(file: Location, others: &[Location]) -> Result<ReportFile> {
        if others.iter().any(|other| file.address().may_lie_within(&other.address())) {
            return Err(refusal(&file, IS_REJECTS));
        }
        match file.status()? {
            Some(entry) if entry.is_dir => return Err(refusal(&file, "this is a directory")),
            Some(_) if !file.attempt("read", is_empty_or_report(file.open()?))? => {
                return Err(refusal(&file, NO_REPORT));
            }
            _ => publish_file(&file, io::empty())?,
        }
        Ok(ReportFile::Remote(file))
    }

    pub fn write(self, report: &Report, error: Option<&hbulk::Error>, flags: Flags, elapsed: Duration) -> Result<()> {
        let content = Content {
            exit_status: error.map_or(0, |error| exit_status(error.kind())),
            error: error.map(|error| error.worded(&flags)),
            error_kind: error.map(hbulk::Error::kind),
            seconds: elapsed.as_secs_f64(),
            report,
        };
        let text = serde_json::to_string_pretty(&content)? + "\n";
        match self {
            ReportFile::Stdout => io::stdout().write_all(text.as_bytes())?,
            ReportFile::Local(mut file) => file.write_all(text.as_bytes())?,
            ReportFile::Remote(file) => publish_file(&file, io::Cursor::new(&text))?,
        }
        Ok(())
    }
}

fn refusal(file: impl Display, why: &str) -> anyhow::Error {
    Usage(format!("--report {file}: {why}; give it another name")).into()
}

/// `/dev/stdout` may lead to a log, which opening it again would empty.
fn open_as(path: &Path, stream: BorrowedFd) -> Option<File> {
    stream.try_clone_to_owned().ok().map(File::from).filter(|own| is_at(own, path))
}

fn is_at(file: &File, path: &Path) -> bool {
    let identity = |status: fs::Metadata| (status.dev(), status.ino());
    fs::metadata(path).is_ok_and(|other| file.metadata().is_ok_and(|own| identity(own) == identity(other)))
}

fn is_empty_or_report(file: impl Read) -> io::Result<bool> {
    let mut start = Vec::new();
    file.take(START.len() as u64).read_to_end(&mut start)?;
    Ok(start.is_empty() || start == START.as_bytes())
}
