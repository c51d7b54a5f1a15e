//! The arguments of `doctor`.

use std::path::PathBuf;

use clap::Args;

#[derive(Args)]
pub struct DoctorArgs {
    /// Also check this table's servers, and your rights on it
    pub table: Option<String>,
    /// The staging directory to check [default: /tmp/hbulk-USER]
    #[arg(long, value_name = "DIR", help_heading = "Cluster")]
    pub staging: Option<String>,
    /// The spill directory to check [default: the system's temporary directory]
    #[arg(long, value_name = "DIR")]
    pub spill_dir: Option<PathBuf>,
}
