//! What each key of `[map]` makes of its expression.

use hbulk_plan::{Constant, Id, Op, Text, Time, Type};

use super::{Arg, Checker};
use crate::Field;
use crate::column::Piece;
use crate::error::{Error, Result};
use crate::syntax::Ast;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Role {
    /// A row key or a qualifier.
    Address,
    Value,
    /// As `to_bytes` gives it, where that has a form for its type, and else as text.
    Typed,
    /// What `.*` takes apart.
    Entries,
    /// What `explode` takes apart.
    List,
    /// As it is.
    Any,
    Condition,
    Timestamp,
    Ttl,
}

impl<'a> Checker<'a> {
    pub(crate) fn root(&mut self, text: &'a crate::Text, ast: &Ast, role: Role) -> Result<Id> {
        self.text = &text.text;
        self.text_id = text.id;
        self.is_in_address = matches!(role, Role::Address);
        let arg = self.check(ast, None)?;
        let (span, ty) = (&ast.span, self.ty(&arg).clone());
        let wrong = |wanted: &str| Error::at(span, format!("expected {wanted}, found {ty}"));
        let is_count =
            ty.is_bytes() || matches!(ty, Type::Null | Type::Int(_) | Type::Number { .. } | Type::Decimal(_, 0));
        let mut expand = |sql| self.expand(sql, &[("x", arg.clone())], span);
        let result = match (role, &ty) {
            (Role::Address | Role::Value, _) => self.stored(&arg),
            (Role::Any, _) => Ok(arg),
            (Role::Typed, _) => self.typed(&arg),
            (Role::Entries, _) if ty.is_bytes() || ty == Type::Null => Ok(arg),
            (Role::Entries, _) => Err(wrong("a struct, a map or a JSON object")),
            (Role::List, Type::Array(_) | Type::Map(..) | Type::Null) => Ok(arg),
            (Role::List, _) if ty.is_bytes() => Ok(arg),
            (Role::List, _) => Err(wrong("an array, a map, or either as JSON")),
            (Role::Condition, _) if ty.is_bytes() => self.convert(&arg, &Type::Boolean, span),
            (Role::Condition, Type::Boolean | Type::Null) => Ok(arg),
            (Role::Condition, _) => Err(wrong("true or false").help("compare it, as in x <> 0")),
            (Role::Timestamp, Type::Timestamp | Type::Date) => expand("unix_millis(x)"),
            (Role::Timestamp, _) if ty.is_bytes() => {
                self.emit(Op::Time(Time::Milliseconds), &[arg], Type::BIGINT, span)
            }
            (Role::Ttl, Type::Interval(first, _)) if !first.counts_months() => expand("_length(x) DIV 1000"),
            (Role::Ttl, Type::Interval(..)) => Err(wrong("a fixed length of time").help("months vary, so count days")),
            (_, Type::Number { .. }) => expand("_whole(x)"),
            _ if is_count => self.convert(&arg, &Type::BIGINT, span),
            (Role::Timestamp, _) => Err(wrong("a timestamp, a date or an integer of milliseconds")
                .help("timestamp_seconds(x) reads seconds, with or without a fraction")),
            (Role::Ttl, _) => Err(wrong("an interval, such as INTERVAL 7 days, or an integer of milliseconds")),
        }?;
        match (role, self.value(&result)) {
            (Role::Timestamp, Some(Constant::Int(..0))) => Err(Error::at(span, "HBase has no timestamps before 1970")),
            (Role::Ttl, Some(Constant::Int(..=0))) => Err(Error::at(span, "the time to live must be above 0 ms")),
            _ => Ok(result.id),
        }
    }

    pub(crate) fn qualifier(&mut self, column: &'a crate::Text, pieces: &[Piece]) -> Result<Id> {
        self.text = &column.text;
        let span = 0..column.text.len();
        let mut args = Vec::new();
        for piece in pieces {
            args.push(match piece {
                Piece::Bytes(bytes) => self.constant(Type::Binary, Constant::Bytes(bytes.clone()), &span),
                Piece::Computed(ast) => Arg { id: self.root(column, ast, Role::Address)?, span: ast.span.clone() },
            });
        }
        match &args[..] {
            [only] => Ok(only.id),
            _ => Ok(self.emit(Op::Text(Text::Concat), &args, Type::Binary, &span)?.id),
        }
    }

    /// A field as `*` stores it.
    pub(crate) fn stored_field(&mut self, index: usize, field: &'a Field) -> Result<Id> {
        self.text = &field.name;
        self.is_in_address = false;
        let arg = self.field(index, field, &(0..field.name.len()));
        Ok(self.stored(&arg)?.id)
    }

    fn typed(&mut self, arg: &Arg) -> Result<Arg> {
        use crate::Type as Out;
        let ty = match *self.ty(arg) {
            Type::Boolean => Out::Boolean,
            Type::Int(8) => Out::Int8,
            Type::Int(16) => Out::Int16,
            Type::Int(32) => Out::Int32,
            Type::Int(_) => Out::Int64,
            Type::Float => Out::Float32,
            Type::Double => Out::Float64,
            Type::Decimal(precision, scale) => Out::Decimal { precision, scale },
            Type::Date => Out::Date,
            Type::Timestamp => Out::Timestamp,
            Type::Binary => Out::Binary,
            _ => Out::Text,
        };
        self.types.push(ty);
        if ty == Out::Text { self.stored(arg) } else { self.expand("to_bytes(x)", &[("x", arg.clone())], &arg.span) }
    }

    fn stored(&mut self, arg: &Arg) -> Result<Arg> {
        self.convert(arg, &Type::Text, &arg.span)
    }
}
