//! A remote file as a blocking reader. It reads from one range request until a seek.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use futures::StreamExt;
use futures::stream::BoxStream;

use crate::runtime::Runtime;
use crate::system::Readable;

pub(crate) type Packets = BoxStream<'static, io::Result<Bytes>>;

pub(crate) struct StreamSource<F> {
    request: F,
    len: u64,
    position: u64,
    stream: Option<Packets>,
    /// What the stream has delivered beyond `position`.
    packet: Bytes,
    runtime: Arc<Runtime>,
}

impl<F: FnMut(Range<u64>) -> Packets + Send + 'static> StreamSource<F> {
    pub(crate) fn boxed(len: u64, runtime: Arc<Runtime>, request: F) -> Box<dyn Readable> {
        Box::new(StreamSource { request, len, position: 0, stream: None, packet: Bytes::new(), runtime })
    }
}

fn next_packet(runtime: &Runtime, stream: &mut Packets) -> io::Result<Bytes> {
    runtime.wait(async { stream.next().await.unwrap_or_else(|| Err(io::Error::other("the data ended early"))) })
}

impl<F: FnMut(Range<u64>) -> Packets> Read for StreamSource<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.packet.is_empty() && self.position < self.len {
            let stream = self.stream.get_or_insert_with(|| (self.request)(self.position..self.len));
            self.packet = next_packet(&self.runtime, stream)?;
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
            None => (self.stream, self.packet) = (None, Bytes::new()),
        }
        self.position = target;
        Ok(target)
    }
}

impl<F: FnMut(Range<u64>) -> Packets + Send> Readable for StreamSource<F> {
    fn read_range(&mut self, offset: u64, len: usize) -> io::Result<Bytes> {
        let end = Some(offset + len as u64).filter(|&end| end <= self.len).ok_or(io::ErrorKind::UnexpectedEof)?;
        let mut bytes = Vec::with_capacity(len);
        let mut stream = None;
        while bytes.len() < len {
            let stream = stream.get_or_insert_with(|| (self.request)(offset..end));
            bytes.extend_from_slice(&next_packet(&self.runtime, stream)?);
        }
        Ok(bytes.into())
    }
}
