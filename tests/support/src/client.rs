//! Calls to a cluster's Java client. `tests/cluster/Resident.java` gives their layout.

use std::env;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream};

struct Reply {
    status: u32,
    stdout: String,
    stderr: String,
}

/// Gives the stdout of `program`, which is `admin`, `dfs` or `tool`.
#[track_caller]
pub(crate) fn call(port: u16, program: &str, user: &str, args: &[&str]) -> String {
    let directory = env::current_dir().expect("a working directory").display().to_string();
    let fields = [&[program, user, &directory], args].concat();
    let Reply { status, stdout, stderr } = match exchange(port, &fields) {
        Ok(reply) => reply,
        Err(error) => panic!("the cluster's Java client did not answer {program} {args:?}: {error}"),
    };
    assert!(status == 0, "{program} {args:?} as {user} ended with status {status}\n{stdout}{stderr}");
    stdout
}

fn exchange(port: u16, fields: &[&str]) -> io::Result<Reply> {
    let request = fields.join("\0") + "\0";
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    stream.write_all(request.as_bytes())?;
    stream.shutdown(Shutdown::Write)?;

    let status = read_number(&mut stream)?;
    let mut stdout = vec![0; read_number(&mut stream)? as usize];
    stream.read_exact(&mut stdout)?;
    let mut stderr = Vec::new();
    stream.read_to_end(&mut stderr)?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ok(Reply { status, stdout: text(&stdout), stderr: text(&stderr) })
}

fn read_number(stream: &mut TcpStream) -> io::Result<u32> {
    let mut bytes = [0; 4];
    stream.read_exact(&mut bytes)?;
    Ok(u32::from_be_bytes(bytes))
}
