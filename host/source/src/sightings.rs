//! The check for misspelt fields.
//!
//! JSON has no header, and a record may lack a key that another has. So a name is misspelt only if no record of the
//! whole input has it, and each task tells what it has looked for and what it has found.

use std::collections::{BTreeMap, BTreeSet};

use hbulk_base::{Error, counted, did_you_mean, excerpt};
use serde::{Deserialize, Serialize};

/// With more keys than this, they are data, and none is misspelt.
const MAX_FOUND: usize = 10_000;
const MAX_KEYS_KEPT: usize = 200;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sightings {
    records: u64,
    /// Both are by the lower case.
    wanted: BTreeMap<String, String>,
    found: BTreeSet<String>,
    /// To suggest one.
    keys: BTreeSet<String>,
}

impl Sightings {
    pub fn look_for(&mut self, name: &str) {
        if self.wanted.len() < MAX_FOUND {
            self.wanted.entry(name.to_lowercase()).or_insert_with(|| name.into());
        }
    }

    pub fn find(&mut self, name: &str) {
        if self.found.len() < MAX_FOUND {
            self.found.insert(name.to_lowercase());
        }
    }

    pub(crate) fn add_records<'a>(&mut self, count: u64, keys: impl Iterator<Item = &'a str>) {
        self.records = self.records.saturating_add(count);
        let room = MAX_KEYS_KEPT.saturating_sub(self.keys.len());
        self.keys.extend(keys.take(room).map(String::from));
    }

    pub fn merge(&mut self, other: &Sightings) {
        self.add_records(other.records, other.keys.iter().map(String::as_str));
        other.wanted.values().for_each(|name| self.look_for(name));
        other.found.iter().for_each(|name| self.find(name));
    }

    /// A name that was looked for and is in no record, with the error that says so.
    pub fn misspelt(&self) -> Option<(&str, Error)> {
        if self.records == 0 || self.found.len() >= MAX_FOUND {
            return None;
        }
        let (_, name) = self.wanted.iter().find(|(lower, _)| !self.found.contains(*lower))?;
        let records = counted(self.records, "record");
        let message = format!("the input has no field `{name}`: it is in none of {records} read");
        Some((name, no_such_field(message, name, self.keys.iter().map(String::as_str))))
    }
}

/// `known` are the names that there are in the place of `name`.
pub fn no_such_field<'a>(message: String, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let known: Vec<&str> = known.into_iter().collect();
    // A path is near to its own first step.
    let others =
        known.iter().copied().filter(|key| !name.strip_prefix(key).is_some_and(|rest| rest.starts_with(['.', '['])));
    Error::job(message)
        .help_if(did_you_mean(name, others))
        .help(format!("the fields there are {}", excerpt(known.join(", ").as_bytes())))
}
