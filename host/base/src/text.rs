//! Names and input, as messages show them.

use std::fmt::{self, Write};

/// Displays text with its control characters spelt out, so that input cannot drive a terminal.
#[derive(Clone, Copy, Debug)]
pub struct Inert<'a>(pub &'a str);

impl fmt::Display for Inert<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0
            .chars()
            .try_for_each(|c| if c.is_control() { write!(f, "{}", c.escape_debug()) } else { f.write_char(c) })
    }
}

/// The start of `bytes` as text for a message, with bytes that are not UTF-8 as `\xHH`.
pub fn excerpt(bytes: &[u8]) -> String {
    const MAX_CHARS: usize = 160;
    let shown = &bytes[..bytes.len().min(MAX_CHARS * 5)];
    let text: String = shown
        .utf8_chunks()
        .map(|chunk| format!("{}{}", chunk.valid(), hbulk_hfile::Printable(chunk.invalid())))
        .collect();
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

/// Asks whether the nearest of `known` was meant, if one is near enough to be a slip.
pub fn did_you_mean<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let wrong = wrong.to_lowercase();
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(&wrong, &name.to_lowercase()), name));
    let (score, name) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (score >= 0.75).then(|| format!("did you mean `{name}`?"))
}

/// The choice of this name, in any letter case.
pub fn by_name<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let names = || choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    found.map(|(_, choice)| *choice).ok_or_else(|| format!("expected one of {}", names()))
}

/// `1 file`, `2 files`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

/// Hides the `NAME:PASSWORD` of a URI, which old settings of S3 have.
pub fn without_login(uri: &str) -> String {
    let Some((scheme, rest)) = uri.split_once("://") else { return uri.into() };
    match rest.split('/').next().and_then(|authority| authority.rsplit_once('@')) {
        Some((login, _)) if login.contains(':') => format!("{scheme}://***{}", &rest[login.len()..]),
        _ => uri.into(),
    }
}
