//! Writes a job file that fits some input.

mod survey;

use std::io::Read;
use std::path::Path;

use hbulk_expr::quote_name;
use survey::{EveryField, Survey};

use crate::error::counted;
use crate::input::{self, Input, InputFile, Sniffed, sniff};
use crate::job::{Format, InputSpec, toml_string};
use crate::storage::Storage;
use crate::{Error, Job, Monitor, Overrides, Result};

/// What the caller knows better than the input can tell.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Hints {
    pub format: Option<String>,
    pub encoding: Option<String>,
    pub table: Option<String>,
}

pub(crate) fn suggest_job(path: &str, hints: &Hints, storage: &Storage) -> Result<String> {
    let location = storage.locate_input(path)?;
    if location.is_stdin() {
        return Err(Error::job("init reads its input more than once").help("save a sample to a file, and name that"));
    }
    // Paths are relative to the job file, which may be saved anywhere.
    let absolute = location.local_path().and_then(|path| std::path::absolute(path).ok());
    let path = absolute.map_or(path.into(), |path| path.to_string_lossy().into_owned());
    let mut input = format!("paths = [{}]\n", toml_string(&path));
    input.extend(hints.encoding.iter().map(|encoding| format!("encoding = {}\n", toml_string(encoding))));

    let format = hints.format.as_deref().unwrap_or(if hints.encoding.is_some() { "lines" } else { "parquet" });
    let spec = parse(&format!("{input}format = {}", toml_string(format)))?;
    let mut files = input::list(&spec, storage)?;
    let first = files.iter().position(|file| file.entry.len > 0).unwrap_or(0);
    input += &describe_format(&mut files[first], spec.format.filter(|_| hints.format.is_some()), &spec)?;

    let spec = parse(&input)?;
    let survey = Survey::of(&spec, &input::list(&spec, storage)?)?;
    if survey.has_null_marks && matches!(spec.format, Some(Format::Csv | Format::Tsv)) {
        input += "null = '\\N'\n";
    }
    let table = hints.table.clone().unwrap_or_else(|| table_name(location.name()));
    let text = format!(
        "{HEADING}\n[input]\n{input}\n[table]\nname = {}\n{TABLE}\n{}",
        toml_string(&table),
        map_section(&survey, files.len())
    );
    Job::parse(&text, Path::new("the suggested job"), &Overrides::default()).map(|_| text)
}

const HEADING: &str = "# Try it with `hbulk preview THIS_FILE`, and load it with `hbulk import THIS_FILE`.\n";
const TABLE: &str = "\
# These apply only if the table does not exist yet.
splits = \"auto\"   # or \"hex:16\" for hashed keys, or a list of start keys
families.d = { compression = \"gz\" }   # also: encoding = \"fast_diff\", bloom = \"row\", versions = 3
";

fn parse(input_section: &str) -> Result<InputSpec> {
    let text = format!("[input]\n{input_section}\n[table]\nname = 't'\n[map]\nkey = '_line'\ncells.'d:*' = '*'");
    Ok(Job::parse(&text, Path::new("the suggested job"), &Overrides::default())?.input)
}

/// The lines of `[input]` that say how to read `file`.
fn describe_format(file: &mut InputFile, given: Option<Format>, spec: &InputSpec) -> Result<String> {
    let known = match given.or_else(|| Format::of_name(file.location.name())) {
        None => by_first_bytes(file)?,
        known => known,
    };
    let mut sniffed = None;
    if matches!(known, None | Some(Format::Csv | Format::Tsv)) {
        file.format = known.unwrap_or(Format::Csv);
        let (monitor, hive) =
            (Monitor::new(), InputSpec { separator: Some("\u{1}".into()), quote: Some(None), ..spec.clone() });
        let sniff_with = |spec| sniff(&Input::new(spec, 1 << 16, &EveryField, &monitor), file);
        sniffed = sniff_with(&hive)?.map_or_else(|| sniff_with(spec), |found| Ok(Some(found)))?;
    }
    let format = match sniffed.as_ref().map(|sniffed| &*sniffed.separator) {
        Some("\t") => known.unwrap_or(Format::Tsv),
        Some("\u{1}") => Format::Tsv,
        Some(_) => Format::Csv,
        None => known.unwrap_or(Format::Lines),
    };
    let details = match (format, sniffed) {
        (_, Some(sniffed)) => describe_columns(&sniffed),
        (Format::Lines, _) => "# Each line is one field, `line`. A pattern's named groups make more:\n\
            # pattern = '^(?<day>\\S+) (?<time>\\S+) (?<level>\\S+) (?<message>.*)'\n\
            # unmatched = \"append\"   # or \"skip\" or \"reject\"\n"
            .into(),
        _ => String::new(),
    };
    Ok(format!("format = \"{}\"\n{details}", format.name()))
}

fn by_first_bytes(file: &InputFile) -> Result<Option<Format>> {
    let (mut start, source) = (Vec::new(), file.location.open()?);
    let source = if let Some(codec) = file.codec { codec.decompress(source) } else { Ok(Box::new(source) as _) };
    file.location.attempt("read", source.and_then(|source| source.take(16).read_to_end(&mut start)))?;
    Ok(match start.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&start) {
        [b'P', b'A', b'R', b'1', ..] => Some(Format::Parquet),
        [b'O', b'R', b'C', next, ..] if !next.is_ascii_graphic() && *next != b' ' => Some(Format::Orc),
        [b'{', ..] => Some(Format::Jsonl),
        _ => None,
    })
}

fn describe_columns(Sniffed { separator, first_line, rows }: &Sniffed) -> String {
    let mut text = format!("separator = {}\n", toml_string(separator));
    if *first_line > 1 {
        text += &format!("skip_lines = {}   # what stands above the table\n", first_line - 1);
    }
    if separator != "\u{1}" && starts_with_header(rows) {
        return text + "# The first line names the fields. If it is data, name them here: fields = [\"id\", ...]\n";
    }
    let names: Vec<_> = (1..=rows[0].len()).map(|number| format!("\"c{number}\"")).collect();
    text + &format!(
        "# The first line seems to be data. Give the fields better names, or remove this if it is a header.\nfields = [{}]\n",
        names.join(", ")
    )
}

/// Names differ from each other and from their column's values, and are mostly words.
fn starts_with_header(rows: &[Vec<String>]) -> bool {
    let names: Vec<_> = rows[0].iter().enumerate().filter(|(_, name)| !name.is_empty()).collect();
    let is_word = |name: &str| {
        let digits = name.chars().filter(char::is_ascii_digit).count();
        name.chars().any(char::is_alphabetic)
            && !name.starts_with(|c: char| c.is_ascii_digit())
            && digits <= 4
            && !name.contains('@')
    };
    let is_repeated =
        |column: usize, name: &String| rows[1..].iter().any(|row| row != &rows[0] && row.get(column) == Some(name));
    names.iter().all(|&(column, name)| is_word(name) && !is_repeated(column, name))
}

fn table_name(file_name: &str) -> String {
    let stem = file_name.split('.').next().unwrap_or_default();
    let name: String = stem.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    Some(name.trim_matches('_')).filter(|name| !name.is_empty()).unwrap_or("imported").into()
}

fn map_section(survey: &Survey, files: usize) -> String {
    let seen =
        format!("{} {}", if survey.is_complete { "all" } else { "the first" }, counted(survey.records, "record"));
    let (why, key, rest) = match survey.key_field() {
        Some(name) => {
            (format!("This field differs in {seen}."), quote_name(name), format!("* EXCEPT ({})", quote_name(name)))
        }
        None => {
            let line = "lpad(cast(_line AS string), 12, '0')";
            let key = if files > 1 { format!("concat(_file, ':', {line})") } else { line.into() };
            (
                format!("No one field differs in {seen}, so this is the record's place. Join fields with concat_ws."),
                key,
                "*".into(),
            )
        }
    };
    // A record that gives no cell would be left out.
    let cells = if survey.always_has_two_values { &*rest } else { "*" };
    format!(
        "[map]\n# The row key, as a Spark SQL expression. {why}\nkey = {}\n\
        # where = \"status <> 'draft'\"\n\
        # duplicates = \"last\"   # by default, different values for one cell stop the run\n\n\
        [map.cells]\n# Each field under its own name. One column is written as \"d:total\" = \"to_bytes(cast(total AS double))\".\n\"d:*\" = {}\n",
        toml_string(&key),
        toml_string(cells)
    )
}
