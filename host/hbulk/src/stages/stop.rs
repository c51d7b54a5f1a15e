//! A part that fails for good leaves its error in the staging directory.
//!
//! Later parts and all writers then do nothing, and earlier parts go on. So the import ends soon, with the error that
//! comes first in the input, and a scheduler has no failed task to try again.

use crate::storage::{Access, Location};
use crate::{Error, Result};

pub(super) struct Stops(Location);

impl Stops {
    pub(super) fn of(staging: &Location) -> Stops {
        Stops(staging.join("_stopped"))
    }

    pub(super) fn create(&self) -> Result<()> {
        self.0.create_dir(Access::Private)
    }

    pub(super) fn add(&self, part: usize, error: &Error) -> Result<()> {
        let file = self.0.join(&part.to_string());
        file.replace_with(&*serde_json::to_vec(error).map_err(|error| file.failed("write", error))?, Access::Private)
    }

    pub(super) fn first(&self) -> Result<Option<usize>> {
        Ok(self.0.list()?.iter().filter_map(|entry| entry.name.parse().ok()).min())
    }

    pub(super) fn error_of(&self, part: usize) -> Error {
        let file = self.0.join(&part.to_string());
        let parse = |bytes: Vec<u8>| serde_json::from_slice(&bytes).map_err(|error| file.failed("read", error));
        file.read_all().and_then(parse).unwrap_or_else(|unread| unread)
    }
}
