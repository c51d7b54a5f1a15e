//! The rules for a job's values, however it was made.

use std::collections::HashSet;
use std::time::Duration;

use hbulk_base::{Result, STACK_BYTES};
use hbulk_hfile::Printable;
use hbulk_sandbox::Limits;
use hbulk_source::{InputSpec, Quote, Record};
use hbulk_table::{Family, Versions, check_family_name};
use hbulk_wire::MAX_KEY_LEN;

use super::{PhoenixColumns, Splits, TableSpec};
use crate::document::Spans;

/// A batch and its run must fit a 32-bit guest several times over.
const LARGEST_RECORD: usize = 256 << 20;
/// A guest's addresses have 32 bits.
const GUEST_BYTES: usize = 4 << 30;
/// Each worker has an instance of each one's mapper.
pub(crate) const MAX_OUTPUTS: usize = 32;
const LONGEST_CALL: Duration = Duration::from_secs(86_400);

pub(super) fn input(spec: &InputSpec, spans: &Spans) -> Result<()> {
    if let Some(names) = &spec.fields {
        fields(names, spans)?;
    }
    if spec.min_fields == Some(0) {
        return Err(spans.error("input.min_fields", "expected a number from 1"));
    }
    let quote = if let Quote::Mark(mark) = spec.quote { Some(mark) } else { None };
    for (path, mark) in [("input.quote", quote), ("input.escape", spec.escape)] {
        if mark.is_some_and(|mark| !mark.is_ascii_punctuation()) {
            return Err(spans.error(path, EXPECTED_MARK));
        }
    }
    if let Some(separator) = &spec.separator {
        if separator.is_empty() || separator.contains(['\r', '\n']) {
            return Err(spans.error("input.separator", "a separator cannot be empty or hold a line end"));
        }
        if separator.bytes().any(|byte| Some(byte) == quote || Some(byte) == spec.escape) {
            return Err(spans.error("input.separator", "the separator holds the quote or the escape character"));
        }
    }
    spec.selection.check().map_err(|error| spans.locate("input", error))?;
    if spec.record != Some(Record::Cell) && spec.selection.versions.is_some_and(|versions| versions != Versions::NEWEST)
    {
        let error = spans.error("input.versions", "a row has room for one version of each column");
        return Err(error.help("for more, set record = \"cell\""));
    }
    spec.compile_pattern().map_err(|error| spans.locate("input.pattern", error))?;
    size("input.max_record_size", spec.max_record_size, LARGEST_RECORD, spans)
}

pub(super) const EXPECTED_MARK: &str = "expected one ASCII punctuation character, or \"\" for none";
pub(super) const EXPECTED_NAMES: &str = "expected a list of names, such as [\"id\", \"price\"]";

fn fields(names: &[String], spans: &Spans) -> Result<()> {
    if names.is_empty() {
        return Err(spans.error("input.fields", EXPECTED_NAMES));
    }
    let mut seen = HashSet::new();
    for (index, name) in names.iter().enumerate() {
        let wrong = |what: &str| Err(spans.error(&format!("input.fields[{index}]"), what));
        if name.trim().is_empty() {
            return wrong("a field needs a name");
        }
        if !seen.insert(name.to_lowercase()) {
            return wrong(&format!("two fields are named `{name}`"));
        }
    }
    Ok(())
}

pub(super) fn count_of_outputs(count: usize, spans: &Spans) -> Result<()> {
    if (1..=MAX_OUTPUTS).contains(&count) {
        return Ok(());
    }
    Err(spans.error("output", format!("expected 1 to {MAX_OUTPUTS} outputs, found {count}")))
}

pub(super) fn table(spec: &TableSpec, spans: &Spans) -> Result<()> {
    let mut seen = HashSet::new();
    for Family { name, .. } in &spec.families {
        let wrong = |what: &str| spans.error(&Spans::key(&format!("table.families.{name}")), what);
        check_family_name(name).map_err(wrong)?;
        if !seen.insert(name) {
            return Err(wrong("the family is listed twice"));
        }
    }
    match &spec.splits {
        Splits::At(keys) => split_keys(keys, spans)?,
        Splits::Regions(count) if !(1..=Splits::MAX_SAMPLED_REGIONS).contains(count) => {
            return Err(spans.error("table.splits", format!("expected 1 to {} regions", Splits::MAX_SAMPLED_REGIONS)));
        }
        _ => {}
    }
    size("table.max_cell_size", spec.max_cell_size, LARGEST_RECORD, spans)
}

pub(super) fn phoenix(table: &TableSpec, map: &PhoenixColumns, spans: &Spans) -> Result<()> {
    let stray = [("splits", table.splits != Splits::Auto), ("families", !table.families.is_empty())];
    if let Some((key, _)) = stray.into_iter().find(|(_, is_set)| *is_set) {
        let error = spans.error(&format!("table.{key}"), "this is for a new table, and only Phoenix creates its own");
        return Err(error.help("remove it"));
    }
    if map.spelling.array_separator.as_deref() == Some("") {
        return Err(spans.error("map.array_separator", "a separator cannot be empty"));
    }
    let is_wrong =
        |(name, value): &(String, String)| name == PhoenixColumns::OTHERS && !PhoenixColumns::leaves_out(value);
    if map.columns.iter().any(is_wrong) {
        let error = spans.error("map.columns.*", "expected \"DEFAULT\", which leaves the other columns out");
        return Err(error.help("without this line, each takes the field of its own name"));
    }
    Ok(())
}

fn split_keys(keys: &[Vec<u8>], spans: &Spans) -> Result<()> {
    let mut seen = HashSet::new();
    for (index, key) in keys.iter().enumerate() {
        let wrong = |what: String| Err(spans.error(&format!("table.splits[{index}]"), what));
        if !(1..=MAX_KEY_LEN).contains(&key.len()) {
            return wrong(format!("a split key has 1 to {MAX_KEY_LEN} bytes"));
        }
        if !seen.insert(key) {
            return wrong(format!("the split key {} is listed twice", Printable(key)));
        }
    }
    Ok(())
}

pub(super) fn limits(limits: &Limits, spans: &Spans) -> Result<()> {
    if !(Duration::from_secs(1)..=LONGEST_CALL).contains(&limits.time) {
        return Err(spans.error("map.limits.time", format!("expected a number from 1 to {}", LONGEST_CALL.as_secs())));
    }
    size("map.limits.memory", limits.memory_bytes, GUEST_BYTES, spans)?;
    size("map.limits.stack", limits.stack_bytes, STACK_BYTES / 2, spans)?;
    size("map.limits.output", limits.output_bytes, GUEST_BYTES, spans)?;
    size("map.limits.log", limits.log_bytes, GUEST_BYTES, spans)?;
    size("map.limits.module", limits.module_bytes, 1 << 30, spans)
}

fn size(path: &str, bytes: usize, max: usize, spans: &Spans) -> Result<()> {
    if (1..=max).contains(&bytes) {
        return Ok(());
    }
    Err(spans.error(path, format!("expected a size such as \"64MiB\", up to {}", bytesize::ByteSize(max as u64))))
}
