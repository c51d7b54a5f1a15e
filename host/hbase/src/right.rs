//! What HBase's access control grants, and what to tell a user who lacks it.

use std::fmt;

use crate::TableName;
use crate::key_text::KeyText;

/// None of them implies another, but HBase takes `Admin` wherever it asks for `Create`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Right {
    Read,
    Write,
    Create,
    Admin,
}

/// What a right is granted on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    Cluster,
    Namespace(String),
    Table(TableName),
    /// A family, whole or with one qualifier.
    Column(TableName, Vec<u8>, Option<Vec<u8>>),
}

/// A right that a call needed, and its user lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    pub user: String,
    pub right: Right,
    pub scope: Scope,
    /// Completes "is needed to".
    pub purpose: &'static str,
}

impl Right {
    pub(crate) fn code(self) -> u32 {
        match self {
            Right::Read => 0,
            Right::Write => 1,
            Right::Create => 3,
            Right::Admin => 4,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Right::Read => "READ",
            Right::Write => "WRITE",
            Right::Create => "CREATE",
            Right::Admin => "ADMIN",
        }
    }

    /// The HBase shell's command that gives it.
    pub fn grant(self, user: &str, scope: &Scope) -> String {
        let target = match scope {
            Scope::Cluster => String::new(),
            Scope::Namespace(name) => format!(", '@{name}'"),
            Scope::Table(table) => format!(", '{table}'"),
            Scope::Column(table, family, None) => format!(", '{table}', '{}'", KeyText(family)),
            Scope::Column(table, family, Some(name)) => {
                format!(", '{table}', '{}', '{}'", KeyText(family), KeyText(name))
            }
        };
        format!("grant '{user}', '{}'{target}", &self.name()[..1])
    }
}

impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Scope::Cluster => f.write_str("the cluster"),
            Scope::Namespace(name) => write!(f, "namespace {name}"),
            Scope::Table(table) => write!(f, "table {table}"),
            Scope::Column(table, family, None) => write!(f, "family {} of {table}", KeyText(family)),
            Scope::Column(table, family, Some(name)) => {
                write!(f, "column {}:{} of {table}", KeyText(family), KeyText(name))
            }
        }
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Denial { user, right, scope, purpose } = self;
        writeln!(f, "user {user} lacks the {right} right on {scope}, which is needed to {purpose}")?;
        write!(f, "  = an administrator can run in the HBase shell: {}", right.grant(user, scope))
    }
}
