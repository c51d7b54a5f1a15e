//! Functions whose types a signature cannot state.

use hbulk_plan::{Codec, Comparison, Constant, Json, List, Logic, Op, Text, Tool, Type};

use super::convert::{common, comparable};
use super::{Arg, Checker};
use crate::error::{Error, Result, Span};
use crate::syntax::Parser;
use crate::tools::{FormatItem, format_items};

pub(super) fn compare(checker: &mut Checker, op: Comparison, args: &[Arg], site: &Span) -> Result<Arg> {
    let ty = checker.meet(args, comparable)?;
    if matches!(op, Comparison::Greatest | Comparison::Least) {
        let args = checker.convert_all(args, &ty, site)?;
        return checker.emit(Op::Compare(op), &args, ty, site);
    }
    let args = checker.convert_all(args, &for_comparing(ty), site)?;
    checker.emit(Op::Compare(op), &args, Type::Boolean, site)
}

/// Exact numbers compare as they are. A common decimal type might not hold them all.
fn for_comparing(ty: Type) -> Type {
    if ty.is_exact() { Type::Number { whole: false } } else { ty }
}

pub(super) fn among(checker: &mut Checker, args: &[Arg], site: &Span) -> Result<Arg> {
    let ty = for_comparing(checker.meet(args, comparable)?);
    let args = checker.convert_all(args, &ty, site)?;
    checker.emit(Op::Logic(Logic::In), &args, Type::Boolean, site)
}

/// The name of the function that matches, the text, and the patterns.
pub(super) fn like_many(checker: &mut Checker, joiner: Logic, args: &[Arg], site: &Span) -> Result<Arg> {
    let sql = format!("{}(s, p)", checker.constant_text(&args[0], "the operator")?);
    let test = |pattern: &Arg| checker.expand(&sql, &[("s", args[1].clone()), ("p", pattern.clone())], site);
    let tests = args[2..].iter().map(test).collect::<Result<Vec<_>>>()?;
    checker.emit(Op::Logic(joiner), &tests, Type::Boolean, site)
}

pub(super) fn case(checker: &mut Checker, args: &[Arg], site: &Span) -> Result<Arg> {
    let is_result = |index: usize| index % 2 == 1 || index == args.len() - 1;
    let results: Vec<Arg> =
        (0..args.len()).filter(|&index| is_result(index)).map(|index| args[index].clone()).collect();
    let ty = checker.meet(&results, common)?;
    let convert = |(index, arg)| checker.convert(arg, if is_result(index) { &ty } else { &Type::Boolean }, site);
    let args = args.iter().enumerate().map(convert).collect::<Result<Vec<_>>>()?;
    checker.emit(Op::Logic(Logic::Case), &args, ty, site)
}

/// `CASE x WHEN ...`, with `x` first.
pub(super) fn case_of(checker: &mut Checker, equal: Comparison, args: &[Arg], site: &Span) -> Result<Arg> {
    let mut branches = args[1..].to_vec();
    for [candidate, _] in branches.as_chunks_mut().0 {
        *candidate = compare(checker, equal, &[args[0].clone(), candidate.clone()], site)?;
    }
    case(checker, &branches, site)
}

pub(super) fn coalesce(checker: &mut Checker, args: &[Arg], site: &Span) -> Result<Arg> {
    let ty = checker.meet(args, common)?;
    let args = checker.convert_all(args, &ty, site)?;
    checker.emit(Op::Logic(Logic::Coalesce), &args, ty, site)
}

pub(super) fn type_of(checker: &mut Checker, args: &[Arg], site: &Span) -> Result<Arg> {
    Ok(checker.constant(Type::Text, Constant::Bytes(checker.ty(&args[0]).to_string().into()), site))
}

pub(super) fn concat(checker: &mut Checker, args: &[Arg], site: &Span) -> Result<Arg> {
    let has = |is: fn(&Type) -> bool| args.iter().any(|arg| is(checker.ty(arg)));
    let (op, ty) = match (has(|ty| matches!(ty, Type::Array(_))), has(|ty| *ty == Type::Binary)) {
        (true, _) => (Op::List(List::Concat), checker.meet(args, common)?),
        (_, true) => (Op::Text(Text::Concat), Type::Binary),
        _ => (Op::Text(Text::Concat), Type::Text),
    };
    let args = checker.convert_all(args, &ty, site)?;
    checker.emit(op, &args, ty, site)
}

pub(super) fn concat_ws(checker: &mut Checker, args: &[Arg], site: &Span) -> Result<Arg> {
    let convert = |arg: &Arg| match checker.ty(arg) {
        Type::Array(_) | Type::Json => checker.convert(arg, &Type::Array(Box::new(Type::Text)), site),
        _ => checker.convert(arg, &Type::Text, site),
    };
    let args = [&args[..1], &args[1..].iter().map(convert).collect::<Result<Vec<_>>>()?].concat();
    checker.emit(Op::Text(Text::ConcatWs), &args, Type::Text, site)
}

/// Spark takes the characters first, and most other databases take them last.
pub(super) fn trim(checker: &mut Checker, op: Text, args: &[Arg], site: &Span) -> Result<Arg> {
    if checker.value(&args[0]).is_none() && checker.value(&args[1]).is_some() {
        let error = Error::at(site, "the characters to remove come first, and the text second");
        return Err(error.help("trim(LEADING '0' FROM x) leaves no doubt"));
    }
    checker.emit(Op::Text(op), &[args[1].clone(), args[0].clone()], Type::Text, site)
}

pub(super) fn format_string(checker: &mut Checker, args: &[Arg], site: &Span) -> Result<Arg> {
    let mut pieces = Vec::new();
    for item in format_items(&checker.constant_text(&args[0], "the format")?)? {
        let (number, conversion) = match item {
            FormatItem::Text(text) => {
                pieces.push(checker.constant(Type::Text, Constant::Bytes(text.into()), site));
                continue;
            }
            FormatItem::Value(number, conversion) => (number, conversion),
        };
        let arg = args.get(number).ok_or_else(|| Error::at(site, format!("the format needs {number} values")))?;
        let value = match (conversion.letter, checker.ty(arg).clone()) {
            (b's', _) => checker.convert(arg, &Type::Text, site)?,
            (b'f', ty) if ty.is_numeric() => arg.clone(),
            (b'f', _) => checker.convert(arg, &Type::Double, site)?,
            (_, Type::Int(_)) => arg.clone(),
            (_, Type::Number { .. }) => checker.expand("_whole(x)", &[("x", arg.clone())], site)?,
            (letter, ty @ (Type::Float | Type::Double | Type::Decimal(_, 1..))) => {
                return Err(Error::at(&arg.span, format!("%{} takes an integer, not {ty}", char::from(letter))));
            }
            _ => checker.convert(arg, &Type::BIGINT, site)?,
        };
        let conversion = checker.constant(Type::Text, Constant::Tool(Tool::Conversion(conversion)), site);
        pieces.push(checker.emit(Op::Text(Text::Printf), &[value, conversion], Type::Text, site)?);
    }
    checker.emit(Op::Text(Text::Concat), &pieces, Type::Text, site)
}

/// For functions whose result depends on the exact type of a number.
fn with_fixed_type(checker: &mut Checker, arg: &Arg, site: &Span) -> Result<Arg> {
    match checker.ty(arg) {
        Type::Number { whole: true } => checker.expand("_whole(x)", &[("x", arg.clone())], site),
        Type::Number { whole: false } => {
            Err(Error::at(&arg.span, "this is computed from text, and could be of any numeric type")
                .help("cast it to the one that readers expect, such as bigint or double"))
        }
        _ => Ok(arg.clone()),
    }
}

pub(super) fn hash(checker: &mut Checker, op: Codec, args: &[Arg], site: &Span) -> Result<Arg> {
    let args = args.iter().map(|arg| with_fixed_type(checker, arg, site)).collect::<Result<Vec<_>>>()?;
    args.iter().for_each(|arg| checker.note_hashed(arg, site));
    checker.emit(Op::Codec(op), &args, if op == Codec::Murmur { Type::INT } else { Type::BIGINT }, site)
}

pub(super) fn to_bytes(checker: &mut Checker, args: &[Arg], site: &Span) -> Result<Arg> {
    let value = with_fixed_type(checker, &args[0], site)?;
    if matches!(checker.ty(&value), Type::Date | Type::Timestamp) {
        return checker.expand("to_bytes(unix_millis(x))", &[("x", value)], site);
    }
    checker.note_to_bytes(&value, site);
    match checker.ty(&value) {
        ty if ty.is_bytes() => checker.cast(&value, &Type::Binary, false, site),
        ty if ty.is_nested() || matches!(ty, Type::Interval(..)) => {
            Err(Error::at(&value.span, format!("Java's Bytes.toBytes has no form for {ty}")))
        }
        _ => checker.emit(Op::Codec(Codec::ToBytes), &[value], Type::Binary, site),
    }
}

pub(super) fn from_bytes(checker: &mut Checker, args: &[Arg], site: &Span) -> Result<Arg> {
    let (bytes, from) = (&args[0], checker.ty(&args[0]).clone());
    if !from.is_bytes() && from != Type::Null {
        return Err(Error::at(&bytes.span, format!("from_bytes takes binary, not {from}")));
    }
    let ty = Parser::only_a_type(&checker.constant_text(&args[1], "the type")?);
    let sql = match ty.map_err(|error| Error { span: args[1].span.clone(), ..error })? {
        ty if ty.is_bytes() => return checker.cast(bytes, &ty, false, site),
        Type::Timestamp => "timestamp_millis(from_bytes(x, 'bigint'))",
        Type::Date => "cast(from_bytes(x, 'timestamp') AS date)",
        ty if ty.is_numeric() || ty == Type::Boolean => {
            return checker.emit(Op::Codec(Codec::FromBytes), std::slice::from_ref(bytes), ty, site);
        }
        ty => return Err(Error::at(&args[1].span, format!("Java's Bytes.toBytes has no form for {ty}"))),
    };
    checker.expand(sql, &[("x", bytes.clone())], site)
}

/// Expands the body that a constant word picks. Each choice has its spellings, with spaces between them.
fn by_word(checker: &mut Checker, word: &Arg, value: &Arg, choices: &[(&str, &str)], site: &Span) -> Result<Arg> {
    let given = checker.constant_text(word, "this")?.to_lowercase();
    let Some((_, sql)) = choices.iter().find(|(words, _)| words.split(' ').any(|known| known == given)) else {
        let known: Vec<&str> = choices.iter().filter_map(|(words, _)| words.split(' ').next()).collect();
        return Err(Error::at(&word.span, format!("expected one of {}", known.join(", "))));
    };
    checker.expand(sql, &[("x", value.clone())], site)
}

pub(super) fn to_binary(checker: &mut Checker, args: &[Arg], site: &Span) -> Result<Arg> {
    let choices = [("hex", "unhex(x)"), ("base64", "unbase64(x)"), ("utf-8 utf8", "binary(x)")];
    by_word(checker, &args[1], &args[0], &choices, site)
}

pub(super) fn extract(checker: &mut Checker, args: &[Arg], site: &Span) -> Result<Arg> {
    let choices = [
        ("year y years yr yrs", "year(x)"),
        ("yearofweek", "year(date_add(x, 3 - weekday(x)))"),
        ("quarter qtr", "quarter(x)"),
        ("month mon mons months", "month(x)"),
        ("week w weeks", "weekofyear(x)"),
        ("day d days", "day(x)"),
        ("dayofweek dow", "dayofweek(x)"),
        ("dayofweek_iso dow_iso", "weekday(x) + 1"),
        ("doy", "dayofyear(x)"),
        ("hour h hours hr hrs", "hour(x)"),
        ("minute m min mins minutes", "minute(x)"),
        ("second s sec seconds secs", "cast(_time(x) % 60000000 * 0.000001 AS decimal(8, 6))"),
    ];
    by_word(checker, &args[0], &args[1], &choices, site)
}

pub(super) fn array(checker: &mut Checker, args: &[Arg], site: &Span) -> Result<Arg> {
    let item = checker.meet(args, common)?;
    let args = checker.convert_all(args, &item, site)?;
    checker.emit(Op::List(List::New), &args, Type::Array(Box::new(item)), site)
}

fn pairs<'a>(args: &'a [Arg], site: &Span) -> Result<&'a [[Arg; 2]]> {
    match args.as_chunks() {
        (pairs, []) => Ok(pairs),
        _ => Err(Error::at(site, "each key needs a value after it")),
    }
}

pub(super) fn map(checker: &mut Checker, args: &[Arg], site: &Span) -> Result<Arg> {
    let (keys, values): (Vec<_>, Vec<_>) = pairs(args, site)?.iter().cloned().map(|[key, value]| (key, value)).unzip();
    let ty = Type::Map(Box::new(checker.meet(&keys, common)?), Box::new(checker.meet(&values, common)?));
    let convert = |(index, arg)| checker.convert(arg, ty.item(index), site);
    let args = args.iter().enumerate().map(convert).collect::<Result<Vec<_>>>()?;
    checker.emit(Op::List(List::New), &args, ty, site)
}

pub(super) fn named_struct(checker: &mut Checker, args: &[Arg], site: &Span) -> Result<Arg> {
    let (mut fields, mut values) = (Vec::new(), Vec::new());
    for [name, value] in pairs(args, site)? {
        fields.push((checker.constant_text(name, "a field's name")?, checker.ty(value).clone()));
        values.push(value.clone());
    }
    checker.emit(Op::List(List::New), &values, Type::Struct(fields), site)
}

/// Each value is named after its field, or else by its place.
pub(super) fn r#struct(checker: &mut Checker, args: &[Arg], site: &Span) -> Result<Arg> {
    let field = |(index, arg): (usize, &Arg)| {
        let name = checker.path_names.get(&arg.id).cloned().unwrap_or_else(|| format!("col{}", index + 1));
        (name, checker.ty(arg).clone())
    };
    let ty = Type::Struct(args.iter().enumerate().map(field).collect());
    checker.emit(Op::List(List::New), args, ty, site)
}

/// An array or a map, and a value to look for among its items or keys.
pub(super) fn search(checker: &mut Checker, op: List, args: &[Arg], site: &Span) -> Result<Arg> {
    let (within, sought) = (checker.ty(&args[0]).clone(), checker.ty(&args[1]));
    let clash = || Error::at(&args[1].span, format!("{sought} cannot be looked for in {within}"));
    // What is left of an array keeps its type.
    let item = if op == List::Remove {
        within.item(0).clone()
    } else {
        comparable(within.item(0), sought).ok_or_else(clash)?
    };
    let (converted, ty) = match op {
        List::Lookup => (Type::Map(Box::new(item.clone()), Box::new(within.item(1).clone())), within.item(1).clone()),
        List::Remove => (within.clone(), within),
        List::Position => (Type::Array(Box::new(item.clone())), Type::BIGINT),
        _ => (Type::Array(Box::new(item.clone())), Type::Boolean),
    };
    let args = [checker.convert(&args[0], &converted, site)?, checker.convert(&args[1], &item, site)?];
    checker.emit(Op::List(op), &args, ty, site)
}

/// `x[i]` and `x.key`, where they are no path.
pub(super) fn subscript(checker: &mut Checker, args: &[Arg], site: &Span) -> Result<Arg> {
    match checker.ty(&args[0]).clone() {
        Type::Map(..) => search(checker, List::Lookup, args, site),
        Type::Array(item) => {
            let index = checker.convert(&args[1], &Type::INT, site)?;
            checker.emit(Op::List(List::At), &[args[0].clone(), index], *item, site)
        }
        Type::Struct(fields) => {
            let wanted = checker.constant_text(&args[1], "a field's name")?;
            let Some(place) = fields.iter().position(|(name, _)| name.to_lowercase() == wanted.to_lowercase()) else {
                return Err(Error::at(site, format!("{} has no field `{wanted}`", Type::Struct(fields))));
            };
            let index = checker.constant(Type::INT, Constant::Int(place as i64), site);
            checker.emit(Op::List(List::At), &[args[0].clone(), index], fields[place].1.clone(), site)
        }
        Type::Text | Type::Json | Type::Null => {
            let step = if checker.ty(&args[1]).is_numeric() { Type::INT } else { Type::Text };
            let step = checker.convert(&args[1], &step, site)?;
            checker.emit(Op::Json(Json::Member), &[args[0].clone(), step], Type::Text, site)
        }
        ty => Err(Error::at(&args[0].span, format!("expected an array, a map or JSON, found {ty}"))),
    }
}

pub(super) fn elt(checker: &mut Checker, args: &[Arg], site: &Span) -> Result<Arg> {
    let choices = array(checker, &args[1..], site)?;
    checker.expand("element_at(choices, greatest(n, 0))", &[("n", args[0].clone()), ("choices", choices)], site)
}

pub(super) fn hex(checker: &mut Checker, args: &[Arg], site: &Span) -> Result<Arg> {
    let ty = if checker.ty(&args[0]).is_numeric() { Type::BIGINT } else { Type::Binary };
    let args = checker.convert_all(args, &ty, site)?;
    checker.emit(Op::Codec(Codec::Hex), &args, Type::Text, site)
}
