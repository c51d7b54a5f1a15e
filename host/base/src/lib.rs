//! What every part of hbulk shares: errors with their remedies, cancelling, progress and threads.

mod counts;
mod error;
mod names;
pub mod printable;
mod remedy;
mod risk;
mod terms;
mod text;
mod threads;
mod throttle;
mod time;
mod watch;

pub use counts::{MaxErrors, RecordCounts};
pub use error::{Error, ErrorKind, Place, Result};
pub use hbulk_hbase::KeyText;
pub use names::{fingerprint, random_name, with_port};
pub use printable::parse_key;
pub use remedy::{Command, Remedy, Setting, Term};
pub use risk::Risk;
pub use terms::{RustTerms, Terms, usual_words};
pub use text::{Inert, by_name, counted, did_you_mean, excerpt, without_login};
pub use threads::{STACK_BYTES, caught, lock, on_threads, on_worker, once, try_map};
pub use time::now_ms;
pub use watch::{Board, Log, Notes, Progress, RejectHandler, Rejected, Stage, StageTime, Watch};
