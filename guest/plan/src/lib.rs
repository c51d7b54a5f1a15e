//! The typed plan that the built-in mapper evaluates.
//!
//! The host parses and checks a job's expressions, and hands the result to the guest as JSON. That keeps the parser
//! and the zone database out of the guest, whose size is paid for in compile time.

pub mod julian;
pub mod members;
mod op;
mod tool;
mod types;

pub use op::{Codec, Comparison, Json, List, Logic, Math, Op, Real, Regex, Rounding, Text, Time};
use serde::{Deserialize, Serialize};
pub use tool::{Charset, Conversion, DateField, JsonStep, Part, Tool, UrlPart, Zone};
pub use types::{MAX_PRECISION, Type, Unit};

/// An index into [`Plan::nodes`].
pub type Id = usize;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// Every expression of the job. A call's arguments come before it.
    pub nodes: Vec<Node>,
    /// How many different numbers [`Call::shared`] has.
    pub shared_values: usize,
    pub zone: Zone,
    /// With it, all that follows is computed for each item.
    pub explode: Option<Explode>,
    /// A boolean.
    pub filter: Option<Id>,
    pub row: Row,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Row {
    Plain(PlainRow),
    Phoenix(PhoenixRow),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PhoenixRow {
    pub layout: hbulk_phoenix_rows::Layout,
    /// By the layout's columns. One with none is given no value.
    pub values: Vec<Option<Id>>,
    pub spelling: Spelling,
}

/// How text stands for the values of Phoenix's that have no text of their own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spelling {
    pub binary: Option<BinaryText>,
    /// It comes between the items of an array. Without one, an array is JSON.
    pub array_separator: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BinaryText {
    Base64,
    Hex,
    /// Its own bytes.
    Text,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlainRow {
    /// Bytes.
    pub key: Id,
    /// Milliseconds.
    pub timestamp: Option<Id>,
    /// A boolean.
    pub delete: Option<Id>,
    /// Milliseconds.
    pub ttl: Option<Id>,
    pub delete_nulls: bool,
    /// Fixed columns come first and in HBase's order, so that rows need no sorting.
    pub cells: Vec<Cell>,
    pub spreads: Vec<Spread>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explode {
    /// An array, a map, or the text of either as JSON.
    pub of: Id,
    /// How the job spells that.
    pub written: String,
    pub is_map: bool,
    /// Whether a record with no item gets one, whose parts are all NULL.
    pub is_outer: bool,
    /// Places within an item that is JSON. They are all found in one pass over it.
    pub members: Vec<Vec<JsonStep>>,
}

/// A part of the current item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Item {
    Position,
    Key,
    Value,
    /// An index into [`Explode::members`].
    Member(usize),
}

/// A cell for each key that a record turns out to have.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spread {
    pub family: String,
    pub of: SpreadOf,
    /// The keys to leave out, in lower case.
    pub except: Vec<String>,
    /// Those to leave out only as they are spelt, as qualifiers are.
    pub except_exactly: Vec<String>,
    /// The qualifiers that other cells of the family have, in order.
    pub taken: Vec<Vec<u8>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum SpreadOf {
    /// An index into the input's fields, of one that holds [`members`].
    Members(usize),
    /// The text of an object. `written` is how the job spells it.
    Json { value: Id, written: String },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cell {
    /// How the job spells it, if it is computed.
    pub family: String,
    /// Bytes. The qualifier then counts as computed too.
    pub computed_family: Option<Id>,
    pub qualifier: Qualifier,
    /// Bytes.
    pub value: Id,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Qualifier {
    Fixed(Vec<u8>),
    /// `written` is how the job spells the qualifier.
    Computed {
        bytes: Id,
        written: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub ty: Type,
    pub expr: Expr,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Expr {
    Constant(Constant),
    /// An index into the input's fields, whose bytes are read as the node's type.
    Field(usize),
    Item(Item),
    Call(Call),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub op: Op,
    /// They have the types that `op` takes: the host adds every cast.
    pub args: Vec<Id>,
    /// Whether a failure of this call, though not of its arguments, gives NULL.
    pub lenient: bool,
    /// Calls with the same number have the same value, so a record needs only the first that is reached.
    pub shared: Option<usize>,
    /// The job's text, for the reason of a reject.
    pub written: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Constant {
    Null,
    Bool(bool),
    Int(i64),
    /// The bits of an `f64`, as JSON has no NaN.
    Float(u64),
    /// Units and scale.
    Decimal(i128, u8),
    Bytes(Vec<u8>),
    Tool(Tool),
}
