//! The options of Phoenix's CsvBulkLoadTool.

use clap::{Args, ValueEnum};

use super::ImportingArgs;

#[derive(Args)]
#[command(mut_arg("quiet", |quiet| quiet.short(None)))]
pub struct PhoenixArgs {
    /// In capitals, unless it stands in double quotes
    #[arg(short, long, value_name = "NAME")]
    pub table: String,
    #[arg(short, long, value_name = "NAME")]
    pub schema: Option<String>,
    /// With no scheme, a path is on Hadoop's default file system
    #[arg(short, long, value_name = "PATH,...")]
    pub input: String,
    /// The columns that the fields go to; an empty name skips a field [default: all, in the table's order]
    #[arg(short = 'c', long, value_name = "NAME,...")]
    pub import_columns: Option<String>,
    /// Skip bad lines; by default one stops the run
    #[arg(short = 'g', long)]
    pub ignore_errors: bool,
    /// Skip the first line of each file
    #[arg(short = 'k', long)]
    pub skip_header: bool,
    #[arg(short, long, value_name = "CHAR", default_value = ",", allow_hyphen_values = true)]
    pub delimiter: String,
    /// An empty one is none
    #[arg(short, long, value_name = "CHAR", default_value = "\"")]
    pub quote: String,
    /// An empty one is none
    #[arg(short, long, value_name = "CHAR", default_value = "\\")]
    pub escape: String,
    #[arg(short, long, value_name = "TEXT", default_value = ":", allow_hyphen_values = true)]
    pub array_delimiter: String,
    #[arg(short, long = "binaryEncoding", value_enum, ignore_case = true, default_value_t = BinaryEncoding::Base64)]
    pub binary_encoding: BinaryEncoding,
    /// The same as --staging
    #[arg(short, long, value_name = "DIR", conflicts_with = "staging", help_heading = "Cluster")]
    pub output: Option<String>,
    /// The same as --zookeeper, as Phoenix spells it
    #[arg(short = 'z', value_name = "HOST,...[:PORT][:/PARENT]", help_heading = "Cluster")]
    pub quorum: Option<String>,
    /// A property, such as hbulk.duplicates=last
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    pub definitions: Vec<String>,
    /// Override a setting of the job that this stands for, such as map.timezone=Europe/Oslo
    #[arg(long = "set", value_name = "SECTION.KEY=VALUE")]
    pub settings: Vec<String>,
    #[arg(long, alias = "it", hide = true)]
    pub index_table: Option<String>,
    #[arg(long, hide = true)]
    pub corruptindexes: bool,
    #[command(flatten)]
    pub importing: ImportingArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum BinaryEncoding {
    Base64,
    Ascii,
    Hex,
}
