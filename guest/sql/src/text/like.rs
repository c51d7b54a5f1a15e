//! SQL's LIKE.

use std::str::Chars;

use crate::error::Result;
use crate::excerpt::quoted;

enum Token {
    Many,
    One,
    Exactly(char),
}

fn next_token(pattern: &mut Chars, escape: char) -> Option<Token> {
    Some(match pattern.next()? {
        c if c == escape => Token::Exactly(pattern.next()?),
        '%' => Token::Many,
        '_' => Token::One,
        c => Token::Exactly(c),
    })
}

pub(super) fn matches(text: &str, pattern: &str, escape: &str) -> Result<bool> {
    let escape = escape.parse::<char>().map_err(|_| "the escape must be one character")?;
    let mut chars = pattern.chars();
    while chars.any(|c| c == escape) {
        if !chars.next().is_some_and(|c| c == '%' || c == '_' || c == escape) {
            return Err(format!("in {}, {escape} must stand before %, _ or itself", quoted(pattern.as_bytes())).into());
        }
    }
    let (mut text, mut pattern) = (text.chars(), pattern.chars());
    // Only the last % ever needs to take more, so there is no recursion.
    let mut retry: Option<(Chars, Chars)> = None;
    loop {
        let fits = match next_token(&mut pattern, escape) {
            Some(Token::Many) if pattern.as_str().is_empty() => return Ok(true),
            Some(Token::Many) => {
                retry = Some((text.clone(), pattern.clone()));
                true
            }
            Some(Token::One) => text.next().is_some(),
            Some(Token::Exactly(c)) => text.next() == Some(c),
            None if text.as_str().is_empty() => return Ok(true),
            None => false,
        };
        if !fits {
            let Some((later, after_many)) = &mut retry else { return Ok(false) };
            if later.next().is_none() {
                return Ok(false);
            }
            (text, pattern) = (later.clone(), after_many.clone());
        }
    }
}
