//! Random tables get the same records from Phoenix and then from hbulk.

use std::collections::HashMap;

use base64::Engine;
use serde_json::value::RawValue;

use super::Phoenix;
use super::schemas::{Column, Schema};
use crate::dice::Dice;

const RECORDS: u64 = 100;

/// For a longer search, set `HBULK_TEST_SEEDS=FROM..TO`.
#[test]
fn cells_queries_and_exports_are_as_after_upsert() {
    let seeds = std::env::var("HBULK_TEST_SEEDS").unwrap_or("0..5".into());
    let (from, to) = seeds.split_once("..").unwrap();
    let phoenix = Phoenix::new();
    for seed in from.parse().unwrap()..to.parse().unwrap() {
        let faults = faults_of(&phoenix, seed);
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }
}

/// Their key has the digits that Java prints, which are not always the fewest.
#[test]
fn floats_and_timestamps_get_the_index_keys_of_upsert() {
    let phoenix = Phoenix::new();
    phoenix.sql(
        "CREATE TABLE {} (N INTEGER PRIMARY KEY, D DOUBLE, F FLOAT, T TIMESTAMP);\nCREATE INDEX {}_I ON {} (D, F, T)",
    );
    let dice = &mut Dice::new(1);
    let record = |number: i32| {
        let exponent = if number < 800 { number - 400 } else { dice.below(120) as i32 - 30 };
        let bits = if number < 800 { 0 } else { 1 + dice.below(52) };
        let double = (1.0 + dice.below(1 << bits) as f64 / (1_u64 << bits) as f64) * 2_f64.powi(exponent);
        let float = double.clamp(1e-37, 1e38) as f32;
        format!("{number},{double:e},{float:e},2024-01-31 10:00:00.{:09}\n", dice.below(1_000_000_000))
    };
    phoenix.dir.write("in.csv", (0..4000).map(record).collect::<String>());
    phoenix.upsert("{}", "in.csv", "N D F T");
    let expected = phoenix.cells("{}_I", false);
    phoenix.admin("truncate {} + truncate {}_I");
    phoenix.run("phoenix -t {} -i in.csv").ok();
    assert_eq!(difference("the index", &expected, &phoenix.cells("{}_I", false)), None);
}

fn faults_of(phoenix: &Phoenix, seed: u64) -> Vec<String> {
    let dice = &mut Dice::new(seed);
    let schema = Schema::new(seed, dice);
    let (prefix, name) = (dice.pick(&["", "S."]), format!("{}_{seed}", phoenix.name));
    let table = format!("{prefix}{name}");
    phoenix.sql(&schema.statements.join(";\n").replace("{}", &table).replace("{index}", &name));
    phoenix.dir.write("in.csv", (0..RECORDS).map(|number| schema.record(number, dice)).collect::<String>());
    let given: Vec<_> = schema.given().map(|column| &*column.name).collect();
    let mut tables = vec![table.clone()];
    tables.extend((0..schema.indexes.len()).map(|number| format!("{table}_{number}")));

    let mut queries = vec![format!("SELECT /*+ NO_INDEX */ * FROM {table}")];
    for (number, columns) in schema.indexes.iter().enumerate() {
        queries.push(format!("SELECT /*+ INDEX({table} {name}_{number}) */ {columns}, N FROM {table}"));
        let plan = phoenix.sql(&format!("EXPLAIN {}", queries[number + 1]));
        assert!(plan.contains(&format!("OVER {table}_{number}")), "{plan}");
    }
    let state = || {
        let cells = tables.iter().map(|table| phoenix.cells(table, schema.has_row_timestamp));
        cells.chain(queries.iter().map(|query| sorted(phoenix.sql(query).lines()))).collect::<Vec<_>>()
    };

    phoenix.upsert(&table, "in.csv", &given.join(" "));
    let expected = state();
    assert_eq!(expected[tables.len()].len() as u64, RECORDS);
    let exported = exported(phoenix, &table, &schema);
    tables.iter().for_each(|table| drop(phoenix.admin(&format!("truncate {table}"))));
    let mode = dice.pick(&["bulk", "bulk", "put"]);
    let ran = phoenix.run(&format!("phoenix -t {table} -i in.csv -c {} -e '' --mode {mode} --verify", given.join(",")));

    let mut faults = Vec::from_iter((ran.status != Some(0)).then_some(ran.stderr));
    for ((what, expected), found) in tables.iter().chain(&queries).zip(&expected).zip(state()) {
        faults.extend(difference(what, expected, &found));
    }
    let rows: Vec<_> = expected[tables.len()].iter().map(|row| comparable(row, &schema.columns)).collect();
    faults.extend(difference("the export", &sorted(rows), &exported));
    if !faults.is_empty() {
        faults.insert(0, format!("seed {seed}: {}", schema.statements.join(";\n")));
    }
    faults
}

fn sorted(lines: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    let mut lines: Vec<_> = lines.into_iter().map(Into::into).collect();
    lines.sort();
    lines
}

fn difference(what: &str, expected: &[String], found: &[String]) -> Option<String> {
    let place = (0..expected.len().max(found.len())).find(|&place| expected.get(place) != found.get(place))?;
    let [expected, found] = [expected, found].map(|lines| lines.get(place).map_or("nothing", String::as_str));
    Some(format!("{what}, line {place}:\n  Phoenix: {expected}\n  hbulk:   {found}"))
}

/// Java and Rust spell floats differently, and the driver leaves the padding on the items of an array.
fn comparable(row: &str, columns: &[Column]) -> String {
    let respelt = |(text, column): (&str, &Column)| {
        let item = |text: &str| match text.parse::<f64>() {
            Ok(number) if column.scalar.ends_with("DOUBLE") => format!("{number:?}"),
            Ok(number) if column.scalar.ends_with("FLOAT") => format!("{:?}", number as f32),
            _ if column.scalar.starts_with("CHAR") => text.trim_end().into(),
            _ => text.into(),
        };
        match text.strip_prefix('[').and_then(|items| items.strip_suffix(']')) {
            Some(items) => format!("[{}]", items.split(',').map(item).collect::<Vec<_>>().join(",")),
            None => item(text),
        }
    };
    row.split('\t').zip(columns).map(respelt).collect::<Vec<_>>().join("\t")
}

/// In the form of a query's rows.
fn exported(phoenix: &Phoenix, table: &str, schema: &Schema) -> Vec<String> {
    let sized = schema.columns.iter().filter(|column| column.scalar.starts_with("DECIMAL("));
    let as_text: String = sized.map(|column| format!(" --type {}=string", column.name)).collect();
    let ran = phoenix.run(&format!("export {table} --out out --overwrite --format jsonl{as_text}"));
    if ran.status != Some(0) {
        return vec![ran.stderr];
    }
    let parts = std::fs::read_dir(phoenix.dir.path("out")).unwrap();
    let text: String = parts.map(|part| std::fs::read_to_string(part.unwrap().path()).unwrap()).collect();
    let row = |line: &str| {
        let record: HashMap<String, &RawValue> = serde_json::from_str(line).unwrap();
        let values: Vec<_> = schema.columns.iter().map(|column| shown(record[&column.name], column.scalar)).collect();
        comparable(&values.join("\t"), &schema.columns)
    };
    sorted(text.lines().map(row))
}

/// Numbers keep their digits.
fn shown(json: &RawValue, scalar: &str) -> String {
    if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json.get()) {
        return format!("[{}]", items.iter().map(|item| shown(item, scalar)).collect::<Vec<_>>().join(","));
    }
    match serde_json::from_str::<Option<String>>(json.get()) {
        Ok(None) => r"\N".into(),
        Ok(Some(text)) if scalar.contains("BINARY") => {
            let bytes = base64::engine::general_purpose::STANDARD.decode(text).unwrap();
            bytes.iter().map(|byte| format!("{byte:02x}")).collect()
        }
        Ok(Some(text)) if scalar.contains("DATE") || scalar.contains("TIME") => format!("{text:0<29}"),
        Ok(Some(text)) => text,
        Err(_) => json.get().into(),
    }
}
