//! A table's name. `naming` has the rules for a legal one.

use std::fmt;

use crate::proto;

pub(crate) const DEFAULT_NAMESPACE: &str = "default";

/// Parsed from `namespace:table`, or from `table` in the default namespace.
///
/// ```
/// let name: hbulk_hbase::TableName = "default:users".parse()?;
/// assert_eq!(name.to_string(), "users");
/// # Ok::<(), hbulk_hbase::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableName {
    namespace: String,
    qualifier: String,
}

impl TableName {
    pub(crate) fn unchecked(namespace: &str, qualifier: &str) -> TableName {
        TableName { namespace: namespace.into(), qualifier: qualifier.into() }
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    pub fn qualifier(&self) -> &str {
        &self.qualifier
    }

    pub(crate) fn meta() -> TableName {
        TableName::unchecked("hbase", "meta")
    }

    pub(crate) fn to_proto(&self) -> proto::TableName {
        proto::TableName { namespace: self.namespace.clone().into(), qualifier: self.qualifier.clone().into() }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.namespace != DEFAULT_NAMESPACE {
            write!(f, "{}:", self.namespace)?;
        }
        f.write_str(&self.qualifier)
    }
}
