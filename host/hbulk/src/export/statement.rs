//! The statement with which Hive reads an export.

use super::shape::identifier;
use super::{ExportFormat, Field, ValueType};

const HIVE_TEXT: &str = r"ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'
WITH SERDEPROPERTIES ('field.delim' = '\001', 'escape.delim' = '\\', 'serialization.escape.crlf' = 'true')
STORED AS TEXTFILE";
/// Without an escape character of its own, this SerDe would drop backslashes.
const CSV: &str = r"ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'
WITH SERDEPROPERTIES ('escapeChar' = '\u0000')
STORED AS TEXTFILE";
const JSON: &str = "ROW FORMAT SERDE 'org.apache.hive.hcatalog.data.JsonSerDe'\nSTORED AS TEXTFILE";

pub(super) fn create_table(table: &str, fields: &[Field], format: ExportFormat, uri: &str) -> String {
    let columns: Vec<_> =
        fields.iter().map(|field| format!("  `{}` {}", field.name, hive_type(field, format))).collect();
    let (storage, properties) = match format {
        ExportFormat::Hive => (HIVE_TEXT, ""),
        ExportFormat::Csv => (CSV, "\nTBLPROPERTIES ('skip.header.line.count' = '1')"),
        ExportFormat::Jsonl => (JSON, ""),
        ExportFormat::Parquet => ("STORED AS PARQUET", ""),
    };
    let uri = uri.strip_prefix("s3://").map_or(uri.into(), |rest| format!("s3a://{rest}"));
    let name = identifier(table.as_bytes());
    let columns = columns.join(",\n");
    format!("CREATE EXTERNAL TABLE `{name}` (\n{columns}\n)\n{storage}\nLOCATION {}{properties};", literal(&uri))
}

fn hive_type(field: &Field, format: ExportFormat) -> String {
    match format {
        _ if !field.is_list => item_type(field.kind, format),
        ExportFormat::Jsonl | ExportFormat::Parquet => format!("ARRAY<{}>", item_type(field.kind, format)),
        _ => "STRING".into(),
    }
}

fn item_type(kind: ValueType, format: ExportFormat) -> String {
    match (kind, format) {
        // Hive's CSV has only strings, and its JSON no bytes.
        (_, ExportFormat::Csv) | (ValueType::Binary, ExportFormat::Jsonl) => "STRING".into(),
        (ValueType::Encoded(_) | ValueType::Base64 | ValueType::Hex, _) => "STRING".into(),
        (ValueType::Decimal { precision, scale }, _) => format!("DECIMAL({precision},{scale})"),
        (named_as_in_hive, _) => format!("{named_as_in_hive:?}").to_uppercase(),
    }
}

/// Hive's shells cut at semicolons and fill variables before they look at quotes.
fn literal(text: &str) -> String {
    let spelt =
        |c: char| if c.is_control() || "'\\;$".contains(c) { format!("\\u{:04X}", u32::from(c)) } else { c.into() };
    format!("'{}'", text.chars().map(spelt).collect::<String>())
}
