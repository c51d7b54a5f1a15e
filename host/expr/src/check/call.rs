//! Checks a call against the table of functions.

use hbulk_plan::{Constant, Type};

use super::convert::converts;
use super::{Arg, Checker, arithmetic, rules};
use crate::error::{Error, Result, Span, shortened};
use crate::functions::{self, Body, Function, Rule, Takes};
use crate::tools::ToolKind;

/// `internal` also finds the helpers that the bodies of functions use.
pub(super) fn find(name: &str, internal: bool, site: &Span) -> Result<&'static [&'static Function]> {
    functions::named(name).filter(|_| internal || !name.starts_with('_')).ok_or_else(|| {
        let span = site.start..(site.start + name.len()).min(site.end);
        let span = if name.is_ascii() { span } else { site.clone() };
        match functions::refusal(name) {
            Some((why, help)) => Error::at(&span, format!("{name} {why}")).help(help),
            None => Error::at(&span, format!("there is no function `{}`", shortened(name)))
                .suggest(name, functions::function_names())
                .help("docs/functions.md lists them all"),
        }
    })
}

/// The type that an argument of type `ty` is converted to, if it is taken at all.
fn wanted(takes: &Takes, ty: &Type) -> Option<Type> {
    let fallback = match takes {
        Takes::Any | Takes::Tool(_) => return Some(ty.clone()),
        Takes::Number | Takes::Exact if ty.is_numeric() => return Some(ty.clone()),
        Takes::Integer if matches!(ty, Type::Int(_)) => return Some(ty.clone()),
        Takes::Integer if matches!(ty, Type::Float | Type::Double | Type::Decimal(_, 1..)) => return None,
        Takes::Array if matches!(ty, Type::Array(_)) => return Some(ty.clone()),
        Takes::Map => return matches!(ty, Type::Map(..) | Type::Null).then(|| ty.clone()),
        Takes::Number => &Type::Double,
        Takes::Exact => &Type::Number { whole: false },
        Takes::Integer => &Type::BIGINT,
        Takes::Array => &Type::Array(Box::new(Type::Text)),
        Takes::Type(wanted) => wanted,
    };
    converts(ty, fallback).then(|| fallback.clone())
}

impl Checker<'_> {
    pub(super) fn call(&mut self, name: &str, overloads: &[&Function], args: Vec<Arg>, site: &Span) -> Result<Arg> {
        let function = self.choose(name, overloads, &args, site)?;
        let args = self.bind(function, args, site)?;
        match function.body {
            Body::Guest(op) => {
                let ty = function.result(args.first().map_or(&Type::Null, |first| self.ty(first)));
                self.emit(op, &args, ty, site)
            }
            Body::ByRule(_) if args.iter().any(|arg| self.is_unknown(arg)) => Ok(self.unknown(site)),
            Body::ByRule(rule) => Ok(Arg { span: site.clone(), ..self.follow(rule, &args, site)? }),
            Body::Sql(sql) | Body::Lenient(sql) => {
                let bound: Vec<_> = function.params.iter().map(|param| param.name).zip(args).collect();
                let before = self.lenient;
                self.lenient |= matches!(function.body, Body::Lenient(_));
                let result = self.expand(sql, &bound, site);
                self.lenient = before;
                result
            }
        }
    }

    fn follow(&mut self, rule: Rule, args: &[Arg], site: &Span) -> Result<Arg> {
        match rule {
            Rule::Arithmetic(op) => arithmetic::binary(self, op, args, site),
            Rule::Unary(op) => arithmetic::unary(self, op, args, site),
            Rule::Bitwise(op) => arithmetic::bitwise(self, op, args, site),
            Rule::Shift(op) => arithmetic::shift(self, op, args, site),
            Rule::Round(mode) => arithmetic::round(self, mode, args, site),
            Rule::Compare(op) => rules::compare(self, op, args, site),
            Rule::Among => rules::among(self, args, site),
            Rule::LikeMany(op) => rules::like_many(self, op, args, site),
            Rule::Case => rules::case(self, args, site),
            Rule::CaseOf(op) => rules::case_of(self, op, args, site),
            Rule::Coalesce => rules::coalesce(self, args, site),
            Rule::TypeOf => rules::type_of(self, args, site),
            Rule::Concat => rules::concat(self, args, site),
            Rule::ConcatWs => rules::concat_ws(self, args, site),
            Rule::Trim(op) => rules::trim(self, op, args, site),
            Rule::FormatString => rules::format_string(self, args, site),
            Rule::Hash(op) => rules::hash(self, op, args, site),
            Rule::ToBytes => rules::to_bytes(self, args, site),
            Rule::FromBytes => rules::from_bytes(self, args, site),
            Rule::ToBinary => rules::to_binary(self, args, site),
            Rule::Extract => rules::extract(self, args, site),
            Rule::Array => rules::array(self, args, site),
            Rule::Map => rules::map(self, args, site),
            Rule::NamedStruct => rules::named_struct(self, args, site),
            Rule::Struct => rules::r#struct(self, args, site),
            Rule::Search(op) => rules::search(self, op, args, site),
            Rule::Subscript => rules::subscript(self, args, site),
            Rule::Elt => rules::elt(self, args, site),
            Rule::Hex => rules::hex(self, args, site),
        }
    }

    /// The overload that converts the fewest arguments, and of those the first.
    fn choose<'f>(&self, name: &str, overloads: &[&'f Function], args: &[Arg], site: &Span) -> Result<&'f Function> {
        let fitting = || overloads.iter().copied().filter(|function| function.arity().contains(&args.len()));
        let conversions = |function: &Function| {
            args.iter().enumerate().try_fold(0, |count, (index, arg)| {
                let ty = self.ty(arg);
                Ok(count
                    + usize::from(wanted(&function.param(index).takes, ty).ok_or(index)? != *ty && *ty != Type::Null))
            })
        };
        let scored = fitting().filter_map(|function| Some((conversions(function).ok()?, function)));
        if let Some((_, function)) = scored.min_by_key(|(count, _)| *count) {
            return Ok(function);
        }
        let error = match fitting().find_map(|function| Some((function, conversions(function).err()?))) {
            Some((function, index)) => {
                let (wanted, found) = (function.param(index).type_name, self.ty(&args[index]));
                Error::at(&args[index].span, format!("{name} takes {wanted} here, not {found}"))
            }
            None => {
                let plural = if args.len() == 1 { "" } else { "s" };
                Error::at(site, format!("{name} does not take {} argument{plural}", args.len()))
            }
        };
        let listed = overloads.iter().filter(|function| function.is_listed());
        Err(listed.fold(error, |error, function| error.help(format!("it is {name}({})", function.param_list))))
    }

    /// Fills in defaults, and converts each argument.
    fn bind(&mut self, function: &Function, mut args: Vec<Arg>, site: &Span) -> Result<Vec<Arg>> {
        for default in function.params.iter().skip(args.len()).map_while(|param| param.default) {
            args.push(self.expand(default, &[], site)?);
        }
        for (index, arg) in args.iter_mut().enumerate() {
            *arg = match &function.param(index).takes {
                Takes::Tool(kind) => self.tool(*kind, arg)?,
                takes => match wanted(takes, self.ty(arg)).expect("the overload takes its arguments") {
                    // The result may have the type of this argument, which then must not be that of NULL.
                    ty if *self.ty(arg) == Type::Null && ty != Type::Null => self.cast(arg, &ty, false, &arg.span)?,
                    ty => self.convert(arg, &ty, site)?,
                },
            };
        }
        Ok(args)
    }

    fn tool(&mut self, kind: ToolKind, arg: &Arg) -> Result<Arg> {
        if let Some(Constant::Tool(_)) = self.value(arg) {
            return Ok(arg.clone());
        }
        let spelling =
            self.regex_spellings.get(&arg.id).filter(|_| matches!(kind, ToolKind::Regex | ToolKind::Separator));
        let key = (kind, spelling.cloned().map_or_else(|| self.constant_text(arg, kind.noun()), Ok)?);
        let tool = match self.known_tools.get(&key) {
            Some(tool) => tool.clone(),
            None => {
                let tool = kind.prepare(&key.1).map_err(|error| Error { span: arg.span.clone(), ..error })?;
                self.new_tools.insert(key, tool.clone());
                tool
            }
        };
        Ok(tool.map_or_else(|| arg.clone(), |tool| self.constant(Type::Text, Constant::Tool(tool), &arg.span)))
    }
}
