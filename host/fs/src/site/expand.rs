//! Fills in `${other.property}` and `${env.NAME}`, the innermost first. The first that has no value ends it.

use std::collections::BTreeMap;
use std::ops::Range;

/// Hadoop's limit.
const MAX_SUBSTITUTIONS: usize = 20;
/// Java's system properties that site files use for a client's own files, and the variables that say the same.
const OF_JAVA: [(&str, &str); 2] = [("user.home", "HOME"), ("user.name", "USER")];

/// A value that refers to itself stays as it is.
pub(super) fn expand<'a>(
    text: &str,
    variables: &BTreeMap<String, String>,
    property: impl Fn(&str) -> Option<&'a str>,
) -> String {
    let mut value = text.to_owned();
    for _ in 0..MAX_SUBSTITUTIONS {
        let Some((whole, name)) = first_reference(&value) else { return value };
        let outside = match name.strip_prefix("env.") {
            Some(expression) => variable(expression, variables),
            None => OF_JAVA.iter().find(|(known, _)| *known == name).and_then(|(_, name)| variable(name, variables)),
        };
        let filling = match (outside, property(name)) {
            (Some(filling), _) | (None, Some(filling)) => filling,
            (None, None) => return value,
        };
        if filling.contains(&value[whole.clone()]) {
            break;
        }
        value = [&value[..whole.start], filling, &value[whole.end..]].concat();
    }
    text.into()
}

/// How a reference to this variable may start.
pub(super) fn references_to(variable: &str) -> Vec<String> {
    let direct = ["}", "-", ":-"].map(|end| format!("${{env.{variable}{end}"));
    let of_java = OF_JAVA.iter().filter(|(_, name)| *name == variable).map(|(property, _)| format!("${{{property}}}"));
    direct.into_iter().chain(of_java).collect()
}

/// Where it is, and the name in it, which has no space and no dollar sign.
fn first_reference(text: &str) -> Option<(Range<usize>, &str)> {
    text.match_indices("${").find_map(|(start, opening)| {
        let rest = &text[start + opening.len()..];
        let name = &rest[..rest.find(['}', ' ', '$'])?];
        let is_closed = !name.is_empty() && rest[name.len()..].starts_with('}');
        is_closed.then_some((start..start + opening.len() + name.len() + 1, name))
    })
}

/// `NAME`, `NAME-DEFAULT` for one that is not set, or `NAME:-DEFAULT` for one that is empty too.
fn variable<'a>(expression: &'a str, variables: &'a BTreeMap<String, String>) -> Option<&'a str> {
    let get = |name: &str| variables.get(name).map(String::as_str);
    let Some((name, default)) = expression.split_once('-') else { return get(expression) };
    match name.strip_suffix(':') {
        Some(name) => get(name).filter(|value| !value.is_empty()).or(Some(default)),
        None => get(name).or(Some(default)),
    }
}
