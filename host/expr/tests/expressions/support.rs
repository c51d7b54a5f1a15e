//! Runs a mapping over records.

use hbulk_expr::{Error, Field, Mapping, Spec, Text, Type};
use hbulk_sdk::{Kind, Session, Setup};
use hbulk_sql::SqlMapper;
use hbulk_wire::batch::Span;
use hbulk_wire::run::{Cell, Op, Row};

pub const FAMILIES: [&str; 2] = ["d", "e"];
/// 2023-11-14 22:13:20 UTC.
pub const NOW: i64 = 1_700_000_000_000;

pub type Record = Vec<Option<Vec<u8>>>;

#[derive(Debug)]
pub struct Written {
    pub key: Vec<u8>,
    pub family: &'static str,
    pub qualifier: Vec<u8>,
    pub timestamp: i64,
    pub op: Op,
    pub ttl: Option<i64>,
    pub value: Vec<u8>,
}

pub struct Outcome {
    pub cells: Vec<Written>,
    pub rejects: Vec<(u32, String)>,
}

pub fn text(id: usize, text: &str) -> Text {
    Text { id, text: text.into() }
}

pub fn field(name: &str, ty: Type) -> Field {
    Field { name: name.into(), ty, starred: !name.starts_with('_') }
}

pub fn run(spec: &Spec, fields: &[Field], records: &[Record]) -> Result<Outcome, Error> {
    let config = Mapping::parse(spec)?.plan(fields, "in.csv")?.config;
    // The built-in mapper takes the types from its plan.
    let names = fields.iter().map(|field| (field.name.clone(), Kind::Binary)).collect();
    let mut session =
        Session::<SqlMapper>::open(Setup::new(names, FAMILIES.map(String::from).into(), NOW, config)).unwrap();
    let (mut spans, mut data) = (Vec::new(), Vec::new());
    for value in records.iter().flat_map(|record| session.reads().iter().map(|&read| &record[read as usize])) {
        spans.extend(
            value.as_ref().map_or(Span::NULL, |bytes| Span::between(data.len(), data.len() + bytes.len())).to_bytes(),
        );
        data.extend(value.iter().flatten());
    }
    let mapped = session.map_batch(records.len() as u32, &spans, &data).unwrap();
    let (mut rest, mut cells) = (&mapped.run[..], Vec::new());
    while let Some(mut row) = Row::read(&mut rest) {
        let mut timestamp = NOW;
        while let Some(cell) = Cell::read(&mut row.cells, timestamp) {
            timestamp = cell.timestamp;
            let (family, qualifier) = cell.column.resolve(session.columns()).unwrap();
            let (key, family, qualifier) = (row.key.into(), FAMILIES[family as usize], qualifier.into());
            cells.push(Written {
                key,
                family,
                qualifier,
                timestamp,
                op: cell.op,
                ttl: cell.ttl,
                value: cell.value.into(),
            });
        }
    }
    Ok(Outcome { cells, rejects: mapped.rejects })
}

/// What `sql` stores, or why the job or the record is refused. The record has the text `x`, and the extreme
/// timestamps `first` and `last` and date `day`.
pub fn evaluate(sql: &str, zone: &str, x: &[u8]) -> Result<Option<Vec<u8>>, String> {
    let cells = vec![(text(2, "d:v"), text(3, sql))];
    let spec = Spec { key: text(0, "'k'"), timezone: Some(text(1, zone)), cells, ..Spec::default() };
    let fields = [("x", Type::Text), ("first", Type::Timestamp), ("last", Type::Timestamp), ("day", Type::Date)];
    let record =
        [x, &i64::MIN.to_le_bytes(), &i64::MAX.to_le_bytes(), &i32::MIN.to_le_bytes()].map(|bytes| Some(bytes.into()));
    let mut outcome =
        run(&spec, &fields.map(|(name, ty)| field(name, ty)), &[record.into()]).map_err(|error| error.to_string())?;
    outcome.rejects.pop().map_or(Ok(outcome.cells.pop().map(|cell| cell.value)), |(_, reason)| Err(reason))
}
