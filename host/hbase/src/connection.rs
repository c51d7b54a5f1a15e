//! HBase's RPC framing, one call at a time on one connection.
//!
//! ```text
//! greeting = preamble or login, u32 length, ConnectionHeader                         success gets no reply
//! request  = u32 length, delimited RequestHeader, delimited message, [cell block]
//! response = u32 length, delimited ResponseHeader, [delimited message], [cell block]
//! ```

use std::io::{self, ErrorKind};
use std::time::Duration;

use bytes::Bytes;
use prost::Message;

use crate::sasl::Channel;
use crate::socket::{Socket, append_frame, read_frame};
use crate::tls::refusal_in;
use crate::{Error, Exception, Server, proto};

/// With the usual codec, the servers leave out a cell's TTL and its labels.
const CELL_CODEC: &str = "org.apache.hadoop.hbase.codec.KeyValueCodecWithTags";
/// The call id of an answer that concerns the whole connection.
const NO_CALL: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Service {
    Master,
    Region,
    Registry,
}

#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub server: &'a Server,
    pub service: Service,
    pub method: &'static str,
    pub timeout: Duration,
}

pub(crate) struct Reply<M> {
    pub message: M,
    pub cell_block: Bytes,
}

pub(crate) struct Connection {
    channel: Channel,
    /// The greeting waits for the first request: a server that refuses it hangs up, and a second write would then
    /// fail before we had read why.
    unsent: Vec<u8>,
    last_call_id: u32,
    /// Whether every request has had its whole reply, so that the next bytes belong to the next call.
    in_step: bool,
}

impl Connection {
    /// After a login there is no `user` to name: the server would take it for someone to impersonate.
    pub fn new(channel: Channel, preamble: &[u8], call: Call, user: Option<&str>) -> Result<Connection, Error> {
        let service = match call.service {
            Service::Master => "MasterService",
            Service::Region => "ClientService",
            Service::Registry => "ClientMetaService",
        };
        let header = proto::ConnectionHeader {
            user: user.map(|name| proto::connection_header::User { name: name.into() }),
            service: service.into(),
            cell_codec: CELL_CODEC.into(),
        };
        let mut unsent = preamble.to_vec();
        append_frame(&mut unsent, &[&header.encode_to_vec()]).map_err(too_large)?;
        Ok(Connection { channel, unsent, last_call_id: 0, in_step: true })
    }

    /// Sends a preamble that is a question in itself.
    pub fn ask<M: Message + Default>(socket: Socket, preamble: &[u8], call: Call) -> Result<M, Error> {
        let mut channel = Channel::plain(socket);
        channel.write_all(preamble).map_err(|cause| call.broke(cause))?;
        let mut connection = Connection { channel, unsent: Vec::new(), last_call_id: NO_CALL, in_step: false };
        Ok(connection.receive(call)?.message)
    }

    pub fn is_reusable(&self) -> bool {
        self.in_step && self.channel.is_quiet()
    }

    pub fn call<M: Message + Default>(&mut self, call: Call, request: &impl Message) -> Result<Reply<M>, Error> {
        self.send(call, request, &[])?;
        self.receive(call)
    }

    /// `cells` are the pieces of the cell block.
    pub fn send(&mut self, call: Call, request: &impl Message, cells: &[&[u8]]) -> Result<(), Error> {
        tracing::debug!("calling {} on {}", call.method, call.server);
        self.in_step = false;
        self.channel.socket.allow(call.timeout);
        // Java reads both numbers as signed.
        self.last_call_id = self.last_call_id % i32::MAX as u32 + 1;
        let timeout_ms = call.timeout.as_millis().min(i32::MAX as u128) as u32;
        let length = cells.iter().map(|piece| piece.len()).sum::<usize>() as u32;
        let header = proto::RequestHeader {
            call_id: self.last_call_id,
            method: call.method.into(),
            has_request: true,
            cell_block: (length > 0).then_some(proto::CellBlock { length: Some(length) }),
            timeout_ms,
        };
        let (header, request) = (header.encode_length_delimited_to_vec(), request.encode_length_delimited_to_vec());
        let mut bytes = std::mem::take(&mut self.unsent);
        append_frame(&mut bytes, &[&[&header[..], &request], cells].concat()).map_err(too_large)?;
        self.channel.write_all(&bytes).map_err(|cause| call.broke(cause))
    }

    /// The reply to the last request. Its time starts now, as the caller may have been busy since sending.
    pub fn receive<M: Message + Default>(&mut self, call: Call) -> Result<Reply<M>, Error> {
        self.channel.socket.allow(call.timeout);
        let mut frame = Bytes::from(read_frame(&mut self.channel).map_err(|cause| call.broke(cause))?);
        let header = proto::ResponseHeader::decode_length_delimited(&mut frame).map_err(|e| call.malformed(e))?;
        self.in_step = header.call_id == Some(self.last_call_id);
        let is_fatal = header.call_id == Some(NO_CALL);
        let exception = header.exception.as_ref().map(|thrown| Exception::new(thrown.class(), thrown.stack_trace()));
        match exception {
            Some(Exception { class, message }) if is_fatal && class == "AccessDeniedException" => {
                Err(Error::Secured { server: call.server.clone(), message })
            }
            Some(exception) if self.in_step || is_fatal => Err(call.threw(exception)),
            _ if !self.in_step => Err(call.malformed("it answers another call")),
            _ => {
                let message = M::decode_length_delimited(&mut frame).map_err(|e| call.malformed(e))?;
                if frame.len() != header.cell_block.map_or(0, |block| block.length()) as usize {
                    return Err(call.malformed("its cell block is not as long as announced"));
                }
                Ok(Reply { message, cell_block: frame })
            }
        }
    }
}

impl Call<'_> {
    pub fn malformed(&self, reason: impl ToString) -> Error {
        Error::Malformed { server: self.server.clone(), method: self.method, reason: reason.to_string() }
    }

    pub fn threw(&self, exception: Exception) -> Error {
        let (server, method) = (self.server.clone(), self.method);
        match exception.class.as_str() {
            "RpcThrottlingException" | "ThrottlingException" => {
                Error::Throttled { server, method, message: exception.message }
            }
            _ => Error::Remote { server, method, exception },
        }
    }

    fn broke(&self, cause: io::Error) -> Error {
        if let Some(refusal) = refusal_in(&cause, self.server) {
            return refusal;
        }
        let (server, method) = (self.server.clone(), self.method);
        match cause.kind() {
            ErrorKind::TimedOut | ErrorKind::WouldBlock => Error::Timeout { server, method, timeout: self.timeout },
            ErrorKind::InvalidData => self.malformed(cause),
            ErrorKind::UnexpectedEof => {
                Error::Disconnected { server, method, cause: io::Error::new(cause.kind(), "the server hung up") }
            }
            _ => Error::Disconnected { server, method, cause },
        }
    }
}

fn too_large(cause: io::Error) -> Error {
    Error::InvalidRequest(cause.to_string())
}
