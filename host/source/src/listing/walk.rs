//! Goes through directories and globs.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use glob::Pattern;
use hbulk_base::{Error, Result};
use hbulk_fs::{Entry, Location};

use super::glob::{MAX_ALTERNATIVES, WILDCARDS, alternatives};
use super::left_out::is_unfinished;
use super::tables::{Surroundings, Table};

/// What one path gives.
#[derive(Default)]
pub(super) struct Found {
    /// In name order.
    pub(super) files: Vec<(Location, Entry)>,
    pub(super) unfinished: Vec<Location>,
    /// How much of each file's path was spelt out.
    pub(super) spelt_len: usize,
}

#[derive(Default)]
pub(super) struct Walk {
    surroundings: Surroundings,
    /// The first file that was named by itself, and the roots of the tables that such files lie in.
    first_named: Option<Location>,
    named_tables: HashSet<String>,
    notes: Vec<String>,
}

impl Walk {
    pub(super) fn expand(&mut self, location: &Location) -> Result<Found> {
        let path = location.path();
        let mut search = Search { asked: location, found: Found::default(), listed: HashMap::new() };
        search.found.spelt_len = path.len();
        match (location.status()?, path.find(WILDCARDS)) {
            (Some(entry), _) if entry.is_dir => {
                let table = self.surroundings.table_above(location)?;
                search.below(location, &[], table.as_ref())?;
            }
            (Some(entry), _) => {
                self.check_named(location)?;
                search.take(location.clone(), entry, location.name(), None)?;
            }
            (None, Some(wildcard)) => {
                let (parent, rest) = path.split_at(path[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
                self.match_below(&mut search, &location.with_path(parent), rest)?;
            }
            (None, None) => {}
        }
        Ok(search.found)
    }

    pub(super) fn into_notes(self) -> Vec<String> {
        self.notes
    }

    fn match_below(&mut self, search: &mut Search, parent: &Location, pattern: &str) -> Result<()> {
        let too_many = || Error::job(format!("{} has more than {MAX_ALTERNATIVES} alternatives", search.asked));
        let choices = alternatives(pattern).ok_or_else(too_many)?;
        let table = self.surroundings.table_above(parent)?;
        search.found.spelt_len = parent.path().len();
        for choice in &choices {
            let before = search.found.files.len();
            let parts: Vec<_> = choice.split('/').filter(|part| !part.is_empty()).collect();
            search.below(parent, &parts, table.as_ref())?;
            if choices.len() > 1 && search.found.files.len() == before {
                self.notes.push(format!("no input file is at {}", parent.join(choice)));
            }
        }
        Ok(())
    }

    /// Whoever names one file of a table means that file. Several are what a shell makes of a glob.
    fn check_named(&mut self, file: &Location) -> Result<()> {
        let first = self.first_named.get_or_insert_with(|| file.clone()).clone();
        if first.to_string() == file.to_string() {
            return Ok(());
        }
        if let Some(table) = self.surroundings.table_above(&first)? {
            self.named_tables.insert(table.root());
        }
        match self.surroundings.table_above(file)? {
            Some(table) if !self.named_tables.insert(table.root()) => Err(table.refusal(file)),
            _ => Ok(()),
        }
    }
}

struct Search<'a> {
    asked: &'a Location,
    found: Found,
    /// The alternatives of a glob go through the same directories.
    listed: HashMap<String, Rc<Directory>>,
}

struct Directory {
    entries: Vec<Entry>,
    table: Option<Table>,
}

impl Search<'_> {
    /// Takes what `parts` match, and with no parts all that is not hidden. `table` is the one that `dir` lies in.
    fn below(&mut self, dir: &Location, parts: &[&str], table: Option<&Table>) -> Result<()> {
        let listed = self.list(dir, !parts.is_empty())?;
        let table = table.or(listed.table.as_ref());
        let (part, rest) = parts.split_first().map_or(("*", parts), |(part, rest)| (*part, rest));
        let pattern = Pattern::new(part).map_err(|error| Error::job(format!("{}: {}", dir.join(part), error.msg)))?;
        let is_any_depth = part == "**" && !rest.is_empty();
        if is_any_depth {
            self.below(dir, rest, table)?;
        }
        for entry in &listed.entries {
            // Between the two slashes of a key on S3.
            if entry.name == Entry::UNNAMED {
                self.below(&dir.join(&entry.name), parts, table)?;
                continue;
            }
            if is_hidden(entry, part) || !(entry.name == part || pattern.matches(&entry.name)) {
                continue;
            }
            let location = dir.join(&entry.name);
            if entry.is_dir {
                self.below(&location, if is_any_depth { parts } else { rest }, table)?;
            } else if rest.is_empty() {
                self.take(location, entry.clone(), part, table)?;
            }
        }
        Ok(())
    }

    fn list(&mut self, dir: &Location, may_come_back: bool) -> Result<Rc<Directory>> {
        if let Some(known) = self.listed.get(dir.path()) {
            return Ok(known.clone());
        }
        let entries = dir.list()?;
        let listed = Rc::new(Directory { table: Table::at(dir, &entries)?, entries });
        if may_come_back {
            self.listed.insert(dir.path().into(), listed.clone());
        }
        Ok(listed)
    }

    fn take(&mut self, file: Location, entry: Entry, asked_for: &str, table: Option<&Table>) -> Result<()> {
        if let Some(table) = table {
            return Err(table.refusal(self.asked));
        }
        if is_unfinished(&entry.name, asked_for) {
            self.found.unfinished.push(file);
        } else {
            self.found.files.push((file, entry));
        }
        Ok(())
    }
}

/// A pattern that starts with the same mark asks for such names.
fn is_hidden(entry: &Entry, pattern: &str) -> bool {
    entry.is_hidden() && !pattern.starts_with(&entry.name[..1])
}
