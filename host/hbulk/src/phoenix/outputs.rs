//! Gives each column of a Phoenix table its expression, and each index its output.

use hbulk_base::{Error, Result};
use hbulk_expr::quote_name;
use hbulk_hbase::{Client, TableName};
use hbulk_phoenix::Table;
use hbulk_phoenix_rows::{Layout, WhenNull};
use hbulk_sort::Duplicates;
use hbulk_table::PhoenixMark;

use crate::document::Spans;
use crate::job::{MAX_OUTPUTS, MapperSpec, OutputSpec, PhoenixColumns, PhoenixRow};

/// The path in the job, and the expression. A column with none is left out.
type Value = Option<(String, String)>;

/// An output for a Phoenix table is followed by those for its indexes.
pub(crate) fn with_rows(outputs: &[OutputSpec], client: &Client) -> Result<Vec<OutputSpec>> {
    let mut all = Vec::new();
    for output in outputs {
        let Some(map) = output.map.phoenix() else {
            all.push(output.clone());
            continue;
        };
        let table = Table::to_write(client, &output.table.name)?;
        let values = values_of(&table, map, &output.spans)?;
        check_duplicates(&table, output)?;
        let schema = table.fingerprint();
        let mut add = |physical: &TableName, layout: &Layout, values: Vec<Value>| {
            let mark = PhoenixMark { table: table.name.clone(), schema: schema.clone(), is_index: layout.is_index };
            let mut layout = layout.clone();
            // A NULL must be able to win over another record's value.
            layout.writes_markers |= output.map.duplicates != Duplicates::Error;
            let row = Some(PhoenixRow { mark, layout, values }.into());
            let mut own = output.clone();
            own.table.name = physical.to_string();
            own.table.create = false;
            own.map.mapper = MapperSpec::Phoenix(PhoenixColumns { row, ..map.clone() });
            all.push(own);
        };
        add(&table.physical, &table.layout, values.clone());
        for index in &table.indexes {
            add(&index.physical, &index.layout, index.sources.iter().map(|&source| values[source].clone()).collect());
        }
    }
    if all.len() > MAX_OUTPUTS {
        let message =
            format!("with Phoenix's indexes the job has {} outputs, and it may have {MAX_OUTPUTS}", all.len());
        return Err(Error::job(message).help("split it into several jobs"));
    }
    Ok(all)
}

/// By the table's columns.
fn values_of(table: &Table, map: &PhoenixColumns, spans: &Spans) -> Result<Vec<Value>> {
    let mut given: Vec<Value> = vec![None; table.columns.len()];
    let mut for_others = None;
    for (name, expression) in &map.columns {
        let path = format!("map.columns.{name}");
        let at_name = |error| spans.locate(&Spans::key(&path), error);
        if name == PhoenixColumns::OTHERS {
            for_others = Some((path, expression.clone()));
            continue;
        }
        let column = table.column_named(name).map_err(at_name)?;
        if given[column].replace((path.clone(), expression.clone())).is_some() {
            return Err(at_name(Error::job(format!("the column {} is given two values", table.columns[column].name))));
        }
    }
    let value = |(column, given): (usize, Value)| match given.or_else(|| for_others.clone()) {
        Some((path, expression)) if PhoenixColumns::leaves_out(&expression) => {
            check_may_leave_out(table, column).map(|()| None).map_err(|error| spans.locate(&path, error))
        }
        Some(value) => Ok(Some(value)),
        None => field_for(table, column).map(Some).map_err(|error| spans.locate(PhoenixColumns::PATH, error)),
    };
    given.into_iter().enumerate().map(value).collect()
}

fn field_for(table: &Table, column: usize) -> Result<(String, String)> {
    let column = &table.columns[column];
    if table.has_namesake(column) {
        return Err(Error::job(format!("{} has several columns named {}", table.name, column.name))
            .help(format!("give each its value in [map.columns], as in \"{}\" = \"FIELD\"", column.full_name())));
    }
    Ok((PhoenixColumns::PATH.into(), quote_name(&column.name)))
}

fn check_may_leave_out(table: &Table, place: usize) -> Result<()> {
    let (column, stored) = (&table.columns[place], &table.layout.columns[place]);
    let why = match &column.unknown_default {
        Some(default) if table.is_in_a_key(place) => {
            format!("a key holds it, and hbulk does not compute its DEFAULT {default}")
        }
        None if stored.when_null == WhenNull::Refused && stored.default.is_none() => {
            "it is NOT NULL, and has no DEFAULT".into()
        }
        _ if table.layout.row_timestamp == Some(place) => "it is the table's ROW_TIMESTAMP".into(),
        _ => return Ok(()),
    };
    Err(Error::job(format!("the column {} of {} needs a value: {why}", column.name, table.name)))
}

/// A winner is picked for each cell, so a table and its index must cut a row into cells alike.
fn check_duplicates(table: &Table, output: &OutputSpec) -> Result<()> {
    let unlike = table.indexes.iter().find(|index| index.layout.is_packed() && !table.layout.is_packed());
    let Some(index) = unlike.filter(|_| output.map.duplicates != Duplicates::Error) else { return Ok(()) };
    let message = format!(
        "the index {} has single-cell storage and its table has not, so they could pick different duplicates",
        index.physical
    );
    Err(output.spans.error("map.duplicates", message).help("remove this, and keep one record for each key"))
}
