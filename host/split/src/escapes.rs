//! What an escape character means, which differs from writer to writer.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Escapes {
    /// Without quotes `\n`, `\r` and `\t` are those characters, and any other stands for itself. With quotes, only the
    /// quote, the separator, a line end and the escape character are escaped, so that `C:\temp` stays as it is.
    Usual,
    /// As `Usual` without quotes, but for `\t`.
    Hive,
    /// Only between quotes, and only of the quote and of itself.
    Spark,
    /// As `Usual` without quotes, and `\0`, `\b` and `\Z`. A CR is not escaped, so it ends no record.
    Mysql,
    /// As `Usual` without quotes, and `\b`, `\f`, `\v`, and a byte in octal or after `x` in hex.
    Postgres,
    /// Those of Commons CSV: `\n`, `\r`, `\t`, `\b` and `\f`, and what would end a field. Any other stays as it is.
    Phoenix,
}

impl Escapes {
    /// The byte for which an escape before `rest` stands, and how much of `rest` that takes.
    pub(crate) fn read(self, rest: &[u8]) -> Option<(u8, usize)> {
        let byte = match (self, rest) {
            (_, []) => return None,
            (_, [b'n', ..]) => b'\n',
            (_, [b'r', ..]) => b'\r',
            (Escapes::Usual | Escapes::Mysql | Escapes::Postgres | Escapes::Phoenix, [b't', ..]) => b'\t',
            (Escapes::Mysql | Escapes::Postgres | Escapes::Phoenix, [b'b', ..]) => 0x08,
            (Escapes::Mysql, [b'0', ..]) => 0,
            (Escapes::Mysql, [b'Z', ..]) => 0x1A,
            (Escapes::Postgres | Escapes::Phoenix, [b'f', ..]) => 0x0C,
            (Escapes::Postgres, [b'v', ..]) => 0x0B,
            (Escapes::Postgres, [b'0'..=b'7', ..]) => return Some(number(rest, 8, 3)),
            (Escapes::Postgres, [b'x', digit, ..]) if digit.is_ascii_hexdigit() => {
                let (byte, len) = number(&rest[1..], 16, 2);
                return Some((byte, 1 + len));
            }
            (_, [other, ..]) => *other,
        };
        Some((byte, 1))
    }
}

/// The low byte of the number that `text` starts with, and its digits.
fn number(text: &[u8], radix: u32, max_digits: usize) -> (u8, usize) {
    let digits = || text.iter().take(max_digits).map_while(|&byte| char::from(byte).to_digit(radix));
    (digits().fold(0, |sum, digit| sum * radix + digit) as u8, digits().count())
}
