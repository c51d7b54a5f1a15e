//! A location as a value, which another process can find again.

use std::{fmt, path};

use serde::{Deserialize, Serialize};

use crate::pipe::Stdin;
use crate::system::FileSystem;

/// It displays as its location does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    pub(crate) prefix: String,
    pub(crate) path: String,
}

impl Address {
    pub fn is_stdin(&self) -> bool {
        self.prefix == Stdin.prefix()
    }

    pub fn local_path(&self) -> Option<&str> {
        self.prefix.is_empty().then_some(&self.path)
    }

    /// Whether it may be `other`, or lie below it. A bucket has two schemes, and an HDFS any number of names.
    pub fn may_lie_within(&self, other: &Address) -> bool {
        fn system(prefix: &str) -> &str {
            match prefix.split_once("://") {
                Some(("s3" | "s3a", bucket)) => bucket,
                Some(_) => "://",
                None => prefix,
            }
        }
        system(&self.prefix) == system(&other.prefix) && path::Path::new(&self.path).starts_with(&other.path)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.prefix, self.path)
    }
}
