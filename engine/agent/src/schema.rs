//! Checks a call's arguments against the part of JSON Schema that tools commonly use. An MCP server
//! checks the rest itself. A full validator would slow every start of the program.

use serde_json::Value;
use teamai_base::json::items;

/// The first fault, in words for the model.
pub(crate) fn check(schema: &Value, value: &Value, name: &str) -> Result<(), String> {
    let fits = |kind: &Value| match kind.as_str().unwrap_or_default() {
        "string" => value.is_string(),
        "integer" => value.is_i64() || value.is_u64(),
        "number" => value.is_number(),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        "null" => value.is_null(),
        _ => true,
    };
    let kinds =
        schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    let number = |key: &str| value.as_f64().zip(schema[key].as_f64());
    let faults = [
        ("type", "of type", !kinds.iter().any(fits)),
        ("enum", "one of", schema["enum"].as_array().is_some_and(|all| !all.contains(value))),
        ("minimum", "at least", number("minimum").is_some_and(|(given, least)| given < least)),
        ("maximum", "at most", number("maximum").is_some_and(|(given, most)| given > most)),
    ];
    if let Some((key, demand, _)) = faults.into_iter().find(|(.., is_broken)| *is_broken) {
        return Err(format!("{name} must be {demand} {}", schema[key]));
    }
    for item in items(value) {
        check(&schema["items"], item, &format!("each of {name}"))?;
    }
    let Some(fields) = value.as_object() else { return Ok(()) };
    let mut required = items(&schema["required"]).iter().filter_map(Value::as_str);
    if let Some(key) = required.find(|key| !fields.contains_key(*key)) {
        return Err(format!("`{key}` is missing"));
    }
    let is_closed =
        schema["additionalProperties"] == false && schema["patternProperties"].is_null();
    fields.iter().try_for_each(|(key, value)| match schema["properties"].get(key) {
        Some(schema) => check(schema, value, &format!("`{key}`")),
        None if is_closed => Err(format!("there is no argument `{key}`")),
        None => Ok(()),
    })
}
