//! The two ways to fail: at a record, or before the first.

use hbulk_sdk::Reject;

/// An error says what is wrong with a value. The evaluator adds the expression.
pub(crate) type Result<T> = std::result::Result<T, Reject>;

/// An error says what is wrong with the plan.
pub(crate) type Opened<T> = std::result::Result<T, String>;

/// Says where the job has the expression that gave `reject`.
#[cold]
pub(crate) fn within(place: &str, reject: Reject) -> Reject {
    Reject(format!("{place} = {}", reject.0))
}
