//! Write, then rename: how anything is made to appear whole or not at all.

use std::io::{Read, Seek};

use hbulk_base::{Error, Result, Watch};

use crate::location::Location;
use crate::rewrite::Rewrites;
use crate::system::Access;

const MARK: &str = ".hbulk-";

/// Puts a file at `target` on any file system, whole or not at all, with the directories that it needs.
pub fn publish_file(target: &Location, mut content: impl Read + Seek) -> Result<()> {
    if let Some(objects) = target.system().objects() {
        return target.attempt("write", objects.put(target.path(), &mut content));
    }
    target.parent().create_dirs(Access::Usual)?;
    Rewrites::outlast(&Watch::default(), || {
        target.attempt("write", content.rewind())?;
        Draft::write_file(target, &mut content, Access::Usual)
    })
}

/// A file or a directory under a name that Hadoop, Hive and HBase's tools skip, on its way to its own.
pub struct Draft {
    location: Location,
    target: Location,
}

impl Draft {
    /// This creates nothing.
    pub fn beside(target: &Location) -> Draft {
        let name = format!(".{}{MARK}{}", target.name(), target.fresh_name());
        Draft::at(target.parent().join(&name), target)
    }

    /// Both must be on one file system.
    pub fn at(location: Location, target: &Location) -> Draft {
        Draft { location, target: target.clone() }
    }

    /// Has `write` make a file or a directory, and puts that at `target`. After a failure nothing is left of it.
    pub fn write<T>(target: &Location, write: impl FnOnce(&Location) -> Result<T>) -> Result<T> {
        let draft = Draft::beside(target);
        draft.fill(|location| {
            let value = write(location)?;
            draft.publish()?;
            Ok(value)
        })
    }

    pub fn write_file(target: &Location, content: impl Read, access: Access) -> Result<()> {
        Draft::write(target, |file| file.write(content, access))
    }

    /// The name that a draft of this name was meant to get. Any other name is its own.
    pub fn final_name(name: &str) -> &str {
        name.strip_prefix('.').and_then(|rest| rest.rsplit_once(MARK)).map_or(name, |(meant, _)| meant)
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    /// Runs `work`, and discards the draft if it fails.
    pub fn fill<T>(&self, work: impl FnOnce(&Location) -> Result<T>) -> Result<T> {
        work(&self.location).map_err(|error| error.after_cleanup(self.discard()))
    }

    /// It replaces a file or an empty directory, and fails on any other.
    pub fn publish(&self) -> Result<()> {
        self.location.rename_to(&self.target)
    }

    /// As [`Draft::publish`], and returns once the new name would outlast a crash of the machine.
    pub fn publish_durably(&self) -> Result<()> {
        self.publish()?;
        self.target.parent().sync_dir()
    }

    /// For a target that must stay the directory that it is. The draft's entries move into it, and `first` before all
    /// others. After a failure, those that had moved are removed.
    pub fn publish_entries(&self, first: &str) -> Result<()> {
        let mut names: Vec<String> = self.location.list()?.into_iter().map(|entry| entry.name).collect();
        names.sort_by_key(|name| name != first);
        let move_all = || {
            for name in &names {
                self.location.join(name).rename_to(&self.target.join(name))?;
            }
            self.location.remove()
        };
        let take_back = || {
            for name in names.iter().rev() {
                if self.location.join(name).status()?.is_none() {
                    self.target.join(name).remove_tree()?;
                }
            }
            Ok(())
        };
        move_all().map_err(|error| error.after_cleanup(take_back()))
    }

    /// The old directory is moved aside, and comes back after a failure. The value says why it is still there.
    pub(crate) fn publish_over_directory(&self) -> Result<Option<Error>> {
        let old = self.location.with_path(&format!("{}.old", self.location.path()));
        self.target.rename_to(&old)?;
        let Err(error) = self.publish() else { return Ok(old.remove_tree().err()) };
        match old.rename_to(&self.target) {
            Ok(()) => Err(error),
            Err(_) => Err(error.help(format!("the old files are in {old}"))),
        }
    }

    pub fn discard(&self) -> Result<()> {
        self.location.remove_tree()
    }
}
