//! ORC's timestamps: seconds since 2015 began in the writer's zone, and a fraction.

use jiff::tz::TimeZone;

use super::calendar::{OUT_OF_RANGE, Offsets, offset_when_showing, rebased_clock};

const START_OF_2015: i64 = 1_420_070_400;
pub(super) const NANOS_PER_SECOND: i64 = 1_000_000_000;
/// Before 1970, a time with a larger fraction is stored a second late.
const LARGEST_HARMLESS_FRACTION: i64 = 999_999;

#[derive(Clone, Debug)]
pub(super) struct Clock {
    writer: Offsets,
    /// When the writer's 2015 began.
    epoch: i64,
    is_julian: bool,
    pub(super) kind: ClockKind,
}

#[derive(Clone, Debug)]
pub(super) enum ClockKind {
    Instant,
    /// What the writer's clock showed.
    Local,
    /// The same, to be made an instant in the job's zone. Only here is it known which of a repeated hour it was.
    LocalIn(TimeZone),
}

/// What a clock showed.
pub(super) struct Shown {
    pub(super) seconds: i64,
    pub(super) nanos: i64,
    offset: i64,
}

impl Clock {
    pub(super) fn new(writer: Offsets, is_julian: bool, kind: ClockKind) -> Clock {
        let epoch = START_OF_2015 - writer.at(START_OF_2015 - writer.at(START_OF_2015));
        Clock { writer, epoch, is_julian, kind }
    }

    /// `stored` are the seconds as the file has them, and `summed` is what orc-rust makes of them with the fraction.
    #[inline]
    pub(super) fn shown(&self, stored: i64, summed: i128) -> Result<Shown, &'static str> {
        let nanos = fraction(stored, summed);
        if stored.unsigned_abs() > 1 << 48 || nanos.abs() >= NANOS_PER_SECOND {
            return Err(OUT_OF_RANGE);
        }
        let mut instant = stored + self.epoch;
        if (instant < 0 && nanos > LARGEST_HARMLESS_FRACTION) || nanos < 0 {
            instant -= 1;
        }
        let offset = self.writer.at(instant);
        let seconds = if self.is_julian { rebased_clock(instant + offset) } else { instant + offset };
        Ok(Shown { seconds, nanos: nanos.rem_euclid(NANOS_PER_SECOND), offset })
    }
}

impl Shown {
    pub(super) fn seconds_in(&self, zone: &TimeZone) -> Result<i64, &'static str> {
        Ok(self.seconds - offset_when_showing(zone, self.seconds, Some(self.offset))?)
    }
}

/// Undoes the sum. pyarrow writes negative fractions, which orc-rust takes as unsigned: their low 61 bits stay right.
fn fraction(stored: i64, summed: i128) -> i64 {
    let seconds = i128::from(stored) + i128::from(START_OF_2015);
    let mut fraction = summed - seconds * i128::from(NANOS_PER_SECOND);
    if seconds < 0 && !(0..=LARGEST_HARMLESS_FRACTION.into()).contains(&fraction) {
        fraction += i128::from(NANOS_PER_SECOND);
    }
    (fraction as i64) << 3 >> 3
}
