//! A mapper's verdict on a bad record.

/// Why a record is bad. Anything that can be displayed converts to it, so `?` works.
#[derive(Debug, PartialEq, Eq)]
pub struct Reject(pub String);

impl<T: std::fmt::Display> From<T> for Reject {
    #[cold]
    fn from(reason: T) -> Self {
        Reject(reason.to_string())
    }
}
