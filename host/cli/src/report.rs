//! The file of `--report`.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use hbulk::Report;
use serde::Serialize;

use crate::exit::{Usage, exit_status};
use crate::flags::Flags;

/// How every report starts.
const START: &str = "{\n  \"exit_status\":";

#[derive(Serialize)]
struct Content<'a> {
    exit_status: u8,
    error: Option<String>,
    seconds: f64,
    #[serde(flatten)]
    report: &'a Report,
}

pub struct ReportFile(File);

impl ReportFile {
    /// It replaces nothing but an earlier report, so a slip cannot cost the input, the job or any other file.
    pub fn create(path: &Path, rejects: Option<&Path>) -> Result<ReportFile> {
        let refuse = |why: &str| Usage(format!("--report {}: {why}; give it another name", path.display()));
        let failed = || format!("cannot write the report {path:?}");
        if let Some(own) = [io::stdout().as_fd(), io::stderr().as_fd()].into_iter().find_map(|fd| open_as(path, fd)) {
            return Ok(ReportFile(own));
        }
        if fs::metadata(path).is_ok_and(|status| status.is_file()) && !is_empty_or_report(path).with_context(failed)? {
            return Err(refuse("this file is no report, and would be overwritten").into());
        }
        let file = File::create(path).with_context(failed)?;
        let others = rejects.into_iter().flat_map(|rejects| [rejects.into(), rejects.with_added_extension("reasons")]);
        if file.metadata()?.is_file() && others.into_iter().any(|other| is_at(&file, &other)) {
            return Err(refuse("--rejects writes there too").into());
        }
        Ok(ReportFile(file))
    }

    pub fn write(
        mut self,
        report: &Report,
        error: Option<&hbulk::Error>,
        flags: Flags,
        elapsed: Duration,
    ) -> io::Result<()> {
        let content = Content {
            exit_status: error.map_or(0, |error| exit_status(error.kind())),
            error: error.map(|error| error.worded(&flags)),
            seconds: elapsed.as_secs_f64(),
            report,
        };
        writeln!(self.0, "{}", serde_json::to_string_pretty(&content)?)
    }
}

/// `/dev/stdout` may lead to a log, which opening it again would empty.
fn open_as(path: &Path, stream: BorrowedFd) -> Option<File> {
    stream.try_clone_to_owned().ok().map(File::from).filter(|own| is_at(own, path))
}

fn is_at(file: &File, path: &Path) -> bool {
    let identity = |status: fs::Metadata| (status.dev(), status.ino());
    fs::metadata(path).is_ok_and(|other| file.metadata().is_ok_and(|own| identity(own) == identity(other)))
}

fn is_empty_or_report(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    File::open(path)?.take(START.len() as u64).read_to_end(&mut start)?;
    Ok(start.is_empty() || start == START.as_bytes())
}
