//! Rewrites an Avro schema to one with the same encoding, under which arrow-avro loses nothing.
//!
//! Strings become bytes, so that one that is not UTF-8 costs only its record, and so that a UUID stays text.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::columnar::marks::TEXT;

/// A named type that is used twice in each of 30 levels would become a billion.
const MAX_TYPES: u64 = 100_000;

pub(super) fn for_decoding(written: &str) -> Result<String, String> {
    let mut schema: Value = written.parse().map_err(|error| format!("its schema is no JSON: {error}"))?;
    if schema["type"] != "record" {
        schema = json!({ "type": "record", "name": "hbulk_value", "fields": [{ "name": "value", "type": schema }] });
    }
    recast(&mut schema, &mut HashMap::new())?;
    Ok(schema.to_string())
}

fn kind(schema: &Value) -> Option<&str> {
    schema.as_str().or(schema["type"].as_str())
}

/// Gives how many types it has once names are resolved. `named` has that for each record, by its short name.
fn recast(schema: &mut Value, named: &mut HashMap<String, u64>) -> Result<u64, String> {
    let short = |name: &str| name.rsplit('.').next().unwrap_or_default().to_owned();
    let mut count = 1;
    if let Some(variants) = schema.as_array_mut() {
        // A union cannot have bytes twice.
        let has_bytes = variants.iter().any(|variant| kind(variant) == Some("bytes"));
        for variant in variants.iter_mut().filter(|variant| !(has_bytes && kind(variant) == Some("string"))) {
            count += recast(variant, named)?;
        }
        return Ok(count);
    }
    match kind(schema) {
        Some("string") => *schema = json!({ "type": "bytes", TEXT: true }),
        Some("array") if schema.is_object() => count += recast(&mut schema["items"], named)?,
        Some("map") if schema.is_object() => count += recast(&mut schema["values"], named)?,
        Some("record") if schema.is_object() => {
            let name = short(schema["name"].as_str().unwrap_or_default());
            for field in schema["fields"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
                field.remove("default");
                count += recast(field.entry("type").or_insert(Value::Null), named)?;
            }
            let most = named.entry(name).or_default();
            *most = count.max(*most);
        }
        Some(name) => count = named.get(&short(name)).copied().unwrap_or(1),
        None => {}
    }
    if count > MAX_TYPES { Err(format!("its schema has more than {MAX_TYPES} types")) } else { Ok(count) }
}
