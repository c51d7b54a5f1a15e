//! Which casts exist, which happen unasked, and the type in which two values meet.

use hbulk_plan::{Expr, Logic, MAX_PRECISION, Node, Op, Type};

use super::{Arg, Checker};
use crate::error::{Error, Result, Span};

/// Whether an argument of type `from` may stand where `to` is wanted. Binary counts as text, which most cells hold.
pub(super) fn converts(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (Type::Null, _) | (Type::Date | Type::Timestamp, Type::Date | Type::Timestamp) => true,
        (Type::Array(from), Type::Array(to)) => converts(from, to),
        (Type::Map(..), Type::Map(..)) => (0..2).all(|index| converts(from.item(index), to.item(index))),
        (Type::Interval(from, _), Type::Interval(to, _)) => from.counts_months() == to.counts_months(),
        (_, Type::Text | Type::Binary) => !from.is_nested(),
        (Type::Text | Type::Json | Type::Binary, _) => {
            !matches!(to, Type::Interval(..) | Type::Map(..) | Type::Struct(_))
        }
        _ => from == to || from.is_numeric() && to.is_numeric(),
    }
}

fn casts(from: &Type, to: &Type) -> bool {
    let counts = |ty: &Type| matches!(ty, Type::Boolean | Type::Timestamp);
    match (from, to) {
        (_, Type::Text) => true,
        (_, Type::Binary) => from.is_bytes() || *from == Type::Null,
        (Type::Array(from), Type::Array(to)) => casts(from, to),
        (Type::Interval(..), _) => to.is_exact(),
        _ => converts(from, to) || from.is_numeric() && counts(to) || counts(from) && to.is_numeric(),
    }
}

/// Whether every value of `from` is, as the guest holds it, a value of `to`.
fn is_already(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (Type::Int(from), Type::Int(to)) => from <= to,
        (Type::Null, _) | (Type::Float, Type::Double) | (Type::Interval(..), Type::Interval(..)) => true,
        (_, Type::Number { .. }) => from.is_exact(),
        _ => from == to || from.is_bytes() && to.is_bytes(),
    }
}

/// Whether the bytes in which a field of one type arrives can be read as the other type.
fn is_read_as(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (Type::Float, Type::Double) => false,
        // A decimal arrives as its text.
        (Type::Decimal(..), _) => to.is_bytes() || from == to,
        _ => is_already(from, to),
    }
}

/// The precision and scale of the decimal that holds every value of an exact type.
pub(super) fn as_decimal(ty: &Type) -> (u8, u8) {
    match *ty {
        Type::Decimal(precision, scale) => (precision, scale),
        Type::Int(8) => (3, 0),
        Type::Int(16) => (5, 0),
        Type::Int(32) => (10, 0),
        _ => (20, 0),
    }
}

/// The type of a result that may be either. Text wins, so that `coalesce(code, 0)` leaves a code as it is.
pub(super) fn common(a: &Type, b: &Type) -> Option<Type> {
    let is_whole = |ty: &Type| matches!(ty, Type::Int(_) | Type::Number { whole: true });
    let item = |index| common(a.item(index), b.item(index)).map(Box::new);
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Type::Null, other) | (other, Type::Null) => other.clone(),
        (Type::Array(_), Type::Array(_)) => Type::Array(item(0)?),
        (Type::Map(..), Type::Map(..)) => Type::Map(item(0)?, item(1)?),
        _ if a.is_nested() || b.is_nested() => return None,
        (Type::Binary, _) | (_, Type::Binary) => Type::Binary,
        _ if a.is_text() || b.is_text() => Type::Text,
        (Type::Date | Type::Timestamp, Type::Date | Type::Timestamp) => Type::Timestamp,
        (Type::Interval(a_first, a_last), Type::Interval(b_first, b_last)) if converts(a, b) => {
            Type::Interval(*a_first.min(b_first), *a_last.max(b_last))
        }
        (Type::Int(a), Type::Int(b)) => Type::Int(*a.max(b)),
        _ if !a.is_numeric() || !b.is_numeric() => return None,
        _ if !a.is_exact() || !b.is_exact() => Type::Double,
        (Type::Number { .. }, _) | (_, Type::Number { .. }) => Type::Number { whole: is_whole(a) && is_whole(b) },
        _ => {
            let ((a_precision, a_scale), (b_precision, b_scale)) = (as_decimal(a), as_decimal(b));
            let whole_digits = (a_precision - a_scale).max(b_precision - b_scale);
            let scale = a_scale.max(b_scale).min(MAX_PRECISION - whole_digits);
            Type::Decimal(whole_digits + scale, scale)
        }
    })
}

/// The type in which two values are compared. Text gives way, so that `'10' > 9` holds.
pub(super) fn comparable(a: &Type, b: &Type) -> Option<Type> {
    match (a, b) {
        (text, other) | (other, text) if text.is_bytes() && !other.is_bytes() && *other != Type::Null => match other {
            _ if other.is_exact() => common(&Type::Number { whole: true }, other),
            Type::Float => Some(Type::Double),
            _ => converts(text, other).then(|| other.clone()),
        },
        (Type::Map(..), _) => None,
        _ => common(a, b),
    }
}

impl Checker<'_> {
    /// A cast that the job asks for.
    pub(super) fn cast(&mut self, arg: &Arg, to: &Type, lenient: bool, site: &Span) -> Result<Arg> {
        let from = self.ty(arg).clone();
        if !casts(&from, to) {
            let error = Error::at(site, format!("there is no cast from {from} to {to}"));
            return Err(match (from, to) {
                (_, Type::Binary) => error.help("to_bytes(x) gives the bytes of Java's Bytes.toBytes"),
                (Type::Date, _) => error.help("date_format(x, 'yyyyMMdd') gives its digits, and unix_date(x) its days"),
                (_, Type::Date) => error.help("to_date(x, 'yyyyMMdd') reads digits, and date_from_unix_date(x) days"),
                _ => error,
            });
        }
        if to.is_text() {
            self.note_printed(arg);
        }
        match self.nodes[arg.id].expr.clone() {
            _ if self.is_unknown(arg) || from == *to && self.value(arg).is_none() => {
                Ok(Arg { id: arg.id, span: site.clone() })
            }
            expr @ Expr::Constant(_) if is_already(&from, to) => Ok(self.leaf(Node { ty: to.clone(), expr }, site)),
            expr @ Expr::Field(_) if is_read_as(&from, to) => Ok(self.leaf(Node { ty: to.clone(), expr }, site)),
            _ => {
                let op = if is_already(&from, to) { Op::Logic(Logic::Same) } else { Op::Cast };
                self.emit_call(op, std::slice::from_ref(arg), to.clone(), lenient, site)
            }
        }
    }

    /// A cast that the call at `site` needs. If no value would change, `arg` keeps its narrower type.
    pub(super) fn convert(&mut self, arg: &Arg, to: &Type, site: &Span) -> Result<Arg> {
        if is_already(self.ty(arg), to) {
            return Ok(arg.clone());
        }
        let converted = match to {
            Type::Text | Type::Binary => self.cast(arg, &Type::Text, false, site)?,
            _ if converts(self.ty(arg), to) => self.emit(Op::Cast, std::slice::from_ref(arg), to.clone(), site)?,
            _ => return Err(Error::at(&arg.span, format!("expected {to}, found {}", self.ty(arg)))),
        };
        Ok(Arg { span: arg.span.clone(), ..converted })
    }

    pub(super) fn convert_all(&mut self, args: &[Arg], to: &Type, site: &Span) -> Result<Vec<Arg>> {
        args.iter().map(|arg| self.convert(arg, to, site)).collect()
    }

    /// The type in which all of `args` meet, by [`common`] or [`comparable`].
    pub(super) fn meet(&self, args: &[Arg], by: fn(&Type, &Type) -> Option<Type>) -> Result<Type> {
        args.iter().try_fold(Type::Null, |so_far, arg| {
            let ty = self.ty(arg);
            let clash =
                || Error::at(&arg.span, format!("{ty} does not go with {so_far}")).help("cast one to the other's type");
            by(&so_far, ty).ok_or_else(clash)
        })
    }
}
