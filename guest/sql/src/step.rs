//! The nodes of a plan, with their fields looked up and their regular expressions compiled.

use hbulk_plan::{Call, Constant, Expr, Item, Node, Op, Part, Time, Tool, Type};
use hbulk_sdk::Field;

use crate::calendar::Layout;
use crate::decimal::Decimal;
use crate::error::Opened;
use crate::matcher::Matcher;
use crate::value::Value;

/// A node of the plan, ready to run.
#[derive(Debug)]
pub(crate) struct Step {
    pub(crate) ty: Type,
    pub(crate) action: Action,
    /// Whether its value can differ between the items of one record.
    pub(crate) is_of_item: bool,
    /// Whether it is a field that the host has found to be UTF-8.
    pub(crate) is_text_field: bool,
}

#[derive(Debug)]
#[repr(u8)]
pub(crate) enum Action {
    Fixed(Value<'static>),
    Bytes(Vec<u8>),
    Tool(Tool),
    Matcher(Matcher),
    Pattern(Vec<Part>, Option<Layout>),
    /// A field whose bytes are its value.
    Copy(Field),
    Decode(Field),
    Item(Item),
    Call(Call),
    /// A call that parses a time from this field. Text that fits the layout needs no more of the call.
    Parse(Call, Field, Layout),
}

impl Step {
    pub(crate) fn all(nodes: Vec<Node>, field: &mut dyn FnMut(usize) -> Opened<Field>) -> Opened<Vec<Step>> {
        let mut steps = Vec::with_capacity(nodes.len());
        for node in nodes {
            steps.push(Step::new(node, &steps, field)?);
        }
        Ok(steps)
    }

    fn new(Node { ty, expr }: Node, earlier: &[Step], field: &mut dyn FnMut(usize) -> Opened<Field>) -> Opened<Step> {
        let is_of_item = match &expr {
            Expr::Item(_) => true,
            Expr::Call(call) => call.args.iter().any(|&arg| earlier[arg].is_of_item),
            Expr::Constant(_) | Expr::Field(_) => false,
        };
        let is_text_field = matches!((&expr, &ty), (Expr::Field(_), Type::Text));
        let action = match expr {
            Expr::Item(part) => Action::Item(part),
            Expr::Field(index) if ty.is_bytes() => Action::Copy(field(index)?),
            Expr::Field(index) => Action::Decode(field(index)?),
            Expr::Call(Call { op: Op::Cast, args, .. })
                if ty.is_bytes()
                    && let Some(field) = earlier[args[0]].spelt_field() =>
            {
                Action::Copy(field)
            }
            Expr::Call(call)
                if let (Op::Time(Time::Parse), &[text, pattern]) = (call.op, &call.args[..])
                    && let (Action::Copy(field), Action::Pattern(_, Some(layout))) =
                        (&earlier[text].action, &earlier[pattern].action) =>
            {
                Action::Parse(call, *field, *layout)
            }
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
                Constant::Tool(Tool::Pattern(parts)) => {
                    let layout = Layout::of_pattern(&parts);
                    Action::Pattern(parts, layout)
                }
                Constant::Tool(tool) => Action::Tool(tool),
            },
        };
        Ok(Step { ty, action, is_of_item, is_text_field })
    }

    /// A field that comes as the text that a cast would make of it.
    fn spelt_field(&self) -> Option<Field> {
        match (&self.action, &self.ty) {
            (Action::Copy(field), _) | (Action::Decode(field), Type::Decimal(..)) => Some(*field),
            _ => None,
        }
    }

    pub(crate) fn plain_field(&self) -> Option<Field> {
        if let Action::Copy(field) = self.action { Some(field) } else { None }
    }
}
