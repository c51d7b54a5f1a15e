//! Which values a column of Phoenix's takes. Text is left for the mapper to read by the column's type.

use hbulk_phoenix_rows::{Column, Scalar};
use hbulk_plan::{Id, Spelling, Type};

use super::{Arg, Checker, Role};
use crate::Text;
use crate::error::{Error, Result};
use crate::syntax::Ast;

impl<'a> Checker<'a> {
    pub(crate) fn phoenix_value(
        &mut self,
        text: &'a Text,
        ast: &Ast,
        column: &Column,
        spelling: &Spelling,
    ) -> Result<Id> {
        let arg = Arg { id: self.root(text, ast, Role::Any)?, span: ast.span.clone() };
        let from = self.ty(&arg).clone();
        let Column { name, ty, .. } = column;
        let wrong = || Error::at(&ast.span, format!("the column {name} is {ty}, and this is {from}"));
        let item = match &from {
            Type::Array(item) if ty.is_array => item,
            Type::Null => return Ok(arg.id),
            _ if from.is_bytes() && ty.is_array => &Type::Text,
            _ if ty.is_array => return Err(wrong().help("array(x) makes an array of one item")),
            _ => &from,
        };
        if ty.scalar.is_binary() && item.is_text() && spelling.binary.is_none() {
            return Err(wrong().help("say how text spells bytes: binary = \"base64\", \"hex\" or \"text\" in [map]"));
        }
        let Some(wanted) = taken_as(ty.scalar, item) else {
            return Err(wrong().help(match ty.scalar {
                scalar if scalar.is_time() => "timestamp_millis(x) and timestamp_seconds(x) read counts",
                scalar if scalar.is_binary() => "to_bytes(x) gives the bytes of Java's Bytes.toBytes",
                _ if item.is_nested() => "to_json(x) gives its text",
                _ => "cast it to the type that the column is to hold",
            }));
        };
        if wanted == *item {
            return Ok(arg.id);
        }
        let to = if ty.is_array { Type::Array(wanted.into()) } else { wanted };
        Ok(self.cast(&arg, &to, false, &ast.span)?.id)
    }
}

/// The type in which a value reaches a column of this kind, if it can.
fn taken_as(scalar: Scalar, from: &Type) -> Option<Type> {
    let is_numeric = scalar.is_whole() || scalar.is_floating() || scalar == Scalar::Decimal;
    Some(match from {
        Type::Null | Type::Text | Type::Json | Type::Binary => from.clone(),
        Type::Int(_) if scalar.is_whole() => from.clone(),
        Type::Float | Type::Double if scalar.is_floating() => from.clone(),
        Type::Boolean if scalar == Scalar::Boolean => Type::Boolean,
        Type::Date | Type::Timestamp if scalar.is_time() => Type::Timestamp,
        Type::Int(_) if scalar == Scalar::Boolean => Type::Text,
        _ if from.is_numeric() && is_numeric || scalar.is_text() && !from.is_nested() => Type::Text,
        _ => return None,
    })
}
