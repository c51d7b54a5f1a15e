//! A directory of HFiles that is to be loaded, ours or anyone's. It is only ever read.

use std::collections::BTreeMap;
use std::io;

use hbulk_hbase::TableDescriptor;
use hbulk_hfile::{Bloom, Cell, CellKind, Description, Printable, is_mob_pointer};

use super::overlaps;
use crate::manifest::{BuiltFile, Manifest};
use crate::scan::{Cells, Column, FileCells, HFiles, Selection};
use crate::storage::{Access, Entry, Location};
use crate::survey::LoneSurvey;
use crate::table::{self, Family, Layout, check_family_name};
use crate::threads::try_map;
use crate::write::Directory;
use crate::{Error, ErrorKind, Monitor, Options, Result, Stage, fingerprint, random_name};

pub(crate) struct Source {
    /// Its files are the copies that are to be made, which get new names each time.
    pub(crate) manifest: Manifest,
    /// What each of those is made from: one file as it is, or several that are merged.
    origins: Vec<Vec<Checked>>,
    /// Whether it is a build with a family's delete marker in each family, which is how a job deletes a row.
    deletes_rows: bool,
}

/// A file that has been read in full, and has cells.
#[derive(Clone)]
pub(super) struct Checked {
    pub(super) location: Location,
    entry: Entry,
    pub(super) description: Description,
    pub(super) file: BuiltFile,
    deletes_family: bool,
}

impl Source {
    /// Reads every file in full, since HBase would load damaged or unsorted cells without a word.
    pub(crate) fn check(dir: &Location, table: Option<&str>, options: &Options, monitor: &Monitor) -> Result<Source> {
        let HFiles { files, manifest, is_dir } = HFiles::at(dir)?;
        if !is_dir || manifest.as_ref().is_some_and(|manifest| manifest.staged) {
            return Err(
                Error::job(format!("{dir} is only a part of what is loaded")).help("name the directory above it")
            );
        }
        if manifest.is_none() && table.is_none() {
            return Err(
                Error::job(format!("{dir} has no manifest that names its table")).help("name it: hbulk load DIR TABLE")
            );
        }
        let check = |file: &Location, _: &dyn Fn() -> Result<()>| {
            monitor.check_cancelled().and_then(|()| check_file(dir, file)).inspect(|_| monitor.advance(1))
        };
        let mut source = monitor.stage(Stage::Check, files.len() as u64, || {
            let checked = try_map(options.workers(), &files, check)?;
            match manifest {
                Some(manifest) => Source::as_listed(dir, manifest, checked),
                None => Source::foreign(dir, &files, checked.into_iter().flatten().collect(), options, monitor),
            }
        })?;
        source.manifest.retarget(table)?;
        Ok(source)
    }

    fn as_listed(dir: &Location, mut manifest: Manifest, checked: Vec<Option<Checked>>) -> Result<Source> {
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
        Ok(Source { manifest, origins, deletes_rows })
    }

    /// A new table gets the files' settings, and a region for each stretch of rows in which files overlap.
    fn foreign(
        dir: &Location,
        locations: &[Location],
        checked: Vec<Checked>,
        options: &Options,
        monitor: &Monitor,
    ) -> Result<Source> {
        if checked.is_empty() {
            return Err(Error::new(ErrorKind::Input, format!("{dir} holds no cell")));
        }
        let families: BTreeMap<_, _> = checked.iter().map(|found| (&found.file.family, family_of(found))).collect();
        let ranges = checked.iter().map(|found| (&*found.file.first_cell.row, &*found.file.last_row)).collect();
        let layout = Layout {
            name: String::new(),
            families: families.into_values().collect(),
            splits: crate::manifest::gaps(ranges),
        };
        let groups = overlaps::groups(checked);
        let resolved = try_map(options.workers(), &groups, |group, _| overlaps::resolve(group, monitor))?;
        let (files, origins) = resolved.into_iter().flatten().unzip();
        let mut manifest = Manifest::new(layout, files, None);
        manifest.id = identity(locations)?;
        Ok(Source { manifest, origins, deletes_rows: false })
    }

    /// A row that is deleted in the families that the build knew would live on in any other.
    pub(super) fn check_deletes(&self, table: &TableDescriptor) -> Result<()> {
        let was_known = |name: &[u8]| self.manifest.table.families.iter().any(|known| known.name.as_bytes() == name);
        let Some(other) = table.families.iter().find(|family| self.deletes_rows && !was_known(&family.name)) else {
            return Ok(());
        };
        let (table, family) = (&table.name, Printable(&other.name));
        let message = format!("these files delete rows, and were built without the family {family} that {table} has");
        Err(Error::new(ErrorKind::Cluster, message)
            .help("build them again with the cluster in reach, or with each of the table's families in [table]"))
    }

    /// Gives the files that are then in `dir`.
    pub(super) fn copy_to(&self, dir: &Location, options: &Options, monitor: &Monitor) -> Result<Vec<BuiltFile>> {
        let target = Directory::new(dir.clone(), Access::Private);
        let files: Vec<_> = self.manifest.files.iter().zip(&self.origins).collect();
        let copy = |file: &BuiltFile, origin: &[Checked]| {
            monitor.check_cancelled()?;
            let copied = match origin {
                [only] => {
                    let copy = BuiltFile { name: random_name(), ..file.clone() };
                    copy_file(&only.location, &copy, &target).map(|()| copy)
                }
                rivals => overlaps::merge(rivals, &target, monitor),
            };
            origin.iter().try_for_each(|from| from.location.check_unchanged(&from.entry))?;
            monitor.advance(file.bytes);
            copied
        };
        monitor.stage(Stage::Copy, self.manifest.files.iter().map(|file| file.bytes).sum(), || {
            let copied = try_map(options.workers(), &files, |(file, origin), _| copy(file, origin));
            let durable = target.wait_until_durable();
            copied.and_then(|files| durable.map(|()| files))
        })
    }

    /// Gives `take` the cells within the family and the rows of `file`, which may be a piece of a copy.
    pub(super) fn read(&self, file: &BuiltFile, take: &mut dyn FnMut(&Cell) -> Result<()>) -> Result<()> {
        let overlaps = |other: &BuiltFile| {
            other.family == file.family
                && other.first_cell.row <= file.last_row
                && file.first_cell.row <= other.last_row
        };
        let sources = self.origins.iter().flatten().filter(|found| overlaps(&found.file));
        let selection = Selection {
            start: file.first_cell.row.clone(),
            stop: Some(file.end_row()),
            columns: vec![Column { family: file.family.clone().into(), qualifier: None }],
            ..Selection::default()
        };
        let mut cells = Cells::of_list(sources.map(|found| found.location.clone()).collect(), &selection)?;
        while let Some(cell) = cells.next_cell()? {
            take(&cell)?;
        }
        Ok(())
    }
}

pub(super) fn copy_file(from: &Location, file: &BuiltFile, target: &Directory) -> Result<()> {
    let mut reader = io::BufReader::with_capacity(1 << 20, from.open()?);
    let (to, mut sink) = target.create_raw(&file.family, &file.name)?;
    if from.attempt(&format!("write {to} from"), io::copy(&mut reader, &mut sink))? != file.bytes {
        return Err(from.failed("copy", "it has changed since it was checked"));
    }
    target.close_raw(to, sink)
}

/// `None` if it has no cell.
fn check_file(dir: &Location, location: &Location) -> Result<Option<Checked>> {
    let wrong = |why: &str| Error::new(ErrorKind::Format, format!("{location}: {why}"));
    let within = location.path()[dir.path().len()..].trim_start_matches('/');
    let (family, _) = within
        .split_once('/')
        .filter(|(_, name)| !name.contains('/'))
        .ok_or_else(|| wrong("expected files at DIR/<family>/<file>"))?;
    check_family_name(family).map_err(wrong)?;
    let entry = location.status()?.unwrap_or_default();
    let mut cells = FileCells::open(location)?;
    let mut lone = LoneSurvey::default();
    let (mut has_negative_timestamp, mut has_mob_pointer, mut deletes_family) = (false, false, false);
    cells.verify(|cell| {
        lone.add(cell);
        has_negative_timestamp |= cell.timestamp < 0;
        deletes_family |= cell.kind == CellKind::DeleteFamily;
        has_mob_pointer |= is_mob_pointer(cell.tags);
    })?;
    let description = cells.description();
    let Some(last) = &description.last_key else { return Ok(None) };
    if last.family != family.as_bytes() {
        return Err(wrong(&format!("its cells are of family {}, not of its directory's", Printable(&last.family))));
    }
    if has_negative_timestamp {
        return Err(wrong("it has a negative timestamp, which would make scans of the table throw"));
    }
    if has_mob_pointer {
        return Err(wrong("it is of a MOB family, and holds pointers to other files in place of its values")
            .help("export the table and import that, or clone a snapshot of it"));
    }
    let file = BuiltFile::new(family.into(), String::new(), description.bytes, last.row.clone(), lone.survey);
    Ok(file.map(|file| Checked { location: location.clone(), entry, description, file, deletes_family }))
}

fn family_of(Checked { description, file, .. }: &Checked) -> Family {
    let bloom = description.bloom.map_or(Bloom::None, |bloom| bloom.kind);
    let mut attributes = BTreeMap::from([
        (table::COMPRESSION.into(), description.compression.to_string()),
        (table::ENCODING.into(), description.encoding.to_string()),
        (table::BLOOM.into(), bloom.to_string()),
    ]);
    if let Bloom::RowPrefix(len) = bloom {
        attributes.insert(table::BLOOM_PREFIX_LEN.into(), len.to_string());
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
