//! Java's own key store format. Numbers are big-endian, and a password is hashed as UTF-16.
//!
//! ```text
//! store       = FE ED FE ED, u32 2, u32 count, entry..., SHA-1(password, a fixed phrase, all before)
//! entry       = u32 1, alias, u64 date, sealed key, u32 count, certificate...  |  u32 2, alias, u64 date, certificate
//! certificate = the name of its type, u32 length, DER                          names have a u16 length
//! sealed key  = u32 length, DER of (algorithm, octets)
//! octets      = 20 bytes of salt, the PKCS #8 key xor a stream, SHA-1(password, key)
//! ```
//!
//! Each block of the stream is SHA-1(password, the block before), and the salt comes before the first.

use std::iter;

use pkcs8::der::asn1::{AnyRef, OctetStringRef};
use pkcs8::der::{Decode, Reader, SliceReader};
use ring::digest::{Digest, SHA1_FOR_LEGACY_USE_ONLY, SHA1_OUTPUT_LEN, digest};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};

use super::contents::{Contents, Flaw};

pub(super) const MAGIC: [u8; 4] = [0xFE, 0xED, 0xFE, 0xED];
const PHRASE: &[u8] = b"Mighty Aphrodite";
const KEY_ENTRY: u32 = 1;
const CERTIFICATE_ENTRY: u32 = 2;

struct Fields<'a>(&'a [u8]);

pub(super) fn read(bytes: &[u8], password: &str, wants_keys: bool) -> Result<Contents, Flaw> {
    let password: Vec<u8> = password.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let (body, checksum) = bytes.split_last_chunk::<SHA1_OUTPUT_LEN>().ok_or_else(damaged)?;
    let mut fields = Fields(body);
    fields.take(MAGIC.len())?;
    if fields.number()? != 2 {
        return Err(damaged());
    }
    if sha1(&[&password, PHRASE, body]).as_ref() != checksum {
        return Err(Flaw::WrongPassword);
    }

    let mut contents = Contents::default();
    for _ in 0..fields.number()? {
        let kind = fields.number()?;
        fields.skip_name()?;
        fields.take(size_of::<u64>())?;
        match kind {
            CERTIFICATE_ENTRY => contents.trusted.push(fields.certificate()?),
            KEY_ENTRY => {
                let sealed = fields.sized()?;
                let chain = (0..fields.number()?).map(|_| fields.certificate()).collect::<Result<_, _>>()?;
                if wants_keys {
                    contents.keys.push((unseal(sealed, &password)?, chain));
                }
            }
            _ => return Err(damaged()),
        }
    }
    Ok(contents)
}

fn unseal(sealed: &[u8], password: &[u8]) -> Result<PrivateKeyDer<'static>, Flaw> {
    let octets = octets_in(sealed).map_err(|_| damaged())?;
    let (salt, rest) = octets.split_first_chunk::<SHA1_OUTPUT_LEN>().ok_or_else(damaged)?;
    let (masked, checksum) = rest.split_last_chunk::<SHA1_OUTPUT_LEN>().ok_or_else(damaged)?;
    let blocks = iter::successors(Some(sha1(&[password, salt])), |before| Some(sha1(&[password, before.as_ref()])));
    let stream = blocks.flat_map(|block| block.as_ref().to_vec());
    let key: Vec<u8> = masked.iter().zip(stream).map(|(byte, mask)| byte ^ mask).collect();
    if sha1(&[password, &key]).as_ref() != checksum {
        let fix = "give the key the store's password with keytool -keypasswd, as HBase needs too";
        return Err(Flaw::Unsupported("a key with a password of its own".into(), fix));
    }
    Ok(PrivatePkcs8KeyDer::from(key).into())
}

fn octets_in(sealed: &[u8]) -> pkcs8::der::Result<&[u8]> {
    SliceReader::new(sealed)?.sequence(|fields| {
        AnyRef::decode(fields)?;
        Ok(<&OctetStringRef>::decode(fields)?.as_bytes())
    })
}

fn sha1(parts: &[&[u8]]) -> Digest {
    digest(&SHA1_FOR_LEGACY_USE_ONLY, &parts.concat())
}

fn damaged() -> Flaw {
    Flaw::Damaged("it is not laid out as JKS".into())
}

impl<'a> Fields<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8], Flaw> {
        self.0.split_off(..length).ok_or_else(damaged)
    }

    fn unsigned(&mut self, length: usize) -> Result<u32, Flaw> {
        Ok(self.take(length)?.iter().fold(0, |number, &byte| number << 8 | u32::from(byte)))
    }

    fn number(&mut self) -> Result<u32, Flaw> {
        self.unsigned(4)
    }

    fn sized(&mut self) -> Result<&'a [u8], Flaw> {
        let length = self.number()?;
        self.take(length as usize)
    }

    fn skip_name(&mut self) -> Result<(), Flaw> {
        let length = self.unsigned(2)?;
        self.take(length as usize).map(drop)
    }

    fn certificate(&mut self) -> Result<CertificateDer<'static>, Flaw> {
        self.skip_name()?;
        Ok(self.sized()?.to_vec().into())
    }
}
