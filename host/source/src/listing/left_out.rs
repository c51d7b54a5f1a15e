//! Files that hold no finished records.

use hbulk_base::{Result, counted};
use hbulk_fs::{Entry, Location};

/// What `hdfs dfs -put` adds to a name until the file is whole. No finished file has it.
const BEING_COPIED: &str = "._copying_";
/// The same of Flume, Impala, Flink and WinSCP.
const BEING_WRITTEN: [&str; 4] = [".tmp", ".copying", ".inprogress", ".filepart"];
/// Hadoop's old S3 client and EMR mark a directory with this.
const FOLDER_MARKER: &str = "_$folder$";

/// `asked_for` is the name or the pattern that found the file. One that spells an ending out wants such files.
pub(super) fn is_unfinished(name: &str, asked_for: &str) -> bool {
    let name = name.to_lowercase();
    let is_unasked = |ending: &&str| name.ends_with(ending) && !asked_for.to_lowercase().ends_with(ending);
    name.ends_with(BEING_COPIED) || BEING_WRITTEN.iter().any(is_unasked)
}

#[derive(Default)]
pub(super) struct LeftOut {
    unfinished: Group,
    empty: Group,
    markers: Group,
}

#[derive(Default)]
struct Group {
    count: usize,
    first: Option<String>,
}

impl Group {
    fn add(&mut self, file: &Location) {
        self.count += 1;
        self.first.get_or_insert_with(|| file.to_string());
    }

    fn note(&self, noun: &str) -> Option<String> {
        let link = if self.count == 1 { ":" } else { ", such as" };
        Some(format!("left out {}{link} {}", counted(self.count, noun), self.first.as_ref()?))
    }
}

impl LeftOut {
    pub(super) fn add_unfinished(&mut self, file: &Location) {
        self.unfinished.add(file);
    }

    /// Counts the file if it has no content.
    pub(super) fn takes(&mut self, file: &Location, entry: &Entry) -> Result<bool> {
        if entry.name.ends_with(FOLDER_MARKER) {
            self.markers.add(file);
            return Ok(true);
        }
        // A pipe has no time.
        let is_empty = entry.len == 0 && entry.modified_ms != 0;
        if is_empty {
            // HDFS lists a file with no length while its first block is written, and this refuses it.
            file.open_whole(entry)?;
            self.empty.add(file);
        }
        Ok(is_empty)
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let groups =
            [(&self.unfinished, "unfinished file"), (&self.empty, "empty file"), (&self.markers, "_$folder$ marker")];
        groups.iter().filter_map(|(group, noun)| group.note(noun)).collect()
    }
}
