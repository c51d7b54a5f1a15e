//! The settings that a new table takes from the one whose cells it gets.

use std::collections::{BTreeMap, BTreeSet};

use hbulk_hbase::{FamilyDescriptor, TableDescriptor};

use crate::attribute::TRACKER;
use crate::layout::{Family, Inherited};

/// They tie a table to its cluster or to its duties there. A coprocessor that a server lacks can even stop that server.
const LEFT_OUT: [&str; 5] =
    ["coprocessor", "REPLICATION_SCOPE", "READONLY", "hbase.rsgroup.name", "REGION_REPLICATION"];
/// HBase sets these for each table itself.
const OWN: [&str; 4] = [TRACKER, "IS_META", "ENCRYPTION_KEY", "OWNER"];
const DEFAULTS: [&str; 2] = ["0", "false"];

pub struct Likeness {
    /// In byte order of their names.
    pub families: Vec<Family>,
    pub inherited: Inherited,
    /// The settings that the source has and the new table has not.
    pub left_out: BTreeSet<String>,
}

/// `families` are those that it is to have, each with its name there.
pub fn likeness(source: &TableDescriptor, families: &[(&FamilyDescriptor, String)]) -> Likeness {
    let mut left_out = BTreeSet::new();
    let mut inherit = |settings: &BTreeMap<String, String>| {
        let mut kept = settings.clone();
        kept.retain(|key, value| {
            let name = LEFT_OUT.iter().find(|name| key.to_lowercase().starts_with(&name.to_lowercase()));
            let is_default =
                DEFAULTS.contains(&&*value.to_lowercase()) || (key == "REGION_REPLICATION" && value == "1");
            left_out.extend(name.filter(|_| !is_default).map(|name| name.to_string()));
            name.is_none() && !OWN.contains(&key.as_str())
        });
        kept
    };
    let mut inherited = Inherited { attributes: inherit(&source.attributes), ..Inherited::default() };
    let mut alike = Vec::new();
    for (family, name) in families {
        alike.push(Family { name: name.clone(), attributes: inherit(&family.attributes) });
        inherited.configurations.insert(name.clone(), inherit(&family.configuration));
    }
    alike.sort_by(|a, b| a.name.cmp(&b.name));
    Likeness { families: alike, inherited, left_out }
}
