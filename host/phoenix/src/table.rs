//! A Phoenix table.

use hbulk_base::{Error, ErrorKind, Result, did_you_mean, fingerprint};
use hbulk_hbase::{Client, TableName};
use hbulk_phoenix_rows::{DataType, Layout, WhenNull};

use crate::catalog::{Catalog, ColumnRow, Entry, exists};
use crate::defaults::default_value;
use crate::index::Index;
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

impl Table {
    /// With its indexes. What hbulk could not keep right is refused.
    ///
    /// `name` is HBase's or Phoenix's, in its own letter case or else in capitals. With a colon it finds only a table
    /// in that namespace.
    pub fn to_write(client: &Client, name: &str) -> Result<Table> {
        let Some(catalog) = Catalog::of(client)? else {
            return Err(refusal(format!("{name} is no Phoenix table, as this cluster has no SYSTEM.CATALOG")));
        };
        let Some(entry) = find(&catalog, name)? else {
            return Err(refusal(format!("Phoenix has no table {name}"))
                .help("create it with Phoenix first; name it as SCHEMA.TABLE"));
        };
        let unfit = match &*entry.head.text("TABLE_TYPE").unwrap_or_default() {
            "u" => entry.head.is("MULTI_TENANT").then_some("a multi-tenant table").or(transactional(&entry)),
            "v" => Some("a view"),
            "i" => Some("an index, which is filled along with its table"),
            _ => Some("one of Phoenix's own tables"),
        };
        if let Some(what) = unfit {
            return Err(unsupported(&entry.full_name(), &format!("is {what}")));
        }
        let mut table = Table::of(&entry)?;
        // UPSERT takes every value of one for negative, so there is nothing to hold ours to.
        if table.layout.row_timestamp.is_some_and(|column| table.columns[column].ty.is_unsigned) {
            return Err(unsupported(&table.name, "has a ROW_TIMESTAMP of an unsigned type"));
        }
        for index in &entry.indexes {
            let found = catalog.entry(&entry.schema, index)?;
            let own = found.ok_or_else(|| entry.damaged(format!("its index {index} is missing")))?;
            table.indexes.push(Index::of(&own, &table)?);
        }
        if exists(client, &table.for_indexes_of_views()?)? {
            return Err(unsupported(&table.name, "has had a view with an index"));
        }
        Ok(table)
    }

    /// The table that `physical` holds. `None` if it is an index's, a view's or none of Phoenix's.
    pub fn to_read(client: &Client, physical: &TableName) -> Result<Option<Table>> {
        let Some(catalog) = Catalog::of(client)? else { return Ok(None) };
        let entry = find(&catalog, &physical.to_string())?;
        let Some(entry) = entry.filter(|entry| entry.physical_name().is_ok_and(|own| own == *physical)) else {
            return Ok(None);
        };
        if entry.head.bytes("TABLE_TYPE") != Some(b"u") {
            return Ok(None);
        }
        if let Some(what) = transactional(&entry) {
            return Err(refusal(format!(
                "{} is {what}, whose cells do not show what was committed",
                entry.full_name()
            )));
        }
        Table::of(&entry).map(Some)
    }

    fn of(entry: &Entry) -> Result<Table> {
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

    /// HBase's table for the indexes of all its views. Phoenix makes it with the first.
    fn for_indexes_of_views(&self) -> Result<TableName> {
        Ok(format!("{}:_IDX_{}", self.physical.namespace(), self.physical.qualifier()).parse()?)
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

fn find(catalog: &Catalog, name: &str) -> Result<Option<Entry>> {
    let namespace = name.split_once(':').map(|(namespace, _)| namespace);
    let (schema, table) = name.split_once(':').or_else(|| name.split_once('.')).unwrap_or(("", name));
    let in_capitals = (namespace.map_or_else(|| schema.to_uppercase(), String::from), table.to_uppercase());
    for (schema, table) in [(schema, table), (&in_capitals.0, &in_capitals.1)] {
        match catalog.entry(schema, table)? {
            Some(entry) if namespace.is_none() || entry.head.is("IS_NAMESPACE_MAPPED") => return Ok(Some(entry)),
            _ => {}
        }
    }
    Ok(None)
}

fn transactional(entry: &Entry) -> Option<&'static str> {
    (entry.head.is("TRANSACTIONAL") || entry.head.is("TRANSACTION_PROVIDER")).then_some("a transactional table")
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

fn refusal(message: String) -> Error {
    Error::new(ErrorKind::Cluster, message)
}

/// `what` follows the table's name.
pub(crate) fn unsupported(table: &str, what: &str) -> Error {
    refusal(format!("{table} {what}, and hbulk does not load such a table")).help("load it with Phoenix's own tools")
}
