//! Text in a CSV file that a spreadsheet would not show as it is.

use std::str::FromStr;
use std::sync::LazyLock;

use hbulk_base::{Error, Result, Setting, by_name};
use regex::Regex;
use serde::{Deserialize, Serialize};

/// What a CSV export does with text that a spreadsheet would run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Formulas {
    #[default]
    Stop,
    Keep,
    /// Puts `'` before it, and before all else that a spreadsheet would try to compute.
    Guard,
}

impl FromStr for Formulas {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        by_name(text, &[("stop", Self::Stop), ("keep", Self::Keep), ("guard", Self::Guard)])
    }
}

/// `refusal` says where the text is, and then why it is refused.
#[cold]
pub(super) fn as_formula(refusal: impl FnOnce(&str) -> Error) -> Error {
    refusal("is a formula, which a spreadsheet would run")
        .advise("for a spreadsheet, pass {}, which puts ' before such text", Setting::Formulas.to("guard"))
        .advise("for any other reader, pass {}", Setting::Formulas.to("keep"))
}

/// Whether a spreadsheet would try to compute it. That also garbles a phone number, and fails on a name.
#[inline]
pub(super) fn needs_guard(text: &str) -> bool {
    let is_number = || text[1..].bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    text.starts_with(['=', '@', '\t', '\r', '\n']) || (text.starts_with(['+', '-']) && !is_number())
}

/// Whether it would run. Signed numbers, phone numbers, `@names` and items of a list do not.
#[inline]
pub(super) fn is_formula(text: &str) -> bool {
    static FORMULA: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?xs) ^[\t\r\n]* (?:
            = \s* \S
            | [-+@] .* [A-Za-z][A-Za-z0-9._]* \(                    # a call
            | [-+@] [-+@(\s]* [A-Z][A-Z0-9._]+ \s+ \(               # the same, with a space
            | [-+@] .* (?: \| .* | [\w'\]] ) ! \s* ['$]* \w          # another program, file or sheet
            | [-+]+ \$? [A-Z]{1,3} \$? [0-9]+ \s* (?: $ | [-+*/^&:] ) # another cell
            | [-+] [-0-9.()\s]* [0-9)] \s* [+*^&=] \s* [-0-9(A-Z\x22] # arithmetic
        )";
        Regex::new(pattern).expect("the pattern is valid")
    });
    needs_guard(text) && FORMULA.is_match(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_would_run_is_a_formula() {
        let formulas = [
            "=1+1",
            "=A1",
            "= 2",
            "\t=1",
            "\r\n=1",
            "+SUM(A1:A9)",
            "+SUM (1,2)",
            "@sum(1,2)",
            "-2+3+cmd|' /C calc'!A0",
            "@cmd|x!A0",
            "+Sheet2!A1",
            "+HYPERLINK(\"http://example.test\")",
            "-A1",
            "+$B$2*2",
            "-1+1",
            "+2*3",
        ];
        let data = [
            "",
            "=",
            "-",
            "--",
            "-5",
            "-1.5e+3",
            "-1,234.50",
            "-Infinity",
            "+1 (555) 010-0000",
            "+86-10-6552-9988",
            "+49 30/123456",
            "+1 555 0100 x12",
            "+1-800-FLOWERS",
            "+08:00",
            "@alice",
            "@alice_b (admin)",
            "@bob hello!",
            "- an item",
            "-rw-r--r--",
            "a=b",
            "\tindented",
        ];
        formulas.iter().for_each(|text| assert!(is_formula(text), "{text:?}"));
        data.iter().for_each(|text| assert!(!is_formula(text), "{text:?}"));
    }
}
