//! Arithmetic. Nothing wraps around: an overflow rejects the record, as in Spark's ANSI mode.

use hbulk_plan::{Math, Real, Rounding, Type};
use hbulk_sdk::Reject;

use crate::args::Args;
use crate::decimal::{Wide, Written};
use crate::error::Result;
use crate::memory::Append;
use crate::value::{Value, fits};

#[inline(never)]
pub(crate) fn apply<'a>(op: Math, args: &Args<'a, '_>) -> Result<Value<'a>> {
    let (a, b) = (args[0], args[1]);
    if matches!(op, Math::Divide | Math::Quotient | Math::Remainder | Math::Modulo) && is_zero(b) {
        let fix = "nullif(divisor, 0) gives NULL instead";
        return Err(args.fail(|| format!("{} is divided by zero; {fix}", args.shown(0))));
    }
    let result = match (args.ty, a, b) {
        (Type::Float, ..) => Some(Value::Float(f64::from(floats(op, a.float(), b.float()) as f32))),
        (Type::Double, ..) => Some(Value::Float(floats(op, a.float(), b.float()))),
        (Type::Interval(..), _, Value::Float(factor)) => {
            let scaled = floats(op, a.float(), factor).round();
            (scaled.abs() < i64::MAX as f64).then_some(Value::Int(scaled as i64))
        }
        (Type::Decimal(..), ..) | (_, Value::Decimal(_), _) | (_, _, Value::Decimal(_)) => decimals(op, args),
        (ty, ..) => {
            let bits = if let Type::Int(bits) = *args.type_of(0) { bits } else { 64 };
            match (integers(op, a.int(), b.int(), bits), ty) {
                (Some(number), Type::Int(bits)) => fits(number, *bits).then_some(Value::Int(number)),
                (None, Type::Number { .. }) => decimals(op, args),
                (number, _) => number.map(Value::Int),
            }
        }
    };
    result.ok_or_else(|| match op {
        Math::Whole => format!("{} is not a bigint; cast it to the type that is meant", args.shown(0)).into(),
        _ => overflow(args),
    })
}

fn is_zero(value: Value) -> bool {
    if let Value::Float(number) = value { number == 0.0 } else { value.decimal().units == 0 }
}

#[cold]
fn overflow(args: &Args) -> Reject {
    args.fail(|| {
        let values: Vec<String> = (0..args.values.len()).map(|index| args.shown(index)).collect();
        let (values, ty) = (values.join(" and "), args.ty);
        format!("the result for {values} does not fit the type {ty}; cast to a wider type, or use try() to get NULL")
    })
}

/// `bits` is the width of `a`.
fn integers(op: Math, a: i64, b: i64, bits: u8) -> Option<i64> {
    // Java takes a distance modulo the width.
    let (distance, unused) = (b as u32 % u32::from(bits), 64 - u32::from(bits));
    Some(match op {
        Math::Add => a.checked_add(b)?,
        Math::Subtract => a.checked_sub(b)?,
        Math::Multiply => a.checked_mul(b)?,
        Math::Divide | Math::Quotient => a.checked_div(b)?,
        Math::Remainder => a.wrapping_rem(b),
        Math::Modulo => match a.wrapping_rem(b) {
            rest @ 0.. => rest,
            rest if b > 0 => rest + b,
            rest => rest,
        },
        Math::Negate => a.checked_neg()?,
        Math::Abs => a.checked_abs()?,
        Math::Whole => a,
        Math::BitAnd => a & b,
        Math::BitOr => a | b,
        Math::BitXor => a ^ b,
        Math::BitCount => a.count_ones().into(),
        Math::ShiftLeft => (a << distance << unused) >> unused,
        Math::ShiftRight => a >> distance,
        Math::ShiftRightUnsigned => (((a << unused) as u64 >> distance) as i64) >> unused,
    })
}

fn floats(op: Math, a: f64, b: f64) -> f64 {
    match op {
        Math::Add => a + b,
        Math::Subtract => a - b,
        Math::Multiply => a * b,
        Math::Divide => a / b,
        Math::Modulo if a % b < 0.0 => (a % b + b) % b,
        Math::Remainder | Math::Modulo => a % b,
        Math::Negate => -a,
        Math::Abs => a.abs(),
        _ => unreachable!("the host allows this only for exact numbers"),
    }
}

fn decimals(op: Math, args: &Args) -> Option<Value<'static>> {
    let (a, b) = (args[0].decimal(), args[1].decimal());
    let exact = match (op, args.ty) {
        (Math::Add, _) => a.plus(b),
        (Math::Subtract, _) => a.plus(b.negated()),
        (Math::Multiply, _) => a.times(b),
        (Math::Divide, Type::Decimal(_, scale)) => a.over(b, *scale, Rounding::HalfUp)?,
        (Math::Quotient, _) => a.over(b, 0, Rounding::TowardZero)?,
        (Math::Remainder | Math::Modulo, _) => a.remainder(b, op == Math::Modulo)?,
        (Math::Negate, _) => a.negated().wide(),
        (Math::Abs, _) => if a.units < 0 { a.negated() } else { a }.wide(),
        (Math::Whole, _) if a.scale == 0 => a.wide(),
        _ => return None,
    };
    to_type(exact, args.ty)
}

/// Rounds to a decimal type, and truncates to an integer type.
pub(crate) fn to_type(exact: Wide, ty: &Type) -> Option<Value<'static>> {
    match *ty {
        Type::Decimal(precision, scale) => {
            exact.to_scale(scale, Rounding::HalfUp)?.within(precision).map(Value::Decimal)
        }
        Type::Int(bits) => exact.to_int().filter(|&number| fits(number, bits)).map(Value::Int),
        _ => exact.exact().map(Value::Decimal),
    }
}

#[inline(never)]
pub(crate) fn round<'a>(mode: Rounding, args: &Args<'a, '_>) -> Result<Value<'a>> {
    let digits = args[1].int().clamp(-400, 400);
    let Value::Float(number) = args[0] else {
        let rounded = args[0].decimal().round(digits, mode).and_then(|exact| to_type(exact, args.ty));
        return rounded.ok_or_else(|| overflow(args));
    };
    // Spark rounds the digits that it would print, so 2.675 goes up although its double is a little less.
    let printed = args.memory.build(|out| {
        out.print(format_args!("{number:e}"));
        Ok(())
    })?;
    let units = Written::read(printed.bytes()).and_then(|written| written.units(digits, mode));
    if *args.ty == Type::BIGINT {
        return units.and_then(|units| units.try_into().ok()).map(Value::Int).ok_or_else(|| overflow(args));
    }
    let Some(units) = units else { return Ok(args[0]) };
    let rounded = args.memory.build(|out| {
        out.print(format_args!("{units}e{}", -digits));
        Ok(())
    })?;
    let rounded: f64 = rounded.text()?.parse()?;
    Ok(Value::Float(if *args.ty == Type::Float { f64::from(rounded as f32) } else { rounded }))
}

#[inline(never)]
pub(crate) fn real<'a>(op: Real, args: &Args<'a, '_>) -> Result<Value<'a>> {
    let (a, b) = (args[0].float(), args[1].float());
    Ok(Value::Float(match op {
        Real::Ln | Real::Log10 if a <= 0.0 => {
            return Err(format!("{} has no logarithm; try() gives NULL instead", args.shown(0)).into());
        }
        Real::Sign if a == 0.0 => a,
        Real::Sign => a.signum(),
        Real::Rint => a.round_ties_even(),
        Real::Sqrt => a.sqrt(),
        Real::Cbrt => a.cbrt(),
        Real::Exp => a.exp(),
        Real::Ln => a.ln(),
        Real::Log10 => a.log10(),
        Real::Power => a.powf(b),
        Real::Sin => a.sin(),
        Real::Cos => a.cos(),
        Real::Tan => a.tan(),
        Real::Asin => a.asin(),
        Real::Acos => a.acos(),
        Real::Atan => a.atan(),
        Real::Atan2 => (a + 0.0).atan2(b + 0.0),
    }))
}
