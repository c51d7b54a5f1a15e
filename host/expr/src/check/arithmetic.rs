//! The types of arithmetic: Spark's, except that text stays exact where Spark would fail or lose digits.

use hbulk_plan::{Constant, MAX_PRECISION, Math, Op, Rounding, Type, Unit};

use super::convert::{as_decimal, common};
use super::{Arg, Checker};
use crate::error::{Error, Result, Span};

const MIN_ADJUSTED_SCALE: u8 = 6;

pub(super) fn binary(checker: &mut Checker, op: Math, args: &[Arg], site: &Span) -> Result<Arg> {
    let as_text = |arg: &Arg| if *checker.ty(arg) == Type::Binary { Type::Text } else { checker.ty(arg).clone() };
    let (a, b) = (as_text(&args[0]), as_text(&args[1]));
    if let Some(sql) = with_times(op, &a, &b) {
        return checker.expand(sql, &[("a", args[0].clone()), ("b", args[1].clone())], site);
    }
    let wrong = || Error::at(site, format!("this arithmetic does not work on {a} and {b}"));
    let is_number = |ty: &Type| ty.is_numeric() || ty.is_text() || *ty == Type::Null;
    match (op, &a, &b) {
        (Math::Multiply, _, Type::Interval(..)) if is_number(&a) => {
            return binary(checker, op, &[args[1].clone(), args[0].clone()], site);
        }
        (Math::Multiply | Math::Divide, Type::Interval(first, _), _) if is_number(&b) => {
            let (first, last) =
                if first.counts_months() { (Unit::Year, Unit::Month) } else { (Unit::Day, Unit::Second) };
            let factor = checker.convert(&args[1], &Type::Double, site)?;
            return checker.emit(Op::Math(op), &[args[0].clone(), factor], Type::Interval(first, last), site);
        }
        (Math::Add | Math::Subtract, Type::Interval(..), Type::Interval(..)) => {
            return checker.emit(Op::Math(op), args, common(&a, &b).ok_or_else(wrong)?, site);
        }
        _ if !is_number(&a) || !is_number(&b) => return Err(wrong()),
        _ => {}
    }
    let read_as = |ty: &Type, other: &Type| match other {
        _ if !ty.is_text() => ty.clone(),
        Type::Decimal(..) | Type::Float | Type::Double if op != Math::Quotient => Type::Double,
        _ => Type::Number { whole: !other.is_text() },
    };
    let operands = match common(&read_as(&a, &b), &read_as(&b, &a)).ok_or_else(wrong)? {
        Type::Float | Type::Double if op == Math::Quotient => {
            return Err(wrong().help("DIV is for integers and decimals; floor(a / b) rounds down"));
        }
        Type::Null if op == Math::Quotient => Type::BIGINT,
        Type::Null => Type::Double,
        ty if op == Math::Divide && !matches!(ty, Type::Decimal(..)) => Type::Double,
        ty => ty,
    };
    let ty = match operands {
        _ if op == Math::Quotient => Type::BIGINT,
        Type::Decimal(..) => decimal_result(op, digits_of(checker, &args[0]), digits_of(checker, &args[1])),
        _ => operands.clone(),
    };
    // The guest takes integers and decimals of any scale as they are.
    let operands = if operands.is_exact() { Type::Number { whole: false } } else { operands };
    let args = checker.convert_all(args, &operands, site)?;
    checker.emit(Op::Math(op), &args, ty, site)
}

/// Arithmetic on dates and timestamps, in terms of functions.
fn with_times(op: Math, a: &Type, b: &Type) -> Option<&'static str> {
    let is_time = |ty: &Type| matches!(ty, Type::Date | Type::Timestamp);
    let is_days = |ty: &Type| matches!(ty, Type::Int(_) | Type::Number { .. } | Type::Null);
    Some(match (op, a, b) {
        (Math::Add, Type::Date, Type::Interval(_, Unit::Day)) => "date_add(a, _length(b) DIV 86400000000)",
        (Math::Add, Type::Date, Type::Interval(_, Unit::Year | Unit::Month)) => "add_months(a, _length(b))",
        (Math::Add, _, Type::Interval(first, _)) if is_time(a) || a.is_text() => match first.counts_months() {
            true => "timestampadd(MONTH, _length(b), a)",
            false => "timestampadd(MICROSECOND, _length(b), a)",
        },
        (Math::Add, Type::Date, _) if is_days(b) || b.is_text() => "date_add(a, b)",
        (Math::Add, _, _) if has_time_second(a, b) => "b + a",
        (Math::Subtract, _, Type::Interval(..)) if is_time(a) || a.is_text() => "a + -b",
        (Math::Subtract, Type::Date, _) if is_days(b) => "date_sub(a, b)",
        (Math::Subtract, Type::Date, Type::Date | Type::Text) | (Math::Subtract, Type::Text, Type::Date) => {
            "_days(datediff(a, b) * 86400000000)"
        }
        (Math::Subtract, _, _) if [(a, b), (b, a)].iter().any(|(x, y)| is_time(x) && (is_time(y) || y.is_text())) => {
            "_duration(timestampdiff(MICROSECOND, b, a))"
        }
        _ => return None,
    })
}

fn has_time_second(a: &Type, b: &Type) -> bool {
    match a {
        Type::Interval(..) => matches!(b, Type::Date | Type::Timestamp) || b.is_text(),
        _ => *b == Type::Date && (a.is_text() || matches!(a, Type::Int(_) | Type::Number { .. })),
    }
}

/// In Spark, an integer literal other than a tinyint counts with only the digits that it has.
fn digits_of(checker: &Checker, arg: &Arg) -> (u8, u8) {
    match checker.value(arg) {
        Some(Constant::Int(number)) if checker.literals.contains(&arg.id) && *checker.ty(arg) != Type::Int(8) => {
            (number.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1, 0)
        }
        _ => as_decimal(checker.ty(arg)),
    }
}

fn decimal_result(op: Math, (p1, s1): (u8, u8), (p2, s2): (u8, u8)) -> Type {
    let (whole_digits, scale) = match op {
        Math::Add | Math::Subtract => ((p1 - s1).max(p2 - s2) + 1, s1.max(s2)),
        Math::Multiply => (p1 - s1 + p2 - s2 + 1, s1 + s2),
        Math::Divide => (p1 - s1 + s2, MIN_ADJUSTED_SCALE.max(s1 + p2 + 1)),
        // A negative dividend gives a result as large as the divisor.
        Math::Modulo => (p2 - s2, s1.max(s2)),
        _ => ((p1 - s1).min(p2 - s2), s1.max(s2)),
    };
    if whole_digits + scale <= MAX_PRECISION {
        return Type::Decimal(whole_digits + scale, scale);
    }
    Type::Decimal(MAX_PRECISION, MAX_PRECISION.saturating_sub(whole_digits).max(scale.min(MIN_ADJUSTED_SCALE)))
}

pub(super) fn unary(checker: &mut Checker, op: Math, args: &[Arg], site: &Span) -> Result<Arg> {
    let ty = match checker.ty(&args[0]) {
        ty if ty.is_numeric() || matches!(ty, Type::Interval(..)) => ty.clone(),
        _ => Type::Double,
    };
    let args = checker.convert_all(args, &ty, site)?;
    checker.emit(Op::Math(op), &args, ty, site)
}

pub(super) fn bitwise(checker: &mut Checker, op: Math, args: &[Arg], site: &Span) -> Result<Arg> {
    let ty = checker.meet(args, common)?;
    checker.emit(Op::Math(op), args, ty, site)
}

/// Java shifts nothing narrower than an int.
pub(super) fn shift(checker: &mut Checker, op: Math, args: &[Arg], site: &Span) -> Result<Arg> {
    let ty = if *checker.ty(&args[0]) == Type::BIGINT { Type::BIGINT } else { Type::INT };
    let value = checker.cast(&args[0], &ty, false, site)?;
    checker.emit(Op::Math(op), &[value, args[1].clone()], ty, site)
}

pub(super) fn round(checker: &mut Checker, mode: Rounding, args: &[Arg], site: &Span) -> Result<Arg> {
    let digits = match args.get(1).map(|digits| (digits, checker.value(digits))) {
        None => None,
        Some((_, Some(Constant::Int(digits)))) => Some((*digits).clamp(-37, MAX_PRECISION.into())),
        Some((digits, _)) => return Err(Error::at(&digits.span, "the number of digits must be a constant")),
    };
    let mut args = args.to_vec();
    if matches!(mode, Rounding::Floor | Rounding::Ceiling) && digits.is_some() {
        let exact = match checker.ty(&args[0]) {
            Type::Float | Type::Double => Type::Decimal(30, 15),
            ty @ Type::Int(_) => Type::Decimal(as_decimal(ty).0, 0),
            ty => ty.clone(),
        };
        args[0] = checker.convert(&args[0], &exact, site)?;
    }
    let ty = match (checker.ty(&args[0]), digits) {
        (Type::Decimal(precision, 0), None) => Type::Decimal(*precision, 0),
        (Type::Decimal(precision, scale), _) => {
            let digits = digits.unwrap_or(0);
            let (whole_digits, kept) = (precision - scale + 1, digits.clamp(0, (*scale).into()) as u8);
            Type::Decimal((whole_digits.max((1 - digits).max(0) as u8) + kept).min(MAX_PRECISION), kept)
        }
        (_, None) => Type::BIGINT,
        (ty, _) => ty.clone(),
    };
    checker.emit(Op::Round(mode), &args, ty, site)
}
