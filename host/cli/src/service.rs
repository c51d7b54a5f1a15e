//! `hbulk serve`, and the operator's commands for its tenants and tokens.

use std::ffi::OsString;
use std::io::{self, Write};
use std::net::{SocketAddr, ToSocketAddrs};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use anyhow::{Context, Result};
use bytesize::ByteSize;
use clap::{Args, Subcommand};
use hbulk::Environment;
use hbulk_server::{Config, Store, Tenant};
use jiff::{SignedDuration, Timestamp};

use crate::exit::{Usage, say};

/// The hidden command that the service starts its children with.
pub const CHILD_COMMAND: &str = "serve-task";

#[derive(Args)]
pub struct DataArgs {
    /// The service's directory, for its database, mappers and uploads
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
}

#[derive(Args)]
pub struct ServeArgs {
    #[command(flatten)]
    data: DataArgs,
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    /// Serve HTTPS, with this certificate chain in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// How many imports run at once, over all tenants
    #[arg(long, value_name = "N", default_value = "4")]
    workers: NonZeroUsize,
    /// Threads for each import
    #[arg(long, value_name = "N", default_value = "2")]
    threads: NonZeroUsize,
    /// Requests a second for each tenant
    #[arg(long, value_name = "N", default_value = "50")]
    rate: NonZeroU32,
}

#[derive(Subcommand)]
pub enum TenantCommand {
    /// Add a tenant
    #[command(
        after_help = "Example:\n  hbulk tenant add shop --data /srv/hbulk --input hdfs:///data/shop --memory 4GiB"
    )]
    Add(TenantArgs),
    /// Change a tenant. It holds from its next request or import on
    #[command(after_help = "Example:\n  hbulk tenant set shop --data /srv/hbulk --jobs 3 --time 4h")]
    Set(TenantArgs),
    /// Print the tenants as JSON
    #[command(after_help = "Example:\n  hbulk tenant list --data /srv/hbulk")]
    List(DataArgs),
}

#[derive(Args)]
pub struct TenantArgs {
    name: String,
    #[command(flatten)]
    data: DataArgs,
    /// The HBase namespace of its tables [default: its name]
    #[arg(long)]
    namespace: Option<String>,
    /// The Hadoop user that its imports act as. With Kerberos, pass --keytab [default: its name]
    #[arg(long)]
    user: Option<String>,
    /// A directory on hdfs:// or s3:// that it may read. It may be repeated, and replaces the list; '' empties it
    #[arg(long = "input", value_name = "PREFIX")]
    inputs: Option<Vec<String>>,
    /// How many of its imports run at once; 0 holds them all [default: 2]
    #[arg(long, value_name = "N")]
    jobs: Option<u32>,
    /// For each import, check and preview [default: 2GiB]
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,
    /// For each import, such as 90s or 2h [default: 1h]
    #[arg(long, value_name = "DURATION", value_parser = seconds)]
    time: Option<u64>,
    /// For its uploads, mappers, rejects and spills [default: 20GiB]
    #[arg(long, value_name = "SIZE")]
    stored: Option<ByteSize>,
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Print a new token. It is not kept, and cannot be shown again
    #[command(
        after_help = "Examples:\n  hbulk token create shop --data /srv/hbulk\n  hbulk token create --operator --data /srv/hbulk"
    )]
    Create {
        #[arg(required_unless_present = "operator")]
        tenant: Option<String>,
        /// For /metrics, and nothing else
        #[arg(long, conflicts_with = "tenant")]
        operator: bool,
        #[command(flatten)]
        data: DataArgs,
    },
    /// Print each token's id, owner and times
    #[command(after_help = "Example:\n  hbulk token list --data /srv/hbulk")]
    List(DataArgs),
    /// Make a token useless, at once
    #[command(after_help = "Example:\n  hbulk token revoke 3f9c21d07a4e --data /srv/hbulk")]
    Revoke {
        id: String,
        #[command(flatten)]
        data: DataArgs,
    },
}

impl DataArgs {
    /// A misspelt directory must not pass for one with no tenants.
    fn existing(&self) -> Result<Store> {
        if !self.data.join("hbulk.db").exists() {
            return Err(
                Usage(format!("{} is no data directory: `hbulk tenant add` makes one", self.data.display())).into()
            );
        }
        Store::open(&self.data)
    }
}

pub fn serve(args: &ServeArgs, environment: Environment, launcher: &[OsString]) -> Result<()> {
    let log = tracing_subscriber::fmt().json().flatten_event(true).with_target(false).with_writer(io::stderr);
    let _ = log.try_init();
    hbulk_server::serve(Config {
        data: args.data.data.clone(),
        listen: args.listen,
        tls: args.tls_cert.clone().zip(args.tls_key.clone()),
        workers: args.workers,
        threads: args.threads,
        rate: args.rate,
        environment,
        child_command: [launcher, &[CHILD_COMMAND.into()]].concat(),
    })
}

pub fn tenant(command: &TenantCommand, keytab: Option<&PathBuf>) -> Result<()> {
    let readable = |path: &PathBuf| std::fs::File::open(path).and_then(|_| std::path::absolute(path));
    let keytab = keytab.map(readable).transpose().context("cannot use the keytab")?;
    let change = |args: &TenantArgs, tenant: &mut Tenant| {
        let inputs = args.inputs.clone().map(|inputs| inputs.into_iter().filter(|prefix| !prefix.is_empty()).collect());
        set(&mut tenant.namespace, args.namespace.clone());
        set(&mut tenant.user, args.user.clone());
        set(&mut tenant.keytab, keytab.as_ref().map(|path| Some(path.display().to_string())));
        set(&mut tenant.inputs, inputs);
        set(&mut tenant.jobs, args.jobs);
        set(&mut tenant.memory_bytes, args.memory.map(|size| size.0));
        set(&mut tenant.seconds, args.time);
        set(&mut tenant.stored_bytes, args.stored.map(|size| size.0));
    };
    match command {
        TenantCommand::Add(args) => {
            let mut tenant = Tenant::named(&args.name);
            change(args, &mut tenant);
            Store::open(&args.data.data)?.add_tenant(&tenant).map_err(refused)?;
            say(format_args!(
                "next, give it a token: hbulk token create {} --data {}",
                args.name,
                args.data.data.display()
            ));
            Ok(())
        }
        TenantCommand::Set(args) => {
            args.data.existing()?.change_tenant(&args.name, |tenant| change(args, tenant)).map_err(refused)
        }
        TenantCommand::List(data) => {
            Ok(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&data.existing()?.tenants()?)?)?)
        }
    }
}

pub fn token(command: &TokenCommand) -> Result<()> {
    match command {
        TokenCommand::Create { tenant, data, .. } => {
            Ok(writeln!(io::stdout(), "{}", data.existing()?.create_token(tenant.as_deref()).map_err(refused)?)?)
        }
        TokenCommand::Revoke { id, data } => data.existing()?.revoke_token(id).map_err(refused),
        TokenCommand::List(data) => data.existing()?.tokens()?.iter().try_for_each(|token| {
            let time = |milliseconds| Timestamp::from_second(milliseconds / 1000);
            let revoked = token.revoked_ms.map(time).transpose()?.map_or("valid".into(), |at| format!("revoked {at}"));
            let owner = token.tenant.as_deref().unwrap_or("(operator)");
            Ok(writeln!(io::stdout(), "{}\t{owner}\t{}\t{revoked}", token.id, time(token.created_ms)?)?)
        }),
    }
}

fn set<T>(setting: &mut T, value: Option<T>) {
    if let Some(value) = value {
        *setting = value;
    }
}

fn refused(why: impl ToString) -> anyhow::Error {
    Usage(why.to_string()).into()
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    text.to_socket_addrs().ok().and_then(|mut found| found.next()).ok_or("expected an address such as 127.0.0.1:8080")
}

fn seconds(text: &str) -> Result<u64, &'static str> {
    let seconds = text.parse().ok().or_else(|| text.parse::<SignedDuration>().ok()?.as_secs().try_into().ok());
    seconds.filter(|&seconds| seconds > 0).ok_or("expected a time such as 90s, 30m or 2h")
}
