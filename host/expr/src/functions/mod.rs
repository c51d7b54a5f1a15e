//! The table of functions. It drives the type checker, and `docs/functions.md` is printed from it.
//!
//! A signature is `name|alias(parameters) result`. A parameter is `name type`, `name type = default`, `[name type]`
//! if it may be left out, and ends in `...` if it repeats. A name that occurs again is an overload.

mod core;
mod data;
mod manual;
mod rule;
mod text;
mod time;

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use hbulk_plan::{Op, Type, Unit};
pub use manual::functions_page;
pub(crate) use rule::Rule;

use crate::tools::ToolKind;

#[derive(Clone, Copy)]
pub(crate) enum Body {
    Guest(Op),
    /// An expression in the parameters' names.
    Sql(&'static str),
    /// The same, and its own failures give NULL.
    Lenient(&'static str),
    ByRule(Rule),
}

/// A signature, a body, and what the manual says. Operators and helpers have no description, and are not listed.
type Row = (&'static str, Body, &'static str);

const GROUPS: [(&str, &[Row]); 11] = [
    ("", core::OPERATORS),
    ("Conditions and NULL", core::CONDITIONS),
    ("Casts", core::CASTS),
    ("Numbers", core::NUMBERS),
    ("Text", text::TEXT),
    ("Regular expressions", text::PATTERNS),
    ("Bytes", data::BYTES),
    ("Hashes", data::HASHES),
    ("Dates and times", time::TIMES),
    ("Arrays and maps", data::LISTS),
    ("JSON and URLs", data::DOCUMENTS),
];

pub(crate) struct Function {
    group: &'static str,
    names: Vec<&'static str>,
    pub(crate) param_list: &'static str,
    pub(crate) params: Vec<Param>,
    result: &'static str,
    pub(crate) body: Body,
    description: &'static str,
}

pub(crate) struct Param {
    pub(crate) name: &'static str,
    pub(crate) type_name: &'static str,
    pub(crate) takes: Takes,
    pub(crate) default: Option<&'static str>,
    optional: bool,
    repeats: bool,
}

pub(crate) enum Takes {
    Any,
    Type(Type),
    /// Any numeric type. Text becomes a double.
    Number,
    /// Any numeric type. Text keeps all its digits.
    Exact,
    /// Any integer type. Text becomes a bigint.
    Integer,
    Array,
    Map,
    Tool(ToolKind),
}

static FUNCTIONS: LazyLock<Vec<Function>> = LazyLock::new(|| {
    GROUPS.iter().flat_map(|(group, rows)| rows.iter().map(|row| Function::new(group, row))).collect()
});

static BY_NAME: LazyLock<HashMap<&str, Vec<&Function>>> = LazyLock::new(|| {
    let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
    for function in FUNCTIONS.iter() {
        function.names.iter().for_each(|&name| by_name.entry(name).or_default().push(function));
    }
    by_name
});

pub(crate) fn named(name: &str) -> Option<&'static [&'static Function]> {
    BY_NAME.get(name).map(Vec::as_slice)
}

/// Every name that the manual lists, in order.
pub fn function_names() -> Vec<&'static str> {
    let mut names: Vec<&str> = BY_NAME.iter().filter(|(_, all)| all[0].is_listed()).map(|(name, _)| *name).collect();
    names.sort_unstable();
    names
}

/// Why a function that Spark has is not here, and what to do.
pub(crate) fn refusal(name: &str) -> Option<(&'static str, &'static str)> {
    Some(match name {
        "rand"
        | "random"
        | "randn"
        | "randstr"
        | "uniform"
        | "uuid"
        | "shuffle"
        | "monotonically_increasing_id"
        | "spark_partition_id" => (
            "is refused, because a job must give the same cells on every run",
            "hash the record for a salt, as in pmod(crc32(id), 16), or number it with _file and _line",
        ),
        "count" | "sum" | "avg" | "min" | "max" | "first" | "last" | "collect_list" | "collect_set" | "row_number"
        | "rank" | "lag" | "lead" => {
            ("needs several records, and an expression sees one", "least and greatest compare values of one record")
        }
        "explode" | "posexplode" | "inline" | "stack" | "json_tuple" => (
            "makes several rows or columns, and an expression gives one value",
            "pick values with x[0] or get_json_object",
        ),
        "from_json" | "parse_json" => ("is not supported", "get_json_object(x, '$.a.b') reaches into JSON"),
        "to_number" | "try_to_number" => ("is not supported", "write cast(replace(x, ',', '') AS decimal(18, 2))"),
        "input_file_name" => ("is not supported", "the field _file holds the name"),
        _ => return None,
    })
}

impl Function {
    fn new(group: &'static str, &(signature, body, description): &Row) -> Function {
        let (names, rest) = signature.split_once('(').expect("a signature has parameters");
        let (param_list, result) = rest.rsplit_once(") ").expect("a signature has a result");
        let names = if names == "|" { vec![names] } else { names.split('|').collect() };
        let params = param_list.split(", ").filter(|param| !param.is_empty()).map(Param::new).collect();
        Function { group, names, param_list, params, result, body, description }
    }

    pub(crate) fn is_listed(&self) -> bool {
        !self.description.is_empty()
    }

    pub(crate) fn arity(&self) -> RangeInclusive<usize> {
        let repeats = self.params.last().is_some_and(|last| last.repeats);
        self.params.iter().filter(|param| !param.optional).count()..=if repeats {
            usize::MAX
        } else {
            self.params.len()
        }
    }

    pub(crate) fn param(&self, index: usize) -> &Param {
        &self.params[index.min(self.params.len() - 1)]
    }

    /// The type of a [`Body::Guest`] whose first argument is of type `first`.
    pub(crate) fn result(&self, first: &Type) -> Type {
        match self.result {
            "same" if first.is_text() => Type::Text,
            "same" => first.clone(),
            "item" => first.item(0).clone(),
            "keys" => Type::Array(Box::new(first.item(0).clone())),
            "values" => Type::Array(Box::new(first.item(1).clone())),
            name => type_named(name),
        }
    }
}

impl Param {
    fn new(text: &'static str) -> Param {
        let bracketed = text.strip_prefix('[').and_then(|text| text.strip_suffix(']'));
        let text = bracketed.unwrap_or(text);
        let (text, default) = text.split_once(" = ").map_or((text, None), |(text, default)| (text, Some(default)));
        let (name, type_name) = text.trim_end_matches("...").split_once(' ').expect("a parameter has a type");
        let takes = match type_name {
            "any" => Takes::Any,
            "number" => Takes::Number,
            "exact" => Takes::Exact,
            "integer" => Takes::Integer,
            "array" => Takes::Array,
            "map" => Takes::Map,
            "regex" => Takes::Tool(ToolKind::Regex),
            "separator" => Takes::Tool(ToolKind::Separator),
            "format" => Takes::Tool(ToolKind::Format),
            "pattern" => Takes::Tool(ToolKind::Pattern),
            "zone" => Takes::Tool(ToolKind::Zone),
            "path" => Takes::Tool(ToolKind::JsonPath),
            "unit" => Takes::Tool(ToolKind::Unit),
            "charset" => Takes::Tool(ToolKind::Charset),
            "part" => Takes::Tool(ToolKind::UrlPart),
            "printf" => Takes::Tool(ToolKind::Printf),
            _ => Takes::Type(type_named(type_name)),
        };
        let optional = bracketed.is_some() || default.is_some();
        Param { name, type_name, takes, default, optional, repeats: text.ends_with("...") }
    }
}

fn type_named(name: &str) -> Type {
    match name {
        "void" => Type::Null,
        "string" => Type::Text,
        "binary" => Type::Binary,
        "boolean" => Type::Boolean,
        "int" => Type::INT,
        "bigint" => Type::BIGINT,
        "double" => Type::Double,
        "date" => Type::Date,
        "timestamp" => Type::Timestamp,
        "days" => Type::Interval(Unit::Day, Unit::Day),
        "months" => Type::Interval(Unit::Year, Unit::Month),
        "interval" => Type::Interval(Unit::Day, Unit::Second),
        "array<string>" => Type::Array(Box::new(Type::Text)),
        "map<string,string>" => Type::Map(Box::new(Type::Text), Box::new(Type::Text)),
        _ => unreachable!("the table names the type {name}"),
    }
}
