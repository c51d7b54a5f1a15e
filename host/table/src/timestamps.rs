//! Timestamps are milliseconds since 1970. One in another unit loads well, and is then hidden or hides later writes.

use std::ops::Range;

use hbulk_base::{Error, Result, Risk};

use crate::survey::Ages;

/// As seconds these run from 1973 to 2286, and as milliseconds they lie in the first four months of 1970.
const SECONDS: Range<i64> = 100_000_000..10_000_000_000;
/// A job may compute plain counters too, so of its timestamps only those from 2001 on are taken for seconds.
const COMPUTED_SECONDS: Range<i64> = 1_000_000_000..SECONDS.end;
/// As microseconds these start in 1973, and as milliseconds after the year 5000.
const FINER: Range<i64> = 100_000_000_000_000..i64::MAX;

/// Reads milliseconds since 1970, or an ISO date or time. One with no offset is in UTC.
pub fn parse_timestamp(text: &str) -> Result<i64, &'static str> {
    let is_compact_date = text.len() == 8 && text.starts_with(['1', '2']) && text.parse::<jiff::civil::Date>().is_ok();
    if is_compact_date {
        return Err(
            "this could be a date or milliseconds; write a date as 2024-01-31, or milliseconds with a leading 0",
        );
    }
    let in_utc = |time: jiff::civil::DateTime| jiff::tz::Offset::UTC.to_timestamp(time);
    let instant = || text.parse::<jiff::Timestamp>().or_else(|_| text.parse().and_then(in_utc));
    let milliseconds = text.parse().ok().or_else(|| Some(instant().ok()?.as_millisecond()));
    milliseconds.ok_or("expected milliseconds since 1970, or a time such as 2024-01-31 or 2024-01-31T18:00:00+08:00")
}

/// As [`parse_timestamp`], for an end of a range of time. It refuses what is plainly seconds.
pub fn parse_time(text: &str) -> Result<i64, &'static str> {
    if !text.starts_with('0') && text.parse().is_ok_and(|number| SECONDS.contains(&number)) {
        return Err(
            "this looks like seconds; add 000 to make milliseconds, or a leading 0 if it is meant as it stands",
        );
    }
    parse_timestamp(text)
}

/// Whether a job may give this timestamp to its cells.
pub fn check_timestamp(timestamp: i64, allowed: &[Risk]) -> Result<()> {
    if !(0..i64::MAX).contains(&timestamp) {
        return Err(Error::job(format!("the timestamp {timestamp} is outside HBase's range, which starts at 0")));
    }
    let error = if SECONDS.contains(&timestamp) {
        Error::job(format!(
            "the timestamp {} looks like seconds, and any other value would hide such cells",
            instant(timestamp)
        ))
        .help(format!("timestamps are milliseconds: {}", instant(timestamp * 1000)))
    } else if FINER.contains(&timestamp) {
        Error::job(format!("the timestamp {timestamp} looks like microseconds or nanoseconds"))
            .help("timestamps are milliseconds; no later write or delete would replace such cells")
    } else {
        return Ok(());
    };
    error.unless_allowed(Risk::TimeUnit, allowed)
}

/// The same for the timestamps that a job has computed.
pub fn check_computed_timestamps(parts: impl IntoIterator<Item = Ages>, allowed: &[Risk]) -> Result<()> {
    let Ages { oldest_put, newest } = Ages::of_all(parts);
    let all_within = |range: Range<i64>| range.contains(&newest) && range.contains(&oldest_put.unwrap_or(newest));
    let (unit, remedy) = if all_within(COMPUTED_SECONDS) {
        ("seconds", "multiply them by 1000")
    } else if all_within(FINER) {
        ("microseconds or nanoseconds", "divide them")
    } else {
        return Ok(());
    };
    let error = Error::job(format!("the cells' timestamps look like {unit}: the newest is {}", instant(newest)))
        .help(format!("timestamps are milliseconds: {remedy} where the job computes them"));
    error.unless_allowed(Risk::TimeUnit, allowed)
}

/// The number, and the time that it stands for.
pub fn instant(milliseconds: i64) -> String {
    jiff::Timestamp::from_millisecond(milliseconds)
        .map_or(milliseconds.to_string(), |time| format!("{milliseconds} ({time})"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_milliseconds_or_iso() {
        for text in
            ["1706659200000", "2024-01-31", "2024-01-31 00:00", "2024-01-31T08:00:00+08:00", "2024-01-31T00:00Z"]
        {
            assert_eq!(parse_time(text), Ok(1_706_659_200_000), "{text}");
        }
        assert!(["20240131", "31/01/2024", "", "1706659200"].iter().all(|text| parse_time(text).is_err()));
        assert_eq!(parse_time("01706659200"), Ok(1_706_659_200));
    }
}
