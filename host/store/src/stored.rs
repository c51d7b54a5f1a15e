//! A table as files hold it: regions, and the files of each.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use hbulk_base::{Error, ErrorKind, KeyText, Result, once, try_map};
use hbulk_hbase::stored::{ListedFile, RegionInfo};
use hbulk_hbase::{Rows, TableDescriptor};
use hbulk_hfile::{Cell, check_family};

use crate::file::StoreFile;
use crate::listing::HFiles;
use crate::merged::{KnownFile, Merged};
use crate::mob::MobValues;
use crate::names::{Homes, Name};

/// Opening a file mostly waits for its file system.
const OPENERS: usize = 8;
const MAX_LANDMARKS: u64 = 4096;

pub struct StoredTable {
    /// `None` for HFiles that name no table.
    pub descriptor: Option<TableDescriptor>,
    /// Of a snapshot.
    pub taken_ms: Option<i64>,
    /// In key order, with no gap.
    regions: Vec<Region>,
    homes: Option<Homes>,
    /// As far as they are listed.
    pub(crate) mob_files: Vec<StoreFile>,
}

pub(crate) struct Region {
    rows: Rows,
    files: Vec<Member>,
    /// Those that count, once they have been opened.
    known: OnceLock<Vec<KnownFile>>,
}

struct Member {
    /// `None` if only the file itself tells.
    family: Option<Vec<u8>>,
    /// As its store lists it.
    name: String,
    file: StoreFile,
}

/// What a reader is after. Files that have none of it are not read.
#[derive(Clone)]
pub struct Wanted {
    pub rows: Rows,
    /// The lowest timestamp.
    pub from: i64,
}

impl Region {
    /// `dir` is the name of its directory.
    pub(crate) fn new(info: RegionInfo, dir: &str, listed: Vec<ListedFile>, homes: &Homes) -> Result<Region> {
        let unfit = |file: &ListedFile, why: &str| {
            let (name, family) = (&file.name, KeyText(&file.family));
            Error::new(
                ErrorKind::Format,
                format!("{name}, in family {family} of region {dir} of {}, {why}", homes.table),
            )
        };
        let mut files = Vec::new();
        for file in listed {
            let family = str::from_utf8(&file.family).ok().filter(|_| check_family(&file.family).is_ok());
            let name = Name::parse(&file.name).filter(|name| name.parent.is_some() == file.half.is_some());
            let (family, name) = family.zip(name).ok_or_else(|| unfit(&file, "is not named as a store file is"))?;
            let places = homes.places_of(&name, dir, family);
            if places.is_empty() {
                return Err(unfit(&file, "links to a file of another table, which is not here")
                    .help("take a snapshot of the table, and read that"));
            }
            files.push(Member {
                family: Some(file.family),
                name: file.name,
                file: StoreFile { places, half: file.half },
            });
        }
        Ok(Region { rows: info.rows, files, known: OnceLock::new() })
    }

    /// A store may still have the files that a compaction has replaced, and reading them would bring deleted cells back.
    fn known(&self) -> Result<&[KnownFile]> {
        let open_all = || {
            let open = |member: &Member| {
                member.file.open().map(|file| (KnownFile::new(&member.file, &file), file.replaced_files()))
            };
            let opened = try_map(OPENERS, &self.files, |member, _| Ok(open(member)))?;
            let mut replaced = HashSet::new();
            for (member, (_, names)) in
                self.files.iter().zip(&opened).filter_map(|(m, found)| Some((m, found.as_ref().ok()?)))
            {
                replaced.extend(names.iter().map(|name| (&member.family, name.clone())));
            }
            let mut known = Vec::new();
            for (member, found) in self.files.iter().zip(opened) {
                if !replaced.contains(&(&member.family, member.name.clone())) {
                    known.extend(found?.0);
                }
            }
            Ok(known)
        };
        once(&self.known, open_all).map(Vec::as_slice)
    }
}

impl StoredTable {
    /// `what` names the whole in a message.
    pub(crate) fn new(
        descriptor: TableDescriptor,
        mut regions: Vec<Region>,
        homes: Homes,
        what: &str,
    ) -> Result<StoredTable> {
        regions.sort_by(|a, b| a.rows.start.cmp(&b.rows.start));
        let starts = regions.iter().map(|region| Some(&region.rows.start[..])).chain([None]);
        let stops = regions.iter().map(|region| Some(&region.rows.stop[..]).filter(|stop| !stop.is_empty()));
        let expected = [Some(&b""[..])].into_iter().chain(stops);
        if let Some((expected, found)) = expected.zip(starts).find(|(expected, found)| expected != found) {
            let row = KeyText(expected.or(found).unwrap_or_default());
            let message = format!("the regions of {what} have a gap or an overlap at the row \"{row}\"");
            return Err(Error::new(ErrorKind::Format, message)
                .help("it is incomplete; take a snapshot of the table, and read that"));
        }
        Ok(StoredTable {
            descriptor: Some(descriptor),
            taken_ms: None,
            regions,
            homes: Some(homes),
            mob_files: Vec::new(),
        })
    }

    /// As one region.
    pub fn of_hfiles(found: &HFiles) -> Result<StoredTable> {
        let member = |location: &hbulk_fs::Location| Member {
            family: None,
            name: location.name().into(),
            file: StoreFile::at(location),
        };
        let region =
            Region { rows: Rows::ALL, files: found.files.iter().map(member).collect(), known: OnceLock::new() };
        let descriptor = found.manifest.as_ref().map(|manifest| manifest.table.descriptor()).transpose()?;
        Ok(StoredTable { descriptor, taken_ms: None, regions: vec![region], homes: None, mob_files: Vec::new() })
    }

    /// Forgets the files of other families, so that it does not matter whether they can be read.
    pub fn keep_families(&mut self, is_kept: impl Fn(&[u8]) -> bool) {
        for region in &mut self.regions {
            region.files.retain(|member| member.family.as_deref().is_none_or(&is_kept));
        }
    }

    /// The start keys of all regions but the first.
    pub fn splits(&self) -> Vec<Vec<u8>> {
        self.regions.iter().skip(1).map(|region| region.rows.start.clone()).collect()
    }

    /// Each once, though two regions share it.
    pub fn files(&self) -> Vec<StoreFile> {
        let of_regions = self.regions.iter().flat_map(|region| &region.files).map(|member| &member.file);
        let mut seen = HashSet::new();
        of_regions.chain(&self.mob_files).filter(|file| seen.insert(file.places[0].path())).cloned().collect()
    }

    fn regions_in(&self, rows: &Rows) -> Range<usize> {
        let first = self.regions.partition_point(|region| !region.rows.reaches(&rows.start));
        let end = self.regions.partition_point(|region| rows.reaches(&region.rows.start));
        first..end.max(first)
    }

    /// Opens every file that has some of these rows, which shows whether it can be read.
    fn open_all(&self, wanted: &Wanted) -> Result<Vec<(&KnownFile, Rows)>> {
        let regions = &self.regions[self.regions_in(&wanted.rows)];
        try_map(OPENERS, regions, |region, _| region.known().map(drop))?;
        let mut files = Vec::new();
        for region in regions {
            let rows = region.rows.within(&wanted.rows);
            let recent = region.known()?.iter().filter(|known| known.newest >= wanted.from);
            files.extend(recent.filter_map(|known| Some((known, known.share_of(&rows)?))));
        }
        Ok(files)
    }

    /// Rows, each with about how many stored bytes start there. No entry is much more than one of so many `shares`.
    pub fn weights(&self, wanted: &Wanted, shares: u64) -> Result<Vec<(Vec<u8>, u64)>> {
        let files = self.open_all(wanted)?;
        let share = (files.iter().map(|(known, _)| known.bytes).sum::<u64>() / shares).max(1);
        let weigh = |(known, rows): &(&KnownFile, Rows)| {
            let marks = match (known.bytes / share).min(MAX_LANDMARKS) {
                0 | 1 => vec![known.first_row.clone()],
                count => known.file.open()?.landmarks(count as usize)?,
            };
            let bytes = known.bytes / marks.len().max(1) as u64;
            let first = marks.partition_point(|row| *row <= rows.start).saturating_sub(1);
            let within = marks.into_iter().skip(first).take_while(|row| rows.reaches(row));
            Ok(within.map(|row| (row.max(rows.start.clone()), bytes)).collect::<Vec<_>>())
        };
        Ok(try_map(OPENERS, &files, |file, _| weigh(file))?.concat())
    }

    /// All that is stored in these rows, with delete markers and the cells that they hide.
    pub fn cells(self: &Arc<Self>, wanted: Wanted) -> StoredCells {
        StoredCells {
            table: self.clone(),
            regions: self.regions_in(&wanted.rows),
            wanted,
            merged: Merged::default(),
            mob: MobValues::default(),
            is_fetched: false,
        }
    }
}

pub struct StoredCells {
    table: Arc<StoredTable>,
    /// Those that lie ahead.
    regions: Range<usize>,
    wanted: Wanted,
    merged: Merged,
    mob: MobValues,
    is_fetched: bool,
}

impl StoredCells {
    #[inline(always)]
    pub fn advance(&mut self) -> Result<()> {
        self.is_fetched = false;
        if self.merged.advance()? { Ok(()) } else { self.next_region() }
    }

    #[cold]
    fn next_region(&mut self) -> Result<()> {
        for index in &mut self.regions {
            let region = &self.table.regions[index];
            let recent = region.known()?.iter().filter(|known| known.newest >= self.wanted.from);
            self.merged = Merged::new(recent.cloned().enumerate(), &region.rows.within(&self.wanted.rows));
            if self.merged.advance()? {
                break;
            }
        }
        Ok(())
    }

    /// The current cell is a MOB pointer, and this gives it its value.
    pub fn fetch_value(&mut self) -> Result<()> {
        let Some(pointer) = self.merged.current() else { return Ok(()) };
        let Some(homes) = &self.table.homes else {
            let message = "these HFiles are of a MOB family, and hold pointers to other files in place of its values";
            return Err(Error::new(ErrorKind::Format, message).help("take a snapshot of their table, and read that"));
        };
        self.mob.fetch(&pointer, homes)?;
        self.is_fetched = true;
        Ok(())
    }

    #[inline(always)]
    pub fn current(&self) -> Option<Cell<'_>> {
        let cell = self.merged.current()?;
        if self.is_fetched { self.mob.filled(cell) } else { Some(cell) }
    }
}
