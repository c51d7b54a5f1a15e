//! Operators, by precedence climbing.

use super::lexer::{self, Token};
use super::{Ast, Kind, MAX_DEPTH, too_deep};
use crate::Step;
use crate::error::{Error, Result, Span, shortened};

/// From the loosest to the tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Lowest,
    Or,
    And,
    Not,
    Predicate,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
}

/// Each spelling, with the function that it calls.
const INFIX: [(&str, &str, Level); 24] = [
    ("or", "OR", Level::Or),
    ("and", "AND", Level::And),
    ("=", "=", Level::Comparison),
    ("==", "=", Level::Comparison),
    ("<>", "<>", Level::Comparison),
    ("!=", "<>", Level::Comparison),
    ("<=>", "equal_null", Level::Comparison),
    ("<", "<", Level::Comparison),
    ("<=", "<=", Level::Comparison),
    (">", ">", Level::Comparison),
    (">=", ">=", Level::Comparison),
    ("|", "|", Level::BitOr),
    ("^", "^", Level::BitXor),
    ("&", "&", Level::BitAnd),
    ("<<", "shiftleft", Level::Shift),
    (">>", "shiftright", Level::Shift),
    (">>>", "shiftrightunsigned", Level::Shift),
    ("+", "+", Level::Sum),
    ("-", "-", Level::Sum),
    ("||", "concat", Level::Sum),
    ("*", "*", Level::Product),
    ("/", "/", Level::Product),
    ("%", "mod", Level::Product),
    ("div", "div", Level::Product),
];

const PREDICATES: [&str; 8] = ["is", "not", "in", "between", "like", "ilike", "rlike", "regexp"];

pub(crate) struct Parser<'a> {
    pub(super) text: &'a str,
    /// The last is [`Token::End`].
    pub(super) tokens: Vec<(Token, Span)>,
    pub(super) next: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, from: usize, braced: bool) -> Result<Parser<'a>> {
        Ok(Parser { text, tokens: lexer::tokens(text, from, braced)?, next: 0, depth: 0 })
    }

    pub(crate) fn whole(text: &str) -> Result<Ast> {
        let mut parser = Parser::new(text, 0, false)?;
        let ast = parser.expression()?;
        parser.finish().map(|()| ast)
    }

    pub(crate) fn only_a_type(text: &str) -> Result<hbulk_plan::Type> {
        let mut parser = Parser::new(text, 0, false)?;
        let ty = parser.type_name()?;
        parser.finish().map(|()| ty)
    }

    /// The expression after the `{` at `open`, and where the text goes on after its `}`.
    pub(crate) fn braced(text: &str, open: usize) -> Result<(Ast, usize)> {
        let mut parser = Parser::new(text, open + 1, true)?;
        let close = parser.peek(usize::MAX).1.start;
        if close == text.len() {
            return Err(Error::at(&(open..close), "this { is never closed").help("write {{ for a brace"));
        }
        let ast = parser.expression()?;
        parser.finish().map(|()| (ast, close + 1))
    }

    /// `*` or `path.*`, and then perhaps `EXCEPT (a, b)`. It gives the path, and the names that are left out.
    pub(crate) fn star(text: &str) -> Result<(Option<Ast>, Vec<Ast>)> {
        let mut parser = Parser::new(text, 0, false)?;
        let wrong =
            || Error::at(&(0..text.len()), "the qualifier * takes * or field.*, and then may take EXCEPT (name, ...)");
        let mut within = None;
        if !parser.sees("*") {
            let path = parser.expression().ok().filter(|ast| matches!(ast.kind, Kind::Path(_)) && parser.eat("."));
            within = Some(path.ok_or_else(wrong)?);
        }
        if !parser.eat("*") {
            return Err(wrong());
        }
        let left_out = if parser.eat("except") { parser.list()? } else { Vec::new() };
        if let Some(other) = left_out.iter().find(|ast| !matches!(&ast.kind, Kind::Path(steps) if steps.len() == 1)) {
            let error = Error::at(&other.span, "EXCEPT takes the names of whole fields");
            return Err(error.help("put a name with spaces or signs in `backticks`"));
        }
        parser.finish().map(|()| (within, left_out))
    }

    /// An expression, and then perhaps `AS a, b` or `AS (a, b)`. It gives the names with their places.
    pub(crate) fn aliased(text: &str) -> Result<(Ast, Vec<(String, Span)>)> {
        let mut parser = Parser::new(text, 0, false)?;
        let ast = parser.expression()?;
        let mut names = Vec::new();
        if parser.peek(0).0 == Token::End {
            return Ok((ast, names));
        }
        parser.expect("AS")?;
        let has_brackets = parser.eat("(");
        while names.is_empty() || parser.eat(",") {
            let span = parser.peek(0).1.clone();
            names.push((parser.name().ok_or_else(|| parser.expected("a name"))?, span));
        }
        if has_brackets {
            parser.expect(")")?;
        }
        if parser.peek(0).0 == Token::End { Ok((ast, names)) } else { Err(parser.expected("a comma")) }
    }

    fn finish(&self) -> Result<()> {
        match self.peek(0).0 {
            Token::End => Ok(()),
            Token::Word => Err(self.expected("an operator").help("put a name with spaces or signs in `backticks`")),
            _ if self.sees(".") => {
                Err(self.expected("an operator").help(".* goes with the qualifier *, as in \"d:*\""))
            }
            _ if self.sees("&&") => Err(self.expected("an operator").help("write AND")),
            _ => Err(self.expected("an operator")),
        }
    }

    pub(super) fn peek(&self, ahead: usize) -> &(Token, Span) {
        &self.tokens[self.next.saturating_add(ahead).min(self.tokens.len() - 1)]
    }

    /// The text of a word, sign or number. Nothing that is quoted has one.
    pub(super) fn spelling(&self, ahead: usize) -> &'a str {
        match self.peek(ahead) {
            (Token::Word | Token::Sign | Token::Number, span) => &self.text[span.clone()],
            _ => "",
        }
    }

    pub(super) fn sees(&self, spelling: &str) -> bool {
        self.spelling(0).eq_ignore_ascii_case(spelling)
    }

    pub(super) fn eat(&mut self, spelling: &str) -> bool {
        let seen = self.sees(spelling);
        self.next += usize::from(seen);
        seen
    }

    pub(super) fn expect(&mut self, spelling: &str) -> Result<()> {
        if self.eat(spelling) { Ok(()) } else { Err(self.expected(&format!("`{spelling}`"))) }
    }

    pub(super) fn expected(&self, what: &str) -> Error {
        match self.peek(0) {
            (Token::End, span) => Error::at(span, format!("expected {what}, but the expression ends")),
            (_, span) => Error::at(span, format!("expected {what}, found `{}`", shortened(&self.text[span.clone()]))),
        }
    }

    pub(super) fn start(&self) -> usize {
        self.peek(0).1.start
    }

    /// From `start` to the end of the last token that was taken.
    pub(super) fn since(&self, start: usize) -> Span {
        start..self.tokens[self.next - 1].1.end
    }

    pub(super) fn deeper<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(too_deep(&self.peek(0).1));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    pub(super) fn expression(&mut self) -> Result<Ast> {
        self.above(Level::Lowest)
    }

    /// `(a, b, ...)`.
    fn list(&mut self) -> Result<Vec<Ast>> {
        self.expect("(")?;
        let mut items = vec![self.expression()?];
        while self.eat(",") {
            items.push(self.expression()?);
        }
        self.expect(")").map(|()| items)
    }

    /// An expression whose operators bind tighter than `level`.
    pub(super) fn above(&mut self, level: Level) -> Result<Ast> {
        self.deeper(|parser| {
            let start = parser.start();
            let mut left = parser.prefixed()?;
            loop {
                if level < Level::Predicate && PREDICATES.iter().any(|word| parser.sees(word)) {
                    left = parser.predicate(left, start)?;
                    continue;
                }
                let found = INFIX.iter().find(|(spelling, _, own)| *own > level && parser.sees(spelling));
                let Some(&(spelling, name, own)) = found else { return Ok(left) };
                parser.next += 1;
                let mut args = vec![left, parser.above(own)?];
                // One call for the whole chain, however long it is.
                while matches!(name, "AND" | "OR" | "concat") && parser.eat(spelling) {
                    args.push(parser.above(own)?);
                }
                left = Ast::call(name, args, parser.since(start))?;
            }
        })
    }

    fn prefixed(&mut self) -> Result<Ast> {
        let start = self.start();
        let (name, level) = match self.spelling(0) {
            "-" if self.peek(1).0 != Token::Number => ("negative", Level::Product),
            "+" => ("positive", Level::Product),
            "~" => ("~", Level::Product),
            _ if self.sees("not") || self.sees("!") => ("NOT", Level::Not),
            _ => return self.primary().and_then(|value| self.suffixed(value, start)),
        };
        self.next += 1;
        let operand = self.above(level)?;
        Ast::call(name, vec![operand], self.since(start))
    }

    /// `.key`, `[index]` and `::type`. Constant steps from a field make one path, which the reader may extract.
    fn suffixed(&mut self, mut value: Ast, start: usize) -> Result<Ast> {
        loop {
            let (step, subscript) = if self.sees(".") && self.spelling(1) == "*" {
                return Ok(value);
            } else if self.eat(".") {
                let span = self.peek(0).1.clone();
                let key = self.name().ok_or_else(|| self.expected("a name"))?;
                (Some(Step::Key(key.clone())), Ast::text(&key, span))
            } else if self.eat("[") {
                let subscript = self.expression()?;
                self.expect("]")?;
                match &subscript.kind {
                    Kind::Text(key) => (Some(Step::Key(key.value.clone())), subscript),
                    _ => (self.text[subscript.span.clone()].parse().ok().map(Step::Index), subscript),
                }
            } else if self.eat("::") {
                let to = self.type_name()?;
                value = Ast::new(Kind::Cast { value: Box::new(value), to, lenient: false }, self.since(start))?;
                continue;
            } else {
                return Ok(value);
            };
            match (&mut value.kind, step) {
                (Kind::Path(steps), _) if steps.len() == MAX_DEPTH => return Err(too_deep(&value.span)),
                (Kind::Path(steps), Some(step)) => {
                    steps.push(step);
                    value.span = self.since(start);
                }
                _ => value = Ast::call("[]", vec![value, subscript], self.since(start))?,
            }
        }
    }

    pub(super) fn name(&mut self) -> Option<String> {
        let name = match &self.peek(0).0 {
            Token::Word => self.spelling(0).to_owned(),
            Token::Backticked(name) => name.clone(),
            _ => return None,
        };
        self.next += 1;
        Some(name)
    }

    fn predicate(&mut self, left: Ast, start: usize) -> Result<Ast> {
        let is = self.eat("is");
        let mut negated = self.eat("not");
        let mut args = vec![left];
        let words: &[&str] = if is { &["null", "unknown", "true", "false", "distinct"] } else { &PREDICATES[2..] };
        let Some(&word) = words.iter().find(|word| self.eat(word)) else {
            return Err(self.expected(if is {
                "NULL, TRUE, FALSE or DISTINCT FROM"
            } else {
                "IN, BETWEEN, LIKE or RLIKE"
            }));
        };
        let name = match word {
            "null" | "unknown" => "isnull",
            "true" => "IS TRUE",
            "false" => "IS FALSE",
            "distinct" => {
                self.expect("FROM")?;
                args.push(self.above(Level::Predicate)?);
                negated = !negated;
                "equal_null"
            }
            "in" => {
                args.extend(self.list()?);
                "IN"
            }
            "between" => {
                args.push(self.above(Level::Predicate)?);
                self.expect("AND")?;
                args.push(self.above(Level::Predicate)?);
                "BETWEEN"
            }
            _ if self.spelling(1) == "(" && ["any", "some", "all"].iter().any(|word| self.sees(word)) => {
                // NOT applies to each pattern, so NOT LIKE ANY is the opposite of LIKE ALL.
                let all = self.sees("all") != negated;
                self.next += 1;
                args.insert(0, Ast::text(word, self.since(start)));
                args.extend(self.list()?);
                if all { "LIKE ALL" } else { "LIKE ANY" }
            }
            _ => {
                args.push(self.above(Level::Predicate)?);
                if word.ends_with("like") && self.eat("escape") {
                    args.push(self.above(Level::Predicate)?);
                }
                word
            }
        };
        let test = Ast::call(name, args, self.since(start))?;
        if negated { Ast::call("NOT", vec![test], self.since(start)) } else { Ok(test) }
    }
}
