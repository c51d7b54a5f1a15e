//! The type byte of a key.

use std::fmt;

/// A value or one of the four delete markers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum CellKind {
    Put = 4,
    /// Hides the column's version with this timestamp.
    Delete = 8,
    /// Hides the versions with this timestamp in all of the family's columns.
    DeleteFamilyVersion = 10,
    /// Hides the column's versions up to this timestamp.
    DeleteColumn = 12,
    /// Hides the versions up to this timestamp in all of the family's columns.
    DeleteFamily = 14,
}

impl CellKind {
    /// The type byte of the key.
    pub const fn code(self) -> u8 {
        self as u8
    }

    pub const fn from_code(code: u8) -> Option<Self> {
        match code {
            4 => Some(Self::Put),
            8 => Some(Self::Delete),
            10 => Some(Self::DeleteFamilyVersion),
            12 => Some(Self::DeleteColumn),
            14 => Some(Self::DeleteFamily),
            _ => None,
        }
    }

    /// Whether it is one of the two markers that act on all of a row's columns.
    #[inline]
    pub fn deletes_in_family(self) -> bool {
        matches!(self, Self::DeleteFamily | Self::DeleteFamilyVersion)
    }

    /// HBase's name for it, which `Display` prints.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Put => "Put",
            Self::Delete => "Delete",
            Self::DeleteFamilyVersion => "DeleteFamilyVersion",
            Self::DeleteColumn => "DeleteColumn",
            Self::DeleteFamily => "DeleteFamily",
        }
    }
}

impl fmt::Display for CellKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
