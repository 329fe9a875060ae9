//! Schemas plain enough for every provider, and the check of a call's arguments against them.

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::text;

/// Only `type`, `enum`, `description`, `properties` and `required`.
pub fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::openapi3().with(|settings| settings.inline_subschemas = true);
    let full = settings.into_generator().into_root_schema_for::<T>().to_value();
    let plain = |(name, property): (&String, &Value)| {
        let mut schema = json!({ "type": property["type"] });
        if let Some(values) = property["enum"].as_array() {
            schema["enum"] = values.iter().filter(|value| value.is_string()).cloned().collect();
        }
        if let Some(description) = property.get("description") {
            schema["description"] = description.clone();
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

/// Drops optional arguments that are `null` or `""`, and refuses what the schema does not allow. It runs before
/// Pi's own check, whose error is not JSON and repeats all the arguments.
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
    for (name, value) in &mut arguments {
        conform(name, &schema["properties"][name], value)?;
    }
    Ok(arguments)
}

/// Models often put a number or a boolean in quotes.
fn conform(name: &str, schema: &Value, value: &mut Value) -> Result<()> {
    let written = value.as_str().map_or_else(|| value.to_string(), |text| text::head(text.trim(), 40).to_owned());
    let wrong = |what: &str| format!("{name} must be {what}. Correct it and call again.");
    if schema["type"] == "integer" {
        let number = written.parse::<f64>().ok().filter(|number| number.fract() == 0.0);
        let number = number.with_context(|| wrong("a whole number"))?;
        ensure!(number >= 0.0 || name.ends_with("_line"), "{name} cannot be negative. Correct it or leave it out.");
        *value = (number as i32).into();
    } else if schema["type"] == "boolean" {
        *value = written.to_lowercase().parse::<bool>().ok().with_context(|| wrong("true or false"))?.into();
    } else if let Some(choices) = schema["enum"].as_array() {
        let names: Vec<_> = choices.iter().filter_map(Value::as_str).collect();
        ensure!(choices.contains(value), wrong(&format!("one of {}", names.join(", "))));
    } else if !value.is_string() {
        ensure!(value.is_number(), wrong("a string"));
        *value = written.into();
    }
    Ok(())
}
