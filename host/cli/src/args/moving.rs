//! The options of `copy` and `diff`.

use std::path::PathBuf;

use clap::Args;
use hbulk::{Diff, Options, OtherCluster, TableCopy};

use super::exporting::ReadingArgs;
use super::loading::ModeArgs;
use super::{RunArgs, SelectionArgs, StagingArgs};

#[derive(Args)]
pub struct CopyArgs {
    /// table:NAME, snapshot:NAME, snapshot:ROOT/.hbase-snapshot/NAME, a copy of a table's directory, or an Export's
    source: String,
    /// The table, which is created like the source if need be
    table: String,
    /// Give families other names
    #[arg(long, visible_alias = "rename-family", value_name = "OLD=NEW,...", value_delimiter = ',', value_parser = old_and_new)]
    rename: Vec<(String, String)>,
    #[command(flatten)]
    mode: ModeArgs,
    #[command(flatten)]
    staging: StagingArgs,
    #[command(flatten)]
    cluster: SourceClusterArgs,
    #[command(flatten)]
    pub run: RunArgs,
    #[command(flatten)]
    selection: SelectionArgs,
}

impl CopyArgs {
    pub fn copy(&self) -> TableCopy {
        let mut copy = TableCopy::new(&self.source, &self.table);
        copy.selection = self.selection.selection();
        copy.rename = self.rename.iter().cloned().collect();
        copy.source_cluster = self.cluster.other();
        copy
    }

    pub fn options(&self) -> Options {
        let mut options = self.run.options();
        self.mode.apply(&mut options);
        self.staging.apply(&mut options);
        options
    }
}

#[derive(Args)]
pub struct DiffArgs {
    /// Any source that copy takes
    #[arg(value_name = "A")]
    first: String,
    /// Another
    #[arg(value_name = "B")]
    second: String,
    /// Pair each column's versions by their order, and compare values alone
    #[arg(long)]
    ignore_timestamps: bool,
    /// How many differences to print
    #[arg(long, value_name = "N", default_value_t = 10)]
    show: usize,
    #[command(flatten)]
    cluster: SourceClusterArgs,
    #[command(flatten)]
    pub reading: ReadingArgs,
}

impl DiffArgs {
    pub fn diff(&self) -> Diff {
        let mut diff = Diff::new(&self.first, &self.second);
        diff.selection = self.reading.selection.selection();
        diff.ignore_timestamps = self.ignore_timestamps;
        diff.show = self.show;
        diff.source_cluster = self.cluster.other();
        diff
    }
}

#[derive(Args)]
struct SourceClusterArgs {
    /// The ZooKeeper of the first source's cluster, if that is another
    #[arg(long, value_name = "HOST:PORT[,...][/PARENT]", help_heading = "Cluster")]
    source_zookeeper: Option<String>,
    /// The directory with that cluster's hbase-site.xml
    #[arg(long, value_name = "DIR", help_heading = "Cluster")]
    source_conf: Option<PathBuf>,
}

impl SourceClusterArgs {
    fn other(&self) -> Option<OtherCluster> {
        let mut other = OtherCluster::default();
        other.zookeeper.clone_from(&self.source_zookeeper);
        other.conf_dir.clone_from(&self.source_conf);
        (self.source_zookeeper.is_some() || self.source_conf.is_some()).then_some(other)
    }
}

/// CopyTable has a colon between them, which no family's name holds.
fn old_and_new(text: &str) -> Result<(String, String), &'static str> {
    let (old, new) = text.split_once(':').or_else(|| text.split_once('=')).ok_or("expected OLD=NEW")?;
    Ok((old.into(), new.into()))
}
