//! Finds a regular expression or a separator. Matches follow each other as in Java, where an empty one may touch the
//! one before.

use std::cell::RefCell;
use std::ops::Range;

use memchr::memmem;
use regex_lite::{CaptureLocations, Regex};

use crate::error::{Opened, Result};
use crate::excerpt::quoted;
use crate::memory::Append;

#[derive(Debug)]
pub(crate) enum Matcher {
    Separator(String),
    /// With the groups of the last match.
    Regex(Regex, RefCell<CaptureLocations>),
}

impl Matcher {
    pub(crate) fn regex(pattern: &str) -> Opened<Matcher> {
        let regex = Regex::new(pattern).map_err(|error| error.to_string())?;
        let groups = RefCell::new(regex.capture_locations());
        Ok(Matcher::Regex(regex, groups))
    }

    pub(crate) fn find(&self, text: &str, from: usize) -> Option<Range<usize>> {
        match self {
            Matcher::Separator(separator) => {
                let at = from + memmem::find(&text.as_bytes()[from..], separator.as_bytes())?;
                Some(at..at + separator.len())
            }
            Matcher::Regex(regex, groups) => {
                Some(regex.captures_read_at(&mut groups.borrow_mut(), text, from)?.range())
            }
        }
    }

    pub(crate) fn all(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let mut from = Some(0);
        std::iter::from_fn(move || {
            let found = self.find(text, from?)?;
            from = match found.is_empty() {
                true => text[found.end..].chars().next().map(|c| found.end + c.len_utf8()),
                false => Some(found.end),
            };
            Some(found)
        })
    }

    fn groups(&self) -> usize {
        if let Matcher::Regex(regex, _) = self { regex.captures_len() - 1 } else { 0 }
    }

    /// A group of the last match, which was `found`. One that took no part is empty.
    pub(crate) fn group<'t>(&self, text: &'t str, found: &Range<usize>, number: i64) -> Result<&'t str> {
        match self {
            _ if number == 0 => Ok(&text[found.clone()]),
            Matcher::Regex(_, groups) if (1..=self.groups() as i64).contains(&number) => {
                Ok(groups.borrow().get(number as usize).map_or("", |(start, end)| &text[start..end]))
            }
            _ => Err(format!("the regular expression has no group {number}; group 0 is the whole match").into()),
        }
    }

    /// At most `limit` pieces, if that is above 0.
    pub(crate) fn split<'t>(
        &self,
        text: &'t str,
        limit: i64,
        mut piece: impl FnMut(&'t str) -> Result<()>,
    ) -> Result<()> {
        let by_character = matches!(self, Matcher::Regex(regex, _) if regex.as_str().is_empty());
        let cuts = self.all(text).filter(|cut| cut.end > 0 && !(by_character && cut.end == text.len()));
        let mut start = 0;
        for cut in cuts.take(if limit > 0 { limit as usize - 1 } else { usize::MAX }) {
            piece(&text[start..cut.start])?;
            start = cut.end;
        }
        piece(&text[start..])
    }

    /// Writes `replacement`, in which `$1` and `${name}` are groups and a backslash escapes.
    pub(crate) fn expand(&self, out: &mut Vec<u8>, text: &str, found: &Range<usize>, replacement: &[u8]) -> Result<()> {
        let wrong = || format!(r"in {}, $ must name a group; write \\$ and \\\\ for the signs", quoted(replacement));
        let mut rest = replacement;
        while let Some(&byte) = rest.split_off_first() {
            match byte {
                b'\\' => out.add(rest.split_off(..1).ok_or_else(wrong)?)?,
                b'$' => {
                    out.add(self.group(text, found, self.reference(&mut rest).ok_or_else(wrong)? as i64)?.as_bytes())?
                }
                _ => out.add(&[byte])?,
            }
        }
        Ok(())
    }

    fn reference(&self, rest: &mut &[u8]) -> Option<usize> {
        if let (Matcher::Regex(regex, _), [b'{', name @ ..]) = (self, *rest) {
            let end = name.iter().position(|&byte| byte == b'}')?;
            *rest = &name[end + 1..];
            return regex.capture_names().position(|known| known.map(str::as_bytes) == Some(&name[..end]));
        }
        let mut number = usize::from(rest.split_off_first().filter(|byte| byte.is_ascii_digit())? - b'0');
        while let [digit @ b'0'..=b'9', after @ ..] = *rest
            && number * 10 + usize::from(digit - b'0') <= self.groups()
        {
            (number, *rest) = (number * 10 + usize::from(digit - b'0'), after);
        }
        Some(number)
    }
}
