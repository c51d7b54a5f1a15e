//! The time and the id that a new record gets.

pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// It tells nothing about how many others there are.
pub fn random_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}
