//! The command line.

mod doctor;
mod exporting;
mod init;
mod loading;
mod mapper;
mod moving;
mod phoenix;
mod selection;

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::{Args, Parser, Subcommand, ValueEnum};
pub use doctor::DoctorArgs;
pub use exporting::{CountArgs, ExportArgs};
use hbulk::{Engine, Environment, Job, MaxErrors, Options, Overrides, Risk};
pub use init::InitArgs;
pub use loading::{ImportingArgs, ModeName, StagingArgs, StatusArgs, TargetArgs, VerifyArgs};
pub use mapper::{Language, MapperCommand};
pub use moving::{CopyArgs, DiffArgs};
pub use phoenix::{BinaryEncoding, PhoenixArgs};
pub use selection::SelectionArgs;

use crate::service;

const OVERVIEW: &str = "\
Example:
  hbulk init orders.csv > job.toml && hbulk preview job.toml && hbulk import job.toml

Exit status:
  0  done
  1  failed, and the table is unchanged; or diff found a difference
  2  wrong usage or job file
  3  bad records or conflicting duplicates; the table is unchanged
  4  partly loaded; the message gives the command that resumes";

const IMPORTTSV_HELP: &str = "\
Properties:
  -Dimporttsv.columns=HBASE_ROW_KEY,cf:a,...  also HBASE_TS_KEY and HBASE_CELL_TTL
  -Dimporttsv.separator=,                     a tab by default
  -Dimporttsv.bulk.output=DIR                 write HFiles there, and load nothing
  -Dimporttsv.timestamp=MS
  -Dimporttsv.skip.bad.lines=true             by default a bad line stops the run
  -Dimporttsv.log.bad.lines=true
  -Dimporttsv.skip.empty.columns=true
  -Dimporttsv.dry.run=true
  -Dcreate.table=no
  -Dhbulk.duplicates=first|last               by default conflicting duplicates stop the run

Example:
  hbulk importtsv -Dimporttsv.columns=HBASE_ROW_KEY,d:name people /data/people.tsv";

/// Bulk-loads files into Apache HBase, with no JVM.
///
/// The cluster comes from HBASE_CONF_DIR and HADOOP_CONF_DIR, or from --zookeeper. A path is local, hdfs://,
/// s3:// or - for stdin.
#[derive(Parser)]
#[command(name = "hbulk", version, after_help = OVERVIEW)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// The cluster's ZooKeeper, instead of the one in hbase-site.xml
    #[arg(long, global = true, value_name = "HOST:PORT[,...][/PARENT]", help_heading = "Cluster")]
    zookeeper: Option<String>,
    /// Masters or region servers to ask in place of ZooKeeper (HBase 2.5 and later)
    #[arg(
        long,
        global = true,
        value_name = "HOST:PORT,...",
        value_delimiter = ',',
        conflicts_with = "zookeeper",
        help_heading = "Cluster"
    )]
    bootstrap: Vec<String>,
    /// Log in to Kerberos as the keytab's first principal, instead of using the ticket cache
    #[arg(long, global = true, value_name = "FILE", help_heading = "Cluster")]
    pub keytab: Option<PathBuf>,
    /// Log files, calls to HBase and retries to stderr; twice, also every message to and from HDFS
    #[arg(long, short, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
}

impl Cli {
    pub fn environment(&self) -> Environment {
        let mut environment = Environment::from_process();
        environment.zookeeper.clone_from(&self.zookeeper);
        environment.bootstrap.clone_from(&self.bootstrap);
        environment
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Build HFiles and load them into the table, which is created if need be
    #[command(after_help = "Example:\n  hbulk import job.toml hdfs:///data/transfers.csv")]
    Import(ImportArgs),
    /// Write HFiles to a directory; needs no cluster
    #[command(after_help = "Example:\n  hbulk build job.toml --out hfiles")]
    Build(BuildArgs),
    /// Hand HFiles to HBase, ours or anyone's; run it again to resume
    #[command(after_help = "Example:\n  hbulk load hfiles bank:transfers")]
    Load(LoadArgs),
    /// Compare a table with the HFiles that were loaded into it
    #[command(after_help = "Example:\n  hbulk verify hfiles bank:transfers")]
    Verify(VerifyArgs),
    /// List unfinished loads, and what finishes or removes each
    #[command(after_help = "Examples:\n  hbulk status\n  hbulk status hdfs:///staging --json")]
    Status(StatusArgs),
    /// Show the settings in use, and check each service, right and staging directory; prints no secret
    #[command(after_help = "Example:\n  hbulk doctor bank:transfers")]
    Doctor(DoctorArgs),
    /// Show the first records beside their cells, and any bad records and conflicts near the start; writes nothing
    #[command(after_help = "Example:\n  hbulk preview job.toml -n 3")]
    Preview(PreviewArgs),
    /// Print a job file that fits the input
    #[command(after_help = "Example:\n  hbulk init orders.csv > job.toml")]
    Init(InitArgs),
    /// Take the command line of HBase's ImportTsv
    #[command(after_help = IMPORTTSV_HELP)]
    Importtsv(ImportTsvArgs),
    /// Take the command line of Phoenix's CsvBulkLoadTool
    #[command(after_help = "Example:\n  hbulk phoenix --table SHOP.ORDERS --input /data/orders.csv")]
    Phoenix(PhoenixArgs),
    /// Copy a table, a snapshot or an Export into a table, with versions, timestamps and delete markers
    #[command(after_help = "Examples:\n  hbulk copy snapshot:monday bank:transfers2\n  \
        hbulk copy table:bank:transfers bank:transfers --source-zookeeper old:2181 --from 2024-01-31T18:00")]
    Copy(CopyArgs),
    /// Compare two sources as readers see them; exits with 1 if they differ
    #[command(after_help = "Example:\n  hbulk diff snapshot:monday table:bank:transfers")]
    Diff(DiffArgs),
    /// Print the cells of a table, a snapshot, an HFile or a directory of them
    #[command(after_help = "Examples:\n  hbulk scan hfiles\n  hbulk scan table:bank:transfers --format tsv")]
    Scan(ScanArgs),
    /// Write a table or a snapshot as files for Hive, with cell timestamps, and print the statement that reads them
    #[command(after_help = "Examples:\n  hbulk export bank:transfers --out hdfs:///warehouse/transfers\n  \
        hbulk export films --out films --format parquet --shape rows --type cf:rate=double")]
    Export(ExportArgs),
    /// Count the rows of a table or a snapshot, or the cells of each column, without fetching values
    #[command(after_help = "Example:\n  hbulk count table:log --by-column")]
    Count(CountArgs),
    /// Check HFiles in full, and show their structure and statistics
    #[command(after_help = "Example:\n  hbulk inspect hdfs:///hbase/data/bank/transfers --json")]
    Inspect(InspectArgs),
    /// Write, build and test a custom mapper in Rust, Python or JavaScript
    #[command(subcommand, after_help = "Example:\n  hbulk mapper new prices --lang python && hbulk mapper test prices")]
    Mapper(MapperCommand),
    /// Run imports for many tenants, with a JSON API and a web page
    #[command(
        after_help = "Example:\n  hbulk serve --data /srv/hbulk --listen 0.0.0.0:8443 --tls-cert cert.pem --tls-key key.pem"
    )]
    Serve(service::ServeArgs),
    #[command(name = service::CHILD_COMMAND, hide = true)]
    ServeTask,
    /// Add, change and list the service's tenants
    #[command(subcommand, after_help = "Example:\n  hbulk tenant add shop --data /srv/hbulk")]
    Tenant(service::TenantCommand),
    /// Create, list and revoke the service's tokens
    #[command(subcommand, after_help = "Example:\n  hbulk token create shop --data /srv/hbulk")]
    Token(service::TokenCommand),
    /// Print a script with which a shell completes commands and options
    #[command(after_help = "Example:\n  hbulk completions bash > ~/.local/share/bash-completion/completions/hbulk")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct ImportArgs {
    #[command(flatten)]
    pub job: JobArgs,
    #[command(flatten)]
    pub importing: ImportingArgs,
}

#[derive(Args)]
pub struct BuildArgs {
    #[command(flatten)]
    pub job: JobArgs,
    /// A new or empty directory, for <family>/<hfile> and _manifest.json
    #[arg(long, value_name = "DIR")]
    pub out: String,
    /// Go by the job's [table], and ask no cluster for the table's regions and settings
    #[arg(long, conflicts_with = "zookeeper", help_heading = "Cluster")]
    pub offline: bool,
    /// Go on in spite of a check: empty, low-space or time-unit
    #[arg(long, value_name = "RISK,...", value_delimiter = ',')]
    pub allow: Vec<Risk>,
    #[command(flatten)]
    pub mapping: MappingArgs,
    #[command(flatten)]
    pub run: RunArgs,
}

#[derive(Args)]
pub struct LoadArgs {
    /// It holds <family>/<hfile>, and is left whole; if not on local disk, it is looked for on HDFS. Or an unfinished load, as `hbulk status` names it
    pub dir: String,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub staging: StagingArgs,
    #[command(flatten)]
    pub run: RunArgs,
}

#[derive(Args)]
pub struct PreviewArgs {
    #[command(flatten)]
    pub job: JobArgs,
    /// How many records to show
    #[arg(short = 'n', long = "records", value_name = "N", default_value_t = 10)]
    pub count: usize,
    /// Go by the job's [table], and ask no cluster for the table's families
    #[arg(long, conflicts_with = "zookeeper", help_heading = "Cluster")]
    pub offline: bool,
    /// Judge the table for an import in this mode
    #[arg(long, value_enum, ignore_case = true, default_value_t = ModeName::Bulk)]
    pub mode: ModeName,
    /// Go on in spite of a check, as for import
    #[arg(long, value_name = "RISK,...", value_delimiter = ',')]
    pub allow: Vec<Risk>,
    #[command(flatten)]
    pub mapping: MappingArgs,
    /// Accepted as for import; a preview uses one
    #[arg(long, value_name = "N", hide = true)]
    threads: Option<u16>,
}

#[derive(Args)]
pub struct ImportTsvArgs {
    /// A property, as listed below
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    pub definitions: Vec<String>,
    pub table: String,
    /// With no scheme, it is on Hadoop's default file system
    pub input: String,
    /// Override a setting of the job that this stands for, such as input.skip_lines=1
    #[arg(long = "set", value_name = "SECTION.KEY=VALUE")]
    pub settings: Vec<String>,
    #[command(flatten)]
    pub importing: ImportingArgs,
}

#[derive(Args)]
pub struct ScanArgs {
    /// table:NAME, snapshot:NAME, an HFile, or the directory of HFiles, of a table or of an Export
    pub source: String,
    #[arg(long, value_enum, ignore_case = true, default_value_t = CellFormat::Shell)]
    pub format: CellFormat,
    /// Also show delete markers and the cells that they hide, as for plain HFiles
    #[arg(long)]
    pub raw: bool,
    #[command(flatten)]
    pub selection: SelectionArgs,
}

#[derive(Args)]
pub struct InspectArgs {
    /// An HFile, a directory of them, snapshot:NAME or table:NAME
    pub source: String,
    /// Print everything as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum CellFormat {
    /// As the HBase shell prints
    Shell,
    /// Row, family:qualifier, timestamp, type and value, with \xHH for other bytes than printable ASCII
    Tsv,
    /// An object for each cell, with \xHH for the backslash and for bytes that are not UTF-8
    Jsonl,
}

#[derive(Args)]
pub struct JobArgs {
    /// The job file, which may be on HDFS or S3
    pub job: PathBuf,
    /// Files, directories or globs, instead of the job's paths
    #[arg(value_name = "INPUT")]
    inputs: Vec<String>,
    /// The table, instead of the job's
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// Override a setting of the job
    #[arg(long = "set", value_name = "SECTION.KEY=VALUE")]
    settings: Vec<String>,
    /// Fill ${NAME} in the job
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = name_and_value)]
    variables: Vec<(String, String)>,
}

impl JobArgs {
    pub fn open(&self, engine: &Engine) -> hbulk::Result<Job> {
        let overrides = Overrides {
            inputs: self.inputs.clone(),
            table: self.table.clone(),
            settings: self.settings.clone(),
            variables: self.variables.iter().cloned().collect(),
        };
        engine.open_job(&self.job, &overrides)
    }
}

#[derive(Args)]
pub struct MappingArgs {
    /// The cells' timestamp: milliseconds since 1970, or such as 2024-01-31 or 2024-01-31T18:00+08:00 [default: now]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true, value_parser = hbulk::parse_timestamp)]
    timestamp: Option<i64>,
    /// How many bad records may be skipped, as a count or a share [default: 0]
    #[arg(long, value_name = "N|P%")]
    max_errors: Option<MaxErrors>,
    /// Keep bad records here, with the reasons in FILE.reasons; it may be on HDFS or S3
    #[arg(long, value_name = "FILE")]
    rejects: Option<PathBuf>,
    /// Memory for cells and buffers; more is spilled to disk
    #[arg(long, value_name = "SIZE", default_value = "1GiB", value_parser = memory, help_heading = "Resources")]
    memory: usize,
    /// Where to spill [default: $TMPDIR or /tmp]
    #[arg(long, value_name = "DIR", help_heading = "Resources")]
    spill_dir: Option<PathBuf>,
}

impl MappingArgs {
    pub fn apply(&self, options: &mut Options) {
        options.timestamp = self.timestamp;
        options.max_errors = self.max_errors;
        options.memory = self.memory;
        options.rejects.clone_from(&self.rejects);
        options.spill_dir.clone_from(&self.spill_dir);
    }
}

#[derive(Args)]
pub struct RunArgs {
    /// Worker threads, as far as --memory has room for them [default: one per core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), help_heading = "Resources")]
    threads: Option<u16>,
    /// Write, send or scan at most this much in a second, such as 20MiB
    #[arg(long, visible_alias = "rate-limit", value_name = "SIZE", value_parser = hbulk::parse_rate, help_heading = "Resources")]
    rate: Option<NonZeroU64>,
    /// Write the counts as JSON, also on failure; it may be on HDFS or S3, or - for stdout
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub report: Option<PathBuf>,
    /// Show no progress and no summary
    #[arg(long, short, help_heading = "Output")]
    pub quiet: bool,
}

impl RunArgs {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.threads = self.threads.and_then(|threads| NonZeroUsize::new(threads.into())).unwrap_or(options.threads);
        options.rate = self.rate;
        options
    }
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("expected NAME=VALUE")
}

fn memory(text: &str) -> Result<usize, &'static str> {
    let bytes = text.parse::<ByteSize>().ok().and_then(|size| usize::try_from(size.0).ok());
    bytes.filter(|&bytes| bytes >= 1000).ok_or("expected a size with a unit, such as 512MiB or 4GiB")
}
