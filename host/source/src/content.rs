//! Tells from its first bytes what a file holds, so that nothing but text is ever read as text.

use std::fmt::Display;
use std::io;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};
use hbulk_base::{Error, ErrorKind, Result};
use hbulk_fs::{Entry, Location};

use crate::compression::{Codec, LZ4_FRAME, SNAPPY_FRAME};
use crate::format::Format;
use crate::spec::Charset;

/// [`Content::of`] looks at no more than these.
pub(crate) const HEAD_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Text,
    /// With no byte-order mark, and the name of its encoding.
    Utf16(&'static str),
    /// In a format that says so itself.
    Records(Format),
    Compressed(Codec),
    /// What it is, and what to do with it.
    Other(&'static str, &'static str),
}

const UNPACK: &str = "unpack it first";
const SAVE_AS_CSV: &str = "save its table as CSV";
const LEAVE_OUT: &str = "leave it out of the job's paths";
const RC_FILE: Content = Content::Other("Hive's RCFile", "have Hive copy the table to one that is STORED AS ORC");
const UTF_32: Content = Content::Other("text in UTF-32", "convert it with iconv -f utf-32 -t utf-8");
const UNKNOWN: Content = Content::Other(
    "binary data of an unknown kind",
    "if it is compressed or encrypted, unpack it first; else leave it out of the job's paths",
);
const HFILE: Content = Content::Other("an HFile", "hbulk loads and scans a directory of these as it is, with no job");

/// No text starts with these.
const SIGNATURES: [(&[u8], Content); 23] = [
    (b"\x1F\x8B\x08", Content::Compressed(Codec::Gzip)),
    (b"\x28\xB5\x2F\xFD", Content::Compressed(Codec::Zstd)),
    (b"\xFD7zXZ\0", Content::Compressed(Codec::Xz)),
    (LZ4_FRAME, Content::Compressed(Codec::Lz4)),
    (SNAPPY_FRAME, Content::Compressed(Codec::Snappy)),
    (b"PAR1\x15", Content::Records(Format::Parquet)),
    (b"SEQ\x06", Content::Records(Format::Sequence)),
    (b"RCF\x01\0", RC_FILE),
    (b"RCF\x01\x01", RC_FILE),
    (b"\x89LZO\0", Content::Other("compressed with LZO", "unpack it first, with lzop -d")),
    (b"\x1F\x9D", Content::Other("packed with compress (.Z)", UNPACK)),
    (b"\x5D\0\0\x80\0\xFF", Content::Other("compressed with LZMA", UNPACK)),
    (b"PK\x03\x04", Content::Other("a ZIP archive or an Excel workbook", "unpack it first, or save the sheet as CSV")),
    (b"7z\xBC\xAF\x27\x1C", Content::Other("a 7-Zip archive", UNPACK)),
    (b"Rar!\x1A\x07", Content::Other("a RAR archive", UNPACK)),
    (b"\xD0\xCF\x11\xE0", Content::Other("an Excel or other Office file", SAVE_AS_CSV)),
    (b"SQLite format 3\0", Content::Other("an SQLite database", SAVE_AS_CSV)),
    (b"PGDMP\x01", Content::Other("an archive of pg_dump", "restore it, and write the table out with COPY TO")),
    (
        b"ARROW1\0\0",
        Content::Other("an Arrow IPC (Feather) file", "save it as Parquet, or pass it from Python as data"),
    ),
    (b"%PDF-1.", Content::Other("a PDF document", LEAVE_OUT)),
    (b"\x89PNG", Content::Other("a PNG image", LEAVE_OUT)),
    (b"\xFF\xFE\0\0", UTF_32),
    (b"\0\0\xFE\xFF", UTF_32),
];

/// Text could start with these, so they count only where other bytes follow.
const WORDS: [(&[u8], Content); 7] = [
    (b"PAR1", Content::Records(Format::Parquet)),
    (b"PARE", Content::Other("encrypted Parquet", "have a reader with its keys write a plain copy")),
    (b"ORC", Content::Records(Format::Orc)),
    (b"Obj\x01", Content::Records(Format::Avro)),
    (b"BZh", Content::Compressed(Codec::Bzip2)),
    (b"DATABLK", HFILE),
    (b"\xFF\xD8\xFF", Content::Other("a JPEG image", LEAVE_OUT)),
];

impl Content {
    /// `charset` is that of the job. Where that lets any bytes pass, only a signature counts.
    pub(crate) fn of(start: &[u8], charset: Charset) -> Content {
        let head = &start[..start.len().min(HEAD_BYTES)];
        if let Some(content) = by_signature(head) {
            return content;
        }
        let is_wide = [UTF_16LE, UTF_16BE].map(Charset::Text).contains(&charset) || has_utf16_mark(head);
        if is_wide || charset == Charset::Binary || has_no_controls(head) {
            return Content::Text;
        }
        match utf16_name(head) {
            Some(name) => Content::Utf16(name),
            None if starts_with_block(head) => Content::Compressed(Codec::Lz4),
            None if is_noise(head) => UNKNOWN,
            None => Content::Text,
        }
    }

    /// Whether no codec can have written this.
    pub(crate) fn is_surely_text(start: &[u8]) -> bool {
        let head = &start[..start.len().min(HEAD_BYTES)];
        (has_no_controls(head) || has_utf16_mark(head)) && Content::of(head, Charset::Text(UTF_8)) == Content::Text
    }

    pub(crate) fn is_unknown(self) -> bool {
        self == UNKNOWN
    }

    /// For a file that was to be read as something else.
    pub(crate) fn refusal(self, file: &impl Display) -> Error {
        self.described(file).help(match self {
            Content::Text => "set format in [input] to csv, tsv, jsonl or lines, or leave the file out".into(),
            Content::Utf16(name) => format!("set encoding = \"{name}\" in [input]"),
            Content::Records(format) => format!("set format = \"{}\" in [input]", format.name()),
            Content::Compressed(codec) => {
                format!(
                    "set compression = \"{}\" in [input], or end its name with .{}",
                    codec.name(),
                    codec.extension()
                )
            }
            Content::Other(_, help) => help.into(),
        })
    }

    pub(crate) fn described(self, file: &impl Display) -> Error {
        let what = match self {
            Content::Text => "text".into(),
            Content::Utf16(_) => "text in UTF-16".into(),
            Content::Records(Format::Parquet) => "a Parquet file".into(),
            Content::Records(Format::Orc) => "an ORC file".into(),
            Content::Records(Format::Avro) => "an Avro file".into(),
            Content::Records(_) => "a SequenceFile".into(),
            Content::Compressed(codec) => format!("compressed with {}", codec.name()),
            Content::Other(what, _) => what.into(),
        };
        Error::new(ErrorKind::Input, format!("{file} is {what}"))
    }
}

pub(crate) fn first_bytes(file: &Location, entry: &Entry) -> Result<Vec<u8>> {
    let read = file.open_whole(entry)?.read_range(0, entry.len.min(HEAD_BYTES as u64) as usize);
    Ok(file.attempt("read", read)?.into())
}

fn by_signature(head: &[u8]) -> Option<Content> {
    let among = |table: &[(&[u8], Content)]| table.iter().find(|(start, _)| head.starts_with(start)).map(|row| row.1);
    let holds = |part: &[u8]| memchr::memmem::find(head, part).is_some();
    if head.starts_with(b"SEQ") && holds(b"RCFile$KeyBuffer") {
        return Some(RC_FILE);
    }
    if matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) && head[..100].contains(&0) {
        return Some(Content::Other("a tar archive", UNPACK));
    }
    if head.starts_with(b"BZh") && head.get(4..10) == Some(b"1AY&SY") {
        return Some(Content::Compressed(Codec::Bzip2));
    }
    if let Some(content) = among(&SIGNATURES) {
        return Some(content);
    }
    if starts_with_zlib(head) {
        return Some(Content::Compressed(Codec::Deflate));
    }
    if starts_with_snappy(head) {
        return Some(Content::Compressed(Codec::Snappy));
    }
    if head.starts_with(b"Obj\x01") && holds(b"\x16avro.schema") {
        return Some(Content::Records(Format::Avro));
    }
    among(&WORDS).filter(|_| head.contains(&0) && !starts_with_text_line(head))
}

/// Hive separates with the bytes 1 to 3, and logs have colours.
fn is_control(byte: u8) -> bool {
    byte < b' ' && !matches!(byte, 1..=3 | b'\t' | b'\n' | b'\x0C' | b'\r' | b'\x1B')
}

fn has_no_controls(bytes: &[u8]) -> bool {
    !bytes.iter().copied().any(is_control)
}

/// Such as `ORC,Orcas`, in a file that has a NUL further down.
fn starts_with_text_line(head: &[u8]) -> bool {
    let line = head.split(|byte| *byte == b'\n').next().unwrap_or_default();
    line.len() > 4 && has_no_controls(line) && str::from_utf8(line).is_ok()
}

fn has_utf16_mark(head: &[u8]) -> bool {
    head.starts_with(b"\xFF\xFE") || head.starts_with(b"\xFE\xFF")
}

/// Separators, digits and line ends have a NUL in the same half of their unit.
fn utf16_name(head: &[u8]) -> Option<&'static str> {
    let units = head.as_chunks::<2>().0;
    let count = |half: usize| units.iter().filter(|unit| unit[half] == 0).count();
    let is_high = |half: usize| count(half) > 2.max(units.len() / 4) && count(1 - half) <= units.len() / 32;
    [(0, "utf-16be"), (1, "utf-16le")].into_iter().find(|(half, _)| is_high(*half)).map(|(_, name)| name)
}

/// Its signature alone is two bytes that text can have.
fn starts_with_zlib(head: &[u8]) -> bool {
    if !matches!(head, [0x78, 0x01 | 0x5E | 0x9C | 0xDA, ..]) {
        return false;
    }
    match io::copy(&mut flate2::read::ZlibDecoder::new(head), &mut io::sink()) {
        Ok(_) => true,
        Err(error) => error.kind() == io::ErrorKind::UnexpectedEof && is_noise(head),
    }
}

/// The raw and the packed length with which Hadoop's block codecs start, if they could be those.
fn block_lengths(head: &[u8]) -> Option<(usize, usize)> {
    let length = |at: usize| Some(u32::from_be_bytes(*head.get(at..)?.first_chunk()?) as usize);
    let raw = length(0).filter(|raw| (1..1 << 24).contains(raw))?;
    Some((raw, length(4).filter(|packed| (1..=most_packed(raw)).contains(packed))?))
}

fn starts_with_block(head: &[u8]) -> bool {
    block_lengths(head).is_some()
}

/// Snappy starts with the raw length of its chunk. A short chunk can be tried.
fn starts_with_snappy(head: &[u8]) -> bool {
    let Some((raw, packed)) = block_lengths(head) else { return false };
    let chunk = &head[8..];
    let has_length = snap::raw::decompress_len(chunk).is_ok_and(|len| len <= raw && packed <= most_packed(len));
    has_length && chunk.get(..packed).is_none_or(|whole| snap::raw::Decoder::new().decompress_vec(whole).is_ok())
}

fn most_packed(raw: usize) -> usize {
    raw + raw / 6 + 32
}

/// Text with a stray byte or two is not: that costs only its own records.
fn is_noise(head: &[u8]) -> bool {
    let controls = || head.iter().copied().filter(|&byte| is_control(byte));
    let kinds = controls().fold(0_u32, |seen, byte| seen | 1 << byte).count_ones();
    let is_utf8 = str::from_utf8(head).err().is_none_or(|error| error.error_len().is_none());
    !is_utf8 && kinds >= 4 && controls().count() >= head.len() / 20
}
