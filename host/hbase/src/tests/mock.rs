//! A server that plays master, meta and region server at once, answering each request with the next step of a script.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use prost::Message;

use crate::connector::Connector;
use crate::proto::CellBlock;
use crate::proto::response_header::Exception;
use crate::registry::{Locations, Registry};
use crate::{Client, Config, Error, Region, Server, TableName, proto};

#[derive(Clone)]
pub enum Step {
    /// A delimited message and a cell block.
    Reply(Vec<u8>, Vec<u8>),
    Throw(&'static str),
    /// These bytes, then the end of the connection.
    Raw(Vec<u8>),
    /// A long reply, a byte at a time.
    Trickle,
    Silence,
}

pub const HANG_UP: Step = Step::Raw(Vec::new());

#[derive(Default)]
struct Shared {
    script: VecDeque<Step>,
    requests: Vec<(String, Vec<u8>)>,
    connections: Vec<TcpStream>,
}

pub struct Mock {
    server: Server,
    shared: Arc<Mutex<Shared>>,
}

impl Registry for Server {
    fn locate(&self) -> Result<Locations, Error> {
        Ok(Locations { master: Some(self.clone()), meta: Some(self.clone()) })
    }
}

pub fn table() -> TableName {
    "t".parse().unwrap()
}

pub fn reply(message: impl Message) -> Step {
    Step::Reply(message.encode_length_delimited_to_vec(), Vec::new())
}

/// A batch of (row, `family:qualifier`, value), and whether the region has more.
pub fn batch(cells: &[(&str, &str, &[u8])], more: bool) -> Step {
    let mut block = Vec::new();
    for (row, column, value) in cells {
        let (family, qualifier) = column.split_once(':').unwrap();
        let [row, family, qualifier] = [row, family, qualifier].map(str::as_bytes);
        let row_length = (row.len() as u16).to_be_bytes();
        let key = [&row_length, row, &[family.len() as u8], family, qualifier, &[0; 8], &[4]].concat();
        block.extend([8 + key.len() + value.len(), key.len(), value.len()].map(|n| (n as u32).to_be_bytes()).concat());
        block.extend([&key, *value].concat());
    }
    let response = proto::ScanResponse {
        cells_per_result: vec![cells.len() as u32],
        scanner_id: Some(7),
        more_results: Some(true),
        more_results_in_region: Some(more),
        ..Default::default()
    };
    Step::Reply(response.encode_length_delimited_to_vec(), block)
}

pub fn frame(header: proto::ResponseHeader, body: &[u8]) -> Vec<u8> {
    let header = header.encode_length_delimited_to_vec();
    [&((header.len() + body.len()) as u32).to_be_bytes(), &header[..], body].concat()
}

pub fn thrown(call_id: u32, class: &str) -> Vec<u8> {
    let class = format!("org.apache.hadoop.hbase.{class}");
    let stack_trace = Some(format!("{class}: the reason\n\tat Somewhere.deep(Somewhere.java:1)"));
    let exception = Some(Exception { class: Some(class), stack_trace });
    frame(proto::ResponseHeader { call_id: Some(call_id), exception, cell_block: None }, &[])
}

impl Mock {
    pub fn new(script: impl IntoIterator<Item = Step>) -> Mock {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server { host: "127.0.0.1".into(), port: listener.local_addr().unwrap().port() };
        let mock = Mock { server, shared: Arc::default() };
        mock.then(script);
        let shared = mock.shared.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                shared.lock().unwrap().connections.push(stream.try_clone().unwrap());
                thread::spawn(move || serve(stream, &shared));
            }
        });
        mock
    }

    pub fn then(&self, script: impl IntoIterator<Item = Step>) {
        self.shared.lock().unwrap().script.extend(script);
    }

    pub fn client(&self) -> Client {
        self.client_with(|_| {})
    }

    pub fn client_with(&self, adjust: impl FnOnce(&mut Config)) -> Client {
        let mut config = Config::new("unused", "etl");
        adjust(&mut config);
        let connector = Arc::new(Connector::new(&config).unwrap());
        Client::new(config, connector, Box::new(self.server.clone())).unwrap()
    }

    pub fn region(&self) -> Region {
        Region { name: b"t,,1".into(), start: Vec::new(), end: Vec::new(), server: self.server.clone(), opened_ms: 0 }
    }

    /// A whole scan of meta, which shows these key ranges open on this server.
    pub fn meta(&self, ranges: &[(&str, &str)]) -> Step {
        let server = self.server.to_string();
        let rows: Vec<_> = ranges.iter().map(|(start, end)| name_and_info(start, end)).collect();
        let cells = rows.iter().flat_map(|(name, info)| {
            [(name.as_str(), "info:regioninfo", &info[..]), (name.as_str(), "info:server", server.as_bytes())]
        });
        batch(&cells.collect::<Vec<_>>(), false)
    }

    /// A scan of meta that shows one region, on no server.
    pub fn closed_region(&self, start: &str, end: &str) -> Step {
        let (name, info) = name_and_info(start, end);
        batch(&[(&name, "info:regioninfo", &info), (&name, "info:state", b"CLOSED")], false)
    }

    pub fn close_connections(&self) {
        for connection in self.shared.lock().unwrap().connections.drain(..) {
            connection.shutdown(Shutdown::Both).unwrap();
        }
    }

    pub fn methods(&self) -> Vec<String> {
        self.shared.lock().unwrap().requests.iter().map(|(method, _)| method.clone()).collect()
    }

    pub fn requests<M: Message + Default>(&self, method: &str) -> Vec<M> {
        let shared = self.shared.lock().unwrap();
        let bodies = shared.requests.iter().filter(|(name, _)| name == method);
        bodies.map(|(_, body)| M::decode_length_delimited(&body[..]).unwrap()).collect()
    }
}

fn name_and_info(start: &str, end: &str) -> (String, Vec<u8>) {
    let table = table().to_proto();
    let info = proto::RegionInfo { table, start: Some(start.into()), end: Some(end.into()), ..Default::default() };
    (format!("t,{start},1"), [&b"PBUF"[..], &info.encode_to_vec()].concat())
}

fn serve(mut stream: TcpStream, shared: &Mutex<Shared>) -> io::Result<()> {
    let mut preamble = [0; 6];
    stream.read_exact(&mut preamble)?;
    if !preamble.starts_with(b"HBas") {
        return stream.shutdown(Shutdown::Both);
    }
    read_frame(&mut stream)?;
    loop {
        let request = read_frame(&mut stream)?;
        let mut body = &request[..];
        let proto::RequestHeader { call_id, method, .. } = Message::decode_length_delimited(&mut body)?;
        // There is no access controller.
        if method == "ExecService" {
            stream.write_all(&thrown(call_id, "exceptions.UnknownProtocolException"))?;
            continue;
        }
        shared.lock().unwrap().requests.push((method, body.into()));
        let step = shared.lock().unwrap().script.pop_front();
        match step.unwrap_or(Step::Throw("EndOfScriptException")) {
            Step::Reply(message, block) => {
                let cell_block = Some(CellBlock { length: Some(block.len() as u32) });
                let header = proto::ResponseHeader { call_id: Some(call_id), exception: None, cell_block };
                stream.write_all(&frame(header, &[message, block].concat()))?;
            }
            Step::Throw(class) => stream.write_all(&thrown(call_id, class))?,
            Step::Raw(bytes) => return stream.write_all(&bytes).and_then(|()| stream.shutdown(Shutdown::Both)),
            Step::Trickle => loop {
                stream.write_all(&[1])?;
                thread::sleep(Duration::from_millis(10));
            },
            Step::Silence => {}
        }
    }
}

fn read_frame(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let mut frame = vec![0; u32::from_be_bytes(length) as usize];
    stream.read_exact(&mut frame).map(|()| frame)
}
