//! What the guest can compute. Most functions are one of these, and the rest are put together from them.

use serde::{Deserialize, Serialize};

/// A NULL argument gives NULL, unless [`Op::sees_nulls`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Op {
    /// To the node's type.
    Cast,
    Logic(Logic),
    Compare(Comparison),
    Math(Math),
    /// A number and the digits to keep.
    Round(Rounding),
    Real(Real),
    Text(Text),
    Regex(Regex),
    Codec(Codec),
    Time(Time),
    List(List),
    Json(Json),
}

impl Op {
    pub fn sees_nulls(self) -> bool {
        matches!(
            self,
            Op::Logic(_)
                | Op::Compare(Comparison::Same | Comparison::Greatest | Comparison::Least)
                | Op::Text(Text::ConcatWs | Text::Printf)
                | Op::Codec(Codec::Murmur | Codec::XxHash)
                | Op::List(List::New)
        )
    }
}

/// These evaluate an argument only when they need it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Logic {
    And,
    Or,
    Not,
    IsNull,
    In,
    /// Conditions and results in turn, then the result for when none holds.
    Case,
    Coalesce,
    Try,
    Raise,
    /// Its argument, as another type that is held in the same way.
    Same,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    /// Equal, or both NULL.
    Same,
    Greatest,
    Least,
}

/// The node's type says whether to compute with integers, decimals or floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Math {
    Add,
    Subtract,
    Multiply,
    Divide,
    Quotient,
    Remainder,
    Modulo,
    Negate,
    Abs,
    /// A number as a bigint, if it has no decimals.
    Whole,
    BitAnd,
    BitOr,
    BitXor,
    BitCount,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rounding {
    HalfUp,
    HalfEven,
    Floor,
    Ceiling,
    TowardZero,
}

/// From doubles to a double.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Real {
    Sign,
    Rint,
    Sqrt,
    Cbrt,
    Exp,
    Ln,
    Log10,
    Power,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
}

/// These count bytes in binary, and characters in text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Text {
    Concat,
    ConcatWs,
    Length,
    Upper,
    Lower,
    Initcap,
    Trim,
    TrimStart,
    TrimEnd,
    PadStart,
    PadEnd,
    Substring,
    SubstringIndex,
    SplitPart,
    Locate,
    FindInSet,
    Replace,
    Translate,
    Mask,
    Repeat,
    Reverse,
    Ascii,
    Chr,
    StartsWith,
    EndsWith,
    Contains,
    Like,
    /// One value and its conversion.
    Printf,
    FormatNumber,
    UrlEncode,
    UrlDecode,
    UrlPart,
}

/// Text, a regular expression, and what else each needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Regex {
    Matches,
    Extract,
    ExtractAll,
    Replace,
    Count,
    Position,
    Split,
    SplitToMap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Codec {
    Hex,
    Unhex,
    Base64,
    Unbase64,
    Encode,
    Decode,
    Conv,
    ToBytes,
    /// To the node's type.
    FromBytes,
    Md5,
    Sha1,
    Sha2,
    Crc32,
    Murmur,
    XxHash,
    JavaHash,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Time {
    Now,
    Format,
    Parse,
    Year,
    Month,
    Day,
    DayOfYear,
    /// Monday is 0.
    Weekday,
    WeekOfYear,
    /// In microseconds.
    TimeOfDay,
    AddDays,
    AddMonths,
    LastDay,
    NextDay,
    TruncateDate,
    Truncate,
    MonthsBetween,
    MakeDate,
    MakeTimestamp,
    /// A count and its unit.
    FromEpoch,
    /// A timestamp and the unit to count in.
    ToEpoch,
    FromUtc,
    ToUtc,
    /// A unit, a count and a timestamp.
    Add,
    /// A unit, the start and the end.
    Difference,
    /// Of text that holds either a count of them or a timestamp.
    Milliseconds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum List {
    New,
    Size,
    /// Counts from 0.
    At,
    /// Counts from 1, or from the end if negative.
    Nth,
    Lookup,
    Keys,
    Values,
    Position,
    Contains,
    Join,
    Concat,
    Slice,
    Reverse,
    Sort,
    Distinct,
    Remove,
    Compact,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Json {
    /// Keys must match exactly.
    Get,
    /// Keys match as the names of fields do.
    Reach,
    /// By a key or an index that is computed.
    Member,
    Keys,
    Write,
}
