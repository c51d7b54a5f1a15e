//! Values laid out as Java's `String.format` and `DecimalFormat` do it.

use hbulk_plan::{MAX_PRECISION, Rounding, Tool, Type};

use super::Chars;
use crate::args::Args;
use crate::decimal::Decimal;
use crate::error::Result;
use crate::memory::Append;
use crate::show;
use crate::value::Value;

pub(super) fn convert<'a>(args: &Args<'a, '_>) -> Result<Value<'a>> {
    let Tool::Conversion(conversion) = args.tool(1) else { unreachable!("the host put a conversion here") };
    let has = |flag| conversion.flags.contains(&flag);
    let unsigned = || match *args.type_of(0) {
        Type::Int(bits) => args[0].int() as u64 & u64::MAX >> (64 - bits),
        _ => 0,
    };
    args.memory.build(|out| {
        match (conversion.letter.to_ascii_lowercase(), args[0]) {
            (_, Value::Null) => out.extend(b"null".iter().take(conversion.precision.map_or(4, usize::from))),
            (b's', _) => {
                let text = Chars::of(args, 0)?;
                out.add(&text.bytes[..text.offset(conversion.precision.map_or(i64::MAX, i64::from))])?;
            }
            (b'x', _) => out.print(format_args!("{:x}", unsigned())),
            (b'o', _) => out.print(format_args!("{:o}", unsigned())),
            (b'f', Value::Float(number)) if number.is_finite() => {
                out.print(format_args!("{:e}", number.abs()));
                let rounded = Decimal::parse_to(out, conversion.precision.unwrap_or(6));
                out.clear();
                out.extend(number.is_sign_negative().then_some(b'-'));
                rounded.ok_or_else(|| too_long(args))?.write(out);
            }
            (b'f', Value::Int(_) | Value::Decimal(_)) => {
                write_fixed(out, args, conversion.precision.unwrap_or(6), Rounding::HalfUp)?;
            }
            (_, value) => show::write(out, value, args.type_of(0), args.zone)?,
        }
        if conversion.letter == b'X' {
            out.make_ascii_uppercase();
        }
        if has(b',') {
            group_thousands(out);
        }
        let is_number = !args[0].is_null() && args[0].float().is_finite();
        if has(b'+') && is_number && out.first() != Some(&b'-') {
            out.insert(0, b'+');
        }
        let missing = usize::from(conversion.width).saturating_sub(out.iter().filter(|&&b| b & 0xC0 != 0x80).count());
        let (at, padding) = match (has(b'-'), has(b'0') && is_number) {
            (true, _) => (out.len(), b' '),
            (_, true) => (usize::from(matches!(out.first(), Some(b'+' | b'-'))), b'0'),
            _ => (0, b' '),
        };
        out.resize(out.len() + missing, padding);
        out[at..].rotate_right(missing);
        Ok(())
    })
}

pub(super) fn format_number<'a>(args: &Args<'a, '_>) -> Result<Value<'a>> {
    let decimals = u8::try_from(args[1].int()).ok().filter(|&decimals| decimals <= MAX_PRECISION);
    let decimals =
        decimals.ok_or_else(|| format!("the number of decimals is {}, and must be 0 to 38", args[1].int()))?;
    args.memory.build(|out| {
        match args[0] {
            Value::Float(number) if number.is_finite() => out.print(format_args!("{number:.*}", decimals.into())),
            Value::Float(_) => return Err(format!("{} has no digits to show", args.shown(0)).into()),
            _ => write_fixed(out, args, decimals, Rounding::HalfEven)?,
        }
        group_thousands(out);
        Ok(())
    })
}

/// Java keeps the sign of a number that rounds to zero.
fn write_fixed(out: &mut Vec<u8>, args: &Args, decimals: u8, mode: Rounding) -> Result<()> {
    let number = args[0].decimal();
    out.extend((number.units < 0).then_some(b'-'));
    Decimal { units: number.units.abs(), ..number }
        .wide()
        .to_scale(decimals, mode)
        .ok_or_else(|| too_long(args))?
        .write(out);
    Ok(())
}

fn too_long(args: &Args) -> String {
    format!("{} would have more than 38 digits", args.shown(0))
}

fn group_thousands(out: &mut Vec<u8>) {
    let start = usize::from(out.first() == Some(&b'-'));
    let mut end = start + out[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    while end > start + 3 {
        end -= 3;
        out.insert(end, b',');
    }
}
