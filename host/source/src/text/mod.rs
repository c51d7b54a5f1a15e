//! What the text formats share.

mod cutter;
mod opening;

use std::sync::Arc;

pub(crate) use cutter::{Ahead, Cutter};
pub(crate) use opening::open_text;

use crate::decode::Undecoded;
use crate::projection::Projection;
use crate::records::{Preamble, Records};
use crate::spec::Charset;

pub(crate) const ENCODING_HELP: &str =
    "name the file's encoding in [input], such as encoding = \"gbk\" or \"windows-1252\"";

/// Whole records, decoded.
pub(crate) struct Text {
    pub(crate) first_line: u64,
    pub(crate) bytes: Vec<u8>,
    charset: Charset,
    undecoded: Option<Arc<Undecoded>>,
    preamble: Preamble,
}

impl Text {
    pub(crate) fn is_binary(&self) -> bool {
        self.charset == Charset::Binary
    }

    /// An empty batch, for records of this text.
    pub(crate) fn records(&self, projection: &Projection) -> Records {
        Records::new(projection.schema.clone(), self.preamble.clone(), self.undecoded.clone())
    }

    pub(crate) fn validity(&self) -> Validity {
        let all_valid = self.charset == Charset::Binary || simdutf8::basic::from_utf8(&self.bytes).is_ok();
        Validity { all_valid, charset: self.charset }
    }
}

/// Checks records one by one only if the text as a whole is invalid.
pub(crate) struct Validity {
    all_valid: bool,
    charset: Charset,
}

impl Validity {
    pub(crate) fn is_all_valid(&self) -> bool {
        self.all_valid
    }

    #[inline]
    pub(crate) fn fault(&self, record: &[u8]) -> Option<(String, &'static str)> {
        (!self.all_valid && simdutf8::basic::from_utf8(record).is_err()).then(|| self.describe())
    }

    pub(crate) fn describe(&self) -> (String, &'static str) {
        invalid_in(self.charset)
    }
}

pub(crate) fn invalid_in(charset: Charset) -> (String, &'static str) {
    let name = if let Charset::Text(encoding) = charset { encoding.name() } else { "UTF-8" };
    (format!("the record is not valid {name}"), ENCODING_HELP)
}

pub(crate) fn is_blank(line: &[u8]) -> bool {
    line.trim_ascii_start().is_empty()
}
