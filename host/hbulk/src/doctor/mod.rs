//! Tries all that a run would need, and tells what it found. It changes no table.

mod checks;
mod settings;

use hbulk_base::Result;
pub use settings::SiteSetting;

use crate::connections::Connections;
use crate::options::Options;

/// It holds no secret, so that it can be shown to others.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The configuration files that were read.
    pub files: Vec<String>,
    /// Those that bear on hbulk.
    pub settings: Vec<SiteSetting>,
    /// One that needs a failed one is left out.
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Check {
    pub subject: &'static str,
    /// What was found, or what is wrong and its remedy.
    pub outcome: Result<String>,
}

pub(crate) fn diagnose(connections: &Connections, table: Option<&str>, options: &Options) -> Diagnosis {
    let mut diagnosis = Diagnosis::default();
    let check = |(subject, outcome)| Check { subject, outcome };
    match connections.storage.site() {
        Ok(site) => {
            diagnosis.files = site.files().iter().map(|file| file.display().to_string()).collect();
            diagnosis.settings = settings::of_interest(site);
            diagnosis.checks = checks::run(connections, table, options).into_iter().map(check).collect();
        }
        Err(error) => diagnosis.checks.push(Check { subject: "settings", outcome: Err(error) }),
    }
    diagnosis
}
