//! The types of Phoenix's columns.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scalar {
    Varchar,
    Char,
    Varbinary,
    Binary,
    Boolean,
    Tinyint,
    Smallint,
    Integer,
    Bigint,
    Float,
    Double,
    Decimal,
    /// These two hold an instant too, in milliseconds.
    Date,
    Time,
    Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DataType {
    /// Of an array, this and all else is that of its items.
    pub scalar: Scalar,
    pub is_unsigned: bool,
    pub is_array: bool,
    /// A length, or a decimal's precision.
    pub size: Option<u32>,
    pub scale: Option<u32>,
}

/// Each with its code in the catalog. The unsigned ones follow the others.
const CODES: [(i64, Scalar, &str); 24] = [
    (12, Scalar::Varchar, "VARCHAR"),
    (1, Scalar::Char, "CHAR"),
    (-3, Scalar::Varbinary, "VARBINARY"),
    (-2, Scalar::Binary, "BINARY"),
    (16, Scalar::Boolean, "BOOLEAN"),
    (-6, Scalar::Tinyint, "TINYINT"),
    (5, Scalar::Smallint, "SMALLINT"),
    (4, Scalar::Integer, "INTEGER"),
    (-5, Scalar::Bigint, "BIGINT"),
    (6, Scalar::Float, "FLOAT"),
    (8, Scalar::Double, "DOUBLE"),
    (3, Scalar::Decimal, "DECIMAL"),
    (91, Scalar::Date, "DATE"),
    (92, Scalar::Time, "TIME"),
    (93, Scalar::Timestamp, "TIMESTAMP"),
    (11, Scalar::Tinyint, "UNSIGNED_TINYINT"),
    (13, Scalar::Smallint, "UNSIGNED_SMALLINT"),
    (9, Scalar::Integer, "UNSIGNED_INT"),
    (10, Scalar::Bigint, "UNSIGNED_LONG"),
    (14, Scalar::Float, "UNSIGNED_FLOAT"),
    (15, Scalar::Double, "UNSIGNED_DOUBLE"),
    (19, Scalar::Date, "UNSIGNED_DATE"),
    (18, Scalar::Time, "UNSIGNED_TIME"),
    (20, Scalar::Timestamp, "UNSIGNED_TIMESTAMP"),
];
const UNSIGNED: &str = "UNSIGNED_";
/// An array's code is that of its items, and this.
const ARRAY_BASE: i64 = 3000;

impl Scalar {
    pub fn is_text(self) -> bool {
        matches!(self, Scalar::Varchar | Scalar::Char)
    }

    pub fn is_binary(self) -> bool {
        matches!(self, Scalar::Varbinary | Scalar::Binary)
    }

    pub fn is_whole(self) -> bool {
        matches!(self, Scalar::Tinyint | Scalar::Smallint | Scalar::Integer | Scalar::Bigint)
    }

    pub fn is_floating(self) -> bool {
        matches!(self, Scalar::Float | Scalar::Double)
    }

    pub fn is_time(self) -> bool {
        matches!(self, Scalar::Date | Scalar::Time | Scalar::Timestamp)
    }
}

impl DataType {
    pub const fn plain(scalar: Scalar) -> DataType {
        DataType { scalar, is_unsigned: false, is_array: false, size: None, scale: None }
    }

    /// `None` for a type that Phoenix 5.2 does not have.
    pub fn of_code(code: i64, size: Option<u32>, scale: Option<u32>) -> Option<DataType> {
        let is_array = code > ARRAY_BASE / 2;
        let own = if is_array { code - ARRAY_BASE } else { code };
        let &(_, scalar, name) = CODES.iter().find(|(known, ..)| *known == own)?;
        let lacks_size = matches!(scalar, Scalar::Char | Scalar::Binary) && size.is_none_or(|size| size == 0);
        (!lacks_size).then_some(DataType { scalar, is_unsigned: name.starts_with(UNSIGNED), is_array, size, scale })
    }

    pub fn item(self) -> DataType {
        DataType { is_array: false, ..self }
    }

    /// In bytes, if all its values have the same.
    #[inline]
    pub fn width(&self) -> Option<usize> {
        match self.scalar {
            _ if self.is_array => None,
            Scalar::Varchar | Scalar::Varbinary | Scalar::Decimal => None,
            Scalar::Char | Scalar::Binary => self.size.map(|size| size as usize),
            Scalar::Boolean | Scalar::Tinyint => Some(1),
            Scalar::Smallint => Some(2),
            Scalar::Integer | Scalar::Float => Some(4),
            Scalar::Bigint | Scalar::Double | Scalar::Date | Scalar::Time => Some(8),
            Scalar::Timestamp => Some(12),
        }
    }
}

/// As in `CREATE TABLE`.
impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_own = |(_, scalar, name): &&(i64, Scalar, &str)| {
            *scalar == self.scalar && name.starts_with(UNSIGNED) == self.is_unsigned
        };
        f.write_str(CODES.iter().find(is_own).map_or("", |(.., name)| name))?;
        match (self.size, self.scale) {
            (Some(size), Some(scale)) => write!(f, "({size},{scale})")?,
            (Some(size), None) => write!(f, "({size})")?,
            _ => {}
        }
        f.write_str(if self.is_array { " ARRAY" } else { "" })
    }
}
