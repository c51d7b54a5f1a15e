//! A batch for the mapper, with what is needed to say where each record came from.

use std::sync::Arc;

use arrow::array::RecordBatch;
use hbulk_base::{Error, ErrorKind, excerpt};
use hbulk_sandbox::Batch;
use hbulk_wire::batch::Span;

use crate::decode::Undecoded;
use crate::demand::Schema;
use crate::reading::Reading;
use crate::split::Split;

pub struct Records {
    pub schema: Arc<Schema>,
    pub batch: Batch,
    /// For each record of the batch, its first line and its own text within the batch's data.
    pub sources: Vec<(u64, Span)>,
    /// Records that never reach the mapper, in order.
    pub bad: Vec<BadRecord>,
    /// Lines that the job leaves out before mapping.
    pub skipped: u64,
    pub preamble: Preamble,
    /// How much of the batch's data is from the records, and not from their place.
    pub(crate) own_bytes: usize,
    /// The file's own bytes, if they differ from the text.
    pub(crate) undecoded: Option<Arc<Undecoded>>,
    /// For each record, its bytes in a file of rejects, if those are more than its text.
    pub(crate) framed: Vec<Span>,
    pub(crate) rows: Option<Rows>,
}

/// Where records that came as rows can be had whole.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Rows {
    /// With the number of the first, for input that cannot be read again.
    Kept(RecordBatch, u64),
    InFile(Arc<Reading>),
}

/// What a file of rejected records needs, for the job to read it as it read their source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Preamble {
    /// Both are in the source's encoding. `start` has the byte-order mark, the skipped lines and the header.
    Text { start: Arc<[u8]>, line_end: &'static [u8] },
    /// Rows are copied from the source by their number, unless the bad record has its own.
    Columnar,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BadRecord {
    pub line: u64,
    pub reason: String,
    pub help: Option<&'static str>,
    /// Decoded, and without the line end.
    pub text: Vec<u8>,
    /// As in the file, with the line end if there is one.
    pub exact: Vec<u8>,
    pub(crate) row: Option<Rows>,
}

impl BadRecord {
    pub fn error(&self, split: &Split) -> Error {
        let mut error = Error::new(ErrorKind::BadRecords, &self.reason).at_line(split, self.line);
        if !self.text.is_empty() {
            error = error.quote(excerpt(&self.text));
        }
        error.help_if(self.help)
    }
}

impl Records {
    pub(crate) fn new(schema: Arc<Schema>, preamble: Preamble, undecoded: Option<Arc<Undecoded>>) -> Records {
        let batch = Batch { count: 0, spans: Vec::new(), data: Vec::new() };
        Records {
            schema,
            batch,
            sources: Vec::new(),
            bad: Vec::new(),
            skipped: 0,
            preamble,
            own_bytes: 0,
            undecoded,
            framed: Vec::new(),
            rows: None,
        }
    }

    /// `source` takes in the line end. `values` are those of the fields that are read.
    #[inline(always)]
    pub(crate) fn push(&mut self, line: u64, source: Span, values: impl ExactSizeIterator<Item = Span>) {
        let start = self.batch.spans.len();
        self.batch.spans.resize(start + values.len() * Span::ENCODED_LEN, 0);
        for (place, value) in self.batch.spans[start..].as_chunks_mut().0.iter_mut().zip(values) {
            *place = value.to_bytes();
        }
        self.batch.count += 1;
        self.sources.push((line, source));
    }

    /// `source` takes in the line end.
    #[cold]
    pub(crate) fn reject(&mut self, line: u64, source: &[u8], reason: String, help: Option<&'static str>) {
        self.bad.push(self.bad_record(line, source, reason, help));
    }

    /// Rejects records that are in the batch already. They come by their indexes, which rise, and with the reasons.
    pub(crate) fn take_out(&mut self, bad: Vec<(usize, String)>) {
        if bad.is_empty() {
            return;
        }
        let (sources, spans) = (std::mem::take(&mut self.sources), std::mem::take(&mut self.batch.spans));
        let width = spans.len() / sources.len();
        let mut bad = bad.into_iter().peekable();
        for (index, (line, source)) in sources.into_iter().enumerate() {
            if let Some((_, reason)) = bad.next_if(|(next, _)| *next == index) {
                self.reject(line, b"", reason, None);
                continue;
            }
            self.batch.spans.extend_from_slice(&spans[index * width..][..width]);
            self.sources.push((line, source));
        }
        self.batch.count = self.sources.len() as u32;
    }

    #[cold]
    pub(crate) fn reject_framed(&mut self, line: u64, text: &[u8], framed: &[u8], reason: String, help: &'static str) {
        self.bad.push(BadRecord { exact: framed.into(), ..self.bad_record(line, text, reason, Some(help)) });
    }

    /// The same for the same records, whatever their file is called.
    pub fn digest(&self) -> u64 {
        twox_hash::XxHash64::oneshot(0, &self.batch.data[..self.own_bytes])
    }

    /// A record of the batch that the mapper rejected.
    pub fn rejected(&self, index: u32, reason: String) -> BadRecord {
        let mut bad = self.bad_record(self.sources[index as usize].0, self.source(index), reason, None);
        if let Some(framed) = self.framed.get(index as usize) {
            bad.exact = framed.get(&self.batch.data).unwrap_or_default().into();
        }
        bad
    }

    /// A record of the batch as text, without its line end. Columnar input has none.
    pub fn text(&self, index: u32) -> &[u8] {
        without_line_end(self.source(index))
    }

    fn source(&self, index: u32) -> &[u8] {
        self.sources[index as usize].1.get(&self.batch.data).unwrap_or_default()
    }

    fn bad_record(&self, line: u64, source: &[u8], reason: String, help: Option<&'static str>) -> BadRecord {
        let exact = self.undecoded.as_ref().map_or(source, |undecoded| undecoded.lines_of(line, source));
        let row = self.rows.as_ref().map(|rows| match rows {
            Rows::Kept(rows, first) => Rows::Kept(rows.slice((line - first) as usize, 1), line),
            in_file => in_file.clone(),
        });
        BadRecord { line, row, reason, help, text: without_line_end(source).into(), exact: exact.into() }
    }
}

fn without_line_end(text: &[u8]) -> &[u8] {
    let text = text.strip_suffix(b"\n").unwrap_or(text);
    text.strip_suffix(b"\r").unwrap_or(text)
}
