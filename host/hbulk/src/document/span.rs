//! Where a value was written.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use hbulk_base::{Error, Place, Setting};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Text {
    source: TextSource,
    body: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum TextSource {
    File(String),
    /// It has no line numbers.
    Other(Place),
}

/// A stretch of a file, or of the setting that overrode it.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    text: Arc<Text>,
    range: Range<usize>,
}

impl Span {
    fn whole(source: TextSource, body: &str) -> Span {
        Span { text: Arc::new(Text { source, body: body.into() }), range: 0..body.len() }
    }

    pub(crate) fn of_file(name: &str, body: &str) -> Span {
        Span::whole(TextSource::File(name.into()), body)
    }

    pub(crate) fn of_setting(setting: Setting, value: &str) -> Span {
        Span::whole(TextSource::Other(Place::Setting(setting)), value)
    }

    pub(super) fn at(&self, range: Range<usize>) -> Span {
        Span { text: self.text.clone(), range }
    }

    /// Narrows to `part` of the string `value` that is written here. One written with escapes stays whole.
    fn within(&self, value: &str, part: Range<usize>) -> Span {
        match self.text.body.get(self.range.clone()).and_then(|written| written.find(value)) {
            Some(at) => self.at(self.range.start + at + part.start..self.range.start + at + part.end),
            None => self.clone(),
        }
    }

    pub(crate) fn error(&self, what: impl fmt::Display) -> Error {
        self.locate(Error::job(what))
    }

    /// Gives `error` this place, and quotes it.
    pub(crate) fn locate(&self, error: Error) -> Error {
        let Text { source, body } = &*self.text;
        let (before, after) = body.split_at(body.floor_char_boundary(self.range.start));
        let lead = before.rsplit('\n').next().unwrap_or_default().replace('\t', " ");
        let rest = after.lines().next().unwrap_or_default().replace('\t', " ");
        let width = rest[..rest.floor_char_boundary(self.range.len())].chars().count().max(1);
        let error = match source {
            TextSource::File(name) => error.at_line(name, before.matches('\n').count() as u64 + 1),
            TextSource::Other(place) => error.at(place.clone()),
        };
        error.quote(format!("{lead}{rest}")).quote(format!("{}{}", " ".repeat(lead.chars().count()), "^".repeat(width)))
    }
}

/// Where each value of a document was written, by its path, such as `input.fields[2]`.
///
/// With these beside them, the values can be plain data. One that was written nowhere is named by its path.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Spans {
    texts: Vec<Text>,
    /// Each with the index of its text.
    ranges: BTreeMap<String, (usize, Range<usize>)>,
    /// What comes before each path in the whole document.
    prefix: String,
    /// Those that `texts` are copies of, while spans are added.
    #[serde(skip)]
    originals: Vec<Arc<Text>>,
}

impl Spans {
    /// The path at which a key itself is found, and not its value.
    pub(crate) fn key(path: &str) -> String {
        format!("{path} (the name)")
    }

    /// For a part of a document, whose paths all start with `prefix` there.
    pub(crate) fn below(prefix: String) -> Spans {
        Spans { prefix, ..Spans::default() }
    }

    fn place(&self, path: &str) -> Place {
        Place::Key(format!("{}{path}", self.prefix))
    }

    pub(crate) fn add(&mut self, path: String, span: &Span) {
        let first = self.texts.len() - self.originals.len();
        let known = self.originals.iter().position(|text| Arc::ptr_eq(text, &span.text));
        let index = known.unwrap_or_else(|| {
            self.originals.push(span.text.clone());
            self.texts.push(Text::clone(&span.text));
            self.originals.len() - 1
        });
        self.ranges.insert(path, (first + index, span.range.clone()));
    }

    fn get(&self, path: &str) -> Option<Span> {
        let (index, range) = self.ranges.get(path)?;
        Some(Span { text: Arc::new(self.texts.get(*index)?.clone()), range: range.clone() })
    }

    pub(crate) fn error(&self, path: &str, what: impl fmt::Display) -> Error {
        self.locate(path, Error::job(what))
    }

    pub(crate) fn locate(&self, path: &str, error: Error) -> Error {
        match self.get(path) {
            Some(span) => span.locate(error),
            None => error.at(self.place(path)),
        }
    }

    /// Points to `part` of the string `value` that is at `path`.
    pub(crate) fn locate_within(&self, path: &str, value: &str, part: Range<usize>, error: Error) -> Error {
        let span = self.get(path).unwrap_or_else(|| Span::whole(TextSource::Other(self.place(path)), value));
        span.within(value, part).locate(error)
    }
}
