//! Binary keys as text, the way the HBase shell shows them: `\xHH` stands for any byte.

use hbulk_hfile::Printable;
use serde::{Deserialize, Deserializer, Serializer};

use crate::error::Result;

/// Reads `\xHH` in either letter case, and takes all other text as UTF-8.
pub fn parse_key(text: &str) -> Vec<u8> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let mut key = Vec::with_capacity(text.len());
    let mut rest = text.as_bytes();
    while let [first, others @ ..] = rest {
        if let [b'\\', b'x', high, low, after @ ..] = rest
            && let (Some(high), Some(low)) = (digit(high), digit(low))
        {
            key.push((high * 16 + low) as u8);
            rest = after;
        } else {
            key.push(*first);
            rest = others;
        }
    }
    key
}

pub fn serialize<S: Serializer>(key: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&Printable(key))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    Ok(parse_key(&String::deserialize(deserializer)?))
}

pub mod list {
    use super::*;

    pub fn serialize<S: Serializer>(keys: &[Vec<u8>], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(keys.iter().map(|key| Printable(key).to_string()))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Vec<u8>>, D::Error> {
        Ok(Vec::<String>::deserialize(deserializer)?.iter().map(|key| parse_key(key)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_in_either_case_and_other_text_as_utf8() {
        assert_eq!(parse_key(r"a\xFF\xfe\x5Cx41é\xZ1\x4"), b"a\xFF\xFE\\x41\xC3\xA9\\xZ1\\x4");
    }
}
