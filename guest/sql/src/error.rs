//! The two ways to fail: at a record, or before the first.

/// An error says what is wrong with a value. The evaluator adds the expression.
pub(crate) type Result<T> = std::result::Result<T, hbulk_sdk::Reject>;

/// An error says what is wrong with the plan.
pub(crate) type Opened<T> = std::result::Result<T, String>;
