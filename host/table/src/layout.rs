//! What files must know about their table: its families' settings, and where its regions start.

use std::collections::BTreeMap;
use std::fmt;

use hbulk_base::{Error, ErrorKind, Result};
use hbulk_hbase::{FamilyDescriptor, TableDescriptor, TableName};
use hbulk_hfile::{Bloom, WriterOptions, ZstdFraming};
use serde::{Deserialize, Serialize};

use crate::attribute::{BLOCK_SIZE, BLOOM, BLOOM_PREFIX_LEN, COMPRESSION, ENCODING, TRACKER, TTL, VERSIONS};
use crate::survey::Depths;

/// The attributes that a job can set, with what HBase takes when they are absent.
const DEFAULTS: [(&str, &str); 7] = [
    (COMPRESSION, "NONE"),
    (ENCODING, "NONE"),
    (BLOOM, "ROW"),
    (BLOOM_PREFIX_LEN, ""),
    (BLOCK_SIZE, "65536"),
    (VERSIONS, "1"),
    (TTL, "2147483647"),
];

/// A family's settings, under HBase's own attribute names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Family {
    pub name: String,
    pub attributes: BTreeMap<String, String>,
}

impl Family {
    pub fn with_defaults(name: &str) -> Family {
        Family { name: name.to_owned(), attributes: BTreeMap::new() }
    }

    pub fn from_descriptor(descriptor: &FamilyDescriptor) -> Result<Family> {
        let name = String::from_utf8(descriptor.name.clone());
        let name = name.map_err(|_| Error::job("the table has a family whose name is not UTF-8"))?;
        let known = DEFAULTS.iter().filter_map(|(key, _)| Some((key.to_string(), descriptor.get(key)?.to_owned())));
        Ok(Family { name, attributes: known.collect() })
    }

    pub fn get(&self, key: &str) -> &str {
        let default = || DEFAULTS.iter().find(|(known, _)| *known == key).map_or("", |(_, value)| value);
        self.attributes.get(key).map_or_else(default, String::as_str)
    }

    /// Fails if hbulk cannot write what the family asks for.
    pub fn writer_options(&self) -> Result<WriterOptions> {
        let failed = |error: &dyn fmt::Display| Error::job(format!("family {}: {error}", self.name));
        let unreadable = |key| failed(&format!("{key} is `{}`", self.get(key)));
        let compression = self.get(COMPRESSION).parse().map_err(|error| failed(&error))?;
        let encoding = self.get(ENCODING).parse().map_err(|error| failed(&error))?;
        let block_size = self.get(BLOCK_SIZE).parse().map_err(|_| unreadable(BLOCK_SIZE))?;
        let bloom = match &*self.get(BLOOM).to_ascii_uppercase() {
            "NONE" => Bloom::None,
            "ROW" => Bloom::Row,
            "ROWCOL" => Bloom::RowCol,
            "ROWPREFIX_FIXED_LENGTH" => {
                Bloom::RowPrefix(self.get(BLOOM_PREFIX_LEN).parse().map_err(|_| unreadable(BLOOM_PREFIX_LEN))?)
            }
            _ => return Err(unreadable(BLOOM)),
        };
        let options = WriterOptions { compression, encoding, block_size, bloom, ..WriterOptions::default() };
        let help = "hbulk writes NONE, GZ, SNAPPY, LZ4 and ZSTD; alter the family to one of them";
        options.check().map_err(|error| {
            failed(&error).help_if((error.kind() == hbulk_hfile::ErrorKind::Unsupported).then_some(help))
        })?;
        Ok(options)
    }
}

/// The two ways to wrap ZSTD, named for whose codec reads each. A server reads only one, and no call tells which.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Framing {
    Hadoop,
    HBase,
}

impl Framing {
    pub const SETTING: &str = "hbase.io.compress.zstd.codec";

    /// `codec` is the value of [`Framing::SETTING`].
    pub fn of_codec(codec: Option<&str>) -> Framing {
        match codec {
            Some(class) if class.starts_with("org.apache.hadoop.hbase.") => Framing::HBase,
            _ => Framing::Hadoop,
        }
    }

    pub fn other(self) -> Framing {
        if self == Framing::Hadoop { Framing::HBase } else { Framing::Hadoop }
    }
}

impl fmt::Display for Framing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if *self == Framing::Hadoop { "hadoop" } else { "hbase" })
    }
}

impl From<Framing> for ZstdFraming {
    fn from(framing: Framing) -> ZstdFraming {
        if framing == Framing::Hadoop { ZstdFraming::Stream } else { ZstdFraming::Blocks }
    }
}

impl From<ZstdFraming> for Framing {
    fn from(framing: ZstdFraming) -> Framing {
        if framing == ZstdFraming::Stream { Framing::Hadoop } else { Framing::HBase }
    }
}

/// Says what is wrong with a family's name, by HBase's rules and because it becomes a directory's name.
pub fn check_family_name(name: &str) -> Result<(), &'static str> {
    if name.is_empty() || name.len() > 127 {
        Err("a family's name has 1 to 127 bytes")
    } else if name.starts_with(['.', '_']) || name == "recovered.edits" {
        Err("a family's name cannot start with `.` or `_`, or be `recovered.edits`")
    } else if name.contains(|c: char| c.is_control() || matches!(c, ':' | '/' | '\\')) {
        Err("a family's name cannot hold `:`, `/`, `\\` or control characters")
    } else {
        Ok(())
    }
}

/// A table as files are built for it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub name: String,
    /// In byte order of their names.
    pub families: Vec<Family>,
    /// The start keys of all regions but the first, rising.
    #[serde(with = "hbulk_base::printable::list")]
    pub splits: Vec<Vec<u8>>,
    /// The job has `create = false`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub must_exist: bool,
    /// For a table that is created like another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inherited: Option<Inherited>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub phoenix: Option<PhoenixMark>,
}

/// Says that the cells were encoded for a Phoenix table, or for one of its indexes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PhoenixMark {
    /// As Phoenix names it. An index has that of its table.
    pub table: String,
    /// A fingerprint of that table's columns and indexes.
    pub schema: String,
    pub is_index: bool,
}

/// The settings that a new table has beyond its families' attributes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inherited {
    pub attributes: BTreeMap<String, String>,
    /// By family.
    pub configurations: BTreeMap<String, BTreeMap<String, String>>,
}

impl Layout {
    /// Whether it has none of its optional keys.
    pub(crate) fn is_plain(&self) -> bool {
        !self.must_exist && self.inherited.is_none() && self.phoenix.is_none()
    }

    /// For a table that is not there.
    pub fn check_may_create(&self) -> Result<()> {
        if !self.must_exist {
            return Ok(());
        }
        let message = format!("table {} does not exist, and the job has create = false", self.name);
        Err(Error::new(ErrorKind::Cluster, message).help("check the table's name, or create the table first"))
    }

    pub fn table_name(&self) -> Result<TableName> {
        self.name.parse().map_err(Error::job)
    }

    /// A family that names no number of versions gets as many as any of its columns has.
    pub fn keep_every_version<'a>(&mut self, depths: impl Iterator<Item = (&'a str, &'a Depths)>) {
        let mut deepest = BTreeMap::new();
        for (family, depths) in depths.filter(|(_, depths)| !depths.is_empty()) {
            let known = deepest.entry(family).or_insert(1);
            *known = depths.deepest().clamp(*known, i32::MAX as u64);
        }
        for family in &mut self.families {
            if let Some(versions) = deepest.get(family.name.as_str()) {
                family.attributes.entry(VERSIONS.into()).or_insert_with(|| versions.to_string());
            }
        }
    }

    pub fn descriptor(&self) -> Result<TableDescriptor> {
        let Inherited { attributes, configurations } = self.inherited.clone().unwrap_or_default();
        let family = |family: &Family| {
            let mut descriptor = FamilyDescriptor::new(family.name.clone().into_bytes());
            descriptor.attributes.extend(family.attributes.clone());
            descriptor.attributes.insert(VERSIONS.into(), family.get(VERSIONS).into());
            descriptor.configuration = configurations.get(&family.name).cloned().unwrap_or_default();
            descriptor
        };
        Ok(TableDescriptor {
            name: self.table_name()?,
            families: self.families.iter().map(family).collect(),
            attributes,
        })
    }
}

/// Whether a store of this family keeps a list of its files, so that not all in its directory count.
pub fn lists_its_files(table: &TableDescriptor, family: &FamilyDescriptor) -> bool {
    let tracker = family.get(TRACKER).or(table.attributes.get(TRACKER).map(String::as_str));
    tracker.is_some_and(|tracker| !tracker.to_ascii_uppercase().contains("DEFAULT"))
}
