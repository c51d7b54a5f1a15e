//! `inspect`: what is in HFiles, and whether they are sound.

use std::fmt::{self, Display, Formatter};
use std::io::{self, Write};

use anyhow::{Result, bail};
use bytesize::ByteSize;
use hbulk::{BloomFacts, Engine, FileFacts, Inert, Inspection, Options, Statistics};
use indicatif::HumanCount;

use crate::args::InspectArgs;
use crate::chart::{RegionChart, short_key};
use crate::exit::say;
use crate::summary::counted;

pub fn inspect(engine: &Engine, args: &InspectArgs) -> Result<()> {
    let inspection = engine.inspect(&args.source, &Options::default())?;
    let printed = match args.json {
        true => writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&inspection)?),
        false => write!(io::stdout(), "{}", Text(&inspection)),
    };
    // A closed pipe must not hide a fault.
    match &inspection.faults[..] {
        [] => Ok(printed?),
        [only] => bail!("{only}"),
        faults => {
            faults.iter().for_each(|fault| say(Inert(fault)));
            bail!("{} of {} files are not sound", faults.len(), faults.len() + inspection.files.len())
        }
    }
}

struct Text<'a>(&'a Inspection);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Inspection { files, faults, total, regions, .. } = self.0;
        match (&files[..], regions) {
            ([], _) => return Ok(()),
            ([file], None) => line(f, "file", Inert(&file.path))?,
            _ => file_table(f, files)?,
        }
        contents(f, total)?;
        structure(f, files, total)?;
        largest(f, total)?;
        if let Some(regions) = regions {
            writeln!(f, "\n{}\n", RegionChart(regions))?;
        }
        let checksums =
            if files.iter().all(|file| file.has_checksums) { "checksums" } else { "checksums (where there are any)" };
        if faults.is_empty() {
            line(f, "sound", format!("{checksums}, order, index, Bloom filters, file info"))
        } else {
            Ok(())
        }
    }
}

fn line(f: &mut Formatter, title: &str, text: impl Display) -> fmt::Result {
    writeln!(f, "{title:14}{text}")
}

fn file_table(f: &mut Formatter, files: &[FileFacts]) -> fmt::Result {
    writeln!(f, "{:>10} {:>13} {:>6}  file", "size", "cells", "ratio")?;
    for FileFacts { path, statistics, .. } in files {
        let size = ByteSize(statistics.bytes).to_string();
        let cells = HumanCount(statistics.cells).to_string();
        writeln!(
            f,
            "{size:>10} {cells:>13} {:>6.2}  {}",
            ratio(statistics.cell_bytes, statistics.stored_bytes),
            Inert(path)
        )?;
    }
    writeln!(f)
}

fn contents(f: &mut Formatter, total: &Statistics) -> fmt::Result {
    let Some((oldest, newest)) = total.time_range else { return line(f, "cells", 0) };
    line(f, "families", distinct(total.families.iter().cloned()))?;
    line(f, "first row", short_key(&total.first_row))?;
    line(f, "last row", short_key(&total.last_row))?;
    line(
        f,
        "rows",
        format!("{}{}", HumanCount(total.rows), if total.families.len() > 1 { ", counted in each file" } else { "" }),
    )?;
    let by_type = total.cells_by_type.iter().map(|(name, count)| format!("{} {name}", HumanCount(*count)));
    let with_ttl = (total.cells_with_ttl > 0).then(|| format!("{} with a TTL", HumanCount(total.cells_with_ttl)));
    line(f, "cells", format!("{} ({})", HumanCount(total.cells), distinct(by_type.chain(with_ttl))))?;
    line(f, "time range", format!("{} to {}", instant(oldest), instant(newest)))
}

fn structure(f: &mut Formatter, files: &[FileFacts], total: &Statistics) -> fmt::Result {
    let of_each = |fact: fn(&FileFacts) -> String| distinct(files.iter().map(fact));
    let codec = |file: &FileFacts| match &file.zstd_framing {
        Some(framing) => format!("{} in {framing} framing", file.compression),
        None => file.compression.clone(),
    };
    line(f, "size", format!("{} for {} of cells", ByteSize(total.bytes), ByteSize(total.cell_bytes)))?;
    line(
        f,
        "encoding",
        format!("{}, ratio {:.2}", of_each(|file| file.encoding.clone()), ratio(total.cell_bytes, total.encoded_bytes)),
    )?;
    line(f, "codec", format!("{}, ratio {:.2}", of_each(codec), ratio(total.encoded_bytes, total.stored_bytes)))?;
    let levels = of_each(|file| counted(file.index_levels.into(), "level"));
    line(f, "index", format!("{levels} over {}", counted(total.data_blocks, "data block")))?;
    line(f, "Bloom filter", blooms(files.iter().filter_map(|file| file.bloom.as_ref())))?;
    if files.iter().any(|file| file.delete_family_bloom.is_some()) {
        line(f, "  of deletes", blooms(files.iter().filter_map(|file| file.delete_family_bloom.as_ref())))?;
    }
    line(f, "version", of_each(|file| format!("{}.{}", file.version.0, file.version.1)))
}

fn blooms<'a>(filters: impl Iterator<Item = &'a BloomFacts> + Clone) -> String {
    let kind = |bloom: &BloomFacts| {
        bloom.prefix_length.map_or(bloom.kind.clone(), |len| format!("{} of {len} bytes", bloom.kind))
    };
    let (keys, bytes) = filters
        .clone()
        .fold((0_u64, 0_u64), |sum, bloom| (sum.0.saturating_add(bloom.keys), sum.1.saturating_add(bloom.bytes)));
    match distinct(filters.map(kind)) {
        kinds if kinds.is_empty() => "none".into(),
        kinds => format!("{kinds}, {} in {}", counted(keys, "key"), ByteSize(bytes)),
    }
}

fn largest(f: &mut Formatter, total: &Statistics) -> fmt::Result {
    let titles = |first| [first].into_iter().chain(std::iter::repeat(""));
    for (title, row) in titles("largest rows").zip(&total.largest_rows) {
        line(f, title, format!("{}: {} in {}", short_key(&row.row), ByteSize(row.bytes), counted(row.cells, "cell")))?;
    }
    for (title, cell) in titles("largest cells").zip(&total.largest_cells) {
        line(f, title, format!("{} {}: {}", short_key(&cell.row), short_key(&cell.column), ByteSize(cell.bytes)))?;
    }
    Ok(())
}

fn distinct(items: impl Iterator<Item = String>) -> String {
    let mut seen = std::collections::HashSet::new();
    items.filter(|item| seen.insert(item.clone())).collect::<Vec<_>>().join(", ")
}

fn ratio(before: u64, after: u64) -> f64 {
    if after == 0 { 1.0 } else { before as f64 / after as f64 }
}

/// A timestamp is any number, and is a time only by custom.
fn instant(milliseconds: i64) -> String {
    jiff::Timestamp::from_millisecond(milliseconds)
        .map_or(milliseconds.to_string(), |time| format!("{milliseconds} ({time})"))
}
