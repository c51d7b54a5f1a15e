//! The nodes of a plan, with their fields looked up and their regular expressions compiled.

use hbulk_plan::{Call, Constant, Expr, Node, Tool, Type};
use hbulk_sdk::Field;

use crate::decimal::Decimal;
use crate::error::Opened;
use crate::matcher::Matcher;
use crate::value::Value;

/// A node of the plan, ready to run.
#[derive(Debug)]
pub(crate) struct Step {
    pub(crate) ty: Type,
    pub(crate) action: Action,
}

#[derive(Debug)]
pub(crate) enum Action {
    Fixed(Value<'static>),
    Bytes(Vec<u8>),
    Tool(Tool),
    Matcher(Matcher),
    /// A field whose bytes are its value.
    Copy(Field),
    Decode(Field),
    Call(Call),
}

impl Step {
    pub(crate) fn new(Node { ty, expr }: Node, field: &mut dyn FnMut(usize) -> Opened<Field>) -> Opened<Step> {
        let action = match expr {
            Expr::Field(index) if ty.is_bytes() => Action::Copy(field(index)?),
            Expr::Field(index) => Action::Decode(field(index)?),
            Expr::Call(call) => Action::Call(call),
            Expr::Constant(constant) => match constant {
                Constant::Null => Action::Fixed(Value::Null),
                Constant::Bool(value) => Action::Fixed(Value::Bool(value)),
                Constant::Int(value) => Action::Fixed(Value::Int(value)),
                Constant::Float(bits) => Action::Fixed(Value::Float(f64::from_bits(bits))),
                Constant::Decimal(units, scale) => Action::Fixed(Value::Decimal(Decimal { units, scale })),
                Constant::Bytes(bytes) => Action::Bytes(bytes),
                Constant::Tool(Tool::Regex(pattern)) => Action::Matcher(Matcher::regex(&pattern)?),
                Constant::Tool(Tool::Separator(text)) => Action::Matcher(Matcher::Separator(text)),
                Constant::Tool(tool) => Action::Tool(tool),
            },
        };
        Ok(Step { ty, action })
    }

    pub(crate) fn plain_field(&self) -> Option<Field> {
        if let Action::Copy(field) = self.action { Some(field) } else { None }
    }
}
