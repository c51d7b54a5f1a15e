//! Parses a table's name, by HBase's rules.

use std::str::FromStr;

use crate::table_name::DEFAULT_NAMESPACE;
use crate::{Error, TableName};

impl FromStr for TableName {
    type Err = Error;

    fn from_str(name: &str) -> Result<TableName, Error> {
        let (namespace, qualifier) = name.split_once(':').unwrap_or((DEFAULT_NAMESPACE, name));
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let reason = if namespace.is_empty() {
            "the namespace before the colon is empty"
        } else if !namespace.chars().all(is_word) {
            "a namespace may hold only letters, digits and _"
        } else if qualifier.is_empty() {
            "the table's own name is empty"
        } else if qualifier.starts_with(['.', '-']) {
            "the table's own name may not start with . or -"
        } else if !qualifier.chars().all(|c| is_word(c) || c == '-' || c == '.') {
            "the table's own name may hold only letters, digits, _, - and ."
        } else if qualifier == "zookeeper" {
            "HBase reserves the name zookeeper"
        } else {
            return Ok(TableName::unchecked(namespace, qualifier));
        };
        Err(Error::InvalidTableName { name: name.into(), reason })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn legal_names_print_as_given() {
        for name in ["t", "_t", "ITCAST_BANK:TRANSFER_RECORD", "a1:b.c-d", "银行:转账"] {
            assert_eq!(name.parse::<TableName>().unwrap().to_string(), name);
        }
    }

    #[test]
    fn illegal_names_give_the_rule() {
        for (name, rule) in [
            ("", "is empty"),
            ("ns:", "is empty"),
            (":t", "namespace before the colon"),
            ("a-b:t", "a namespace may hold only"),
            (".t", "may not start"),
            ("ns:-t", "may not start"),
            ("a:b:c", "may hold only"),
            ("a,b", "may hold only"),
            ("a b", "may hold only"),
            ("zookeeper", "reserves"),
        ] {
            let message = name.parse::<TableName>().unwrap_err().to_string();
            assert!(message.contains(rule), "{name}: {message}");
        }
    }
}
