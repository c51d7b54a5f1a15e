//! What the name of a file in a store stands for, and where that file may be.
//!
//! ```text
//! file        HEX[_SeqId_N_]
//! link        [NAMESPACE=]TABLE=REGION-FILE       a file of that region, in the same family
//! reference   (FILE | LINK).REGION                half of a file that this parent region has or links to
//! ```

use std::sync::LazyLock;

use hbulk_fs::Location;
use hbulk_hbase::TableName;
use hbulk_hfile::check_family;
use md5::{Digest, Md5};
use regex::Regex;

pub(crate) struct Name<'a> {
    pub(crate) file: &'a str,
    pub(crate) link: Option<(TableName, &'a str)>,
    pub(crate) parent: Option<&'a str>,
}

impl Name<'_> {
    /// `None` if HBase would not take it for a store file. No part of a name can lead out of a directory.
    pub(crate) fn parse(name: &str) -> Option<Name<'_>> {
        const LINK: &str = "(?<table>[^/]+)=(?<region>[0-9a-f]+)-";
        const FILE: &str = "(?<file>[0-9a-f]+(_SeqId_[0-9]+_|_del)?)";
        static NAME: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(&format!(r"^({LINK})?{FILE}(\.(?<parent>[0-9a-f]+))?$")).expect("the pattern is valid")
        });
        let parts = NAME.captures(name)?;
        let part = |name| parts.name(name).map(|part| part.as_str());
        let link = match part("table") {
            Some(table) => Some((table.replace('=', ":").parse().ok()?, part("region")?)),
            None => None,
        };
        Some(Name { file: part("file")?, link, parent: part("parent") })
    }
}

/// Where a table's files are looked for.
pub(crate) struct Homes {
    pub(crate) table: TableName,
    /// HBase's, or the one that ExportSnapshot wrote to.
    pub(crate) root: Option<Location>,
    /// The table's own directory, if that is what is read.
    pub(crate) dir: Option<Location>,
}

impl Homes {
    /// Of the file that `name` stands for in this region's store. Empty if it lies beyond what is here.
    pub(crate) fn places_of(&self, name: &Name, region: &str, family: &str) -> Vec<Location> {
        let (table, region) = match &name.link {
            Some((table, region)) => (table, *region),
            None => (&self.table, name.parent.unwrap_or(region)),
        };
        let path = format!("{region}/{family}/{}", name.file);
        let mut places: Vec<_> = self.dir.iter().filter(|_| *table == self.table).map(|dir| dir.join(&path)).collect();
        if let Some(root) = &self.root {
            places.extend(under(root, &["data", "archive/data", ".tmp/data"], table, &path));
        }
        places.dedup_by(|a, b| a.path() == b.path());
        places
    }

    /// `None` if the names could lead out of a directory, or if there is no root.
    pub(crate) fn places_of_mob(&self, table: &TableName, family: &[u8], file: &[u8]) -> Option<Vec<Location>> {
        let is_plain = !file.is_empty() && file.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
        if !is_plain || check_family(family).is_err() {
            return None;
        }
        let path = format!("{}/{}/{}", mob_region(table), str::from_utf8(family).ok()?, str::from_utf8(file).ok()?);
        Some(under(self.root.as_ref()?, &["mobdir/data", "archive/data"], table, &path))
    }
}

fn under(root: &Location, tops: &[&str], table: &TableName, path: &str) -> Vec<Location> {
    let (namespace, qualifier) = (table.namespace(), table.qualifier());
    tops.iter().map(|top| root.join(&format!("{top}/{namespace}/{qualifier}/{path}"))).collect()
}

/// The start key of the region, with the id 0, under which a table's MOB files are kept.
pub(crate) const MOB_START: &[u8] = b".mob";

fn mob_region(table: &TableName) -> String {
    region_dir(table, MOB_START, 0)
}

/// What HBase calls a region's encoded name.
pub(crate) fn region_dir(table: &TableName, start: &[u8], id: u64) -> String {
    let name = [table.to_string().as_bytes(), b",", start, format!(",{id}").as_bytes()].concat();
    Md5::digest(name).iter().map(|byte| format!("{byte:02x}")).collect()
}
