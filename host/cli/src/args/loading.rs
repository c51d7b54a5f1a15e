//! The options about getting cells into a table.

use clap::{Args, ValueEnum};
use hbulk::{Durability, Mode, Options, Risk};

use super::{MappingArgs, RunArgs};

#[derive(Args)]
pub struct ImportingArgs {
    #[command(flatten)]
    mode: ModeArgs,
    /// Read every cell back from the table afterwards
    #[arg(long)]
    verify: bool,
    /// Leave the table showing only this run's cells
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    mapping: MappingArgs,
    #[command(flatten)]
    staging: StagingArgs,
    #[command(flatten)]
    pub run: RunArgs,
}

impl ImportingArgs {
    pub fn options(&self) -> Options {
        let mut options = self.run.options();
        self.mapping.apply(&mut options);
        self.mode.apply(&mut options);
        options.verify = self.verify;
        options.replace = self.replace;
        self.staging.apply(&mut options);
        options
    }
}

#[derive(Args)]
pub struct TargetArgs {
    /// The table, if not the one that the files were built for
    #[arg(value_name = "TABLE")]
    target: Option<String>,
    /// The same as TABLE
    #[arg(long, value_name = "NAME", conflicts_with = "target")]
    table: Option<String>,
}

impl TargetArgs {
    pub fn table(&self) -> Option<String> {
        self.target.clone().or_else(|| self.table.clone())
    }
}

#[derive(Args)]
pub struct StagingArgs {
    /// Where files wait on HBase's file system [default: /tmp/hbulk-USER]
    #[arg(long, value_name = "DIR", help_heading = "Cluster")]
    staging: Option<String>,
    /// Send a staging token with each load, also to servers that do not demand one
    #[arg(long, help_heading = "Cluster")]
    bulk_token: bool,
    /// Take a snapshot of the table first, and print how to go back to it
    #[arg(long)]
    snapshot: bool,
    /// Go on in spite of a check: empty, encrypted, phoenix, replicated, readonly, expired, time-unit, low-space, shrink or unflushed
    #[arg(long, value_name = "RISK,...", value_delimiter = ',')]
    allow: Vec<Risk>,
}

impl StagingArgs {
    pub fn apply(&self, options: &mut Options) {
        options.allow.clone_from(&self.allow);
        options.staging.clone_from(&self.staging);
        options.bulk_token = self.bulk_token;
        options.snapshot = self.snapshot;
    }
}

#[derive(Args)]
pub struct ModeArgs {
    #[arg(long, value_enum, ignore_case = true, default_value_t = ModeName::Bulk)]
    mode: ModeName,
    /// Of puts [default: the table's]
    #[arg(long, value_enum, ignore_case = true, requires = "mode")]
    durability: Option<DurabilityName>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ModeName {
    /// Write HFiles, and hand them to the servers
    Bulk,
    /// Send ordinary writes, which pass coprocessors and are replicated
    Put,
}

impl From<ModeName> for Mode {
    fn from(name: ModeName) -> Mode {
        match name {
            ModeName::Bulk => Mode::Bulk,
            ModeName::Put => Mode::Put,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum DurabilityName {
    /// No write-ahead log: a server that dies loses what it has not flushed
    #[value(alias = "skip-wal", alias = "skip_wal")]
    Skip,
    Async,
    Sync,
    Fsync,
}

impl ModeArgs {
    pub fn apply(&self, options: &mut Options) {
        options.mode = self.mode.into();
        options.durability = match self.durability {
            None => Durability::Table,
            Some(DurabilityName::Skip) => Durability::Skip,
            Some(DurabilityName::Async) => Durability::Async,
            Some(DurabilityName::Sync) => Durability::Sync,
            Some(DurabilityName::Fsync) => Durability::Fsync,
        };
    }
}

#[derive(Args)]
pub struct VerifyArgs {
    /// The HFiles
    pub dir: String,
    #[command(flatten)]
    pub target: TargetArgs,
    /// With late, a cell that has lost to a newer one is no fault
    #[arg(long, value_name = "RISK,...", value_delimiter = ',')]
    pub allow: Vec<Risk>,
    #[command(flatten)]
    pub run: RunArgs,
}

#[derive(Args)]
pub struct StatusArgs {
    /// A staging directory, or a build [default: the usual staging directory]
    pub dir: Option<String>,
    /// The staging directory, if not /tmp/hbulk-USER
    #[arg(long, value_name = "DIR")]
    pub staging: Option<String>,
    /// Print a list in JSON
    #[arg(long)]
    pub json: bool,
}
