//! Keys and values as records: a value is the field `line`, or is cut into the job's `fields`. A key is `_key`.

use std::io;
use std::ops::Range;

use encoding_rs::UTF_8;
use hbulk_base::Result;
use hbulk_expr::Field;
use hbulk_wire::batch::Span;
use memchr::memmem::Finder;

use super::layout::{Header, damaged};
use super::writable::Writable;
use crate::demand::MAX_BATCH_VALUES;
use crate::dialect::TextDialect;
use crate::input::Input;
use crate::projection::Projection;
use crate::records::{Preamble, Records};
use crate::spec::{Charset, InputSpec};
use crate::split::Split;
use crate::stored::unreadable;
use crate::text::invalid_in;

const MAX_RECORDS: usize = 1 << 16;
/// The two lengths before a plain record.
const FRAME_BYTES: usize = 8;

pub(super) struct Shape<'a> {
    pub(super) input: &'a Input<'a>,
    pub(super) split: &'a Split,
    /// The job's, with its dialect's NULL.
    tidying: InputSpec,
    projection: Projection,
    preamble: Preamble,
    /// `None` unless it is read.
    key: Option<Writable>,
    value: Writable,
    separator: Option<Finder<'a>>,
    /// Of a value.
    field_count: usize,
}

impl<'a> Shape<'a> {
    pub(super) fn new(input: &'a Input, split: &'a Split, header: &Header) -> Result<Shape<'a>> {
        let spec = input.spec;
        let value = Writable::named(&header.value_class).filter(|value| !value.is_number()).ok_or_else(|| {
            unreadable(split, format!("its values are of the class {}, and not text", header.value_class))
                .help("have a program that knows the class write them as text, Parquet or Avro")
        })?;
        let key = Writable::named(&header.key_class);
        let names = spec.fields.clone().unwrap_or_else(|| vec!["line".into()]);
        let field_count = names.len();
        let mut fields: Vec<_> =
            names.into_iter().map(|name| Field { name, ty: spec.text_type(), starred: true }).collect();
        fields.extend(key.map(|key| Field { name: "_key".into(), ty: key.key_type(spec.text_type()), starred: false }));
        let projection = Projection::new(input, split, fields)?;
        let separator = spec.field_separator().unwrap_or(TextDialect::Hive.separator());
        let null = spec.null.clone().or(spec.dialect.map(|dialect| dialect.null().into()));
        Ok(Shape {
            input,
            split,
            tidying: InputSpec { trim: spec.trim, null, ..InputSpec::default() },
            preamble: Preamble::Text { start: header.plain().into(), line_end: b"" },
            key: key.filter(|_| projection.own_reads.contains(&(field_count as u32))),
            projection,
            value,
            separator: spec.fields.is_some().then(|| Finder::new(separator)),
            field_count,
        })
    }
}

/// A batch in the making. Its data has each record as a plain file would, so that rejects are a SequenceFile too.
pub(super) struct Filling<'a> {
    shape: &'a Shape<'a>,
    records: Records,
    data: Vec<u8>,
    /// Of one record.
    spans: Vec<Span>,
}

type Fault = (String, &'static str);

impl<'a> Filling<'a> {
    pub(super) fn new(shape: &'a Shape) -> Filling<'a> {
        let records = Records::new(shape.projection.schema.clone(), shape.preamble.clone(), None);
        Filling { shape, records, data: Vec::new(), spans: Vec::new() }
    }

    pub(super) fn is_full(&self) -> bool {
        let count = self.records.sources.len() + self.records.bad.len();
        let most = MAX_RECORDS.min(MAX_BATCH_VALUES / self.shape.projection.width().max(1));
        self.data.len() >= self.shape.input.batch_bytes || count >= most
    }

    pub(super) fn finish(self) -> Records {
        self.shape.projection.complete(self.records, self.data)
    }

    /// `read` appends a key and a value, and says where the value starts.
    pub(super) fn add(&mut self, number: u64, read: impl FnOnce(&mut Vec<u8>) -> io::Result<usize>) -> io::Result<()> {
        let start = self.data.len();
        let key_start = start + FRAME_BYTES;
        self.data.resize(key_start, 0);
        let value_start = read(&mut self.data)?;
        let end = self.data.len();
        self.data[start..][..4].copy_from_slice(&((end - key_start) as u32).to_be_bytes());
        self.data[start + 4..][..4].copy_from_slice(&((value_start - key_start) as u32).to_be_bytes());

        let value = self.shape.value.content(&self.data, value_start..end).ok_or_else(damaged)?;
        let key = self.shape.key.map(|key| key.content(&self.data, key_start..value_start).ok_or_else(damaged));
        match self.find_fields(key.transpose()?, value.clone()) {
            Ok(text) => {
                let values = self.shape.projection.own_reads.iter().map(|&read| self.spans[read as usize]);
                self.records.push(number, Span::between(text.start, text.end), values);
                self.records.framed.push(Span::between(start, end));
            }
            Err((reason, help)) => {
                self.records.reject_framed(number, &self.data[value], &self.data[start..end], reason, help);
            }
        }
        Ok(())
    }

    /// Fills `spans`, and gives the value's text.
    fn find_fields(&mut self, key: Option<Range<usize>>, value: Range<usize>) -> Result<Range<usize>, Fault> {
        let Shape { input, tidying, separator, field_count, .. } = self.shape;
        let text = self.decoded(value)?;
        let ends = separator.iter().flat_map(|separator| separator.find_iter(&self.data[text.clone()]));
        let separator_len = separator.as_ref().map_or(0, |separator| separator.needle().len());
        let mut start = text.start;
        let mut found = 0;
        self.spans.clear();
        for end in ends.map(|end| text.start + end).chain([text.end]) {
            if found < *field_count {
                let kept = tidying.tidied(&self.data, start..end);
                self.spans.push(kept.map_or(Span::NULL, |kept| Span::between(kept.start, kept.end)));
            }
            found += 1;
            start = end + separator_len;
        }
        if found > *field_count || found < input.spec.min_fields.unwrap_or(usize::MAX).min(*field_count) {
            let help = "check the separator in [input]; if last fields may be left out, set min_fields";
            return Err((format!("expected {field_count} fields, found {found}"), help));
        }
        self.spans.resize(*field_count, Span::NULL);
        if let Some((writable, content)) = self.shape.key.zip(key) {
            let key = self.key_value(writable, content)?;
            self.spans.push(Span::between(key.start, key.end));
        }
        Ok(text)
    }

    fn key_value(&mut self, writable: Writable, content: Range<usize>) -> Result<Range<usize>, Fault> {
        match writable {
            Writable::Text => self.decoded(content),
            Writable::Bytes => Ok(content),
            Writable::Long | Writable::Int => {
                let start = self.data.len();
                self.data.extend_from_within(content);
                self.data[start..].reverse();
                Ok(start..self.data.len())
            }
        }
    }

    /// Where these bytes are as UTF-8.
    fn decoded(&mut self, bytes: Range<usize>) -> Result<Range<usize>, Fault> {
        let charset = self.shape.input.spec.encoding;
        let Charset::Text(encoding) = charset else { return Ok(bytes) };
        let text = encoding.decode_without_bom_handling_and_without_replacement(&self.data[bytes.clone()]);
        let text = text.ok_or_else(|| invalid_in(charset))?;
        if encoding == UTF_8 {
            return Ok(bytes);
        }
        let text = text.into_owned();
        self.data.extend_from_slice(text.as_bytes());
        Ok(self.data.len() - text.len()..self.data.len())
    }
}
