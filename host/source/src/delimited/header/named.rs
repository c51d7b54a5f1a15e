//! The first lines of a file whose fields the job names.

use hbulk_base::{ErrorKind, Result};

use super::{Head, Line};
use crate::delimited::Shape;

impl Head<'_> {
    pub(super) fn with_names(&self, names: &[String]) -> Result<Shape> {
        let fits = |lines: &[Line]| {
            lines.iter().any(|line| line.values.len() == names.len()) || self.padding(lines, names.len()) > 0
        };
        // Another separator counts only where the format's own fits no line at all.
        let (dialect, lines) = self.readings.iter().find(|(_, lines)| fits(lines)).unwrap_or(&self.readings[0]);
        let padding = self.padding(lines, names.len());
        let titles = if names.len() > 1 { lines.iter().take_while(|line| line.could_be_title()).count() } else { 0 };
        if let Some((header, order)) = lines.get(titles).and_then(|line| Some((line, order_in(line, names, padding)?)))
        {
            self.note_titles(&lines[..titles]);
            return Ok(Shape { padding, ..self.bind(dialect, order, Some(header))? });
        }
        // Excel's way to name the separator.
        let hint = lines
            .first()
            .filter(|line| self.text[line.start..line.end].strip_prefix(b"sep=") == Some(&dialect.separator));
        if hint.is_none() && self.input.spec.skip_lines.is_none() {
            self.check_for_title(&lines[..titles], &lines[titles..], names.len() + padding)?;
        }
        Ok(Shape {
            padding,
            header: hint.map_or(0..0, |line| line.start..line.next),
            ..self.bind(dialect, names.to_vec(), None)?
        })
    }

    /// A program writes no title, and pads no line. It may have been told to write a header.
    pub(super) fn as_written(&self, names: &[String]) -> Result<Shape> {
        let (dialect, lines) = &self.readings[0];
        match lines.first().and_then(|line| Some((line, order_in(line, names, 0)?))) {
            Some((header, order)) => self.bind(dialect, order, Some(header)),
            None => self.bind(dialect, names.to_vec(), None),
        }
    }

    /// How many empty fields most lines have past the named ones, where no line has just those.
    fn padding(&self, lines: &[Line], named: usize) -> usize {
        let excess =
            |line: &Line| line.values.get(named..).filter(|rest| rest.iter().all(Vec::is_empty)).map(<[_]>::len);
        let least = lines.iter().filter_map(excess).min().unwrap_or(0);
        let alike = lines.iter().filter(|line| excess(line) == Some(least)).count();
        if alike > 1 && 2 * alike > lines.len() && self.input.spec.min_fields.is_none() { least } else { 0 }
    }

    /// A title that a spreadsheet has padded with separators would pass as a record of empty values.
    fn check_for_title(&self, sparse: &[Line], rest: &[Line], width: usize) -> Result<()> {
        let (Some(title), Some(data)) = (sparse.first(), rest.first()) else { return Ok(()) };
        let starts_with_words = |line: &Line| line.values.first().is_some_and(|value| value.contains(&b' '));
        let is_set_apart = sparse[sparse.len() - 1].next < data.start
            || (starts_with_words(title) && !rest.iter().any(starts_with_words));
        if width > 2 && title.values.len() == width && is_set_apart && !rest.iter().any(Line::could_be_title) {
            let lines_above = self.line_of(data.start) - 1;
            return Err((self.error_at(title.start, "this looks like a title, but it could be a record"))
                .help(format!(
                    "to leave it out, set skip_lines = {lines_above} in [input]; if it is a record, set skip_lines = 0"
                ))
                .with_kind(ErrorKind::Job));
        }
        Ok(())
    }
}

/// The job's names in the order of `line`, if it is a header that repeats them.
fn order_in(line: &Line, names: &[String], padding: usize) -> Option<Vec<String>> {
    let mut unused: std::collections::HashMap<_, _> = names.iter().map(|name| (name.to_lowercase(), name)).collect();
    let spelt = line.values.get(..names.len()).filter(|_| line.values.len() <= names.len() + padding)?;
    spelt.iter().map(|value| unused.remove(&String::from_utf8_lossy(value).to_lowercase()).cloned()).collect()
}
