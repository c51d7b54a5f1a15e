//! `importtsv.columns`, as the fields and expressions of a job.

use hbulk::{Error, Expressions, Result, check_family_name};
use hbulk_expr::quote_name;

const ROW_KEY: &str = "HBASE_ROW_KEY";
const TIMESTAMP: &str = "HBASE_TS_KEY";
const TTL: &str = "HBASE_CELL_TTL";

#[derive(Clone, Debug)]
pub(super) struct Columns(Vec<String>);

impl Columns {
    pub(super) fn parse(list: &str) -> Result<Columns> {
        let wrong = |what: String| Error::job(format!("-Dimporttsv.columns: {what}"));
        let columns: Vec<String> = list
            .split(',')
            .map(|column| column.trim_start().into())
            .filter(|column: &String| !column.is_empty())
            .collect();
        for (index, column) in columns.iter().enumerate() {
            match &**column {
                "HBASE_CELL_VISIBILITY" => {
                    return Err(wrong(format!("{column}: hbulk does not support visibility labels")));
                }
                "HBASE_ATTRIBUTES_KEY" => {
                    return Err(wrong(format!("{column}: hbulk does not support operation attributes")));
                }
                _ if columns[..index].contains(column) => return Err(wrong(format!("{column} is listed twice"))),
                _ => check_family_name(column.split(':').next().unwrap_or_default())
                    .map_err(|rule| wrong(format!("{column}: {rule}")))?,
            }
        }
        let columns = Columns(columns);
        if columns.position(ROW_KEY).is_none() || columns.cells().next().is_none() {
            return Err(wrong(format!("expected {ROW_KEY} and at least one family:qualifier")));
        }
        Ok(columns)
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|column| column == name)
    }

    fn cells(&self) -> impl Iterator<Item = (usize, &String)> {
        self.0.iter().enumerate().filter(|(_, column)| ![ROW_KEY, TIMESTAMP, TTL].contains(&column.as_str()))
    }

    /// No line of data repeats such names, so none is taken for a header.
    fn field_name(index: usize) -> String {
        format!("field {}", index + 1)
    }

    fn field(&self, name: &str) -> Option<String> {
        self.position(name).map(|index| quote_name(&Columns::field_name(index)))
    }

    pub(super) fn field_names(&self) -> Vec<String> {
        (0..self.0.len()).map(Columns::field_name).collect()
    }

    /// A line may lack its last fields, if they are only cells and it has a separator at all.
    pub(super) fn min_fields(&self) -> usize {
        let last_needed = [ROW_KEY, TIMESTAMP, TTL].iter().filter_map(|name| self.position(name)).fold(1, usize::max);
        last_needed + 1
    }

    pub(super) fn expressions(&self, skip_empty: bool) -> Expressions {
        let mut expressions = Expressions::default();
        expressions.key = self.field(ROW_KEY).unwrap_or_default();
        expressions.timestamp = self.field(TIMESTAMP).map(|field| {
            let number = format!("cast(cast({field} AS string) AS bigint)");
            format!("if({number} = {}, unix_millis(current_timestamp()), {number})", i64::MAX)
        });
        // ImportTsv takes only the eight bytes of a long, and so reads 86400000 as a hundred million years.
        expressions.ttl = self.field(TTL).map(|field| {
            let is_binary = format!("length({field}) = 8 AND NOT hex({field}) RLIKE '^(3[0-9])+$'");
            format!("nullif(greatest(cast(if({is_binary}, conv(hex({field}), 16, -10), cast({field} AS string)) AS bigint), 0), 0)")
        });
        for (index, column) in self.cells() {
            let (family, qualifier) = column.split_once(':').unwrap_or((column, ""));
            let literal = |c: char| if "\\{}*".contains(c) { format!("\\x{:02X}", u32::from(c)) } else { c.into() };
            let column = format!("{family}:{}", qualifier.chars().map(literal).collect::<String>());
            let field = quote_name(&Columns::field_name(index));
            let value = if skip_empty { format!("if(length({field}) = 0, NULL, {field})") } else { field };
            expressions.cells.push((column, value));
        }
        expressions
    }
}
