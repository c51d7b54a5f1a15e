//! Finds a table in the catalog, and judges whether it can be written or read.

use hbulk_base::Result;
use hbulk_hbase::{Client, TableName};

use crate::catalog::{Catalog, Entry, exists};
use crate::index::index_of;
use crate::refusal::{refusal, unsupported};
use crate::table::Table;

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
            table.indexes.push(index_of(&own, &table)?);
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

    /// HBase's table for the indexes of all its views. Phoenix makes it with the first.
    fn for_indexes_of_views(&self) -> Result<TableName> {
        Ok(format!("{}:_IDX_{}", self.physical.namespace(), self.physical.qualifier()).parse()?)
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
