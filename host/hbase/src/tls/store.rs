//! Reads the trust store and the key store.

use std::fs;

use p12_keystore::error::Error as Pkcs12Error;
use p12_keystore::{KeyStore, KeyStoreEntry, Pkcs12ImportPolicy};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::sign::CertifiedKey;

use super::contents::{Contents, Flaw};
use super::settings::Store;
use super::{jks, pem};
use crate::Error;

const JCEKS_MAGIC: [u8; 4] = [0xCE; 4];
const DER_SEQUENCE: u8 = 0x30;
const CONVERT: &str = "convert it with: keytool -importkeystore -deststoretype PKCS12";

/// A store, and the word for it in the settings' names.
struct Named<'a>(&'a Store, &'static str);

pub(super) fn trusted(store: Option<&Store>) -> Result<Vec<CertificateDer<'static>>, Error> {
    let Some(store) = store else { return Ok(rustls_native_certs::load_native_certs().certs) };
    let named = Named(store, "truststore");
    let certificates = named.read(false)?.trusted;
    if certificates.is_empty() {
        return Err(named.error("has no trusted certificate", "add the cluster's authority with keytool -importcert"));
    }
    Ok(certificates)
}

pub(super) fn identity(store: &Store, provider: &CryptoProvider) -> Result<CertifiedKey, Error> {
    let named = Named(store, "keystore");
    let mut keys = named.read(true)?.keys;
    keys.retain(|(_, chain)| !chain.is_empty());
    let count = keys.len();
    let Ok([(key, chain)]) = <[_; 1]>::try_from(keys) else {
        let problem = format!("has {count} keys with a certificate");
        return Err(named.error(&problem, "name a store with just this client's key and certificate"));
    };
    CertifiedKey::from_der(chain, key, provider).map_err(|reason| {
        let fix = "it needs an RSA key of at least 2048 bits, or one on P-256, P-384 or Ed25519, and that key's certificate first";
        named.error(&format!("has a key that cannot be used: {reason}"), fix)
    })
}

impl Named<'_> {
    fn read(&self, wants_keys: bool) -> Result<Contents, Error> {
        let Named(Store { path, password, .. }, word) = self;
        let bytes = fs::read(path).map_err(|cause| {
            self.error(&format!("cannot be read: {cause}"), &format!("check hbase.rpc.tls.{word}.location"))
        })?;
        self.parse(&bytes, wants_keys).map_err(|flaw| match flaw {
            Flaw::WrongPassword if password.is_empty() => {
                let fix = format!("set hbase.rpc.tls.{word}.password; hbulk reads no credential provider");
                self.error("needs a password", &fix)
            }
            Flaw::WrongPassword => {
                self.error("has another password, or is damaged", &format!("check hbase.rpc.tls.{word}.password"))
            }
            Flaw::Damaged(reason) => {
                self.error(&format!("cannot be read: {reason}"), &format!("check hbase.rpc.tls.{word}.type"))
            }
            Flaw::Unsupported(what, fix) => self.error(&format!("has {what}, which hbulk cannot read"), fix),
        })
    }

    /// Java reads JKS and PKCS12 under each other's name, and keytool writes PKCS12 whatever the file is called.
    fn parse(&self, bytes: &[u8], wants_keys: bool) -> Result<Contents, Flaw> {
        let Store { path, kind, password } = self.0;
        let by_extension = path.extension().filter(|extension| *extension == "bcfks").map(|_| "BCFKS".into());
        let kind = kind.as_ref().map(|kind| kind.to_uppercase()).or(by_extension);
        match kind.as_deref() {
            Some("PEM") => pem::read(bytes, password, wants_keys),
            None | Some("JKS" | "PKCS12") if bytes.starts_with(&jks::MAGIC) => jks::read(bytes, password, wants_keys),
            None | Some("JKS" | "PKCS12") if bytes.starts_with(&JCEKS_MAGIC) => {
                Err(Flaw::Unsupported("the type JCEKS".into(), CONVERT))
            }
            None if bytes.first() != Some(&DER_SEQUENCE) => pem::read(bytes, password, wants_keys),
            None | Some("JKS" | "PKCS12") => read_pkcs12(bytes, password),
            Some(other) => Err(Flaw::Unsupported(format!("the type {other}"), CONVERT)),
        }
    }

    fn error(&self, problem: &str, fix: &str) -> Error {
        let Named(store, word) = self;
        Error::Tls { problem: format!("the {word} {} {problem}", store.path.display()), fix: fix.into() }
    }
}

/// As in Java, only certificates that are marked as trusted count as such.
fn read_pkcs12(bytes: &[u8], password: &str) -> Result<Contents, Flaw> {
    let store = KeyStore::from_pkcs12(bytes, password, Pkcs12ImportPolicy::Strict).map_err(|error| match error {
        Pkcs12Error::MacError(_) | Pkcs12Error::UnpadError => Flaw::WrongPassword,
        Pkcs12Error::UnsupportedEncryptionScheme | Pkcs12Error::UnsupportedMacAlgorithm => {
            Flaw::Unsupported("an unusual kind of protection".into(), CONVERT)
        }
        other => Flaw::Damaged(format!("it is neither JKS nor PKCS12: {other}")),
    })?;
    let copy = |certificate: &p12_keystore::Certificate| CertificateDer::from(certificate.as_der().to_vec());
    let mut contents = Contents::default();
    for (_, entry) in store.entries() {
        match entry {
            KeyStoreEntry::Certificate(certificate) => contents.trusted.push(copy(certificate)),
            KeyStoreEntry::PrivateKeyChain(chain) => {
                let key = PrivatePkcs8KeyDer::from(chain.key().as_der().to_vec());
                contents.keys.push((key.into(), chain.certs().iter().map(copy).collect()));
            }
            KeyStoreEntry::Secret(_) => {}
        }
    }
    Ok(contents)
}
