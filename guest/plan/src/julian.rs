//! Days as Java's old classes count them, whose calendar is Julian before 15 October 1582.

const FIRST_GREGORIAN_DAY: i64 = -141_427;
/// 1 March of the Julian year 0. Counted from there, a leap day is the last of its year.
const JULIAN_ERA_DAY: i64 = -719_470;

/// The day that has the same year, month and day in the Gregorian calendar.
#[inline]
pub fn to_gregorian(day: i64) -> i64 {
    if day >= FIRST_GREGORIAN_DAY {
        return day;
    }
    let year = (4 * (day - JULIAN_ERA_DAY) + 3).div_euclid(1461);
    day - (year.div_euclid(100) - year.div_euclid(400) - 2)
}

/// The inverse. `None` for 5 to 14 October 1582, which the old calendar lacks.
#[inline]
pub fn from_gregorian(day: i64) -> Option<i64> {
    if day >= FIRST_GREGORIAN_DAY {
        return Some(day);
    }
    // The two are never more than a few days apart within the years 0 to 1582. Of two, the first is a Julian leap day.
    (day - 3..FIRST_GREGORIAN_DAY.min(day + 11)).rev().find(|&old| to_gregorian(old) == day)
}
