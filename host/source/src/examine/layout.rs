//! How delimited text is laid out: its separator, what stands above the table, and its header.

use hbulk_base::{Error, Result, Setting};
use hbulk_split::Dialect;

use super::Known;
use super::header::{Verdict, judge, stands_above_numbers};
use super::rows::{Row, first_rows};
use super::sample::Sample;
use super::separator::{self, usual_width};
use super::writer::{is_own_csv, with_writer};
use crate::dialect::TextDialect;
use crate::format::Format;
use crate::spec::InputSpec;
use crate::split::empty_input;

/// Completes `spec`, and says whether the text has a header.
pub(super) fn work_out(spec: &mut InputSpec, known: &Known, sample: &Sample) -> Result<bool> {
    let separator = match (spec.field_separator(), spec.format) {
        (Some(given), _) => given.to_owned(),
        (None, named) => match (separator::find(spec, known, sample)?, named) {
            (Some(found), _) => found.into(),
            (None, Some(Format::Tsv)) => "\t".into(),
            (None, Some(_)) => ",".into(),
            (None, None) => {
                spec.format = Some(Format::Lines);
                return Ok(false);
            }
        },
    };
    *spec = with_writer(spec, &separator, known, sample)?;
    let format = spec.format.unwrap_or(Format::Csv);
    spec.trim |= spec.dialect.is_none() && is_spaced(sample, spec.grammar(&separator, format));
    let grammar = spec.grammar(&separator, format);
    let files: Vec<Vec<Row>> = sample.files.iter().map(|file| first_rows(file, &grammar)).collect();
    if spec.dialect.is_some_and(|dialect| dialect.separator() == separator) {
        spec.separator = None;
    }
    let Some(rows) = files.iter().find(|rows| !rows.is_empty()) else { return Err(empty_input(&sample.files[0].path)) };

    let is_hives = spec.dialect == Some(TextDialect::Hive);
    let titles = if spec.skip_lines.is_some() || spec.dialect.is_some() { 0 } else { count_titles(rows, known)? };
    let table = &rows[titles..];
    if titles > 0 {
        spec.skip_lines = u32::try_from(table[0].line - 1).ok();
    }
    let tops: Vec<Option<&Row>> = files.iter().filter(|rows| !rows.is_empty()).map(|rows| rows.get(titles)).collect();
    let is_like_first = |top: &Option<&Row>| top.is_some_and(|top| shares_names(top, &table[0]));
    let has_header = match known.header {
        Some(told) => told,
        None if is_own_csv(sample) && judge(table) != Verdict::Record => true,
        None => find_header(table, tops.len() > 1 && tops.iter().all(is_like_first), is_hives)?,
    };
    if let Some(other) = files.iter().filter(|_| titles > 0).zip(&tops).find(|(_, top)| !is_like_first(top)) {
        return Err(other.0[0]
            .doubt("this file starts in another way than the first")
            .help("name one kind with a glob"));
    }

    if !has_header {
        let mut width = if is_hives { widest(&files) } else { usual_width(table).0 };
        let ends_with_separator = |row: &Row| row.text.trim_ascii_end().ends_with(separator.as_bytes());
        if spec.dialect.is_none()
            && spec.null.is_none()
            && table.len() > 1
            && files.iter().flatten().all(ends_with_separator)
        {
            width = width.saturating_sub(1);
        }
        spec.fields = Some((1..=width.max(1)).map(|number| format!("c{number}")).collect());
        // Else the reader would ask again about a first record that has one value.
        if table[0].filled() <= 1 && width > 2 && spec.dialect.is_none() {
            spec.skip_lines.get_or_insert(0);
        }
    } else if !tops.iter().all(is_like_first) {
        // With the names in the job, a file that lacks the header loses no record.
        let name = |(index, name): (usize, &String)| if name.is_empty() { format!("_c{index}") } else { name.clone() };
        spec.fields = Some(table[0].values.iter().enumerate().map(name).collect());
    }
    Ok(has_header)
}

/// As in `1, Ann, Oslo`.
fn is_spaced(sample: &Sample, grammar: Dialect) -> bool {
    let rows = first_rows(&sample.files[0], &Dialect { trim: true, ..grammar });
    let spaced: Vec<bool> = rows.iter().filter_map(|row| row.is_spaced).collect();
    spaced.len() > 1 && !spaced.contains(&false)
}

fn widest(files: &[Vec<Row>]) -> usize {
    files.iter().map(|rows| usual_width(rows).0).max().unwrap_or(0)
}

/// All values of one row are in the other, in any order and letter case.
fn shares_names(one: &Row, other: &Row) -> bool {
    let names = |row: &Row| -> std::collections::HashSet<String> {
        row.values.iter().filter(|value| !value.is_empty()).map(|value| value.to_lowercase()).collect()
    };
    let (one, other) = (names(one), names(other));
    one.is_subset(&other) || other.is_subset(&one)
}

/// The rows above the table. Only a header proves that they are no records.
fn count_titles(rows: &[Row], known: &Known) -> Result<usize> {
    let (width, _) = usual_width(rows);
    let is_in_table = |row: &Row| row.values.len() == width && (row.filled() > 1 || width == 1);
    let Some(count @ 1..) = rows.iter().position(is_in_table) else { return Ok(0) };
    let (above, table) = rows.split_at(count);
    let is_hint = |row: &Row| row.values.first().is_some_and(|value| value == "sep=");
    let are_titles = above.iter().all(|row| row.filled() <= 1 && !row.values.is_empty());
    let has_header = known.header.unwrap_or_else(|| judge(table) == Verdict::Header);
    if above.iter().all(is_hint) || (are_titles && has_header) {
        return Ok(count);
    }
    // Such as `1,,` above `2,Bo,Oslo`.
    if above.iter().all(|row| row.values.len() == width) && judge(rows) == Verdict::Record && hold_only_digits(above) {
        return Ok(0);
    }
    Err(above[0]
        .doubt(&format!("this is not like the lines below, which have {width} fields: it could be a title or a record"))
        .advise("to leave out what stands above the table, pass {}", Setting::SkipLines.to(table[0].line - 1))
        .advise("if it belongs to the table, pass {}", Setting::SkipLines.to(0)))
}

fn hold_only_digits(rows: &[Row]) -> bool {
    rows.iter().flat_map(|row| &row.values).all(|value| value.chars().all(|c| c.is_ascii_digit()))
}

/// `is_shared` if several files start with the same names.
fn find_header(table: &[Row], is_shared: bool, is_hives: bool) -> Result<bool> {
    let verdict = judge(table);
    if verdict != Verdict::Record
        && table.len() > 2
        && table[1].values != table[0].values
        && stands_above_numbers(&table[1..])
    {
        return Err(table[1]
            .doubt("this line and the one above could both be a header")
            .advise("if this one has the names, pass {}", Setting::SkipLines.to(table[1].line - 1))
            .advise("to leave out both, and name the fields in the job, pass {}", Setting::SkipLines.to(table[1].line))
            .advise("if this one is a record, pass {}", Setting::Header.to("yes")));
    }
    match verdict {
        Verdict::Record => Ok(false),
        // Hive writes no header.
        Verdict::Unsure if is_hives && !is_shared => Ok(false),
        Verdict::Header if is_hives && !is_shared => Err(ask(&table[0])),
        Verdict::Header => Ok(true),
        Verdict::Unsure if is_shared => Ok(true),
        Verdict::Unsure => Err(ask(&table[0])),
    }
}

fn ask(first: &Row) -> Error {
    first
        .doubt("the first line could be a header or a record")
        .advise("if it names the fields, pass {}", Setting::Header.to("yes"))
        .advise("if it is a record, pass {}", Setting::Header.to("no"))
}
