//! What is refused or mentioned before cells go into a table.

use hbulk_base::{Error, ErrorKind, Result, Risk, Setting, Watch};
use hbulk_hbase::{FamilyDescriptor, TableDescriptor};

use crate::layout::PhoenixMark;
use crate::manifest::{BuiltFile, Manifest};
use crate::retention::Retention;
use crate::survey::Ages;
use crate::timestamps::instant;

const DAY_MS: i64 = 86_400_000;

/// How cells reach a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// `are_replicated` is the cluster's [`Way::REPLICATES_FILES`].
    Files {
        are_replicated: bool,
    },
    Puts {
        skip_the_log: bool,
    },
}

impl Way {
    pub const REPLICATES_FILES: &str = "hbase.replication.bulkload.enabled";
}

#[derive(Clone, Debug)]
pub struct Guards {
    pub way: Way,
    pub allowed: Vec<Risk>,
}

impl Guards {
    /// Cells that were encoded for a Phoenix table may go into it.
    pub fn for_cells_of(&self, mark: Option<&PhoenixMark>) -> Guards {
        let allowed = self.allowed.iter().copied().chain(mark.map(|_| Risk::Phoenix)).collect();
        Guards { way: self.way, allowed }
    }

    /// `families` are those that get cells.
    pub fn check_table<'a>(&self, table: &TableDescriptor, families: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let name = &table.name;
        if is_phoenix(table) {
            refusal(format!("{name} is a Phoenix table, and these cells are not encoded for it and its indexes"))
                .help("import with a job that has phoenix = true in [table]")
                .unless_allowed(Risk::Phoenix, &self.allowed)?;
        }
        if table.attributes.get("READONLY").is_some_and(|value| value.trim().eq_ignore_ascii_case("true")) {
            let error = refusal(format!("table {name} is READONLY"))
                .help(format!("to open it, run in the HBase shell: alter '{name}', READONLY => false"));
            match self.way {
                Way::Files { .. } => error.unless_allowed(Risk::Readonly, &self.allowed)?,
                Way::Puts { .. } => return Err(error),
            }
        }
        for family in families {
            self.check_family(family_of(table, family)?, &format!("family {family} of {name}"))?;
        }
        Ok(())
    }

    fn check_family(&self, settings: &FamilyDescriptor, family: &str) -> Result<()> {
        if matches!(self.way, Way::Files { .. }) && settings.get("ENCRYPTION").is_some() {
            refusal(format!("{family} is encrypted, and loaded files would stay plain until they are compacted"))
                .advise("import with {}, and the servers encrypt", Setting::Mode.to("put"))
                .unless_allowed(Risk::Encrypted, &self.allowed)?;
        }
        if settings.get("REPLICATION_SCOPE").is_some_and(|scope| scope != "0") {
            self.check_replication(family)?;
        }
        Ok(())
    }

    /// Peers get what is in the write-ahead log, and loaded files only where the cluster is set up for that.
    fn check_replication(&self, family: &str) -> Result<()> {
        let error = match self.way {
            Way::Files { are_replicated: false } => {
                let setting = Way::REPLICATES_FILES;
                refusal(format!("{family} is replicated, and loaded files would never reach its peers"))
                    .advise("import with {}, which replicates as any write does", Setting::Mode.to("put"))
                    .help(format!("if the servers have {setting} on, set it in this hbase-site.xml too"))
            }
            Way::Puts { skip_the_log: true } => {
                refusal(format!("{family} is replicated, and writes that skip the log would never reach its peers"))
                    .help("choose another durability")
            }
            _ => return Ok(()),
        };
        error.unless_allowed(Risk::Replicated, &self.allowed)
    }

    /// Whether the manifest's table, or the one that would be created, should get its cells. Gives that table.
    pub fn check_cells(
        &self,
        existing: Option<TableDescriptor>,
        manifest: &Manifest,
        now_ms: i64,
        watch: &Watch,
    ) -> Result<TableDescriptor> {
        let table = match existing {
            Some(existing) => existing,
            None => manifest.table.descriptor()?,
        };
        self.for_cells_of(manifest.table.phoenix.as_ref()).check_table(&table, manifest.families())?;
        for file in &manifest.files {
            self.check_age(&table, file, now_ms)?;
        }
        let newest = Ages::of_all(manifest.files.iter().map(|file| file.ages)).newest;
        if newest > now_ms + DAY_MS {
            let newest = instant(newest);
            watch.note(format!(
                "timestamps reach to {newest}, and later writes and deletes will not replace such cells"
            ));
        }
        Ok(table)
    }

    fn check_age(&self, table: &TableDescriptor, file: &BuiltFile, now_ms: i64) -> Result<()> {
        let retention = Retention::of(family_of(table, &file.family)?);
        let Some(oldest) = file.ages.oldest_put.filter(|&oldest| retention.has_expired(oldest, now_ms)) else {
            return Ok(());
        };
        let message = format!(
            "family {} keeps cells for {} s, and one with the timestamp {} has already expired",
            file.family,
            retention.ttl_ms / 1000,
            instant(oldest)
        );
        refusal(message)
            .help("HBase would hide such cells at once; timestamps are milliseconds, not seconds")
            .unless_allowed(Risk::Expired, &self.allowed)
    }
}

fn refusal(message: String) -> Error {
    Error::new(ErrorKind::Cluster, message)
}

/// Whether it has Phoenix's coprocessors, as its tables and their indexes do.
pub fn is_phoenix(table: &TableDescriptor) -> bool {
    let mut coprocessors = table.attributes.iter().filter(|(key, _)| key.to_lowercase().starts_with("coprocessor"));
    coprocessors.any(|(_, value)| value.contains("org.apache.phoenix"))
}

/// How many of the manifest's cells the table would hide, because their family keeps fewer versions.
pub fn hidden_versions(table: &TableDescriptor, manifest: &Manifest) -> Result<u64> {
    let mut hidden = 0_u64;
    for file in manifest.files.iter().filter(|file| !file.depths.is_empty()) {
        let kept = Retention::of(family_of(table, &file.family)?).versions;
        hidden = hidden.saturating_add(file.depths.beyond(kept));
    }
    Ok(hidden)
}

pub fn family_of<'a>(table: &'a TableDescriptor, family: &str) -> Result<&'a FamilyDescriptor> {
    table.family(family.as_bytes()).ok_or_else(|| {
        let known: Vec<_> = table.families.iter().map(|family| String::from_utf8_lossy(&family.name)).collect();
        Error::new(
            ErrorKind::Cluster,
            format!("table {} has no family `{family}`; it has {}", table.name, known.join(", ")),
        )
        .help("add the family to the table, or name another")
    })
}
