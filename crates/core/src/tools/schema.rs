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

/// Takes plain slips as meant, drops optional arguments that are `null` or `""`, and refuses what the schema does not
/// allow. It runs before Pi's own check, whose error is not JSON and repeats all the arguments.
/// `is_ours` says whether any of our tools has an argument of that name.
pub fn tidy(schema: &Value, arguments: Value, is_ours: impl Fn(&str) -> bool) -> Result<Map<String, Value>> {
    let mut arguments = match arguments {
        Value::Object(arguments) => arguments,
        Value::Null => Map::new(),
        _ => bail!("The arguments must be one JSON object."),
    };
    let required: Vec<_> = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    arguments.retain(|name, value| !value.is_null() && (value != "" || required.contains(&name.as_str())));
    // A made-up name stands for a missing argument if it contains that one's name, or if it is the only one left.
    for name in &required {
        let made_up: Vec<_> = arguments.keys().filter(|given| !is_ours(given)).cloned().collect();
        let missing: Vec<_> = required.iter().filter(|&&name| !arguments.contains_key(name)).collect();
        let is_only_one = made_up.len() + missing.len() == 2;
        let is_meant = |given: &&String| {
            given.to_lowercase().contains(name) || (is_only_one && (*name != "text" || is_prose(&arguments[*given])))
        };
        if missing.contains(&name)
            && let Some(value) = made_up.iter().find(is_meant).and_then(|given| arguments.remove(given))
        {
            arguments.insert(name.to_string(), value);
        }
    }
    let known: Vec<_> = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
    if let Some(unknown) = arguments.keys().find(|name| !known.contains(&name.as_str())) {
        let advice = match known.join(", ").as_str() {
            "" => "no arguments. What should last goes into a note".into(),
            names => format!("{names}. Call again, with all that you meant under those names"),
        };
        bail!(
            "Unknown argument {}, so nothing was done. This tool takes {advice}.",
            text::quoted(text::head(unknown, 80))
        );
    }
    if let Some(missing) = required.iter().find(|&&name| !arguments.contains_key(name)) {
        bail!("The argument {missing} is missing, so nothing was done. Make the whole call again, and add it.");
    }
    for (name, value) in &mut arguments {
        conform(name, &schema["properties"][name], value)?;
    }
    Ok(arguments)
}

/// Whether a value could be a note. One word is more likely an option, as in `"mode": "append"`.
fn is_prose(value: &Value) -> bool {
    value.is_array() || value.is_object() || value.as_str().is_some_and(|text| text.contains(char::is_whitespace))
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
        // A note that was given as a list or an object is kept as its JSON.
        ensure!(value.is_number() || name == "text", wrong("a string"));
        *value = written.into();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::ids::Tool::{self, *};

    fn tidied(tool: Tool, arguments: Value) -> Result<Value, String> {
        tool.tidy(arguments).map(Value::Object).map_err(|error| error.to_string())
    }

    #[test]
    fn a_plain_slip_is_taken_as_meant() {
        for slip in [
            json!({ "path": "a", "content": "b c" }),
            json!({ "file": "a", "text": "b c" }),
            json!({ "content": "b c", "filePath": "a" }),
            json!({ "path": "a", "text": null, "body": "b c" }),
            json!({ "path": "a", "text": "b c", "mode": null }),
        ] {
            assert_eq!(tidied(NotesWriteFile, slip.clone()), Ok(json!({ "path": "a", "text": "b c" })), "{slip}");
        }
        assert_eq!(tidied(NotesWrite, json!({ "notes": ["a", "b"] })), Ok(json!({ "text": r#"["a","b"]"# })));
        assert_eq!(tidied(HistorySearch, json!({ "pattern": "a" })), Ok(json!({ "query": "a" })));
    }

    #[test]
    fn a_call_that_could_mean_two_things_is_refused_without_advice_to_drop_its_text() {
        for (tool, arguments, advice) in [
            (NotesWriteFile, json!({ "name": "a", "content": "b" }), "path, text. Call again, with all that you meant"),
            (NotesWriteFile, json!({ "path": "a", "text": "b", "content": "c" }), "with all that you meant"),
            (NotesWrite, json!({ "path": "notes.md" }), "takes text"),
            (NotesWriteFile, json!({ "path": "a", "mode": "append" }), "with all that you meant"),
            (NotesWriteFile, json!({ "path": "a", "append": true }), "with all that you meant"),
            (NotesWrite, json!({ "content": "" }), "text is missing"),
            (NotesWriteFile, json!({ "text": "b" }), "Make the whole call again"),
            (NewContext, json!({ "notes": "b" }), "goes into a note"),
        ] {
            let error = tidied(tool, arguments).unwrap_err();
            assert!(error.contains(advice), "{error}");
        }
    }
}
