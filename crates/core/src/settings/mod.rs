//! The `tokenBudget` settings: reading, validation and model patterns. A bad value is a warning, never a failure.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wildmatch::WildMatchPattern;

use crate::text;

pub type Env = BTreeMap<String, String>;

const VARIABLES: [(&str, &str); 2] = [
    ("PI_TOKEN_BUDGET_REMINDER_PERCENT", "reminderRemainingPercent"),
    ("PI_TOKEN_BUDGET_HARD_ROLLOVER_TOKENS", "hardRolloverUsedTokens"),
];

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum ToolSet {
    Simple,
    Full,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub enabled: bool,
    pub tools: Option<ToolSet>,
    pub thresholds: Thresholds,
    pub max_output_chars: usize,
    pub max_note_bytes: usize,
    pub preview_chars: usize,
}

/// The settings that may differ by model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Thresholds {
    pub reminder_percent: f64,
    pub reminder_floor: usize,
    pub reminder_ceiling: usize,
    pub hard: usize,
}

/// Pi's own compaction settings.
#[derive(Clone, Copy, Default)]
pub struct Compaction {
    pub enabled: bool,
    pub reserve: usize,
    pub keep_recent: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            tools: None,
            thresholds: Thresholds { reminder_percent: 0.25, reminder_floor: 21384, reminder_ceiling: 60000, hard: 0 },
            max_output_chars: 12000,
            max_note_bytes: 1_000_000,
            preview_chars: 400,
        }
    }
}

impl Compaction {
    /// `model` is `provider/id`. The defaults are Pi's.
    pub fn read(settings: &Value, model: &str) -> Self {
        let tokens = |key: &str, default| {
            let set = settings["modelOverrides"][model][key].as_u64().or(settings[key].as_u64());
            set.map_or(default, |tokens| tokens as usize)
        };
        Self {
            enabled: settings["enabled"].as_bool().unwrap_or(true),
            reserve: tokens("reserveTokens", 16384),
            keep_recent: tokens("keepRecentTokens", 20000),
        }
    }
}

fn number(value: &Value, valid: impl Fn(f64) -> bool, range: &str) -> Result<f64, String> {
    let quotes = if value.is_string() { ", without quotes" } else { "" };
    value.as_f64().filter(|&number| valid(number)).ok_or_else(|| format!("must be a number {range}{quotes}"))
}

fn whole(value: &Value, least: usize) -> Result<usize, String> {
    Ok(number(value, |number| number >= least as f64, &format!("of at least {least}"))? as u32 as usize)
}

impl Thresholds {
    /// Returns false for a key that is not a threshold.
    fn set(&mut self, key: &str, value: &Value) -> Result<bool, String> {
        match key {
            "reminderRemainingPercent" => {
                self.reminder_percent =
                    number(value, |share| share > 0.0 && share < 1.0, "between 0 and 1, such as 0.25")?;
            }
            "reminderRemainingFloorTokens" => self.reminder_floor = whole(value, 0)?,
            "reminderRemainingCeilingTokens" => self.reminder_ceiling = whole(value, 0)?,
            "hardRolloverUsedTokens" => self.hard = whole(value, 0)?,
            _ => return Ok(false),
        }
        Ok(true)
    }
}

impl Settings {
    /// The settings for `model` (`provider/id`), and one warning for each value that was ignored.
    pub fn read(from_pi: &Value, env: &Env, model: &str) -> (Self, Vec<String>) {
        let mut reader = Reader::default();
        let variable = |name: &str| env.get(name).map(|value| value.trim()).filter(|value| !value.is_empty());
        if let (Some(directory), None) = (variable("PI_AGENT_DIR"), variable("PI_CODING_AGENT_DIR")) {
            reader.file(&Path::new(directory).join("settings.json"));
        }
        reader.layer(from_pi);
        reader.choose(model);
        for (name, key) in VARIABLES {
            let Some(text) = variable(name) else { continue };
            let value = text.parse::<f64>().map_or(Value::Null, Value::from);
            let outcome = reader.settings.thresholds.set(key, &value);
            reader.check(name, outcome);
        }
        match variable("PI_TOKEN_BUDGET_DISABLED") {
            Some("1") => reader.settings.enabled = false,
            None | Some("0") => {}
            Some(_) => reader.check::<()>("PI_TOKEN_BUDGET_DISABLED", Err("must be 1 or 0".into())),
        }
        (reader.settings, reader.warnings)
    }

    fn set(&mut self, key: &str, value: &Value) -> Result<(), String> {
        match key {
            "enabled" => self.enabled = value.as_bool().ok_or("must be true or false")?,
            "tools" => self.tools = Some(ToolSet::deserialize(value).or(Err("must be \"simple\" or \"full\""))?),
            "maxToolOutputChars" => self.max_output_chars = whole(value, 1)?,
            "notesMaxFileBytes" => self.max_note_bytes = whole(value, 1)?,
            "historyItemPreviewChars" => self.preview_chars = whole(value, 1)?,
            _ if self.thresholds.set(key, value)? => {}
            _ => return Err("is not a known setting".into()),
        }
        Ok(())
    }
}

#[derive(Default)]
struct Reader {
    settings: Settings,
    models: Map<String, Value>,
    warnings: Vec<String>,
}

impl Reader {
    fn check<T>(&mut self, name: &str, outcome: Result<T, String>) {
        self.warnings.extend(outcome.err().map(|why| format!("{} {why}, so it is ignored.", text::one_line(name))));
    }

    fn object(&mut self, name: &str, value: &Value) -> Map<String, Value> {
        self.check(name, (value.is_object() || value.is_null()).then_some(()).ok_or("must be an object".into()));
        value.as_object().cloned().unwrap_or_default()
    }

    fn file(&mut self, path: &Path) {
        let read = || anyhow::Ok(serde_json::from_str::<Value>(&text::read_file(path)?)?);
        if path.exists() {
            let outcome = read().map(|settings| self.layer(&settings["tokenBudget"]));
            self.check(&path.to_string_lossy(), outcome.map_err(|error| format!("cannot be read ({error})")));
        }
    }

    fn layer(&mut self, value: &Value) {
        let mut flat = self.object("tokenBudget", value);
        let defaults = self.object("tokenBudget.defaults", &flat.shift_remove("defaults").unwrap_or_default());
        let models = self.object("tokenBudget.models", &flat.shift_remove("models").unwrap_or_default());
        self.models.extend(models);
        for (prefix, values) in [("tokenBudget", flat), ("tokenBudget.defaults", defaults)] {
            for (key, value) in values {
                let outcome = self.settings.set(&key, &value);
                self.check(&format!("{prefix}.{key}"), outcome);
            }
        }
    }

    /// Checks every pattern's values, and lays the best match over the defaults.
    fn choose(&mut self, model: &str) {
        let mut best = (None, self.settings.thresholds);
        for (pattern, values) in std::mem::take(&mut self.models) {
            let name = format!("tokenBudget.models[{}]", text::quoted(&pattern));
            let mut thresholds = self.settings.thresholds;
            for (key, value) in self.object(&name, &values) {
                let known = |set: bool| set.then_some(()).ok_or("is not a per-model setting".into());
                self.check(&format!("{name}.{key}"), thresholds.set(&key, &value).and_then(known));
            }
            let rank = rank(&pattern, model);
            if rank > best.0 {
                best = (rank, thresholds);
            }
        }
        self.settings.thresholds = best.1;
    }
}

/// How well a pattern matches: exact, then wildcards by their literal characters, then a bare provider, then `*`.
fn rank(pattern: &str, model: &str) -> Option<(u8, usize)> {
    let (pattern, model) = (pattern.trim().to_lowercase(), model.to_lowercase());
    let literals = pattern.chars().filter(|&c| c != '*').count();
    if !pattern.contains('*') {
        let provider = model.split('/').next() == Some(&pattern);
        return if pattern == model { Some((3, 0)) } else { provider.then_some((1, 0)) };
    }
    // NUL stands in for the single-character wildcard, which patterns do not have.
    WildMatchPattern::<'*', '\0'>::new(&pattern).matches(&model).then_some((if literals > 0 { 2 } else { 0 }, literals))
}

#[cfg(test)]
mod tests;
