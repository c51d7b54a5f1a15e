//! Which program wrote delimited text, as far as its quotes, backslashes and file names tell.

use std::sync::LazyLock;

use hbulk_base::{Error, Result, Setting, excerpt};
use hbulk_split::{Dialect, Scanner, count_line_ends, line_at};
use regex::Regex;

use super::Known;
use super::sample::{Sample, Start};
use crate::dialect::TextDialect;
use crate::format::Format;
use crate::spec::{InputSpec, Quote};

const NULL: &str = r"\N";

static OWN_EXPORT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^part-[0-9]{5,}\.(txt|csv)(\.[a-z0-9]+)?$"));
static SPARKS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^part-[0-9]{5,}-.*c[0-9]{3}\.csv(\.[a-z0-9]+)?$"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("it is well-formed")
}

/// Whether hbulk exported it as CSV, which has a header.
pub(super) fn is_own_csv(sample: &Sample) -> bool {
    OWN_EXPORT.is_match(sample.name()) && sample.name().contains(".csv")
}

/// `spec` with the format, dialect, quote, escape and NULL for text that has this separator.
pub(super) fn with_writer(spec: &InputSpec, separator: &str, known: &Known, sample: &Sample) -> Result<InputSpec> {
    let is_hives = separator == TextDialect::Hive.separator();
    let mut spec = InputSpec { separator: Some(separator.into()), ..spec.clone() };
    spec.format = Some(match separator {
        "\t" => spec.format.unwrap_or(Format::Tsv),
        _ if is_hives => Format::Tsv,
        _ => Format::Csv,
    });
    if known.escapes == Some(true) {
        spec.escape = Some(b'\\');
    }
    if spec.dialect.is_some() {
        return Ok(spec);
    }
    let backslashes = Backslashes::of(sample, separator.as_bytes());
    match separator {
        _ if is_hives => as_hive(&mut spec, known, sample, &backslashes)?,
        _ if known.escapes.is_some() => {}
        "\t" if spec.format == Some(Format::Tsv) && !SPARKS.is_match(sample.name()) => {
            as_database(&mut spec, &backslashes)?;
        }
        _ => as_csv(&mut spec, sample, &backslashes)?,
    }
    if spec.dialect.is_none() && backslashes.nulls {
        spec.null.get_or_insert(NULL.into());
    }
    if spec.format == Some(Format::Tsv) && spec.quote == Quote::Usual && spec.dialect.is_none() && !backslashes.nulls {
        find_quoting(&mut spec, sample)?;
    }
    Ok(spec)
}

fn as_hive(spec: &mut InputSpec, known: &Known, sample: &Sample, backslashes: &Backslashes) -> Result<()> {
    spec.dialect = Some(TextDialect::Hive);
    // 0xEF starts a byte-order mark.
    let could_be_escapes = backslashes.are_all_before(b"\\\x01nr\xEF");
    if known.escapes.is_some() || !could_be_escapes {
        return Ok(());
    }
    if OWN_EXPORT.is_match(sample.name()) {
        spec.escape = Some(b'\\');
    } else if backslashes.is_any_before(b"\\\x01") {
        return Err(backslashes
            .doubt()
            .advise("if the table is ESCAPED BY '\\\\', pass {}", Setting::Escapes.to("yes")));
    }
    Ok(())
}

fn as_database(spec: &mut InputSpec, backslashes: &Backslashes) -> Result<()> {
    let separator = &spec.field_separator().unwrap_or("\t").as_bytes()[..1];
    let fits_mysql = backslashes.are_all_before(&[b"\\\n0", separator].concat());
    let fits_postgres = backslashes.are_all_before(&[b"\\tnrbfv.", separator].concat());
    let dialect = match (fits_mysql, fits_postgres) {
        (true, false) => TextDialect::Mysql,
        (true, true) if backslashes.lone_returns || backslashes.is_any_before(b"\t") => TextDialect::Mysql,
        (_, true) => TextDialect::Postgres,
        (false, false) => return Ok(()),
    };
    match backslashes.first {
        None if backslashes.nulls && backslashes.lone_returns => spec.dialect = Some(TextDialect::Mysql),
        None => {}
        // Hive and Sqoop write `\N` too, and leave `C:\new` as it is.
        Some(_) if backslashes.nulls && backslashes.is_any_before(b"\\\t\n") => spec.dialect = Some(dialect),
        Some(_) => {
            return Err(backslashes
                .doubt()
                .advise("if PostgreSQL wrote the file, pass {}", Setting::Dialect.to("postgres"))
                .advise("if MySQL or MariaDB did, pass {}", Setting::Dialect.to("mysql")));
        }
    }
    Ok(())
}

fn as_csv(spec: &mut InputSpec, sample: &Sample, backslashes: &Backslashes) -> Result<()> {
    let is_named_by_spark = SPARKS.is_match(sample.name());
    let is_named = is_named_by_spark || is_own_csv(sample);
    let plain = Quoting::of(spec, sample);
    let as_spark = || Quoting::of(&InputSpec { dialect: Some(TextDialect::Spark), ..spec.clone() }, sample);
    let has_escaped_quotes = backslashes.is_any_before(b"\"") && plain.faults > 0 && as_spark().faults == 0;
    let could_be_dump = backslashes.nulls && backslashes.first.is_some() && !is_named;
    if could_be_dump && plain.first.is_some() && backslashes.are_all_before(b"\\\"\n0") {
        spec.dialect = Some(TextDialect::Mysql);
        spec.quote = Quote::Mark(b'"');
    } else if has_escaped_quotes || (is_named_by_spark && !plain.doubled && plain.faults == 0) {
        spec.dialect = Some(TextDialect::Spark);
    } else if is_named || (plain.quoted_empty && plain.bare_empty) {
        // Its writer tells NULL from the empty string.
        spec.null = Some(String::new());
    } else if could_be_dump && plain.first.is_none() {
        as_database(spec, backslashes)?;
    }
    Ok(())
}

/// A spreadsheet quotes some fields of TSV, and a database none.
fn find_quoting(spec: &mut InputSpec, sample: &Sample) -> Result<()> {
    let quoted = InputSpec { quote: Quote::Mark(b'"'), ..spec.clone() };
    let Quoting { faults: 0, first: Some(first), doubled, needed, first_row_is_quoted, .. } =
        Quoting::of(&quoted, sample)
    else {
        return Ok(());
    };
    if !(doubled || needed || first_row_is_quoted) {
        return Err(first
            .doubt("the quotes around a field could be part of its value")
            .advise("if they are, pass {}", Setting::Quote.to(""))
            .advise("if they only enclose it, pass {}", Setting::Quote.to("\"")));
    }
    *spec = quoted;
    Ok(())
}

#[derive(Clone, Copy)]
struct Place<'a>(&'a Start, usize);

impl Place<'_> {
    fn doubt(self, message: &str) -> Error {
        let Place(file, at) = self;
        let start = memchr::memrchr2(b'\n', b'\r', &file.text[..at]).map_or(0, |end| end + 1);
        let line = &file.text[start..line_at(&file.text, start).0];
        Error::job(message)
            .at_line(&file.path, file.first_line + count_line_ends(&file.text[..start]))
            .quote(excerpt(line))
    }
}

struct Backslashes<'a> {
    /// A field is `\N`.
    nulls: bool,
    /// The first of any other, and which bytes follow those.
    first: Option<Place<'a>>,
    before: [bool; 256],
    /// Lines end with LF, and a CR stands within one.
    lone_returns: bool,
}

impl<'a> Backslashes<'a> {
    fn of(sample: &'a Sample, separator: &[u8]) -> Backslashes<'a> {
        let mut found = Backslashes { nulls: false, first: None, before: [false; 256], lone_returns: false };
        for file in &sample.files {
            let text = &file.text[..];
            let mut from = 0;
            while let Some(distance) = memchr::memchr(b'\\', &text[from..]) {
                let at = from + distance;
                from = text.len().min(at + 2);
                let starts_field = matches!(text[..at], [] | [.., b'\n' | b'\r']) || text[..at].ends_with(separator);
                let ends_field =
                    matches!(text[from..], [] | [b'\n' | b'\r', ..]) || text[from..].starts_with(separator);
                if starts_field && ends_field && text[at..].starts_with(NULL.as_bytes()) {
                    found.nulls = true;
                } else {
                    found.first.get_or_insert(Place(file, at));
                    found.before[usize::from(text.get(at + 1).copied().unwrap_or(b' '))] = true;
                }
            }
            let feeds = memchr::memchr_iter(b'\n', text).count() as u64;
            found.lone_returns |= feeds > 0 && count_line_ends(text) > feeds;
        }
        found
    }

    fn are_all_before(&self, bytes: &[u8]) -> bool {
        (0..=u8::MAX).all(|byte| !self.before[usize::from(byte)] || bytes.contains(&byte))
    }

    fn is_any_before(&self, bytes: &[u8]) -> bool {
        bytes.iter().any(|&byte| self.before[usize::from(byte)])
    }

    fn doubt(&self) -> Error {
        const MESSAGE: &str = "the backslashes could be escapes, or plain data";
        let error = self.first.map_or_else(|| Error::job(MESSAGE), |first| first.doubt(MESSAGE));
        error.advise("if they are plain data, pass {}", Setting::Escapes.to("no"))
    }
}

/// How quotes are used, when the text is read as a job says.
#[derive(Default)]
struct Quoting<'a> {
    /// Records that do not parse.
    faults: usize,
    first: Option<Place<'a>>,
    first_row_is_quoted: bool,
    doubled: bool,
    /// Around a separator, a comma or a line end.
    needed: bool,
    quoted_empty: bool,
    bare_empty: bool,
}

impl<'a> Quoting<'a> {
    fn of(spec: &InputSpec, sample: &'a Sample) -> Quoting<'a> {
        let grammar = spec.grammar(spec.field_separator().unwrap_or(","), Format::Csv);
        let mut found = Quoting::default();
        for file in sample.files.iter().filter(|file| memchr::memchr(b'"', &file.text).is_some()) {
            found.add(file, &grammar);
        }
        found
    }

    fn add(&mut self, file: &'a Start, grammar: &Dialect) {
        const MAX_COLUMNS: usize = 100_000;
        let mut scanner = Scanner::new(&file.text, grammar, MAX_COLUMNS);
        let mut start = 0;
        while start < file.text.len() {
            let record = scanner.record(start);
            if record.is_open && !file.is_whole {
                break;
            }
            self.faults += usize::from(record.fault.is_some());
            self.first_row_is_quoted |=
                start == 0 && record.count > 1 && scanner.fields.iter().all(|field| field.quoted);
            let is_blank = scanner.is_blank(&record);
            for field in scanner.fields.iter().filter(|_| !is_blank) {
                let value = &file.text[field.start as usize..field.end as usize];
                if field.quoted {
                    self.first.get_or_insert(Place(file, start));
                    self.doubled |= field.escaped;
                    self.needed |= value.iter().any(|byte| b"\t\n\r,".contains(byte));
                }
                self.quoted_empty |= value.is_empty() && field.quoted;
                self.bare_empty |= value.is_empty() && !field.quoted;
            }
            start = record.next;
        }
    }
}
