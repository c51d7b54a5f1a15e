//! The TLS settings of `hbase-site.xml`.

use hbulk_base::{Error, Result};
use hbulk_fs::Site;
use hbulk_hbase::{Store, Tls};

/// HBase spells the first so.
const REVOCATION_CHECKS: [&str; 2] = ["hbase.rpc.tls.clr", "hbase.rpc.tls.ocsp"];

/// `None` if TLS is off.
pub(crate) fn tls(site: &Site) -> Result<Option<Tls>> {
    if !site.flag("hbase.client.netty.tls.enabled", false) {
        return Ok(None);
    }
    if let Some(check) = REVOCATION_CHECKS.into_iter().find(|check| site.flag(check, false)) {
        return Err(Error::job(format!("{check} is on, and hbulk cannot check whether certificates are revoked"))
            .help("to go on without that check, set it to false in this client's hbase-site.xml"));
    }
    let mut protocols = site.list("hbase.rpc.tls.enabledProtocols");
    if protocols.is_empty() {
        protocols = site.list("hbase.rpc.tls.protocol");
    }
    Ok(Some(Tls {
        trust_store: store(site, "truststore"),
        key_store: store(site, "keystore"),
        verifies_host: site.flag("hbase.client.netty.tls.verify.server.hostname", true),
        looks_up_names: site.flag("hbase.rpc.tls.host-verification.reverse-dns.enabled", true),
        protocols,
        cipher_suites: site.list("hbase.rpc.tls.ciphersuites"),
    }))
}

fn store(site: &Site, word: &str) -> Option<Store> {
    let get = |part| site.get(&format!("hbase.rpc.tls.{word}.{part}"));
    Some(Store { path: get("location")?.into(), kind: get("type"), password: get("password").unwrap_or_default() })
}
