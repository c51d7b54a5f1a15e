//! A TOML file as a tree of values that remember where they were written, so that errors can point there.

mod selection;
mod span;

use std::collections::BTreeMap;
use std::fmt::Display;

use hbulk_base::{Error, Result, Setting, did_you_mean};
use hbulk_fs::split_scheme;
pub(crate) use selection::read_selection;
pub(crate) use span::{Span, Spans};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::source_name::SourceName;

#[derive(Clone, Debug)]
enum Value {
    String(String),
    Integer(i64),
    Float(f64),
    Boolean(bool),
    Time(String),
    List(Vec<Node>),
    Table(Vec<(Key, Node)>),
    /// From a setting: text that is read as whichever type its key needs.
    Untyped(String),
    /// A type that no key takes, by name.
    Other(&'static str),
}

#[derive(Clone, Debug)]
pub(crate) struct Key {
    pub(crate) name: String,
    pub(crate) span: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    value: Value,
    pub(crate) span: Span,
}

impl Node {
    pub(crate) fn parse(name: &str, body: &str) -> Result<Node> {
        let file = Span::of_file(name, body);
        let table =
            DeTable::parse(body).map_err(|error| file.at(error.span().unwrap_or(0..0)).error(error.message()))?;
        Ok(Node::from_toml(&Spanned::new(0..0, DeValue::Table(table.into_inner())), &file))
    }

    /// A table with no keys.
    pub(crate) fn empty() -> Node {
        Node { value: Value::Table(Vec::new()), span: Span::of_setting(Setting::Settings, "") }
    }

    /// Adds where all below this node was written.
    pub(crate) fn add_spans(&self, path: &str, spans: &mut Spans) {
        spans.add(path.into(), &self.span);
        match &self.value {
            Value::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    item.add_spans(&format!("{path}[{index}]"), spans);
                }
            }
            Value::Table(entries) => {
                for (key, item) in entries {
                    let below = if path.is_empty() { key.name.clone() } else { format!("{path}.{}", key.name) };
                    spans.add(Spans::key(&below), &key.span);
                    item.add_spans(&below, spans);
                }
            }
            _ => {}
        }
    }

    fn from_toml(value: &Spanned<DeValue>, text: &Span) -> Node {
        let converted = match value.get_ref() {
            DeValue::String(string) => Value::String(string.to_string()),
            DeValue::Integer(number) => {
                i64::from_str_radix(number.as_str(), number.radix()).map_or(Value::Other("huge number"), Value::Integer)
            }
            DeValue::Float(number) => number.as_str().parse().map_or(Value::Other("odd number"), Value::Float),
            DeValue::Boolean(flag) => Value::Boolean(*flag),
            DeValue::Array(items) => Value::List(items.iter().map(|item| Node::from_toml(item, text)).collect()),
            DeValue::Table(table) => {
                let key =
                    |key: &Spanned<_>| Key { name: ToString::to_string(key.get_ref()), span: text.at(key.span()) };
                Value::Table(table.iter().map(|(name, item)| (key(name), Node::from_toml(item, text))).collect())
            }
            DeValue::Datetime(time) => Value::Time(time.to_string()),
        };
        Node { value: converted, span: text.at(value.span()) }
    }

    /// Applies `section.key=value`. A part of the key that holds a dot is written in double quotes. After the name of a
    /// list of tables comes a number from 1.
    pub(crate) fn set(&mut self, assignment: &str) -> Result<()> {
        let whole = Span::of_setting(Setting::Settings, assignment);
        let (path, text) = assignment.split_once('=').ok_or_else(|| whole.error("expected section.key=value"))?;
        let mut quoted = false;
        let names = path.split(|c| {
            quoted ^= c == '"';
            c == '.' && !quoted
        });
        let mut node = self;
        for name in names.map(|name| name.trim().trim_matches('"')) {
            let span = whole.at(0..path.len());
            let entries = match &mut node.value {
                Value::Table(entries) => entries,
                Value::List(items) => {
                    let wrong = span.error(format!("expected a number from 1 to {} in place of `{name}`", items.len()));
                    node = name
                        .parse::<usize>()
                        .ok()
                        .and_then(|number| items.get_mut(number.checked_sub(1)?))
                        .ok_or(wrong)?;
                    continue;
                }
                _ => return Err(span.error("this key has no keys below it")),
            };
            let index = entries.iter().position(|(key, _)| key.name == name).unwrap_or_else(|| {
                let key = Key { name: name.into(), span: span.clone() };
                entries.push((key, Node { value: Value::Table(Vec::new()), span }));
                entries.len() - 1
            });
            node = &mut entries[index].1;
        }
        *node = Node { value: Value::Untyped(text.into()), span: whole.at(path.len() + 1..assignment.len()) };
        // Single quotes are left alone, since they are the quotes of expressions.
        if let (Ok(typed), true) = (DeValue::parse(text), text.starts_with(['"', '[', '{'])) {
            *node = Node::from_toml(&typed, &Span::of_setting(Setting::Settings, text));
        }
        Ok(())
    }

    /// Fills `${name}` in every string and key. `$${` stands for `${` itself.
    pub(crate) fn fill(&mut self, variables: &BTreeMap<String, String>) -> Result<()> {
        match &mut self.value {
            Value::String(text) | Value::Untyped(text) => {
                let filled = fill(text, &self.span, variables)?;
                if filled != *text {
                    self.value = Value::Untyped(filled);
                }
            }
            Value::List(items) => items.iter_mut().try_for_each(|item| item.fill(variables))?,
            Value::Table(entries) => {
                for (key, item) in entries {
                    key.name = fill(&key.name, &key.span, variables)?;
                    item.fill(variables)?;
                }
            }
            Value::Integer(_) | Value::Float(_) | Value::Boolean(_) | Value::Time(_) | Value::Other(_) => {}
        }
        Ok(())
    }

    fn expected(&self, wanted: &str) -> Error {
        let found = match &self.value {
            Value::String(_) | Value::Untyped(_) => "text",
            Value::Integer(_) => "a number",
            Value::Float(_) => "a fraction",
            Value::Boolean(_) => "true or false",
            Value::Time(_) => "a date or time",
            Value::List(_) => "a list",
            Value::Table(_) => "a table",
            Value::Other(name) => return self.span.error(format!("expected {wanted}, found a {name}")),
        };
        self.span.error(format!("expected {wanted}, found {found}"))
    }

    pub(crate) fn string(&self) -> Result<&str> {
        match &self.value {
            Value::String(text) | Value::Untyped(text) => Ok(text),
            _ => Err(self.expected("text in quotes")),
        }
    }

    pub(crate) fn owned_string(&self) -> Result<String> {
        self.string().map(String::from)
    }

    /// A bare number or truth value is an expression too.
    pub(crate) fn expression(&self) -> Result<String> {
        match self.value {
            Value::Integer(number) => Ok(number.to_string()),
            Value::Boolean(flag) => Ok(flag.to_string()),
            _ => self.string().map(String::from),
        }
    }

    /// Reads text, or a bare number or time, as an option's value is read.
    pub(crate) fn read<T, E: Display>(&self, parse: impl FnOnce(&str) -> Result<T, E>) -> Result<T> {
        let text = if let Value::Time(text) = &self.value { text.clone() } else { self.expression()? };
        parse(&text).map_err(|error| self.span.error(error))
    }

    pub(crate) fn integer(&self, range: std::ops::RangeInclusive<i64>) -> Result<i64> {
        let number = match &self.value {
            Value::Integer(number) => Some(*number),
            Value::Untyped(text) => text.parse().ok(),
            _ => None,
        };
        let number = number.ok_or_else(|| self.expected("a whole number"))?;
        let outside = || self.span.error(format!("expected a number from {} to {}", range.start(), range.end()));
        Some(number).filter(|number| range.contains(number)).ok_or_else(outside)
    }

    /// A number of bytes, plain or with a unit as in `"64MiB"`.
    pub(crate) fn size(&self) -> Result<usize> {
        let bytes = match &self.value {
            Value::Integer(number) => u64::try_from(*number).ok(),
            _ => self.string()?.parse::<bytesize::ByteSize>().ok().map(|size| size.0),
        };
        let bytes = bytes.filter(|&bytes| bytes > 0).and_then(|bytes| bytes.try_into().ok());
        bytes.ok_or_else(|| self.span.error("expected a size such as \"64MiB\""))
    }

    pub(crate) fn boolean(&self) -> Result<bool> {
        match &self.value {
            Value::Boolean(flag) => Ok(*flag),
            Value::Untyped(text) if text == "true" || text == "false" => Ok(text == "true"),
            _ => Err(self.expected("true or false")),
        }
    }

    /// One of `choices`, by its name in any letter case.
    pub(crate) fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let text = self.string()?;
        choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, value)| *value).ok_or_else(|| {
            let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
            self.span.error(format!("`{text}` is none of {}", names.join(", "))).help_if(did_you_mean(text, names))
        })
    }

    /// Text from a setting or a variable that reads as a number or a truth value is one.
    pub(crate) fn json(&self) -> Result<serde_json::Value> {
        Ok(match &self.value {
            Value::String(text) => text.clone().into(),
            Value::Untyped(text) => text
                .parse()
                .ok()
                .filter(|value: &serde_json::Value| value.is_number() || value.is_boolean())
                .unwrap_or_else(|| text.clone().into()),
            Value::Integer(number) => (*number).into(),
            Value::Float(number) if number.is_finite() => (*number).into(),
            Value::Boolean(flag) => (*flag).into(),
            Value::List(items) => items.iter().map(Node::json).collect::<Result<_>>()?,
            Value::Table(entries) => {
                entries.iter().map(|(key, item)| Ok((key.name.clone(), item.json()?))).collect::<Result<_>>()?
            }
            Value::Float(_) | Value::Time(_) | Value::Other(_) => {
                return Err(self.span.error("JSON has no such value").help("put it in quotes"));
            }
        })
    }

    pub(crate) fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    /// A list's items. Any other value is a list of itself.
    pub(crate) fn items(&self) -> &[Node] {
        if let Value::List(items) = &self.value { items } else { std::slice::from_ref(self) }
    }

    pub(crate) fn entries(&self) -> Result<&[(Key, Node)]> {
        if let Value::Table(entries) = &self.value { Ok(entries) } else { Err(self.expected("a table of keys")) }
    }

    /// A table that has no keys but `known`.
    pub(crate) fn section<'a>(&'a self, title: &'a str, known: &[&str]) -> Result<Section<'a>> {
        let entries = self.entries()?;
        if let Some((key, _)) = entries.iter().find(|(key, _)| !known.contains(&&*key.name)) {
            return Err((key.span.error(format!("unknown key `{}` in {title}", key.name)))
                .help_if(did_you_mean(&key.name, known.iter().copied()))
                .help(format!("{title} takes {}", known.join(", "))));
        }
        Ok(Section { title, entries, span: &self.span })
    }
}

fn fill(text: &str, span: &Span, variables: &BTreeMap<String, String>) -> Result<String> {
    let mut filled = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            filled.extend([before, "${"]);
            rest = after;
            continue;
        }
        let Some((name, after)) = after.split_once('}') else { break };
        let value = variables.get(name).ok_or_else(|| {
            (span.error(format!("the variable `{name}` has no value")))
                .advise("pass {}", Setting::Variables.to(format!("{name}=VALUE")))
                .help("for the text ${ itself, write $${")
        })?;
        filled.extend([before, value]);
        rest = after;
    }
    Ok(filled + rest)
}

pub(crate) struct Section<'a> {
    title: &'a str,
    entries: &'a [(Key, Node)],
    span: &'a Span,
}

impl<'a> Section<'a> {
    pub(crate) fn get(&self, name: &str) -> Option<&'a Node> {
        self.entries.iter().find(|(key, _)| key.name == name).map(|(_, node)| node)
    }

    pub(crate) fn optional<T>(&self, name: &str, read: impl FnOnce(&'a Node) -> Result<T>) -> Result<Option<T>> {
        self.get(name).map(read).transpose()
    }

    /// Replaces `value` if the key is there.
    pub(crate) fn set<T>(&self, name: &str, value: &mut T, read: impl FnOnce(&'a Node) -> Result<T>) -> Result<()> {
        if let Some(node) = self.get(name) {
            *value = read(node)?;
        }
        Ok(())
    }

    pub(crate) fn set_some<T>(
        &self,
        name: &str,
        value: &mut Option<T>,
        read: impl FnOnce(&'a Node) -> Result<T>,
    ) -> Result<()> {
        self.set(name, value, |node| read(node).map(Some))
    }

    /// `example` shows what to add.
    pub(crate) fn required(&self, name: &str, example: &str) -> Result<&'a Node> {
        self.get(name)
            .ok_or_else(|| self.span.error(format!("{} has no `{name}`", self.title)).help(format!("add {example}")))
    }
}

/// As [`relative_to`], for what may also name a table or a snapshot.
pub(crate) fn source_relative_to(base: &str, source: &str) -> String {
    match SourceName::parse(source) {
        Some(SourceName::SnapshotAt(path)) => format!("snapshot:{}", relative_to(base, path)),
        Some(_) => source.into(),
        None => relative_to(base, source),
    }
}

/// `base` is the directory of the file that names `path`.
pub(crate) fn relative_to(base: &str, path: &str) -> String {
    let stands_alone = base.is_empty() || path == "-" || path.starts_with('/') || split_scheme(path).is_some();
    if stands_alone {
        return path.to_owned();
    }
    // Only the local file system knows `.` and `..`.
    let Some((scheme, rest)) = split_scheme(base) else { return format!("{base}/{path}") };
    let host_len = rest.strip_prefix("//").map_or(0, |rest| 2 + rest.find('/').unwrap_or(rest.len()));
    let (host, dir) = rest.split_at(host_len);
    let mut parts = Vec::new();
    for part in dir.split('/').skip(1).chain(path.split('/')) {
        match part {
            "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    format!("{scheme}:{host}/{}", parts.join("/"))
}
