//! A key of `[map.cells]`: `family:qualifier`, where the qualifier may hold `{expressions}` and `\xHH`. The family may
//! be one `{expression}`.

use crate::error::{Error, Result};
use crate::syntax::{Ast, Parser};

#[derive(Debug)]
pub(crate) enum Piece {
    Bytes(Vec<u8>),
    Computed(Ast),
}

/// The family as it is written, its expression if it is computed, and the qualifier as it is written.
pub(crate) fn split(column: &str) -> Result<(&str, Option<Ast>, &str)> {
    if column.starts_with('{') {
        let (ast, end) = Parser::braced(column, 0)?;
        if let Some(qualifier) = column[end..].strip_prefix(':') {
            return Ok((&column[..end], Some(ast), qualifier));
        }
    }
    let Some((family, qualifier)) = column.split_once(':') else {
        return Err(Error::at(&(0..column.len()), "expected \"family:qualifier\""));
    };
    let broken_rule = if family.is_empty() || family.len() > 127 {
        "a family's name has 1 to 127 bytes"
    } else if family.starts_with(['.', '_']) || family == "recovered.edits" {
        "a family's name cannot start with `.` or `_`, or be `recovered.edits`"
    } else if family.contains(|c: char| c.is_control() || matches!(c, '/' | '\\')) {
        "a family's name cannot hold `:`, `/`, `\\` or control characters"
    } else if family.contains('{') {
        "a family is computed as a whole, as in \"{family}:{qualifier}\""
    } else {
        return Ok((family, None, qualifier));
    };
    Err(Error::at(&(0..family.len()), broken_rule))
}

/// The qualifier that starts at `at`.
pub(crate) fn pieces(column: &str, mut at: usize) -> Result<Vec<Piece>> {
    let (mut pieces, mut bytes) = (Vec::new(), Vec::new());
    let digit = |byte: u8| char::from(byte).to_digit(16);
    loop {
        let (byte, len) = match column.as_bytes()[at..] {
            [] => break,
            [brace @ b'{', b'{', ..] | [brace @ b'}', b'}', ..] => (brace, 2),
            [b'{', ..] => {
                let (ast, end) = Parser::braced(column, at)?;
                pieces.extend((!bytes.is_empty()).then(|| Piece::Bytes(std::mem::take(&mut bytes))));
                pieces.push(Piece::Computed(ast));
                at = end;
                continue;
            }
            [b'\\', b'x', high, low, ..] if let (Some(high), Some(low)) = (digit(high), digit(low)) => {
                ((high * 16 + low) as u8, 4)
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        at += len;
    }
    if pieces.is_empty() || !bytes.is_empty() {
        pieces.push(Piece::Bytes(bytes));
    }
    Ok(pieces)
}
