//! A TCP stream whose every wait ends at a deadline, with or without TLS, and the frames that travel on it: a u32 length,
//! then the bytes.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use crate::tls::{self, Session};
use crate::{Server, resolver};

/// Twice the largest request that HBase accepts by default, and so above any one cell.
const MAX_FRAME: u32 = 512 << 20;
/// Beyond this, a buffer grows with what arrives, not with what was announced.
const TRUSTED_LENGTH: u32 = 4 << 20;

pub(crate) struct Socket {
    tcp: Timed,
    tls: Option<Box<Session>>,
}

/// The deadline spans all reads and writes, so a peer that trickles bytes cannot stretch it.
struct Timed {
    stream: TcpStream,
    started: Instant,
    allowed: Duration,
}

impl Socket {
    /// Connecting, the handshake and what comes next each get `timeout`.
    pub fn connect(server: &Server, tls: Option<&tls::Context>, timeout: Duration) -> io::Result<Socket> {
        let mut socket = Socket { tcp: Timed::connect(server, timeout)?, tls: None };
        socket.allow(timeout);
        if let Some(context) = tls {
            let address = socket.tcp.stream.peer_addr()?.ip();
            socket.tls = Some(Box::new(context.shake_hands(&mut socket.tcp, &server.host, address, timeout)?));
            socket.allow(timeout);
        }
        Ok(socket)
    }

    /// Uses the socket up, to see whether its peer answers a greeting of TLS.
    pub fn finds_tls(mut self) -> bool {
        self.tcp.stream.peer_addr().is_ok_and(|peer| Session::is_spoken_on(&mut self.tcp, peer.ip()))
    }

    /// Sets the deadline this far from now.
    pub fn allow(&mut self, timeout: Duration) {
        (self.tcp.started, self.tcp.allowed) = (Instant::now(), timeout);
    }

    /// False if the peer has closed the stream, or has sent something unasked.
    pub fn is_quiet(&self) -> bool {
        let stream = &self.tcp.stream;
        self.tls.as_ref().is_none_or(|session| session.is_drained())
            && stream.set_nonblocking(true).is_ok()
            && stream.peek(&mut [0]).is_err_and(|cause| cause.kind() == ErrorKind::WouldBlock)
            && stream.set_nonblocking(false).is_ok()
    }

    pub fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        match &mut self.tls {
            Some(session) => session.write_all(&mut self.tcp, bytes),
            None => self.tcp.write_all(bytes),
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.tls {
            Some(session) => session.read(&mut self.tcp, buffer),
            None => self.tcp.read(buffer),
        }
    }
}

impl Timed {
    fn connect(server: &Server, timeout: Duration) -> io::Result<Timed> {
        let started = Instant::now();
        let addresses = resolver::addresses(server, timeout)?;
        let mut failure = resolver::no_address();
        for (address, untried) in addresses.iter().zip((1..=addresses.len() as u32).rev()) {
            match TcpStream::connect_timeout(address, remaining(started, timeout)? / untried) {
                Ok(stream) => {
                    stream.set_nodelay(true)?;
                    return Ok(Timed { stream, started, allowed: timeout });
                }
                Err(cause) => failure = cause,
            }
        }
        Err(failure)
    }
}

/// The system reports a timeout as `WouldBlock`, which TLS would take for a stream that does not block.
fn timed_out(cause: io::Error) -> io::Error {
    if cause.kind() == ErrorKind::WouldBlock { ErrorKind::TimedOut.into() } else { cause }
}

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(Some(remaining(self.started, self.allowed)?))?;
        self.stream.read(buffer).map_err(timed_out)
    }
}

impl Write for Timed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(Some(remaining(self.started, self.allowed)?))?;
        self.stream.write(bytes).map_err(timed_out)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

pub(crate) fn append_frame(bytes: &mut Vec<u8>, pieces: &[&[u8]]) -> io::Result<()> {
    let length: usize = pieces.iter().map(|piece| piece.len()).sum();
    let too_large = |_| io::Error::other(format!("a request of {length} bytes is too large for HBase"));
    bytes.extend(i32::try_from(length).map_err(too_large)?.to_be_bytes());
    bytes.reserve(length);
    pieces.iter().for_each(|piece| bytes.extend_from_slice(piece));
    Ok(())
}

pub(crate) fn read_frame(stream: &mut impl Read) -> io::Result<Vec<u8>> {
    let length = read_u32(stream)?;
    read_body(stream, length)
}

pub(crate) fn read_u32(stream: &mut impl Read) -> io::Result<u32> {
    let mut bytes = [0; 4];
    stream.read_exact(&mut bytes).map(|()| u32::from_be_bytes(bytes))
}

pub(crate) fn read_body(stream: &mut impl Read, length: u32) -> io::Result<Vec<u8>> {
    if length > MAX_FRAME {
        return Err(io::Error::new(ErrorKind::InvalidData, format!("it claims to be {length} bytes long")));
    }
    let mut body = Vec::with_capacity(length.min(TRUSTED_LENGTH) as usize);
    if stream.take(length.into()).read_to_end(&mut body)? < length as usize {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    Ok(body)
}

fn remaining(started: Instant, allowed: Duration) -> io::Result<Duration> {
    Some(allowed.saturating_sub(started.elapsed())).filter(|left| !left.is_zero()).ok_or(ErrorKind::TimedOut.into())
}
