//! Names and addresses. The system's resolver takes no timeout, so it runs on a thread that we can walk away from.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::Server;

pub(crate) fn addresses(server: &Server, timeout: Duration) -> io::Result<Vec<SocketAddr>> {
    let address = (server.host.clone(), server.port);
    within(timeout, move || address.to_socket_addrs().map(Vec::from_iter))?
}

/// As Java's `InetAddress.getCanonicalHostName`: the name of the address, if that leads back to it, or else the address.
pub(crate) fn canonical_name(address: IpAddr, timeout: Duration) -> io::Result<String> {
    let leads_back = move |name: &String| {
        (name.as_str(), 0).to_socket_addrs().is_ok_and(|mut found| found.any(|other| other.ip() == address))
    };
    let name = within(timeout, move || dns_lookup::lookup_addr(&address).ok().filter(leads_back))?;
    Ok(name.unwrap_or_else(|| address.to_string()))
}

/// What HBase's own client puts for `_HOST`. It looks an address up even where it takes names as they are given.
pub(crate) fn principal_host(server: &Server, keeps_names: bool, timeout: Duration) -> io::Result<String> {
    if keeps_names && server.host.parse::<IpAddr>().is_err() {
        return Ok(server.host.to_lowercase());
    }
    // Java prefers IPv4.
    let first = addresses(server, timeout)?.into_iter().min_by_key(SocketAddr::is_ipv6).ok_or_else(no_address)?;
    Ok(canonical_name(first.ip(), timeout)?.to_lowercase())
}

pub(crate) fn no_address() -> io::Error {
    io::Error::new(ErrorKind::NotFound, "the name has no address")
}

fn within<T: Send + 'static>(timeout: Duration, look_up: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().name("hbase-resolve".into()).spawn(move || drop(sender.send(look_up())))?;
    receiver.recv_timeout(timeout).map_err(|_| io::Error::new(ErrorKind::TimedOut, "resolving the name timed out"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_principal_has_the_canonical_name_unless_names_are_kept() {
        let host = |name: &str, keeps_names| {
            principal_host(&Server { host: name.into(), port: 1 }, keeps_names, Duration::from_secs(60)).unwrap()
        };
        // To the resolver, 127.1 is a short spelling of 127.0.0.1.
        assert_eq!([host("127.1", false), host("127.0.0.1", false), host("127.0.0.1", true)], ["localhost"; 3]);
        assert_eq!(host("Alias.Test", true), "alias.test");
    }
}
