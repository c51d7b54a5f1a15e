//! What Spark and Hive note in the metadata of Parquet, ORC and Avro: the calendar, and types that the format lacks.

use arrow::datatypes::{DataType, TimeUnit};
use jiff::tz::TimeZone;
use serde_json::Value;

use super::calendar::{Offsets, writer_zone};
use super::meaning::Meaning;

const SPARK_VERSION: &str = "org.apache.spark.version";
pub(super) const SPARK_SCHEMA: &str = "org.apache.spark.sql.parquet.row.metadata";
/// On a type of ORC or Avro.
pub(super) const SPARK_TYPE: &str = "spark.sql.catalyst.type";
const HIVE_ZONE: &str = "writer.time.zone";
const HIVE_PARQUET_IS_PROLEPTIC: &str = "writer.date.proleptic";
const HIVE_AVRO_IS_PROLEPTIC: &str = "writer.proleptic";

/// With these in its metadata, Spark and Hive read the old dates of a Parquet file as they are. Spark has no key for the
/// calendar alone: it refuses such dates unless a version from 3.1 on is named.
pub const PROLEPTIC_METADATA: [(&str, &str); 2] = [(SPARK_VERSION, "3.1.0"), (HIVE_PARQUET_IS_PROLEPTIC, "true")];

/// Looks a key up in a file's metadata.
pub(super) type Metadata<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Which values are in Java's old calendar. An instant is so in some zone.
#[derive(Default)]
pub(super) struct Calendars {
    dates: bool,
    instants: Option<Offsets>,
    int96: Option<Offsets>,
}

impl Calendars {
    /// `None` if Spark did not write the file. Before 2.4 it named no version, and `is_old_sparks` says so.
    pub(super) fn of_spark(metadata: Metadata, is_old_sparks: bool, zone: &TimeZone) -> Result<Option<Self>, String> {
        let Some(version) = metadata(SPARK_VERSION).or(is_old_sparks.then(String::new)) else { return Ok(None) };
        let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
        let version: (u32, u32) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
        let dates = version < (3, 0) || metadata("org.apache.spark.legacyDateTime").is_some();
        let int96 = version < (3, 1) || metadata("org.apache.spark.legacyINT96").is_some();
        let offsets = || old_offsets(metadata("org.apache.spark.timeZone"), zone);
        Ok(Some(Calendars {
            dates,
            instants: dates.then(offsets).transpose()?,
            int96: int96.then(offsets).transpose()?,
        }))
    }

    pub(super) fn of_hive_parquet(metadata: Metadata, zone: &TimeZone) -> Result<Calendars, String> {
        let int96 = match (metadata(HIVE_ZONE), metadata(HIVE_PARQUET_IS_PROLEPTIC)) {
            // Up to Hive 3.0.
            (None, _) => old_offsets(None, zone)?,
            // Hive 3.1 is Gregorian throughout.
            (Some(_), None) => return Ok(Calendars::default()),
            (own, Some(_)) if says(metadata, "writer.zone.conversion.legacy", "true") => old_offsets(own, zone)?,
            // Hive 4 converts to UTC by today's rules, and then counts Julian days.
            (Some(_), Some(_)) => Offsets::exact(TimeZone::UTC),
        };
        Ok(Calendars { dates: !says(metadata, HIVE_PARQUET_IS_PROLEPTIC, "true"), instants: None, int96: Some(int96) })
    }

    pub(super) fn of_hive_avro(metadata: Metadata) -> Calendars {
        let dates = says(metadata, HIVE_AVRO_IS_PROLEPTIC, "false");
        Calendars { dates, instants: dates.then(|| Offsets::exact(TimeZone::UTC)), int96: None }
    }

    /// `None` if the values are right as they are.
    pub(super) fn meaning(&self, stored: &DataType, is_int96: bool) -> Option<Meaning> {
        match stored {
            DataType::Date32 => self.dates.then_some(Meaning::JulianDays),
            DataType::Timestamp(TimeUnit::Millisecond | TimeUnit::Microsecond, Some(_)) => {
                if is_int96 { &self.int96 } else { &self.instants }.clone().map(Meaning::JulianInstants)
            }
            _ => None,
        }
    }
}

fn says(metadata: Metadata, key: &str, value: &str) -> bool {
    metadata(key).is_some_and(|found| found.eq_ignore_ascii_case(value))
}

fn old_offsets(named: Option<String>, fallback: &TimeZone) -> Result<Offsets, String> {
    Ok(Offsets::of_old_java(named.map_or(Ok(fallback.clone()), |name| writer_zone(&name))?))
}

/// What integers stand for that Spark gives this type. `None` if they are mere numbers.
pub(super) fn meaning_in_spark(spark_type: &str, stored: &DataType) -> Option<Meaning> {
    const NUMBERS: [&str; 8] = ["tinyint", "smallint", "int", "bigint", "byte", "short", "integer", "long"];
    let name = spark_type.trim_matches('"').to_lowercase();
    Some(match stored {
        _ if !stored.is_signed_integer() || NUMBERS.contains(&&*name) => return None,
        DataType::Int32 if name.starts_with("interval") => Meaning::Months,
        DataType::Int64 if name.starts_with("interval") => Meaning::Cast(DataType::Duration(TimeUnit::Microsecond)),
        DataType::Int64 if name == "timestamp_ntz" => Meaning::Cast(DataType::Timestamp(TimeUnit::Microsecond, None)),
        _ => Meaning::Unreadable(format!("values of Spark's type {name}")),
    })
}

/// The names of the leaves' types in one type of Spark's schema, in the order in which Parquet stores them.
pub(super) fn spark_leaves(of: &Value) -> Vec<&str> {
    let children: Vec<&Value> = match of["type"].as_str() {
        None => return Vec::from_iter(of.as_str()),
        Some("struct") => of["fields"].as_array().into_iter().flatten().map(|field| &field["type"]).collect(),
        Some("array") => vec![&of["elementType"]],
        Some("map") => vec![&of["keyType"], &of["valueType"]],
        Some(_) => vec![&of["sqlType"]],
    };
    children.into_iter().flat_map(spark_leaves).collect()
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    /// What `NanoTimeUtils` of Hive 3.1.3 and 4.0.1 store for noon of 15 June 1500 in Shanghai.
    #[test]
    fn each_hive_has_its_own_int96() {
        let seconds = |text: &str| text.parse::<Timestamp>().unwrap().as_second();
        for (keys, stored) in [
            (&[][..], "1500-06-15T03:54:17Z"),
            (&[(HIVE_PARQUET_IS_PROLEPTIC, "false")], "1500-06-25T03:54:17Z"),
            (
                &[(HIVE_PARQUET_IS_PROLEPTIC, "false"), ("writer.zone.conversion.legacy", "true")],
                "1500-06-25T04:00:00Z",
            ),
        ] {
            let all = [&[(HIVE_ZONE, "Asia/Shanghai")], keys].concat();
            let metadata = |key: &str| all.iter().find(|(name, _)| *name == key).map(|(_, value)| value.to_string());
            let offsets = Calendars::of_hive_parquet(&metadata, &TimeZone::UTC).unwrap().int96;
            let read = offsets.map_or(seconds(stored), |offsets| offsets.rebased(seconds(stored)).unwrap());
            assert_eq!(read, seconds("1500-06-15T12:00:00+08:05:43"), "{keys:?}");
        }
    }
}
