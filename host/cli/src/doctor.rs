//! `hbulk doctor`: a diagnosis, to be pasted into a bug report.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use hbulk::{Engine, Inert, Options};

use crate::args::DoctorArgs;
use crate::flags::Flags;

pub fn doctor(engine: &Engine, args: &DoctorArgs) -> Result<()> {
    let mut options = Options::default();
    options.staging.clone_from(&args.staging);
    options.spill_dir.clone_from(&args.spill_dir);
    let diagnosis = engine.diagnose(args.table.as_deref(), &options)?;

    let mut out = io::stdout().lock();
    writeln!(out, "hbulk {} on {} {}", env!("CARGO_PKG_VERSION"), std::env::consts::OS, std::env::consts::ARCH)?;
    writeln!(out, "\nfiles")?;
    if diagnosis.files.is_empty() {
        writeln!(out, "  none; HBASE_CONF_DIR and HADOOP_CONF_DIR name their directories")?;
    }
    for file in &diagnosis.files {
        writeln!(out, "  {}", Inert(file))?;
    }
    if !diagnosis.settings.is_empty() {
        writeln!(out, "\nsettings")?;
    }
    for setting in &diagnosis.settings {
        let value = setting.value.as_deref().unwrap_or("(not shown)");
        let file = Path::new(&setting.file).file_name().unwrap_or_default().to_string_lossy();
        writeln!(out, "  {}", Inert(&format!("{} = {value}  [{file}]", setting.name)))?;
    }

    writeln!(out, "\nchecks")?;
    for check in &diagnosis.checks {
        let (verdict, words) = match &check.outcome {
            Ok(found) => ("pass", Inert(found).to_string()),
            Err(error) => ("FAIL", error.worded(&Flags::Own)),
        };
        writeln!(out, "  {verdict}  {:<9} {}", check.subject, words.replace('\n', &format!("\n{:16}", "")))?;
    }
    let failed = diagnosis.checks.iter().filter(|check| check.outcome.is_err()).count();
    ensure!(failed == 0, "{failed} of {} checks failed", diagnosis.checks.len());
    Ok(())
}
