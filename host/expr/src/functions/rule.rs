//! The rules that the checker has, for functions whose types a signature cannot state.

use hbulk_plan::{Codec, Comparison, List, Logic, Math, Rounding, Text};

/// One that serves several operations holds the one that is meant.
#[derive(Clone, Copy)]
pub(crate) enum Rule {
    Arithmetic(Math),
    Unary(Math),
    Bitwise(Math),
    Shift(Math),
    Round(Rounding),
    Compare(Comparison),
    Among,
    LikeMany(Logic),
    Case,
    CaseOf(Comparison),
    Coalesce,
    TypeOf,
    Concat,
    ConcatWs,
    Trim(Text),
    FormatString,
    Hash(Codec),
    ToBytes,
    FromBytes,
    ToBinary,
    Extract,
    Array,
    Map,
    NamedStruct,
    Struct,
    Search(List),
    Subscript,
    Elt,
    Hex,
}
