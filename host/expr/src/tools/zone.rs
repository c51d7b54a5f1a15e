//! Time zones, from the database that is built into hbulk. The machine's own is never read.

use hbulk_plan::Zone;
use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};

use crate::error::{Error, Result, shortened};

pub fn zone_named(name: &str) -> Result<TimeZone> {
    let database = TimeZoneDatabase::bundled();
    let known = || database.get(name).ok().filter(|zone| !zone.is_unknown());
    fixed_offset(name).map(TimeZone::fixed).or_else(known).ok_or_else(|| {
        Error::new(format!("there is no time zone `{}`", shortened(name)))
            .suggest(name, database.available().map(|known| known.to_string()))
            .help("name one such as Asia/Shanghai or UTC, or an offset such as +08:00")
    })
}

/// `Z`, `+08:00`, `+0800`, `+8` or `GMT+8`, which as in Java is east of Greenwich.
fn fixed_offset(name: &str) -> Option<Offset> {
    if name == "Z" {
        return Some(Offset::UTC);
    }
    let signed = ["UTC", "GMT", "UT"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    let digits = signed.strip_prefix(['+', '-']).filter(|digits| !digits.contains(['+', '-']))?;
    let compact = || digits.split_at_checked(2).filter(|_| digits.len() == 4);
    let (hours, minutes) = digits.split_once(':').or_else(compact).unwrap_or((digits, "0"));
    let (hours, minutes) = (i32::from(hours.parse::<u8>().ok()?), i32::from(minutes.parse::<u8>().ok()?));
    let seconds = Some((hours * 60 + minutes) * 60).filter(|&seconds| minutes < 60 && seconds <= 18 * 3600)?;
    Offset::from_seconds(if signed.starts_with('-') { -seconds } else { seconds }).ok()
}

pub(crate) fn zone_rules(zone: &TimeZone) -> Zone {
    let changes = zone.following(Timestamp::MIN).map(|change| (change.timestamp(), change.offset()));
    let changes = changes.take_while(|(at, _)| TimeZone::UTC.to_datetime(*at).year() < Zone::END_YEAR);
    let changes = changes.map(|(at, offset)| (at.as_second(), offset.seconds())).collect();
    Zone { first: zone.to_offset(Timestamp::MIN).seconds(), changes }
}
