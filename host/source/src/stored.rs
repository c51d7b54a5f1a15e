//! A file's bytes from start to end.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read};

use hbulk_base::{Error, ErrorKind, Result, Watch};

use crate::split::{InputFile, Split};

const BUFFER_BYTES: usize = 128 << 10;

/// What is read counts as progress.
pub(crate) fn open_stream<'a>(watch: &'a Watch, file: &InputFile) -> Result<impl BufRead + Send + use<'a>> {
    let source: Box<dyn Read + Send> = match file.is_pipe() {
        true => Box::new(file.location.open_pipe(|| watch.check_cancelled().is_err())?),
        false => file.location.open_whole(&file.stored.entry)?,
    };
    Ok(BufReader::with_capacity(BUFFER_BYTES, Counted { source, watch }))
}

pub(crate) fn unreadable(split: &Split, cause: impl Display) -> Error {
    Error::new(ErrorKind::Input, format!("cannot read {split}: {cause}"))
}

struct Counted<'a, R> {
    source: R,
    watch: &'a Watch,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.source.read(buffer).inspect(|&len| self.watch.advance(len as u64))
    }
}
