//! The text that databases and engines write by default.

use hbulk_split::{Dialect, Escapes};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TextDialect {
    /// `STORED AS TEXTFILE`.
    Hive,
    /// `df.write.csv`.
    Spark,
    /// `SELECT INTO OUTFILE`.
    Mysql,
    /// `COPY TO`, in its text format.
    Postgres,
    /// What CsvBulkLoadTool reads.
    Phoenix,
}

impl TextDialect {
    pub const NAMES: [(&str, TextDialect); 5] = [
        ("hive", TextDialect::Hive),
        ("spark", TextDialect::Spark),
        ("mysql", TextDialect::Mysql),
        ("postgres", TextDialect::Postgres),
        ("phoenix", TextDialect::Phoenix),
    ];

    pub fn name(self) -> &'static str {
        TextDialect::NAMES[self as usize].0
    }

    pub(crate) fn separator(self) -> &'static str {
        match self {
            TextDialect::Hive => "\u{1}",
            TextDialect::Spark | TextDialect::Phoenix => ",",
            TextDialect::Mysql | TextDialect::Postgres => "\t",
        }
    }

    fn is_csv(self) -> bool {
        matches!(self, TextDialect::Spark | TextDialect::Phoenix)
    }

    pub(crate) fn null(self) -> &'static str {
        if self.is_csv() { "" } else { r"\N" }
    }

    pub(crate) fn grammar(self) -> Dialect {
        let escapes = match self {
            TextDialect::Hive => Escapes::Hive,
            TextDialect::Spark => Escapes::Spark,
            TextDialect::Mysql => Escapes::Mysql,
            TextDialect::Postgres => Escapes::Postgres,
            TextDialect::Phoenix => Escapes::Phoenix,
        };
        Dialect {
            separator: self.separator().into(),
            quote: self.is_csv().then_some(b'"'),
            escape: (self != TextDialect::Hive).then_some(b'\\'),
            escapes,
            trim: false,
            null: Some(self.null().into()),
        }
    }
}
