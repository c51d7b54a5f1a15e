//! The names in a crate's root, which tell what top-level module a path leads to.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use syn::Item;

use crate::mentions::{Mention, is_for_tests, parse};
use crate::paths::imports;

pub(crate) struct Root {
    /// It stands for the root's own items.
    file_name: String,
    modules: HashSet<String>,
    /// Each with the module or the other crate that it comes from.
    imported: HashMap<String, String>,
}

impl Root {
    pub fn read(file: &Path) -> Root {
        let mut modules = HashSet::new();
        let mut imported = HashMap::new();
        let mut globbed = HashSet::new();
        for item in parse(file).items.iter().filter(|item| !is_for_tests(item)) {
            if let Item::Mod(module) = item {
                modules.insert(module.ident.to_string());
            }
            let Item::Use(line) = item else { continue };
            for import in imports(&line.tree) {
                let source = import.path.into_iter().find(|name| name != "crate" && name != "self").unwrap();
                if import.name == "*" {
                    globbed.insert(source);
                } else {
                    imported.insert(import.name, source);
                }
            }
        }
        assert!(globbed.is_disjoint(&modules), "{}: a glob hides where names come from; list them", file.display());
        let file_name = file.file_name().unwrap().to_string_lossy().into();
        Root { file_name, modules, imported }
    }

    pub fn source_of<'a>(&'a self, mention: &'a Mention) -> &'a str {
        mention.module.first().unwrap_or(&self.file_name)
    }

    /// `None` for a path that stays within its top-level module, or leads to another crate.
    pub fn target_of(&self, mention: &Mention) -> Option<&str> {
        let path = from_root(mention)?;
        let name = path.first()?;
        assert!(name != "*", "{}: a glob hides which modules are used; list the names", mention.file.display());
        // In the root, a variable may have the name of a module.
        let is_lone_name = mention.path.len() == 1;
        if !is_lone_name && let Some(module) = self.modules.get(name) {
            return Some(module);
        }
        match self.imported.get(name) {
            Some(source) => self.modules.get(source).map(String::as_str),
            None => Some(&self.file_name),
        }
    }
}

/// The rest of a path that starts at the root, or climbs to it.
fn from_root(mention: &Mention) -> Option<&[String]> {
    let mut path = &mention.path[..];
    if path[0] == "crate" {
        return Some(&path[1..]);
    }
    if path[0] == "self" {
        path = &path[1..];
    }
    let climbs = path.iter().take_while(|name| *name == "super").count();
    (climbs == mention.module.len()).then(|| &path[climbs..])
}
