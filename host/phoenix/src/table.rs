//! A Phoenix table.

use hbulk_base::{Error, Result, did_you_mean, fingerprint};
use hbulk_hbase::TableName;
use hbulk_phoenix_rows::{DataType, Layout, WhenNull};

use crate::catalog::{ColumnRow, Entry};
use crate::defaults::default_value;
use crate::layout::{cells_of, key_of, salt_buckets, type_of};

pub struct Table {
    /// As Phoenix has it: `SCHEMA.NAME`, or `NAME`.
    pub name: String,
    pub physical: TableName,
    /// Both have the columns in the table's order.
    pub columns: Vec<Column>,
    pub layout: Layout,
    /// When its key was declared, in milliseconds.
    pub created_ms: i64,
    /// They are read only for a table that is to be written.
    pub indexes: Vec<Index>,
}

pub struct Column {
    pub name: String,
    /// `None` for one of the key.
    pub family: Option<String>,
    pub ty: DataType,
    /// Its DEFAULT, if that is more than a literal. The layout then has none.
    pub unknown_default: Option<String>,
}

pub struct Index {
    pub physical: TableName,
    pub layout: Layout,
    /// For each column of the layout, its place in the table.
    pub sources: Vec<usize>,
}

impl Table {
    pub(crate) fn of(entry: &Entry) -> Result<Table> {
        let mut columns = Vec::new();
        let mut laid_out = Vec::new();
        for own in &entry.columns {
            let ty = type_of(own, entry)?;
            let expression = own.row.text("COLUMN_DEF");
            let default = expression.as_ref().and_then(|expression| default_value(&ty, expression));
            let when_null = when_null(own, expression.is_some(), entry);
            let unknown_default = expression.filter(|_| default.is_none());
            columns.push(Column { name: own.name.clone(), family: own.family.clone(), ty, unknown_default });
            laid_out.push(hbulk_phoenix_rows::Column { name: own.name.clone(), ty, when_null, default });
        }
        let places: Vec<_> = (0..columns.len()).collect();
        let layout = Layout {
            columns: laid_out,
            key: key_of(entry, &places)?,
            salt_buckets: salt_buckets(entry),
            is_index: false,
            writes_markers: true,
            fills_in_nulls: false,
            cells: cells_of(entry, &places, b'x')?,
            row_timestamp: entry.columns.iter().position(|column| column.row.is("IS_ROW_TIMESTAMP")),
        };
        let created_ms = entry.columns[layout.key[0].column].row.written_ms;
        Ok(Table {
            name: entry.full_name(),
            physical: entry.physical_name()?,
            columns,
            layout,
            created_ms,
            indexes: Vec::new(),
        })
    }

    /// The same as long as rows are written in the same way, and to the same tables.
    pub fn fingerprint(&self) -> String {
        let of_indexes = self.indexes.iter().map(|index| (&index.physical, &index.layout));
        let all = [(&self.physical, &self.layout)].into_iter().chain(of_indexes);
        fingerprint(all.map(|(table, layout)| format!("{table} {}", serde_json::json!(layout))))
    }

    /// `name` is `COLUMN` or `FAMILY.COLUMN`, in its own letter case or else in any.
    pub fn column_named(&self, name: &str) -> Result<usize> {
        let all_that = |is_alike: fn(&str, &str) -> bool| -> Vec<usize> {
            let fits = |column: &Column| is_alike(&column.name, name) || is_alike(&column.full_name(), name);
            (0..self.columns.len()).filter(|&index| fits(&self.columns[index])).collect()
        };
        let mut found = all_that(|own, wanted| own == wanted);
        if found.is_empty() {
            found = all_that(|own, wanted| own.to_lowercase() == wanted.to_lowercase());
        }
        let names = || self.columns.iter().map(|column| column.name.as_str());
        match found[..] {
            [only] => Ok(only),
            [] => Err(Error::job(format!("{} has no column `{name}`", self.name))
                .help_if(did_you_mean(name, names()))
                .help(format!(
                    "its columns are {}",
                    hbulk_base::excerpt(names().collect::<Vec<_>>().join(", ").as_bytes())
                ))),
            _ => {
                let choices: Vec<_> =
                    found.iter().map(|&index| format!("\"{}\"", self.columns[index].full_name())).collect();
                Err(Error::job(format!("{} has several columns named `{name}`", self.name))
                    .help(format!("write {}", choices.join(" or "))))
            }
        }
    }

    /// The shortest by which [`Table::column_named`] finds each column.
    pub fn names(&self) -> Vec<String> {
        let name = |column: &Column| if self.has_namesake(column) { column.full_name() } else { column.name.clone() };
        self.columns.iter().map(name).collect()
    }

    /// Whether another column has its name, in any letter case.
    pub fn has_namesake(&self, column: &Column) -> bool {
        self.columns.iter().filter(|other| other.name.to_lowercase() == column.name.to_lowercase()).count() > 1
    }

    /// Whether the table's key or that of an index has the column.
    pub fn is_in_a_key(&self, column: usize) -> bool {
        let in_index = |index: &Index| index.layout.key.iter().any(|part| index.sources[part.column] == column);
        self.columns[column].family.is_none() || self.indexes.iter().any(in_index)
    }
}

impl Column {
    /// With its family, if it has one.
    pub fn full_name(&self) -> String {
        self.family.as_ref().map_or_else(|| self.name.clone(), |family| format!("{family}.{}", self.name))
    }
}

fn when_null(column: &ColumnRow, has_default: bool, entry: &Entry) -> WhenNull {
    if column.row.number("NULLABLE") == Some(0) {
        WhenNull::Refused
    } else if column.family.is_none() {
        WhenNull::Deleted
    } else if has_default {
        WhenNull::Stored
    } else if entry.head.is("IMMUTABLE_ROWS") {
        WhenNull::Skipped
    } else if entry.head.is("STORE_NULLS") {
        WhenNull::Stored
    } else {
        WhenNull::Deleted
    }
}
