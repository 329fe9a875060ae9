//! Schemas plain enough for every provider, and the check of a call's arguments against them.

use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::text;

/// Only `type`, `enum`, `properties` and `required`.
pub fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::openapi3().with(|settings| settings.inline_subschemas = true);
    let full = settings.into_generator().into_root_schema_for::<T>().to_value();
    let plain = |(name, property): (&String, &Value)| {
        let mut schema = json!({ "type": property["type"] });
        if let Some(values) = property["enum"].as_array() {
            schema["enum"] = values.iter().filter(|value| value.is_string()).cloned().collect();
        }
        (name.clone(), schema)
    };
    let properties: Map<_, _> = full["properties"].as_object().into_iter().flatten().map(plain).collect();
    let mut schema = json!({ "type": "object", "properties": properties });
    if let Some(required) = full.get("required") {
        schema["required"] = required.clone();
    }
    schema
}

/// Drops optional arguments that are `null` or `""`, and refuses unknown, missing and negative ones.
/// Pi checks and coerces the types afterwards.
pub fn tidy(schema: &Value, arguments: Value) -> Result<Map<String, Value>> {
    let mut arguments = match arguments {
        Value::Object(arguments) => arguments,
        Value::Null => Map::new(),
        _ => bail!("The arguments must be one JSON object."),
    };
    let known: Vec<_> = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
    if let Some(unknown) = arguments.keys().find(|name| !known.contains(&name.as_str())) {
        let takes = if known.is_empty() { "no arguments".into() } else { known.join(", ") };
        bail!(
            "Unknown argument {}. Call again without it: this tool takes {takes}.",
            text::quoted(text::head(unknown, 80))
        );
    }
    let required: Vec<_> = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    arguments.retain(|name, value| !value.is_null() && (value != "" || required.contains(&name.as_str())));
    if let Some(missing) = required.iter().find(|&&name| !arguments.contains_key(name)) {
        bail!("The argument {missing} is missing. Call again with it.");
    }
    for (name, value) in &arguments {
        let counts = schema["properties"][name]["type"] == "integer" && !name.ends_with("_line");
        ensure!(
            !counts || value.as_f64().is_none_or(|n| n >= 0.0),
            "{name} cannot be negative. Correct it or leave it out."
        );
    }
    Ok(arguments)
}
