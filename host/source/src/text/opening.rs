//! Decompresses a file that should hold text, and sees whether it does.

use std::io::{self, Cursor, Read};

use hbulk_base::{Error, Result};

use crate::compression::Codec;
use crate::content::{Content, HEAD_BYTES};
use crate::input::Input;
use crate::split::{InputFile, Split};
use crate::stored::{open_stream, unreadable};

pub(crate) struct Opened<'a> {
    pub(crate) content: Content,
    pub(crate) codec: Codec,
    /// Its first bytes, which `source` has too.
    pub(crate) head: Vec<u8>,
    pub(super) source: Box<dyn Read + Send + 'a>,
}

pub(crate) fn open_text<'a>(input: &'a Input, file: &InputFile<'a>) -> Result<Opened<'a>> {
    let split = file.split;
    let charset = input.spec.encoding;
    let mut stored = open_stream(input.watch, file)?;
    let head = head_of(&mut stored).map_err(|error| unreadable(split, error))?;
    let as_stored = Content::of(&head, charset);
    // Rejects are never compressed, and the job must read them too.
    let is_plain = input.spec.compression.is_some() && Content::is_surely_text(&head);
    let codec = if is_plain { Codec::None } else { file.stored.codec };
    let stored = Cursor::new(head.clone()).chain(stored);
    let is_misnamed = match as_stored {
        // Hadoop's framing does not tell these two apart for sure.
        Content::Compressed(Codec::Lz4 | Codec::Snappy) if matches!(codec, Codec::Lz4 | Codec::Snappy) => false,
        Content::Compressed(real) => real != codec,
        Content::Records(_) => true,
        _ => false,
    };
    if codec == Codec::None || is_misnamed {
        return Ok(Opened { content: as_stored, codec: Codec::None, head, source: Box::new(stored) });
    }
    let failed = |error| failed_to_read(split, codec, error);
    let mut plain = codec.decompress(stored).map_err(failed)?;
    let head = head_of(&mut plain).map_err(|error| match as_stored {
        Content::Other(..) if !as_stored.is_unknown() => as_stored.refusal(split),
        _ => failed(error),
    })?;
    let source = Box::new(Cursor::new(head.clone()).chain(plain));
    Ok(Opened { content: Content::of(&head, charset), codec, head, source })
}

impl Opened<'_> {
    pub(super) fn check_is_text(&self, split: &Split) -> Result<()> {
        match self.content {
            Content::Text => Ok(()),
            Content::Compressed(_) | Content::Records(_) if self.codec != Codec::None => {
                let within = format!("{split}, once unpacked with {},", self.codec.name());
                Err(self.content.described(&within).help("unpack it first"))
            }
            other => Err(other.refusal(split)),
        }
    }
}

fn head_of(source: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    source.take(HEAD_BYTES as u64).read_to_end(&mut head)?;
    Ok(head)
}

pub(super) fn failed_to_read(split: &Split, codec: Codec, error: io::Error) -> Error {
    let is_short = codec != Codec::None && error.kind() == io::ErrorKind::UnexpectedEof;
    unreadable(split, error).help_if(is_short.then_some("the file is truncated; fetch it again"))
}
