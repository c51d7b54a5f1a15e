//! What a store of any format holds.

use rustls::pki_types::{CertificateDer, PrivateKeyDer};

#[derive(Default)]
pub(super) struct Contents {
    pub trusted: Vec<CertificateDer<'static>>,
    /// Each key with its chain, which starts at its own certificate. They are read only if they are wanted.
    pub keys: Vec<(PrivateKeyDer<'static>, Vec<CertificateDer<'static>>)>,
}

pub(super) enum Flaw {
    WrongPassword,
    Damaged(String),
    /// What it has, and what to do.
    Unsupported(String, &'static str),
}
