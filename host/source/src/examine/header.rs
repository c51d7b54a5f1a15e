//! Whether a first row names the fields, or is a record.

use std::collections::HashMap;

use super::rows::Row;

/// Columns are often called so, and values seldom.
const COLUMN_WORDS: &str = "account address age amount author balance category city class code color colour comment \
    company count country created currency customer date day department description domain email event field first \
    gender group host id item key kind label language last level line location message month name nr no note notes \
    number order phone price product quantity qty rating region role score size sku source state status street tag \
    text time timestamp title total type unit updated url user username value version word year zip";
/// Fewer could agree by chance.
const ENOUGH_ROWS: usize = 8;
/// These stand among numbers too.
const STAND_INS: [&str; 13] =
    ["n/a", "na", "nan", "null", "none", "nil", "unknown", "missing", "inf", "infinity", "true", "false", "-"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Header,
    Record,
    Unsure,
}

/// Of the first of `rows`.
pub(super) fn judge(rows: &[Row]) -> Verdict {
    let Some((first, rest)) = rows.split_first() else { return Verdict::Unsure };
    // Joined files repeat their header.
    let rest: Vec<&Row> = rest.iter().filter(|row| row.values != first.values).collect();
    let mut columns = Vec::new();
    for (index, top) in first.values.iter().enumerate().filter(|(_, top)| is_filled(top)) {
        let below = rest.iter().filter_map(|row| row.values.get(index)).filter(|value| is_filled(value));
        columns.push(Column { top, below: below.map(String::as_str).collect() });
    }
    let is_data = columns.iter().any(Column::starts_with_data);
    let stands_out = columns.iter().any(Column::starts_with_name);
    let named_as_usual = columns.iter().filter(|column| has_column_word(column.top)).count();
    let is_all_code = columns.iter().all(|column| is_in_code_style(column.top));
    let has_usual_names = named_as_usual >= columns.len().clamp(1, 2) && 2 * named_as_usual >= columns.len();
    let is_header = stands_out
        || has_usual_names
        || (is_all_code && columns.len() > 1 && columns.iter().any(Column::has_no_code_style_below));
    match (is_header, is_data) {
        (true, false) => Verdict::Header,
        (false, true) if !counts_years(first) => Verdict::Record,
        _ => Verdict::Unsure,
    }
}

/// Whether the first of `rows` has a name above a column of numbers, which no record has.
pub(super) fn stands_above_numbers(rows: &[Row]) -> bool {
    let Some((first, rest)) = rows.split_first() else { return false };
    let is_above_numbers = |(index, top): (usize, &String)| {
        let mut below = rest.iter().filter_map(|row| row.values.get(index)).filter(|value| is_filled(value)).peekable();
        is_filled(top) && !is_numeric(top) && below.peek().is_some() && below.all(|value| is_numeric(value))
    };
    !first.values.iter().any(|value| is_numeric(value)) && first.values.iter().enumerate().any(is_above_numbers)
}

struct Column<'a> {
    top: &'a str,
    below: Vec<&'a str>,
}

impl Column<'_> {
    fn starts_with_data(&self) -> bool {
        !is_name(self.top) || self.below.contains(&self.top)
    }

    /// The top differs in a way in which the values below agree.
    fn starts_with_name(&self) -> bool {
        const ENOUGH_FOR_REPEATS: usize = 50;
        let Column { top, below } = self;
        let are_all =
            |holds: &dyn Fn(&str) -> bool| 10 * below.iter().filter(|it| holds(it)).count() >= 9 * below.len();
        let enough_for_digits = if has_column_word(top) { 2 } else { ENOUGH_ROWS };
        let has_digit = |value: &str| value.contains(|c: char| c.is_ascii_digit());
        let length = |value: &str| value.chars().count();
        let all_repeat = || {
            let mut counts: HashMap<&str, usize> = HashMap::new();
            below.iter().for_each(|value| *counts.entry(value).or_default() += 1);
            counts.values().all(|&count| count > 2)
        };
        !self.starts_with_data()
            && ((!below.is_empty() && are_all(&is_numeric))
                || (below.len() >= enough_for_digits && !has_digit(top) && are_all(&has_digit))
                || (below.len() >= ENOUGH_ROWS
                    && length(top) != length(below[0])
                    && below.iter().all(|value| length(value) == length(below[0])))
                || (below.len() >= ENOUGH_FOR_REPEATS && all_repeat()))
    }

    fn has_no_code_style_below(&self) -> bool {
        let enough = if self.top.contains('_') { 2 } else { ENOUGH_ROWS };
        self.below.len() >= enough && !self.below.iter().any(|value| is_in_code_style(value))
    }
}

fn is_filled(value: &str) -> bool {
    !value.is_empty() && !STAND_INS.iter().any(|word| word.eq_ignore_ascii_case(value))
}

/// A number, a date or a time, however it is spelt.
fn is_numeric(value: &str) -> bool {
    let digits = value.chars().filter(char::is_ascii_digit).count();
    digits > 0 && value.chars().filter(|c| c.is_alphabetic()).count() <= digits / 4
}

fn is_name(value: &str) -> bool {
    let digits = value.chars().filter(char::is_ascii_digit).count();
    let is_address = value.contains("://") || value.find('@') > Some(0);
    value == "#" || (value.chars().any(char::is_alphabetic) && !is_numeric(value) && digits <= 4 && !is_address)
}

/// Such as `order_id` or `orderId`.
fn is_in_code_style(value: &str) -> bool {
    value.starts_with(|c: char| c.is_ascii_lowercase() || c == '_')
        && value.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Such as `City`, `Order Date`, `ship_date` or `movieId`, and not `Main Street`.
fn has_column_word(name: &str) -> bool {
    let is_known = |word: &str| COLUMN_WORDS.split(' ').any(|known| known.eq_ignore_ascii_case(word));
    let last_word = name.rsplit_once('_').map(|(_, last)| last);
    name.split(' ').all(is_known) || last_word.is_some_and(is_known) || name.ends_with("Id") || name.ends_with(" ID")
}

/// As in `country,2023,2024`.
fn counts_years(row: &Row) -> bool {
    let year = |value: &String| value.parse::<u16>().ok().filter(|year| (1900..2100).contains(year));
    row.values.windows(2).any(|pair| year(&pair[0]).zip(year(&pair[1])).is_some_and(|(a, b)| a.abs_diff(b) == 1))
}
