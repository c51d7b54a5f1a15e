//! Binds names to the input's fields.

use hbulk_plan::{Constant, Expr, Json, JsonStep, MAX_PRECISION, Node, Op, Tool, Type};

use super::{Arg, Checker};
use crate::error::{Error, Result, Span, shortened};
use crate::syntax::{quote_name, spell};
use crate::{Field, Path, Step};

#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    pub(crate) fields: &'a [Field],
    /// By field, the type that `from_bytes` reads it as. It may be shorter than `fields`.
    pub(crate) stored_as: &'a [Option<String>],
    pub(crate) file: &'a str,
    pub(crate) paths: &'a [Path],
}

impl Input<'_> {
    fn find(&self, name: &str) -> Option<usize> {
        let lower = || name.chars().flat_map(char::to_lowercase);
        let similar = |field: &Field| field.name.chars().flat_map(char::to_lowercase).eq(lower());
        self.fields.iter().position(|field| field.name == name).or_else(|| self.fields.iter().position(similar))
    }

    /// The field, and the steps that are still to be taken inside it.
    pub(crate) fn resolve<'s>(&self, steps: &'s [Step], span: &Span) -> Result<(usize, &'s [Step])> {
        let known = (steps.len() > 1).then(|| self.paths.iter().find(|path| path.steps == steps)).flatten();
        let name = known.map_or_else(|| spell(steps, false), |path| path.name.clone());
        if let Some(index) = self.find(&name) {
            return Ok((index, &[]));
        }
        let error = Error::at(span, format!("{} has no field `{}`", self.file, shortened(&name)));
        let names = || self.fields.iter().map(|field| field.name.as_str());
        match self.find(&spell(&steps[..1], false)).map(|index| (index, &self.fields[index])) {
            Some((index, Field { ty: crate::Type::Json, .. })) => Ok((index, &steps[1..])),
            Some((_, root @ Field { ty: crate::Type::Text | crate::Type::Binary, .. })) => Err(error.help(format!(
                "`{}` is text; get_json_object({}, '$.key') reaches into JSON, and split cuts it up",
                root.name,
                quote_name(&root.name)
            ))),
            _ => {
                let error = error.suggest(&name, names());
                // `unit-price` is read as a subtraction.
                let signed = names().find(|known| known.starts_with(&name) && quote_name(known) != *known);
                let error = signed
                    .into_iter()
                    .fold(error, |error, known| error.help(format!("write {} with its backticks", quote_name(known))));
                Err(error.help(format!("its fields are {}", shortened(&names().collect::<Vec<_>>().join(", ")))))
            }
        }
    }
}

impl Checker<'_> {
    pub(super) fn path(&mut self, steps: &[Step], span: &Span) -> Result<Arg> {
        let Some(input) = self.input else { return Ok(self.unknown(span)) };
        if let Some(part) = self.part_of_item(steps, span)? {
            return Ok(part);
        }
        let (index, inside) = input.resolve(steps, span)?;
        let field = self.field(index, &input.fields[index], span);
        if let Some(Some(ty)) = input.stored_as.get(index) {
            let ty = self.constant(Type::Text, Constant::Bytes(ty.clone().into()), span);
            return self.expand("from_bytes(x, ty)", &[("x", field), ("ty", ty)], span);
        }
        if input.fields[index].ty == crate::Type::Members {
            return Err(Error::at(span, "this is a family, and only FAMILY.* takes it"));
        }
        if inside.is_empty() {
            return Ok(field);
        }
        let path = self.constant(Type::Text, Constant::Tool(Tool::JsonPath(json_path(inside))), span);
        self.emit(Op::Json(Json::Reach), &[field, path], Type::Text, span)
    }

    pub(super) fn field(&mut self, index: usize, field: &Field, span: &Span) -> Arg {
        use crate::Type as Input;
        let ty = match field.ty {
            Input::Text => Type::Text,
            Input::Binary | Input::Members => Type::Binary,
            Input::Boolean => Type::Boolean,
            Input::Int8 => Type::Int(8),
            Input::Int16 => Type::Int(16),
            Input::Int32 => Type::INT,
            Input::Int64 => Type::BIGINT,
            Input::Float32 => Type::Float,
            Input::Float64 => Type::Double,
            Input::Decimal { precision: precision @ 1..=MAX_PRECISION, scale } if scale <= precision => {
                Type::Decimal(precision, scale)
            }
            // Spark has no such decimal, but its digits can still be stored.
            Input::Decimal { .. } => Type::Text,
            Input::Date => Type::Date,
            Input::Timestamp => Type::Timestamp,
            Input::Json => Type::Json,
        };
        self.leaf(Node { ty, expr: Expr::Field(index) }, span)
    }
}

pub(super) fn json_path(steps: &[Step]) -> Vec<JsonStep> {
    let json_step = |step: &Step| match step {
        Step::Key(key) => JsonStep::Key(key.clone()),
        Step::Index(index) => JsonStep::Index(*index as u64),
    };
    steps.iter().map(json_step).collect()
}
