//! What stored values stand for, where their Arrow type does not say it.

use arrow::datatypes::{DataType, Field};

use super::calendar::Offsets;
use super::clock::Clock;
use super::marks::children;

#[derive(Clone, Debug)]
pub(super) enum Meaning {
    AsStored,
    /// Bytes that should be UTF-8.
    Text,
    /// The same as a pair of strings: each byte's low seven bits, and its highest.
    TextInHalves,
    /// Integers that are of this type.
    Cast(DataType),
    /// An interval, as a count.
    Months,
    /// Months, days and a time. Parquet has them as twelve bytes.
    Interval,
    /// Both are in Java's old calendar.
    JulianDays,
    JulianInstants(Offsets),
    /// A timestamp of ORC, as the pair that [`Clock`] takes.
    Clock(Clock),
    /// A decimal, paired with the scale that it was written with.
    CutDecimal,
    /// What it is instead.
    Unreadable(String),
    /// One for each child. A union becomes the text of its value.
    Nested(Vec<Meaning>),
}

impl Meaning {
    /// `leaf` is asked about each leaf in turn.
    pub(super) fn by_leaves(field: &Field, leaf: &mut impl FnMut(&Field) -> Meaning) -> Meaning {
        match &children(field.data_type())[..] {
            [] => leaf(field),
            children => Meaning::Nested(children.iter().map(|child| Meaning::by_leaves(child, leaf)).collect()),
        }
    }
}
