//! A remote file as a blocking reader. It reads from one range request until a seek, and asks again for the rest of
//! one that breaks off.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use futures::StreamExt;
use futures::stream::BoxStream;

use crate::runtime::Runtime;
use crate::system::Readable;

pub(crate) type Packets = BoxStream<'static, io::Result<Bytes>>;

/// When a client fetches what has been requested.
#[derive(PartialEq, Eq)]
pub(crate) enum Fetching {
    AsRead,
    /// By megabytes, unless the request is shorter.
    Ahead,
}

pub(crate) struct StreamSource<F> {
    request: F,
    fetching: Fetching,
    max_request: u64,
    len: u64,
    position: u64,
    download: Option<Download>,
    /// What the download has delivered beyond `position`.
    packet: Bytes,
    runtime: Arc<Runtime>,
}

impl<F: FnMut(Range<u64>) -> Packets + Send + 'static> StreamSource<F> {
    pub(crate) fn boxed(len: u64, fetching: Fetching, runtime: Arc<Runtime>, request: F) -> Box<dyn Readable> {
        Box::new(StreamSource {
            request,
            fetching,
            max_request: u64::MAX,
            len,
            position: 0,
            download: None,
            packet: Bytes::new(),
            runtime,
        })
    }
}

struct Download {
    rest: Range<u64>,
    /// The open request, and where it began.
    stream: Option<(Packets, u64)>,
}

impl Download {
    fn of(range: Range<u64>) -> Download {
        Download { rest: range, stream: None }
    }

    /// A client's own retries count from the start of a request, so a long download has none left. This gives up only
    /// when a request has brought nothing.
    fn next_packet(&mut self, runtime: &Runtime, mut request: impl FnMut(Range<u64>) -> Packets) -> io::Result<Bytes> {
        loop {
            let (mut stream, start) =
                self.stream.take().unwrap_or_else(|| (request(self.rest.clone()), self.rest.start));
            let next = async { stream.next().await.unwrap_or_else(|| Err(io::Error::other("the data ended early"))) };
            match runtime.wait(next) {
                Ok(packet) => {
                    self.rest.start += packet.len() as u64;
                    self.stream = Some((stream, start));
                    return Ok(packet);
                }
                Err(error) if self.rest.start == start => return Err(error),
                Err(error) => tracing::debug!("resuming a download at byte {}, after: {error}", self.rest.start),
            }
        }
    }
}

impl<F: FnMut(Range<u64>) -> Packets> Read for StreamSource<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.packet.is_empty() && self.position < self.len {
            self.download.take_if(|download| download.rest.is_empty());
            let end = self.position.saturating_add(self.max_request).min(self.len);
            let download = self.download.get_or_insert_with(|| Download::of(self.position..end));
            self.packet = download.next_packet(&self.runtime, &mut self.request)?;
        }
        let len = buffer.len().min(self.packet.len());
        self.packet.copy_to_slice(&mut buffer[..len]);
        self.position += len as u64;
        Ok(len)
    }
}

impl<F> Seek for StreamSource<F> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let target = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(delta) => self.len.checked_add_signed(delta),
            SeekFrom::Current(delta) => self.position.checked_add_signed(delta),
        };
        let target = target.ok_or(io::ErrorKind::InvalidInput)?;
        match target.checked_sub(self.position).filter(|&ahead| ahead <= self.packet.len() as u64) {
            Some(ahead) => self.packet.advance(ahead as usize),
            None => (self.download, self.packet) = (None, Bytes::new()),
        }
        self.position = target;
        Ok(target)
    }
}

impl<F: FnMut(Range<u64>) -> Packets + Send> Readable for StreamSource<F> {
    fn read_range(&mut self, offset: u64, len: usize) -> io::Result<Bytes> {
        let end = Some(offset + len as u64).filter(|&end| end <= self.len).ok_or(io::ErrorKind::UnexpectedEof)?;
        let mut bytes = Vec::with_capacity(len);
        let mut download = Download::of(offset..end);
        while bytes.len() < len {
            bytes.extend_from_slice(&download.next_packet(&self.runtime, &mut self.request)?);
        }
        Ok(bytes.into())
    }

    fn limit_read_ahead(&mut self, bytes: u64) {
        if self.fetching == Fetching::Ahead {
            self.max_request = bytes.max(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_client_that_fetches_ahead_is_asked_for_little_at_a_time() {
        for (fetching, expected) in
            [(Fetching::Ahead, [(2, 6), (6, 10), (10, 11)].as_slice()), (Fetching::AsRead, &[(2, 11)])]
        {
            let (note, requests) = mpsc::channel();
            let mut file = StreamSource::boxed(11, fetching, Runtime::start().unwrap(), move |range| {
                note.send((range.start, range.end)).unwrap();
                futures::stream::iter(range.map(|byte| Ok(vec![byte as u8].into()))).boxed()
            });
            file.limit_read_ahead(4);
            file.seek(SeekFrom::Start(2)).unwrap();
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes).unwrap();
            assert_eq!(bytes, Vec::from_iter(2..11));
            assert_eq!(Vec::from_iter(requests.try_iter()), expected);
        }
    }
}
