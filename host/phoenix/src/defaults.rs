//! A column's DEFAULT, which the catalog has as the text of an expression. Only literals are worked out.

use std::sync::LazyLock;

use hbulk_phoenix_rows::{DataType, Scalar};
use hbulk_sql::phoenix_value;
use regex::{Captures, Regex};

/// Phoenix spells -5 as `(5 * -1)`.
const LITERAL: &str = r"(?xi) ^\s* (?:
    (?<plain> -?[0-9]*\.?[0-9]+ (?:E[-+]?[0-9]+)? | true | false )
  | \( \s* (?<negated> [0-9]*\.?[0-9]+ (?:E[-+]?[0-9]+)? ) \s*\*\s* -1 \s* \)
  | (?: (?:UNSIGNED_)? (?:DATE|TIME|TIMESTAMP) \s* )? ' (?<text> (?:[^'\\]|'')* ) '
  | TO_(?:DATE|TIME|TIMESTAMP) \( \s* ' (?<time> [^']* ) ' \s* \)
  | null
) \s*";

/// The column's bytes, which are none for NULL. `None` if the expression is more than a literal of this type.
pub fn default_value(ty: &DataType, expression: &str) -> Option<Vec<u8>> {
    let mut rest = expression.trim();
    let text = match rest.strip_prefix("ARRAY[").and_then(|items| items.strip_suffix(']')).filter(|_| ty.is_array) {
        Some(items) => {
            rest = items;
            let mut texts = vec![literal(ty.scalar, &mut rest)?];
            while let Some(after) = rest.strip_prefix(',') {
                rest = after;
                texts.push(literal(ty.scalar, &mut rest)?);
            }
            serde_json::to_string(&texts).ok()?
        }
        None => literal(ty.scalar, &mut rest)?,
    };
    phoenix_value(ty, &text).ok().filter(|_| rest.is_empty())
}

/// Takes one off the start of `rest`. NULL is empty.
fn literal(scalar: Scalar, rest: &mut &str) -> Option<String> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(LITERAL).expect("the pattern is sound"));
    let found: Captures = PATTERN.captures(rest)?;
    *rest = &rest[found[0].len()..];
    let part = |name| found.name(name).map(|part| part.as_str());
    let number = part("plain").map(String::from).or(part("negated").map(|number| format!("-{number}")));
    match number {
        // As bytes, Phoenix would take the number's own encoding.
        Some(_) if scalar.is_binary() || scalar.is_time() => None,
        Some(number) => Some(number),
        None => Some(part("text").or(part("time")).unwrap_or_default().replace("''", "'")),
    }
}
