//! JSON as JavaScript writes it, which may hold half of a surrogate pair.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// Any JSON value, which TypeScript knows as `unknown`.
#[derive(Clone, Default, Deserialize, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(type = "unknown"))]
pub struct Json(pub Value);

/// Finds the escape of a lone surrogate. Escaped backslashes and whole pairs are matched only so that they are stepped over.
static SURROGATE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})").expect("valid pattern")
});

/// Reads JSON. A lone surrogate, which `serde_json` refuses, is read as U+FFFD.
pub fn parse<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    serde_json::from_str(json).or_else(|_| {
        let mend = |found: &Captures| found.get(1).map_or(&found[0], |_| "\u{fffd}").to_owned();
        serde_json::from_str(&SURROGATE.replace_all(json, mend))
    })
}

/// Reads a field, or gives its default. For a field that is not worth losing its whole message over.
pub fn or_default<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(field: D) -> Result<T, D::Error> {
    Ok(serde_json::from_value(Value::deserialize(field)?).unwrap_or_default())
}

#[test]
fn only_lone_surrogates_are_replaced() {
    let text: String = parse(r#""\ud83d \ud83d\ude00 \\ud83d \ude00""#).unwrap();
    assert_eq!(text, "\u{fffd} 😀 \\ud83d \u{fffd}");
}
