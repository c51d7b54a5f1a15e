//! SYSTEM.CATALOG. A row's key is the tenant, the schema, the table, a column and its family, joined by zero bytes.
//!
//! A table has a row of its own, one for each column, and one with no column for each link to another table.

use std::collections::HashMap;

use hbulk_base::{Error, ErrorKind, Result};
use hbulk_hbase::{Client, Error as HBaseError, Right, Scan, TableName};
use hbulk_phoenix_rows::{DataType, Datum, Scalar, decode};

/// With namespace mapping, and without it.
const NAMES: [&str; 2] = ["SYSTEM:CATALOG", "SYSTEM.CATALOG"];
const LINK_TO_AN_INDEX: u8 = 1;

pub(crate) struct Catalog<'a> {
    client: &'a Client,
    table: TableName,
}

/// All rows of one table, view or index.
pub(crate) struct Entry {
    pub(crate) schema: String,
    pub(crate) name: String,
    pub(crate) head: Row,
    /// In the table's order. Those of the key have no family.
    pub(crate) columns: Vec<ColumnRow>,
    pub(crate) indexes: Vec<String>,
}

pub(crate) struct ColumnRow {
    pub(crate) name: String,
    pub(crate) family: Option<String>,
    pub(crate) row: Row,
}

#[derive(Default)]
pub(crate) struct Row {
    cells: HashMap<Vec<u8>, Vec<u8>>,
    /// That of its oldest cell.
    pub(crate) written_ms: i64,
}

pub fn has_phoenix(client: &Client) -> Result<bool> {
    Ok(Catalog::of(client)?.is_some())
}

/// Whether there is one, and the user may read it.
pub fn has_readable_catalog(client: &Client) -> Result<bool> {
    let Some(catalog) = Catalog::of(client)? else { return Ok(false) };
    match client.require(&catalog.table, Right::Read, &[]) {
        Err(HBaseError::Denied(_)) => Ok(false),
        allowed => Ok(allowed.map(|()| true)?),
    }
}

/// Whether it is enabled or not.
pub(crate) fn exists(client: &Client, table: &TableName) -> Result<bool> {
    match client.is_enabled(table) {
        Err(HBaseError::TableNotFound(_)) => Ok(false),
        found => Ok(found.map(|_| true)?),
    }
}

impl<'a> Catalog<'a> {
    /// `None` if the cluster has none.
    pub(crate) fn of(client: &'a Client) -> Result<Option<Catalog<'a>>> {
        for name in NAMES {
            let table = name.parse()?;
            if exists(client, &table)? {
                return Ok(Some(Catalog { client, table }));
            }
        }
        Ok(None)
    }

    pub(crate) fn entry(&self, schema: &str, name: &str) -> Result<Option<Entry>> {
        let start = format!("\0{schema}\0{name}").into_bytes();
        let scan =
            Scan { stop: [&start[..], &[1]].concat(), start: start.clone(), max_versions: Some(1), ..Scan::default() };
        let mut rows: Vec<(Vec<u8>, Row)> = Vec::new();
        for cell in self.client.scan(&self.table, scan) {
            let cell = cell?;
            let within = &cell.row()[start.len()..];
            if rows.last().is_none_or(|(last, _)| last != within) {
                rows.push((within.into(), Row { written_ms: cell.timestamp, ..Row::default() }));
            }
            if let Some((_, row)) = rows.last_mut() {
                row.cells.insert(cell.qualifier().into(), cell.value().into());
                row.written_ms = row.written_ms.min(cell.timestamp);
            }
        }

        let mut head = None;
        let mut columns = Vec::new();
        let mut indexes = Vec::new();
        for (within, row) in rows {
            match String::from_utf8_lossy(&within).split('\0').collect::<Vec<_>>()[..] {
                [_] => head = Some(row),
                [_, "", index] if row.bytes("LINK_TYPE") == Some(&[LINK_TO_AN_INDEX]) => indexes.push(index.into()),
                [_, name, ref family @ ..] if row.bytes("DATA_TYPE").is_some() => {
                    columns.push(ColumnRow {
                        name: name.into(),
                        family: family.first().map(|&family| family.into()),
                        row,
                    });
                }
                _ => {}
            }
        }
        columns.sort_by_key(|column| column.row.number("ORDINAL_POSITION"));
        let head = head.filter(|head| head.bytes("TABLE_TYPE").is_some());
        Ok(head.map(|head| Entry { schema: schema.into(), name: name.into(), head, columns, indexes }))
    }
}

impl Entry {
    /// As Phoenix names it.
    pub(crate) fn full_name(&self) -> String {
        if self.schema.is_empty() { self.name.clone() } else { format!("{}.{}", self.schema, self.name) }
    }

    /// HBase's table for it.
    pub(crate) fn physical_name(&self) -> Result<TableName> {
        let own = self.head.text("PHYSICAL_TABLE_NAME").unwrap_or_else(|| self.name.clone());
        let name = match (&*self.schema, self.head.is("IS_NAMESPACE_MAPPED")) {
            ("", _) => own,
            (schema, true) => format!("{schema}:{own}"),
            (schema, false) => format!("{schema}.{own}"),
        };
        name.parse().map_err(|error| self.damaged(error))
    }

    pub(crate) fn damaged(&self, why: impl std::fmt::Display) -> Error {
        let message =
            format!("Phoenix's catalog describes {} in a way that hbulk does not know: {why}", self.full_name());
        Error::new(ErrorKind::Cluster, message)
    }
}

impl Row {
    /// `None` for NULL.
    pub(crate) fn bytes(&self, name: &str) -> Option<&[u8]> {
        self.cells.get(name.as_bytes()).map(Vec::as_slice).filter(|bytes| !bytes.is_empty())
    }

    pub(crate) fn text(&self, name: &str) -> Option<String> {
        self.bytes(name).map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }

    pub(crate) fn is(&self, name: &str) -> bool {
        self.bytes(name).is_some_and(|bytes| bytes != [0])
    }

    /// Of a signed column of any width.
    pub(crate) fn number(&self, name: &str) -> Option<i64> {
        let bytes = self.bytes(name)?;
        let types = [Scalar::Tinyint, Scalar::Smallint, Scalar::Integer, Scalar::Bigint].map(DataType::plain);
        types.iter().find_map(|ty| if let Datum::Int(number) = decode(ty, bytes)? { Some(number) } else { None })
    }
}
