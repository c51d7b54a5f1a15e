//! A store as text: certificates, and in a key store also the key, which may be encrypted.

use pkcs8::{EncryptedPrivateKeyInfoRef, SecretDocument};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};

use super::contents::{Contents, Flaw};

const ENCRYPTED: [&str; 2] = ["-----BEGIN ENCRYPTED PRIVATE KEY-----", "-----END ENCRYPTED PRIVATE KEY-----"];
const ENCRYPT_AGAIN: &str = "encrypt it again with: openssl pkcs8 -topk8 -v2 aes-256-cbc";

pub(super) fn read(bytes: &[u8], password: &str, wants_keys: bool) -> Result<Contents, Flaw> {
    let text = String::from_utf8_lossy(bytes);
    if text.contains("Proc-Type: 4,ENCRYPTED") {
        return Err(Flaw::Unsupported("a key in OpenSSL's old encrypted form".into(), ENCRYPT_AGAIN));
    }
    let certificates = CertificateDer::pem_slice_iter(bytes).collect::<Result<_, _>>().map_err(|_| damaged())?;
    if !wants_keys {
        return Ok(Contents { trusted: certificates, keys: Vec::new() });
    }
    let key = match (text.find(ENCRYPTED[0]), PrivateKeyDer::from_pem_slice(bytes)) {
        (Some(start), _) => decrypt(&text[start..], password)?,
        (None, Ok(key)) => key,
        (None, Err(pem::Error::NoItemsFound)) => return Ok(Contents::default()),
        (None, Err(_)) => return Err(damaged()),
    };
    Ok(Contents { trusted: Vec::new(), keys: vec![(key, certificates)] })
}

/// `text` starts with the key.
fn decrypt(text: &str, password: &str) -> Result<PrivateKeyDer<'static>, Flaw> {
    let end = text.find(ENCRYPTED[1]).ok_or_else(damaged)? + ENCRYPTED[1].len();
    let (_, document) = SecretDocument::from_pem(&text[..end]).map_err(|_| damaged())?;
    let unsupported = || Flaw::Unsupported("a key that is not encrypted with PBKDF2 and AES".into(), ENCRYPT_AGAIN);
    let encrypted = EncryptedPrivateKeyInfoRef::try_from(document.as_bytes()).map_err(|_| unsupported())?;
    if encrypted.encryption_algorithm.pbes2().is_none() {
        return Err(unsupported());
    }
    let key = encrypted.decrypt(password).map_err(|_| Flaw::WrongPassword)?;
    Ok(PrivatePkcs8KeyDer::from(key.as_bytes().to_vec()).into())
}

/// The parser's own messages may quote a line of the key.
fn damaged() -> Flaw {
    Flaw::Damaged("it is not well-formed PEM".into())
}
