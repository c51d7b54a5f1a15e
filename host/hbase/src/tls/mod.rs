//! TLS on the RPC port. The handshake comes before HBase's preamble, and a Kerberos login runs inside it.

mod contents;
mod jks;
mod pem;
mod refusal;
mod session;
mod settings;
mod store;
mod verifier;

pub(crate) use refusal::{demands_tls, refusal_in};
pub(crate) use session::{Context, Session};
pub use settings::{Store, Tls};
