//! A directory of HFiles that is to be loaded, ours or anyone's. It is only ever read.

use std::collections::BTreeMap;

use hbulk_base::{Command, Error, ErrorKind, Result, Stage, Watch, fingerprint, try_map};
use hbulk_fs::{Access, Location};
use hbulk_hbase::TableDescriptor;
use hbulk_hfile::{Bloom, Printable};
use hbulk_store::{Directory, HFiles, Piece, read_rows};
use hbulk_table::{BuiltFile, Family, Layout, Manifest, Manifests, attribute, gaps};

use crate::checked::{Checked, check_file};
use crate::confirm::Originals;
use crate::overlaps;

pub struct Prebuilt {
    manifest: Manifest,
    /// What each of its files is made from: one file as it is, or several that are merged.
    origins: Vec<Vec<Checked>>,
    /// Whether it is a build with a family's delete marker in each family, which is how a job deletes a row.
    deletes_rows: bool,
}

impl Prebuilt {
    /// Reads every file in full. Gives those of each table.
    pub fn check(dir: &Location, table: Option<&str>, workers: usize, watch: &Watch) -> Result<Vec<Prebuilt>> {
        let by_table = HFiles::by_table(dir, table)?;
        by_table.into_iter().map(|files| Prebuilt::check_one(files, table, workers, watch)).collect()
    }

    fn check_one(found: HFiles, table: Option<&str>, workers: usize, watch: &Watch) -> Result<Prebuilt> {
        let HFiles { location: ref dir, files, manifest, is_dir } = found;
        if !is_dir || manifest.as_ref().is_some_and(|manifest| manifest.staged) {
            let message = format!("{dir} is only a part of what is loaded");
            return Err(Error::job(message).help("name the directory above it"));
        }
        if manifest.is_none() && table.is_none() {
            let message = format!("{dir} has no manifest that names its table");
            return Err(Error::job(message).advise("name it: {}", Command::Load.with(&["DIR", "TABLE"])));
        }
        let mut prebuilt = watch.stage(Stage::Check, files.len() as u64, || {
            let checked = try_map(workers, &files, |file, _| {
                watch.check_cancelled()?;
                let checked = check_file(dir, file)?;
                watch.advance(1);
                Ok(checked)
            })?;
            match manifest {
                Some(manifest) => Prebuilt::as_listed(dir, manifest, checked),
                None => Prebuilt::foreign(dir, &files, checked.into_iter().flatten().collect(), workers, watch),
            }
        })?;
        prebuilt.manifest.retarget(table)?;
        Ok(prebuilt)
    }

    /// Its files are the copies that are to be made, which get new names each time.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub fn manifests(all: &[Prebuilt]) -> Manifests {
        Manifests(all.iter().map(|files| files.manifest.clone()).collect())
    }

    fn as_listed(dir: &Location, mut manifest: Manifest, checked: Vec<Option<Checked>>) -> Result<Prebuilt> {
        let mut origins = Vec::new();
        for (listed, found) in manifest.files.iter_mut().zip(checked) {
            let facts =
                |file: &BuiltFile| (file.bytes, file.cells, file.first_cell.clone(), file.last_row.clone(), file.ages);
            let Some(found) = found.filter(|found| facts(&found.file) == facts(listed)) else {
                let message = format!("{} is not the file that its manifest lists", listed.within(dir));
                return Err(Error::new(ErrorKind::Format, message).help("build the files again"));
            };
            *listed = found.file.clone();
            origins.push(vec![found]);
        }
        manifest.keep_every_version();
        let has_marker = |family: &Family| {
            origins.iter().flatten().any(|found| found.deletes_family && found.file.family == family.name)
        };
        let deletes_rows = manifest.table.families.iter().all(has_marker);
        Ok(Prebuilt { manifest, origins, deletes_rows })
    }

    /// A new table gets the files' settings, and a region for each stretch of rows in which files overlap.
    fn foreign(
        dir: &Location,
        locations: &[Location],
        checked: Vec<Checked>,
        workers: usize,
        watch: &Watch,
    ) -> Result<Prebuilt> {
        if checked.is_empty() {
            return Err(Error::new(ErrorKind::Input, format!("{dir} holds no cell")));
        }
        let families: BTreeMap<_, _> = checked.iter().map(|found| (&found.file.family, settings_of(found))).collect();
        let ranges = checked.iter().map(|found| (&*found.file.first_cell.row, &*found.file.last_row)).collect();
        let layout = Layout { families: families.into_values().collect(), splits: gaps(ranges), ..Layout::default() };
        let groups = overlaps::groups(checked);
        let resolved = try_map(workers, &groups, |group, _| overlaps::resolve(group, watch))?;
        let (files, origins) = resolved.into_iter().flatten().unzip();
        let mut manifest = Manifest::new(layout, files, None);
        manifest.id = identity(locations)?;
        Ok(Prebuilt { manifest, origins, deletes_rows: false })
    }

    /// A row that is deleted in the families that the build knew would live on in any other.
    pub(crate) fn check_deletes(&self, table: &TableDescriptor) -> Result<()> {
        let was_known = |name: &[u8]| self.manifest.table.families.iter().any(|known| known.name.as_bytes() == name);
        let Some(other) = table.families.iter().find(|family| self.deletes_rows && !was_known(&family.name)) else {
            return Ok(());
        };
        let table = &table.name;
        let family = Printable(&other.name);
        let message = format!("these files delete rows, and were built without the family {family} that {table} has");
        Err(Error::new(ErrorKind::Cluster, message)
            .help("build them again with the cluster in reach, or with each of the table's families in [table]"))
    }

    /// Gives the files that are then in `dir`.
    pub(crate) fn copy_to(&self, dir: &Location, workers: usize, watch: &Watch) -> Result<Vec<BuiltFile>> {
        let files: Vec<_> = self.manifest.files.iter().zip(&self.origins).collect();
        let copy = |file: &BuiltFile, origins: &[Checked], target: &Piece| match origins {
            [only] => {
                let name = dir.fresh_name();
                target.copy(&only.location, &file.family, &name, file.bytes)?;
                Ok(BuiltFile { name, ..file.clone() })
            }
            rivals => overlaps::merge(rivals, target).inspect(|_| target.advance(file.bytes)),
        };
        let bytes = self.manifest.files.iter().map(|file| file.bytes).sum();
        watch.stage(Stage::Copy, bytes, || {
            Directory::new(dir, Access::Private, watch).fill(workers, &files, |(file, origins), target| {
                let copied = copy(file, origins, target);
                // A change comes first, as it may be what made the copy fail.
                for origin in *origins {
                    origin.location.check_unchanged(&origin.entry)?;
                }
                copied
            })
        })
    }

    /// The file that is asked for may be a piece of a copy.
    pub(crate) fn originals(&self) -> Originals<'_> {
        Box::new(|file, take| {
            let overlaps = |other: &BuiltFile| {
                other.family == file.family
                    && other.first_cell.row <= file.last_row
                    && file.first_cell.row <= other.last_row
            };
            let origins = self.origins.iter().flatten().filter(|found| overlaps(&found.file));
            let locations: Vec<_> = origins.map(|found| found.location.clone()).collect();
            read_rows(&locations, &file.first_cell.row, Some(&file.end_row()), take)
        })
    }
}

fn settings_of(Checked { description, file, .. }: &Checked) -> Family {
    let bloom = description.bloom.map_or(Bloom::None, |bloom| bloom.kind);
    let mut attributes = BTreeMap::from([
        (attribute::COMPRESSION.into(), description.compression.to_string()),
        (attribute::ENCODING.into(), description.encoding.to_string()),
        (attribute::BLOOM.into(), bloom.to_string()),
    ]);
    if let Bloom::RowPrefix(len) = bloom {
        attributes.insert(attribute::BLOOM_PREFIX_LEN.into(), len.to_string());
    }
    Family { name: file.family.clone(), attributes }
}

/// The same for files with the same names, sizes and times.
fn identity(locations: &[Location]) -> Result<String> {
    let mut parts = Vec::new();
    for location in locations {
        let size_and_time = location.status()?.map(|entry| (entry.len, entry.modified_ms));
        parts.push(format!("{} {size_and_time:?}", location.uri()?));
    }
    Ok(fingerprint(parts))
}
