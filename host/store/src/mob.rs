//! Fetches the values that a MOB family keeps in files of their own.
//!
//! A pointer's value is the i32 length of the real one, and the name of the HFile that has a cell with the same key.

use std::cmp::Ordering;

use hbulk_base::{Error, ErrorKind, KeyText, Result};
use hbulk_hfile::{Cell, append_without_mob_tags, mob_table_of};

use crate::file::{FileCells, StoreFile};
use crate::names::Homes;

/// Each holds a block, which is at least one large value.
const MAX_OPEN: usize = 16;

#[derive(Default)]
pub(crate) struct MobValues {
    /// By name, the one that was used last at the end. That one is on the cell that was fetched.
    open: Vec<(Vec<u8>, FileCells)>,
    tags: Vec<u8>,
}

impl MobValues {
    pub(crate) fn fetch(&mut self, pointer: &Cell, homes: &Homes) -> Result<()> {
        let (len, name) = pointer.value.split_first_chunk().ok_or_else(|| unfit(pointer, "its pointer is damaged"))?;
        let known = self.open.iter().position(|(open, _)| open == name);
        let mut file = match known {
            Some(index) => self.open.remove(index).1,
            None => file_of(pointer, name, homes)?.open()?,
        };
        move_to(&mut file, pointer)?;
        let is_its =
            |cell: Cell| cell.cmp_key(pointer).is_eq() && cell.value.len() == u32::from_be_bytes(*len) as usize;
        if !file.current().is_some_and(is_its) {
            return Err(unfit(pointer, &format!("{} does not have it", file.location())));
        }
        if self.open.len() == MAX_OPEN {
            self.open.remove(0);
        }
        self.open.push((name.into(), file));
        self.tags.clear();
        append_without_mob_tags(pointer.tags, &mut self.tags);
        Ok(())
    }

    /// `pointer` is the one that was fetched last.
    pub(crate) fn filled<'a>(&'a self, pointer: Cell<'a>) -> Option<Cell<'a>> {
        Some(Cell { value: self.open.last()?.1.current()?.value, tags: &self.tags, ..pointer })
    }
}

/// Pointers come in order, and mostly the file's next cell is the one.
fn move_to(file: &mut FileCells, pointer: &Cell) -> Result<()> {
    let order = |file: &FileCells| file.current().map(|cell| cell.cmp_key(pointer));
    if order(file) == Some(Ordering::Less) {
        file.advance()?;
    }
    if file.current().is_none_or(|cell| cell.row != pointer.row) || order(file) == Some(Ordering::Greater) {
        file.seek_row(pointer.row)?;
        file.advance()?;
    }
    while order(file) == Some(Ordering::Less) {
        file.advance()?;
    }
    Ok(())
}

/// A clone's pointers name the table that wrote the file.
fn file_of(pointer: &Cell, name: &[u8], homes: &Homes) -> Result<StoreFile> {
    if homes.root.is_none() {
        return Err(unfit(pointer, "it lies in HBase's mobdir, outside the table's directory")
            .help("take a snapshot of the table, and read that"));
    }
    let writer = mob_table_of(pointer.tags).and_then(|table| str::from_utf8(table).ok()?.parse().ok());
    let mut places = Vec::new();
    for table in writer.iter().filter(|writer| **writer != homes.table).chain([&homes.table]) {
        let found = homes.places_of_mob(table, pointer.family, name);
        places.extend(found.ok_or_else(|| unfit(pointer, "its pointer is damaged"))?);
    }
    Ok(StoreFile { places, half: None })
}

fn unfit(pointer: &Cell, why: &str) -> Error {
    let [row, family, qualifier] = [pointer.row, pointer.family, pointer.qualifier].map(KeyText);
    Error::new(ErrorKind::Format, format!("cannot read the MOB value of row {row}, column {family}:{qualifier}: {why}"))
}
