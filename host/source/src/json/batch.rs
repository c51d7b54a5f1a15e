//! Gathers lines of JSON into one batch, whose fields are known only at its end.

use std::borrow::Cow;
use std::collections::HashMap;

use hbulk_base::{Result, lock};
use hbulk_expr::{Field, Path, Step, Type, members};
use hbulk_split::{JsonOutline, Line};
use hbulk_wire::batch::Span;

use super::value::{Object, is_alike, is_same, repeated};
use crate::demand::{MAX_BATCH_VALUES, Spreading};
use crate::input::Input;
use crate::projection::{Projection, is_added, spelt_in_path};
use crate::records::Records;
use crate::split::Split;
use crate::text::{Text, Validity, is_blank};

/// Keys count as sparse if a span for every record and key is this many times the values that there are.
const SPARSE_RATIO: usize = 8;
/// Fewer spans than these cost less than another batch, however many are NULL.
const FEW_SPANS: usize = 1 << 15;
/// Each field is planned for, again for every set of them.
const MAX_UNSPREAD_KEYS: usize = 1024;
const LAYOUT_HELP: &str = "JSON Lines has one whole object on each line; `jq -c '.[]'` makes that of an array";

/// A key that some record of the batch has.
struct Key<'a> {
    name: Cow<'a, str>,
    /// The paths that start with it, and whether they spell it alike.
    paths: Vec<(usize, bool)>,
    /// The value that a partition folder gives it.
    from_folder: Option<&'a Option<String>>,
    /// The last line that had it, and its member there.
    last: (u64, usize),
    is_used: bool,
}

struct Parsed {
    line: u64,
    source: Span,
    /// Where its values end in `Splitter::values`.
    values_end: usize,
}

pub(super) struct Splitter<'a> {
    input: &'a Input<'a>,
    split: &'a Split,
    text: &'a Text,
    /// The part of the text that the batch covers.
    start: usize,
    end: usize,
    paths: Vec<&'a Path>,
    seen_paths: Vec<bool>,
    /// The places within items that no item has had so far, each with the index of the path that is exploded.
    unseen_in_items: Vec<(usize, &'a Path)>,
    /// For each path, the keys of the first item that it has had.
    item_keys: Vec<Option<Vec<String>>>,
    takes_all: bool,
    /// For each path, the value of a record that lacks it, from a folder.
    defaults: Vec<Option<&'a Option<String>>>,
    keys: Vec<Key<'a>>,
    key_ids: HashMap<Cow<'a, str>, usize>,
    /// Records mostly list their keys as the one before did.
    last_ids: Vec<usize>,
    /// Scratch for one record: its values, and the one that each path's first step leads to.
    outline: JsonOutline,
    roots: Vec<Option<usize>>,
    parsed: Vec<Parsed>,
    /// Each has a slot: a path's index, or a key's after those. Unescaped text lies past the end of the chunk.
    values: Vec<(usize, Span)>,
    unescaped: Vec<u8>,
    bad: Vec<(Line, String, Option<&'static str>)>,
}

impl<'a> Splitter<'a> {
    pub(super) fn new(input: &'a Input, split: &'a Split, text: &'a Text, start: usize) -> Splitter<'a> {
        let paths: Vec<_> = input.demand.paths().iter().filter(|path| !is_added(&path.name, split)).collect();
        let in_items = |(index, path): (usize, &&'a Path)| path.within_items.iter().map(move |inner| (index, inner));
        Splitter {
            unseen_in_items: paths.iter().enumerate().flat_map(in_items).collect(),
            item_keys: vec![None; paths.len()],
            defaults: paths.iter().map(|path| spelt_in_path(&path.name, split)).collect(),
            input,
            split,
            text,
            start,
            end: start,
            seen_paths: vec![false; paths.len()],
            takes_all: input.demand.takes_all(),
            roots: vec![None; paths.len()],
            paths,
            keys: Vec::new(),
            key_ids: HashMap::new(),
            last_ids: Vec::new(),
            outline: JsonOutline::default(),
            parsed: Vec::new(),
            values: Vec::new(),
            unescaped: Vec::new(),
            bad: Vec::new(),
        }
    }

    pub(super) fn is_full(&self) -> bool {
        if self.takes_all && self.input.demand.spreading() == Spreading::Never {
            return self.is_sparse() || self.parsed.len() * (self.paths.len() + self.keys.len()) > MAX_BATCH_VALUES;
        }
        self.parsed.len() * self.paths.len() > MAX_BATCH_VALUES
    }

    fn is_sparse(&self) -> bool {
        self.parsed.len() * self.keys.len() > FEW_SPANS.max(SPARSE_RATIO * self.values.len())
    }

    fn spreads(&self) -> bool {
        match self.input.demand.spreading() {
            Spreading::Never => false,
            Spreading::IfSparse => self.keys.len() > MAX_UNSPREAD_KEYS || self.is_sparse(),
            Spreading::Always => true,
        }
    }

    pub(super) fn add(&mut self, line: Line, validity: &Validity) {
        let bytes = &self.text.bytes[line.start..line.end];
        self.end = line.next;
        if is_blank(bytes) {
            return;
        }
        let Ok(record) = simdutf8::basic::from_utf8(bytes) else {
            let (reason, help) = validity.describe();
            return self.bad.push((line, reason, Some(help)));
        };
        let mut outline = std::mem::take(&mut self.outline);
        let object = Object::read(record, &self.text.bytes[line.start..], &mut outline);
        match object.and_then(|object| self.add_values(line.number, object)) {
            Ok(()) => {
                let source = Span::between(line.start - self.start, line.next - self.start);
                self.parsed.push(Parsed { line: line.number, source, values_end: self.values.len() });
            }
            Err(reason) => {
                self.values.truncate(self.parsed.last().map_or(0, |last| last.values_end));
                let is_other_layout =
                    record.trim_start().starts_with('[') || record.trim() == "{" || record.trim_end().ends_with("},");
                self.bad.push((line, reason, is_other_layout.then_some(LAYOUT_HELP)));
            }
        }
        self.outline = outline;
    }

    #[inline(never)]
    fn add_values(&mut self, line: u64, object: Object<'_, 'a>) -> Result<(), String> {
        self.roots.fill(None);
        for (position, member) in object.members().enumerate() {
            let name = &object.key(member)?;
            let id = self.id_of(position, name);
            let key = &mut self.keys[id];
            match std::mem::replace(&mut key.last, (line, member)) {
                (last_line, _) if last_line != line => {}
                (_, last) if object.json(last) == object.json(member) => continue,
                _ => return Err(repeated(name)),
            }
            for &(path, is_exact) in &key.paths {
                self.roots[path] = self.roots[path].filter(|_| !is_exact).or(Some(member));
            }
            match key.from_folder {
                Some(expected) if object.text(member)?.as_deref() != expected.as_deref() => {
                    return Err(format!("the key `{name}` has another value than the file's folder gives it"));
                }
                None if self.takes_all => {
                    key.is_used = true;
                    self.add_value(self.paths.len() + id, object.text(member)?);
                }
                _ => {}
            }
        }
        for index in 0..self.paths.len() {
            let Some(root) = self.roots[index] else {
                if let Some(value) = self.defaults[index] {
                    self.seen_paths[index] = true;
                    let span = value.as_ref().map_or(Span::NULL, |text| self.keep(text));
                    self.values.push((index, span));
                }
                continue;
            };
            if let Some(value) = object.reach(root, &self.paths[index].steps[1..])? {
                self.seen_paths[index] = true;
                self.add_value(index, object.text(value)?);
                if !self.unseen_in_items.is_empty() {
                    self.look_into_items(index, object, value);
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn look_into_items(&mut self, path: usize, object: Object, list: usize) {
        for item in object.items(list).filter(|&item| object.json(item) != "null") {
            self.item_keys[path].get_or_insert_with(|| object.keys(item));
            let lacks = |inner: &Path| object.reach(item, &inner.steps) == Ok(None);
            self.unseen_in_items.retain(|&(of, inner)| of != path || lacks(inner));
        }
    }

    #[inline(always)]
    fn add_value(&mut self, slot: usize, value: Option<Cow<str>>) {
        let span = match value {
            None => Span::NULL,
            Some(Cow::Borrowed(text)) => {
                let start = text.as_ptr().addr() - self.text.bytes.as_ptr().addr();
                Span::between(start, start + text.len())
            }
            Some(Cow::Owned(text)) => self.keep(&text),
        };
        self.values.push((slot, span));
    }

    /// For a value that the text does not have as it stands.
    fn keep(&mut self, value: &str) -> Span {
        let start = self.text.bytes.len() + self.unescaped.len();
        self.unescaped.extend_from_slice(value.as_bytes());
        Span::between(start, start + value.len())
    }

    #[inline(always)]
    #[allow(clippy::ptr_arg, reason = "a clone keeps borrowing from the text")]
    fn id_of(&mut self, position: usize, name: &Cow<'a, str>) -> usize {
        match self.last_ids.get(position) {
            Some(&id) if is_same(&self.keys[id].name, name) => id,
            _ => self.look_up(position, name.clone()),
        }
    }

    #[inline(never)]
    fn look_up(&mut self, position: usize, name: Cow<'a, str>) -> usize {
        let id = *self.key_ids.entry(name.clone()).or_insert(self.keys.len());
        if id == self.keys.len() {
            let is_alike = |other: &str| is_alike(other, &name);
            let starts = |(index, path): (usize, &&Path)| match &path.steps[0] {
                Step::Key(root) if is_alike(root) => Some((index, *root == name)),
                _ => None,
            };
            let paths = self.paths.iter().enumerate().filter_map(starts).collect();
            let from_folder =
                self.split.partitions.found.iter().find(|(folder, _)| is_alike(folder)).map(|(_, value)| value);
            self.keys.push(Key { name, paths, from_folder, last: (0, 0), is_used: false });
        }
        match self.last_ids.get_mut(position) {
            Some(last) => *last = id,
            None => self.last_ids.push(id),
        }
        id
    }

    pub(super) fn finish(self) -> Result<Records> {
        let Splitter { input, split, text, start, end, paths, keys, parsed, .. } = &self;
        self.tell_of_sightings();
        let spreads = self.spreads();
        let spread_slot = paths.len() + keys.len();
        let (slots, fields): (Vec<_>, _) = self.fields(spreads.then_some(spread_slot)).into_iter().unzip();
        let projection = Projection::new(input, split, fields)?;
        let reads: Vec<_> = projection.own_reads.iter().map(|&read| slots[read as usize]).collect();

        let mut records = text.records(&projection);
        // The batch's data is its own part of the text, then what was unescaped, and then what was spread.
        let mut data = [&text.bytes[*start..*end], &self.unescaped].concat();
        let mut by_slot = vec![Span::NULL; spread_slot + 1];
        let mut spread = Vec::new();
        let mut values_start = 0;
        for &Parsed { line, source, values_end } in parsed {
            let values = &self.values[values_start..values_end];
            values_start = values_end;
            for &(slot, span) in values {
                by_slot[slot] = self.within_batch(span);
                if spreads && let Some(id) = slot.checked_sub(paths.len()) {
                    members::push(&mut spread, keys[id].name.as_bytes(), by_slot[slot].get(&data));
                }
            }
            by_slot[spread_slot] = Span::between(data.len(), data.len() + spread.len());
            data.append(&mut spread);
            records.push(line, source, reads.iter().map(|&slot| by_slot[slot]));
            values.iter().for_each(|&(slot, _)| by_slot[slot] = Span::NULL);
        }
        for (line, reason, help) in &self.bad {
            records.reject(line.number, &text.bytes[line.start..line.next], reason.clone(), *help);
        }
        Ok(projection.complete(records, data))
    }

    fn tell_of_sightings(&self) {
        let mut sightings = lock(&self.input.sightings);
        sightings.add_records(self.parsed.len() as u64, self.keys.iter().map(|key| &*key.name));
        for (path, is_seen) in self.paths.iter().zip(&self.seen_paths) {
            sightings.look_for(&path.name);
            if *is_seen {
                sightings.find(&path.name);
            }
        }
        // Where there was no item, nothing speaks against a name.
        for (path, keys) in self.paths.iter().zip(&self.item_keys) {
            let Some(keys) = keys.as_ref().filter(|_| !path.within_items.is_empty()) else { continue };
            let names: Vec<_> = keys.iter().map(|key| format!("{}[*].{key}", path.name)).collect();
            sightings.add_records(0, names.iter().map(String::as_str));
            for inner in &path.within_items {
                sightings.look_for(&inner.name);
                if self.unseen_in_items.iter().all(|(_, unseen)| unseen.name != inner.name) {
                    sightings.find(&inner.name);
                }
            }
        }
    }

    /// Each with its slot: the paths, and then the keys, one by one or all in `spread_slot`.
    fn fields(&self, spread_slot: Option<usize>) -> Vec<(usize, Field)> {
        let field = |name: &str, ty, starred| Field { name: name.into(), ty, starred };
        let mut fields: Vec<_> =
            self.paths.iter().map(|path| field(&path.name, Type::Text, false)).enumerate().collect();
        if let Some(slot) = spread_slot {
            fields.push((slot, field("*", Type::Members, true)));
            return fields;
        }
        let mut used: Vec<_> = self.keys.iter().enumerate().filter(|(_, key)| key.is_used).collect();
        used.sort_by_key(|(_, key)| &key.name);
        fields.extend(used.into_iter().map(|(id, key)| (self.paths.len() + id, field(&key.name, Type::Text, true))));
        fields
    }

    #[inline]
    fn within_batch(&self, span: Span) -> Span {
        let text_len = self.text.bytes.len();
        let left_out = match span.start as usize {
            _ if span == Span::NULL => 0,
            start if start >= text_len => text_len - (self.end - self.start),
            _ => self.start,
        };
        Span { start: span.start - left_out as u32, ..span }
    }
}
