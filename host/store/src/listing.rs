//! Finds the HFiles in a directory.

use hbulk_base::{Error, ErrorKind, Result};
use hbulk_fs::Location;
use hbulk_table::Manifest;

/// One HFile, or those below a directory.
pub struct HFiles {
    pub files: Vec<Location>,
    pub is_dir: bool,
    /// It rules, so that a missing file is noticed. Its files are in the same order.
    pub manifest: Option<Manifest>,
}

impl HFiles {
    pub fn at(location: &Location) -> Result<HFiles> {
        let absent = |what| Error::new(ErrorKind::Input, format!("{location} {what}"));
        if !location.status()?.ok_or_else(|| absent("does not exist"))?.is_dir {
            return Ok(HFiles { files: vec![location.clone()], is_dir: false, manifest: None });
        }
        if let Some(manifest) = Manifest::read(location)? {
            let files = manifest.files.iter().map(|file| file.within(location)).collect();
            return Ok(HFiles { files, is_dir: true, manifest: Some(manifest) });
        }
        // A region's directory has this one beside its families.
        let is_log = |file: &Location| file.path()[location.path().len()..].contains("/recovered.edits/");
        let files: Vec<_> =
            location.visible_files()?.into_iter().map(|(file, _)| file).filter(|file| !is_log(file)).collect();
        if files.is_empty() {
            Err(absent("holds no HFile"))
        } else {
            Ok(HFiles { files, is_dir: true, manifest: None })
        }
    }
}
