//! Dates and times as Java's old classes count them.
//!
//! `java.sql.Date` and `Timestamp` are Julian before 15 October 1582. `java.util.TimeZone` knows no rule before 1900, and
//! takes a zone's present standard offset there. Spark before 3.0, Hive and ORC's Java library write through these.

pub(super) use hbulk_expr::julian::to_gregorian as rebased_day;
use jiff::civil::date;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

pub(super) const OUT_OF_RANGE: &str = "a timestamp is out of range";
pub(super) const TOO_FINE: &str = "a timestamp has digits below a microsecond, which would be lost";

pub(super) const MICROS_PER_SECOND: i64 = 1_000_000;
const SECONDS_PER_DAY: i64 = 86_400;
const START_OF_1900: i64 = -2_208_988_800;

/// What `TimeZone.getDefault().getID()` can give beside the names of the zone database.
const JAVA_NAMES: [(&str, &str); 28] = [
    ("ACT", "Australia/Darwin"),
    ("AET", "Australia/Sydney"),
    ("AGT", "America/Argentina/Buenos_Aires"),
    ("ART", "Africa/Cairo"),
    ("AST", "America/Anchorage"),
    ("BET", "America/Sao_Paulo"),
    ("BST", "Asia/Dhaka"),
    ("CAT", "Africa/Maputo"),
    ("CNT", "America/St_Johns"),
    ("CST", "America/Chicago"),
    ("CTT", "Asia/Shanghai"),
    ("EAT", "Africa/Nairobi"),
    ("ECT", "Europe/Paris"),
    ("EST", "Etc/GMT+5"),
    ("HST", "Etc/GMT+10"),
    ("IET", "America/Indiana/Indianapolis"),
    ("IST", "Asia/Kolkata"),
    ("JST", "Asia/Tokyo"),
    ("MIT", "Pacific/Apia"),
    ("MST", "Etc/GMT+7"),
    ("NET", "Asia/Yerevan"),
    ("NST", "Pacific/Auckland"),
    ("PLT", "Asia/Karachi"),
    ("PNT", "America/Phoenix"),
    ("PRT", "America/Puerto_Rico"),
    ("PST", "America/Los_Angeles"),
    ("SST", "Pacific/Guadalcanal"),
    ("VST", "Asia/Ho_Chi_Minh"),
];

/// The zone that a file names as its writer's.
pub(super) fn writer_zone(name: &str) -> Result<TimeZone, String> {
    let usual = JAVA_NAMES.iter().find(|(short, _)| *short == name).map_or(name, |(_, usual)| usual);
    hbulk_expr::zone_named(usual).map_err(|_| format!("it was written in the time zone `{name}`, which is unknown"))
}

/// As [`rebased_day`], for a reading of a clock in seconds.
#[inline]
pub(super) fn rebased_clock(seconds: i64) -> i64 {
    let day = seconds.div_euclid(SECONDS_PER_DAY);
    seconds.saturating_add((rebased_day(day) - day) * SECONDS_PER_DAY)
}

/// A zone's offsets, in seconds.
#[derive(Clone, Debug)]
pub(super) struct Offsets {
    zone: TimeZone,
    /// Where it is that of Java's old classes.
    before_1900: Option<i64>,
}

impl Offsets {
    pub(super) fn exact(zone: TimeZone) -> Offsets {
        Offsets { zone, before_1900: None }
    }

    pub(super) fn of_old_java(zone: TimeZone) -> Offsets {
        /// No file says when its writer's present was. Spark has tables for this, which hold that year's offsets.
        const JANUARY_2022: i64 = 1_642_204_800;
        let exact = Offsets::exact(zone);
        let standard = exact.at(JANUARY_2022).min(exact.at(JANUARY_2022 + 182 * SECONDS_PER_DAY));
        Offsets { before_1900: Some(standard), ..exact }
    }

    #[inline]
    pub(super) fn at(&self, seconds: i64) -> i64 {
        if let Some(offset) = self.before_1900.filter(|_| seconds < START_OF_1900) {
            return offset;
        }
        let nearest = if seconds < 0 { Timestamp::MIN } else { Timestamp::MAX };
        self.zone.to_offset(Timestamp::from_second(seconds).unwrap_or(nearest)).seconds().into()
    }

    /// The instant at which a clock in this zone shows what Java's old classes showed for `seconds`.
    #[inline]
    pub(super) fn rebased(&self, seconds: i64) -> Result<i64, &'static str> {
        if seconds >= START_OF_1900 {
            return Ok(seconds);
        }
        let clock = rebased_clock(seconds.saturating_add(self.at(seconds)));
        let (AmbiguousOffset::Unambiguous { offset }
        | AmbiguousOffset::Fold { before: offset, .. }
        | AmbiguousOffset::Gap { before: offset, .. }) = offset_of_clock(&self.zone, clock)?;
        Ok(clock - i64::from(offset.seconds()))
    }
}

/// The offset at which a clock in `zone` shows these seconds. Of two, it is `preferred` or else the earlier.
pub(super) fn offset_when_showing(zone: &TimeZone, clock: i64, preferred: Option<i64>) -> Result<i64, &'static str> {
    let seconds = |offset: Offset| i64::from(offset.seconds());
    match offset_of_clock(zone, clock)? {
        AmbiguousOffset::Fold { after, .. } if Some(seconds(after)) == preferred => Ok(seconds(after)),
        AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Fold { before: offset, .. } => Ok(seconds(offset)),
        AmbiguousOffset::Gap { .. } => Err("a timestamp is a time that the job's zone skips"),
    }
}

fn offset_of_clock(zone: &TimeZone, clock: i64) -> Result<AmbiguousOffset, &'static str> {
    let shown = date(1970, 1, 1).at(0, 0, 0, 0).checked_add(SignedDuration::from_secs(clock));
    Ok(zone.to_ambiguous_timestamp(shown.map_err(|_| OUT_OF_RANGE)?).offset())
}
