//! `diff`: how two sources differ.

use std::fmt::{self, Display, Formatter};
use std::io::{self, Write};

use anyhow::Result;
use hbulk::api::CompareSources;
use hbulk::{Comparison, Diff, Difference, Engine, Inert, Printable, Tallies, Version};
use indicatif::HumanCount;

use crate::args::DiffArgs;
use crate::exit::Differ;
use crate::run::Run;
use crate::summary::Goal;

const MAX_SHOWN_BYTES: usize = 60;

pub fn diff(engine: &Engine, args: &DiffArgs) -> Result<()> {
    let diff = args.diff();
    let options = args.reading.options();
    let run = Run::new(engine, &args.reading.run, &options)?;
    let outcome = run.call(engine, Ok(CompareSources { diff: diff.clone(), options }))?;
    let has_stdout = run.has_stdout();
    let comparison = run.end(outcome, Goal::Diff)?;
    let printed = if has_stdout { Ok(()) } else { write!(io::stdout(), "{}", Text(&diff, &comparison)) };
    // A closed pipe must not hide a difference.
    if comparison.is_same() { Ok(printed?) } else { Err(Differ.into()) }
}

struct Text<'a>(&'a Diff, &'a Comparison);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Text(diff, Comparison { rows, cells, differences, .. }) = self;
        writeln!(f, "A  {}\nB  {}", Inert(&diff.first), Inert(&diff.second))?;
        writeln!(f, "{:5} {:>15} {:>15} {:>15} {:>15}", "", "same", "different", "only in A", "only in B")?;
        for (title, Tallies { same, different, only_in_first, only_in_second, .. }) in
            [("rows", rows), ("cells", cells)]
        {
            write!(f, "{title:5}")?;
            for count in [same, different, only_in_first, only_in_second] {
                write!(f, " {:>15}", HumanCount(*count).to_string())?;
            }
            writeln!(f)?;
        }
        for Difference { row, family, qualifier, first, second, .. } in differences {
            writeln!(f, "row {}, column {}:{}", Printable(row), Printable(family), Printable(qualifier))?;
            let shared = first
                .as_ref()
                .zip(second.as_ref())
                .map_or(0, |(a, b)| hbulk_wire::common_prefix_len(&a.value, &b.value));
            writeln!(f, "  A  {}\n  B  {}", Side(first, shared), Side(second, shared))?;
        }
        match cells.total() - cells.same - differences.len() as u64 {
            0 => Ok(()),
            more => writeln!(f, "and {} more", HumanCount(more)),
        }
    }
}

/// With how many bytes its value shares with the other's, so that a long one shows where it differs.
struct Side<'a>(&'a Option<Version>, usize);

impl Display for Side<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Some(Version { timestamp, value, value_bytes, .. }) = self.0 else { return f.write_str("missing") };
        let start = if self.1 < MAX_SHOWN_BYTES { 0 } else { self.1 - MAX_SHOWN_BYTES / 2 };
        let end = value.len().min(start + MAX_SHOWN_BYTES);
        let dots = |is_cut| if is_cut { "..." } else { "" };
        write!(
            f,
            "timestamp={timestamp}, value={}{}{}",
            dots(start > 0),
            Printable(&value[start..end]),
            dots(end < *value_bytes)
        )
    }
}
