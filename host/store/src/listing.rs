//! Finds the HFiles in a directory.

use hbulk_base::{Error, ErrorKind, Result};
use hbulk_fs::Location;
use hbulk_table::{Manifest, Manifests};

/// One HFile, or those below a directory.
pub struct HFiles {
    pub location: Location,
    pub files: Vec<Location>,
    pub is_dir: bool,
    /// It rules, so that a missing file is noticed. Its files are in the same order.
    pub manifest: Option<Manifest>,
}

impl HFiles {
    /// A build for several tables is an error.
    pub fn at(location: &Location) -> Result<HFiles> {
        match manifests_in(location)? {
            Some(manifests) => Ok(HFiles::listed_in(manifests.only(location)?, location.clone())),
            None => HFiles::unlisted(location),
        }
    }

    /// Those of each table. With `table`, which they are all to go to, there must be only one.
    pub fn by_table(location: &Location, table: Option<&str>) -> Result<Vec<HFiles>> {
        match manifests_in(location)? {
            Some(manifests) if table.is_none() => {
                Ok(manifests.within(location).map(|(manifest, dir)| HFiles::listed_in(manifest.clone(), dir)).collect())
            }
            _ => Ok(vec![HFiles::at(location)?]),
        }
    }

    fn listed_in(manifest: Manifest, location: Location) -> HFiles {
        let files = manifest.files.iter().map(|file| file.within(&location)).collect();
        HFiles { location, files, is_dir: true, manifest: Some(manifest) }
    }

    fn unlisted(location: &Location) -> Result<HFiles> {
        let absent = |what| Error::new(ErrorKind::Input, format!("{location} {what}"));
        if !location.status()?.ok_or_else(|| absent("does not exist"))?.is_dir {
            return Ok(HFiles {
                location: location.clone(),
                files: vec![location.clone()],
                is_dir: false,
                manifest: None,
            });
        }
        // A region's directory has this one beside its families.
        let is_log = |file: &Location| file.path()[location.path().len()..].contains("/recovered.edits/");
        let files: Vec<_> =
            location.visible_files()?.into_iter().map(|(file, _)| file).filter(|file| !is_log(file)).collect();
        if files.is_empty() {
            Err(absent("holds no HFile"))
        } else {
            Ok(HFiles { location: location.clone(), files, is_dir: true, manifest: None })
        }
    }
}

fn manifests_in(location: &Location) -> Result<Option<Manifests>> {
    if location.status()?.is_some_and(|entry| entry.is_dir) { Manifests::read(location) } else { Ok(None) }
}
