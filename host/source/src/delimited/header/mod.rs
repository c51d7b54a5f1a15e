//! Works out from a file's first lines what separates its fields, what they are called, and where the data starts.

mod named;

use std::collections::HashSet;

use hbulk_base::{Error, ErrorKind, Result, counted, excerpt};
use hbulk_expr::Field;
use hbulk_split::{Dialect, Scanner, Value, count_line_ends, line_at};

use super::Shape;
use crate::format::Format;
use crate::input::Input;
use crate::projection::Projection;
use crate::spec::{InputSpec, Quote};
use crate::split::Split;
use crate::text::{Ahead, ENCODING_HELP};

/// How far down a header is looked for, in lines that are not blank.
const MAX_LINES: usize = 20;
const MAX_COLUMNS: usize = 100_000;
/// With this much text in view, a line that is not in it is no header.
const ENOUGH_BYTES: usize = 1 << 20;

/// One of the first lines, as one dialect reads it.
struct Line {
    start: usize,
    end: usize,
    next: usize,
    /// With no spaces around them. Empty if the line does not parse.
    values: Vec<Vec<u8>>,
}

impl Line {
    /// A title fills one cell, though a spreadsheet pads it with separators.
    fn could_be_title(&self) -> bool {
        self.values.iter().filter(|value| !value.is_empty()).count() <= 1
    }

    /// As a TSV file has it that was saved with quotes.
    fn is_all_quoted(&self) -> bool {
        self.values.len() > 1 && self.values.iter().all(|value| matches!(value[..], [b'"', .., b'"']))
    }
}

pub(super) struct Head<'a> {
    input: &'a Input<'a>,
    split: &'a Split,
    text: &'a [u8],
    is_last: bool,
    first_line: u64,
    readings: Vec<(Dialect, Vec<Line>)>,
}

impl<'a> Head<'a> {
    /// `None` if more text is needed.
    pub(super) fn new(
        input: &'a Input,
        split: &'a Split,
        format: Format,
        Ahead { text, is_last, reach }: Ahead<'a>,
        first_line: u64,
    ) -> Option<Self> {
        let readings = candidates(input.spec, format).into_iter().map(|mut dialect| {
            let lines = first_lines(text, is_last, &dialect);
            if input.spec.quote == Quote::Usual
                && input.spec.dialect.is_none()
                && dialect.separator == b"\t"
                && lines.first().is_some_and(Line::is_all_quoted)
            {
                dialect.quote = Some(b'"');
                return (dialect.clone(), first_lines(text, is_last, &dialect));
            }
            (dialect, lines)
        });
        let readings: Vec<_> = readings.collect();
        let seen = readings[0].1.len();
        let is_exact = input.spec.dialect.is_some() && input.spec.fields.is_some();
        let enough = is_last
            || seen == MAX_LINES
            || ((seen > 0 || is_exact) && reach >= ENOUGH_BYTES.min(input.spec.max_record_size / 4));
        enough.then_some(Head { input, split, text, is_last, first_line, readings })
    }

    /// `None` if the file holds nothing.
    pub(super) fn shape(&self) -> Result<Option<Shape>> {
        let spec = self.input.spec;
        if let Some(names) = spec.fields.as_ref().filter(|_| spec.dialect.is_some()) {
            return self.as_written(names).map(Some);
        }
        if self.is_last && self.readings.iter().any(|(_, lines)| lines.is_empty()) {
            return Ok(None);
        }
        match &spec.fields {
            Some(names) => self.with_names(names).map(Some),
            None => self.with_header().map(Some),
        }
    }

    fn with_header(&self) -> Result<Shape> {
        let mut first_error = None;
        let titles =
            self.readings.iter().filter_map(|(_, lines)| lines.iter().position(|line| !line.could_be_title())).min();
        for index in titles.filter(|_| !self.input.demand.checks_names()).unwrap_or(0)..MAX_LINES {
            let mut choices: Vec<_> = self.readings.iter().filter(|(_, lines)| index < lines.len()).collect();
            choices.sort_by_key(|(_, lines)| std::cmp::Reverse(lines[index].values.len()));
            // The format's own separator goes first, wherever it splits the line.
            choices.sort_by_key(|(dialect, lines)| {
                dialect.separator != self.readings[0].0.separator || lines[index].values.len() < 2
            });
            for (dialect, lines) in choices {
                let above = &lines[..index];
                let header = &lines[index];
                let titles_only = above.iter().all(Line::could_be_title) && (index == 0 || !header.could_be_title());
                match self.names(header).and_then(|names| self.bind(dialect, names, Some(header))) {
                    Ok(shape) if titles_only => {
                        self.note_titles(above);
                        self.input.keep_spelling(&shape.projection.schema);
                        return Ok(shape);
                    }
                    Ok(_) => return Err(self.header_further_down(header)),
                    Err(error) if !matches!(error.kind(), ErrorKind::Job | ErrorKind::Input) => return Err(error),
                    // A title is no help in finding a misspelt name.
                    Err(error) if titles_only && first_error.as_ref().is_none_or(|(_, was_title)| *was_title) => {
                        if first_error.is_none() || !header.could_be_title() {
                            first_error = Some((error, header.could_be_title()));
                        }
                    }
                    Err(_) => {}
                }
            }
        }
        let error = first_error.map_or_else(|| self.error_at(0, "no header line was found"), |(error, _)| error);
        Err(error.help("if the file has no header line, name its fields with fields = [...] in [input]"))
    }

    fn names(&self, header: &Line) -> Result<Vec<String>> {
        let fault = |message: String| self.error_at(header.start, &message);
        if header.values.is_empty() {
            return Err(fault(format!("the header has an unpaired quote, or more than {MAX_COLUMNS} names")));
        }
        let mut seen = HashSet::new();
        let name = |value: &Vec<u8>| {
            let name =
                str::from_utf8(value).map_err(|_| fault("the header is not valid UTF-8".into()).help(ENCODING_HELP))?;
            if !name.is_empty() && !seen.insert(name.to_lowercase()) {
                return Err(
                    fault(format!("two columns are named `{name}`")).help("rename one, or set fields and skip_lines")
                );
            }
            Ok(self.input.spell(name))
        };
        header.values.iter().map(name).collect()
    }

    fn bind(&self, dialect: &Dialect, names: Vec<String>, header: Option<&Line>) -> Result<Shape> {
        let spec = self.input.spec;
        let unnamed: Vec<_> = names.iter().map(String::is_empty).collect();
        let field = |(index, name): (usize, String)| Field {
            name: if name.is_empty() { format!("_c{index}") } else { name },
            ty: spec.text_type(),
            starred: true,
        };
        Ok(Shape {
            dialect: dialect.clone(),
            min_fields: spec.min_fields.map_or(names.len(), |least| least.min(names.len())),
            header: header.map_or(0..0, |header| header.start..header.next),
            header_text: header.filter(|_| names.len() > 1).map(|header| self.text[header.start..header.end].into()),
            projection: Projection::new(self.input, self.split, names.into_iter().enumerate().map(field).collect())?,
            has_unnamed: unnamed.contains(&true),
            unnamed,
            padding: 0,
            is_exact: spec.dialect.is_some(),
        })
    }

    fn line_of(&self, start: usize) -> u64 {
        self.first_line + count_line_ends(&self.text[..start])
    }

    fn error_at(&self, start: usize, message: &str) -> Error {
        let line = &self.text[start..line_at(self.text, start).0];
        Error::new(ErrorKind::Input, message).at_line(self.split, self.line_of(start)).quote(excerpt(line))
    }

    fn header_further_down(&self, header: &Line) -> Error {
        (self.error_at(header.start, "this looks like the header, but the lines above it could be data"))
            .help(format!("to leave them out, add skip_lines = {} to [input]", self.line_of(header.start) - 1))
            .with_kind(ErrorKind::Job)
    }

    fn note_titles(&self, titles: &[Line]) {
        if !titles.is_empty() {
            self.input.note(format!(
                "{}: skipped {} above the header",
                self.split,
                counted(titles.len(), "title line")
            ));
        }
    }
}

/// The job's own, or one for each usual separator, with the format's first.
fn candidates(spec: &InputSpec, format: Format) -> Vec<Dialect> {
    let usual = if format == Format::Tsv { ["\t", ",", ";", "|"] } else { [",", ";", "\t", "|"] };
    match spec.field_separator() {
        Some(own) => vec![spec.grammar(own, format)],
        None => usual.map(|separator| spec.grammar(separator, format)).into(),
    }
}

fn first_lines(text: &[u8], is_last: bool, dialect: &Dialect) -> Vec<Line> {
    let dialect = Dialect { trim: true, null: None, ..dialect.clone() };
    let mut scanner = Scanner::new(text, &dialect, MAX_COLUMNS);
    let mut lines = Vec::new();
    let mut start = 0;
    while start < text.len() && lines.len() < MAX_LINES {
        let record = scanner.record(start);
        if record.is_open && !is_last {
            break;
        }
        if !scanner.is_blank(&record) {
            let value = |&field| {
                let mut unescaped = Vec::new();
                match dialect.value(text, field, &mut unescaped) {
                    Value::Verbatim(range) => text[range].trim_ascii().to_vec(),
                    Value::Unescaped(_) | Value::Null => unescaped.trim_ascii().to_vec(),
                }
            };
            let parses = record.fault.is_none() && record.count <= MAX_COLUMNS;
            let values = scanner.fields.iter().filter(|_| parses).map(value).collect();
            lines.push(Line { start, end: record.end, next: record.next, values });
        }
        start = record.next;
    }
    lines
}
