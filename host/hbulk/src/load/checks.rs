//! What is refused or mentioned before cells go into a table.

use hbulk_hbase::{Durability, FamilyDescriptor, TableDescriptor};

use crate::environment::Site;
use crate::retention::Retention;
use crate::survey::{Ages, Depths};
use crate::timestamps::instant;
use crate::{Error, ErrorKind, Mode, Monitor, Options, Result, Risk, now_ms};

const DAY_MS: i64 = 86_400_000;
const REPLICATES_FILES: &str = "hbase.replication.bulkload.enabled";

fn refusal(message: String, help: &str) -> Error {
    Error::new(ErrorKind::Cluster, message).help(help)
}

/// `families` are those that get cells.
pub(crate) fn check_table(table: &TableDescriptor, families: &[&str], site: &Site, options: &Options) -> Result<()> {
    let name = &table.name;
    let is_phoenix = |(key, class): (&String, &String)| {
        key.to_lowercase().starts_with("coprocessor") && class.contains("org.apache.phoenix")
    };
    if table.attributes.iter().any(is_phoenix) {
        let message =
            format!("{name} is a Phoenix table, which has its own encodings and indexes that hbulk would not keep");
        Risk::Phoenix.unless_allowed(&options.allow, refusal(message, "load it with Phoenix's own tool"))?;
    }
    if is_true(table.attributes.get("READONLY").map(String::as_str)) {
        let help = format!("to open it, run in the HBase shell: alter '{name}', READONLY => false");
        let error = refusal(format!("table {name} is READONLY"), &help);
        match options.mode {
            Mode::Bulk => Risk::Readonly.unless_allowed(&options.allow, error)?,
            Mode::Put => return Err(error),
        }
    }
    for family in families {
        let settings = family_of(table, family)?;
        let described = format!("family {family} of {name}");
        if options.mode == Mode::Bulk && settings.get("ENCRYPTION").is_some() {
            let message =
                format!("{described} is encrypted, and loaded files would stay plain until they are compacted");
            let error = refusal(message, "import with --mode put, and the servers encrypt");
            Risk::Encrypted.unless_allowed(&options.allow, error)?;
        }
        if settings.get("REPLICATION_SCOPE").is_some_and(|scope| scope != "0") {
            check_replication(&described, site, options)?;
        }
    }
    Ok(())
}

/// Peers get what is in the write-ahead log, and loaded files only where the cluster is set up for that.
fn check_replication(family: &str, site: &Site, options: &Options) -> Result<()> {
    let error = match options.mode {
        Mode::Bulk if !is_true(site.get(REPLICATES_FILES).as_deref()) => {
            let message = format!("{family} is replicated, and loaded files would never reach its peers");
            refusal(message, "import with --mode put, which replicates as any write does")
                .help(format!("if the servers have {REPLICATES_FILES} on, set it in this hbase-site.xml too"))
        }
        Mode::Put if options.durability == Durability::Skip => {
            let message = format!("{family} is replicated, and writes that skip the log would never reach its peers");
            refusal(message, "choose another durability")
        }
        _ => return Ok(()),
    };
    Risk::Replicated.unless_allowed(&options.allow, error)
}

fn is_true(setting: Option<&str>) -> bool {
    setting.is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
}

pub(crate) fn check_ages<'a>(
    table: &TableDescriptor,
    ages: impl Iterator<Item = (&'a str, Ages)>,
    options: &Options,
    monitor: &Monitor,
) -> Result<()> {
    let (now, mut newest) = (now_ms(), 0);
    for (family, ages) in ages {
        newest = newest.max(ages.newest);
        let retention = Retention::of(family_of(table, family)?);
        if let Some(oldest) = ages.oldest_put.filter(|&oldest| retention.has_expired(oldest, now)) {
            let message = format!(
                "family {family} keeps cells for {} s, and one with the timestamp {} has already expired",
                retention.ttl_ms / 1000,
                instant(oldest)
            );
            let help = "HBase would hide such cells at once; timestamps are milliseconds, not seconds";
            Risk::Expired.unless_allowed(&options.allow, refusal(message, help))?;
        }
    }
    if newest > now + DAY_MS {
        monitor.note(format!(
            "timestamps reach to {}, and later writes and deletes will not replace such cells",
            instant(newest)
        ));
    }
    Ok(())
}

/// How many cells the table would hide, because their family keeps fewer versions.
pub(crate) fn hidden_versions<'a>(
    table: &TableDescriptor,
    depths: impl Iterator<Item = (&'a str, &'a Depths)>,
) -> Result<u64> {
    let mut hidden = 0_u64;
    for (family, depths) in depths.filter(|(_, depths)| !depths.is_empty()) {
        let kept = Retention::of(family_of(table, family)?).versions;
        hidden = hidden.saturating_add(depths.beyond(kept));
    }
    Ok(hidden)
}

pub(crate) fn family_of<'a>(table: &'a TableDescriptor, family: &str) -> Result<&'a FamilyDescriptor> {
    table.family(family.as_bytes()).ok_or_else(|| {
        let known: Vec<_> = table.families.iter().map(|family| String::from_utf8_lossy(&family.name)).collect();
        Error::new(
            ErrorKind::Cluster,
            format!("table {} has no family `{family}`; it has {}", table.name, known.join(", ")),
        )
        .help("add the family to the table, or name another")
    })
}
