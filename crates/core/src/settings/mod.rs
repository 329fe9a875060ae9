//! The `tokenBudget` settings: reading, validation and model patterns. A bad value is a warning, never a failure.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wildmatch::WildMatchPattern;

use crate::ids::ToolSet;
use crate::text;

pub type Env = BTreeMap<String, String>;

/// What people take our key to be, as [`letters`] gives it.
const OTHER_NAMES: [&str; 5] = ["tokenbudget", "tokenbudgets", "pitokenbudget", "pirollover", "rollover"];
/// The least that a window needs beside the system prompt and the tools.
const LEAST_TRIGGER_ROOM: usize = 2000;
/// The settings that cannot differ by model.
const FOR_ALL_MODELS: [&str; 6] =
    ["enabled", "tools", "maxToolOutputChars", "notesMaxFileBytes", "historyItemPreviewChars", "userAnswerTools"];
const VARIABLES: [(&str, &str); 2] = [
    ("PI_TOKEN_BUDGET_REMINDER_PERCENT", "reminderRemainingPercent"),
    ("PI_TOKEN_BUDGET_HARD_ROLLOVER_TOKENS", "hardRolloverUsedTokens"),
];

/// They are serialised under the names that the person writes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    pub enabled: bool,
    pub tools: Option<ToolSet>,
    pub reminder_remaining_percent: f64,
    pub reminder_remaining_floor_tokens: usize,
    pub reminder_remaining_ceiling_tokens: usize,
    pub hard_rollover_used_tokens: usize,
    pub recent_work: RecentWork,
    pub cost_reminders: bool,
    #[serde(rename = "maxToolOutputChars")]
    pub max_output_chars: usize,
    #[serde(rename = "notesMaxFileBytes")]
    pub max_note_bytes: usize,
    #[serde(rename = "historyItemPreviewChars")]
    pub preview_chars: usize,
    /// Tools whose results are the user's own words, beyond the built-in names.
    pub user_answer_tools: Vec<String>,
    /// The keys of `models`, whether or not they match the current one.
    #[serde(skip)]
    patterns: Vec<String>,
}

/// When an opening carries the newest work.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RecentWork {
    /// Releases up to 0.2.0 called the default `unsaved`.
    #[serde(alias = "unsaved")]
    Auto,
    Always,
    Never,
}

/// What lies around our settings in Pi.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Surroundings {
    /// The keys at the top of Pi's settings.
    keys: Vec<String>,
    /// `provider/id` of every model that Pi knows. The host may leave them out if the settings have no patterns.
    models: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            tools: None,
            reminder_remaining_percent: 0.25,
            reminder_remaining_floor_tokens: 21384,
            reminder_remaining_ceiling_tokens: 60000,
            hard_rollover_used_tokens: 0,
            recent_work: RecentWork::Auto,
            cost_reminders: true,
            max_output_chars: 12000,
            max_note_bytes: 1_000_000,
            preview_chars: 400,
            user_answer_tools: Vec::new(),
            patterns: Vec::new(),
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

/// A key without its case and its punctuation.
fn letters(key: &str) -> String {
    key.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}

/// The key of ours that `key` is, or starts, however it is spelt.
fn known_key(key: &str) -> Option<String> {
    let known = serde_json::to_value(Settings::default()).ok()?;
    known.as_object()?.keys().find(|known| letters(known).starts_with(&letters(key))).cloned()
}

impl Settings {
    /// The settings for `model` (`provider/id`), and one warning for each value that was ignored.
    pub fn read(from_pi: &Value, env: &Env, model: &str) -> (Self, Vec<String>) {
        let mut reader = SettingsReader::default();
        let variable = |name: &str| env.get(name).map(|value| value.trim()).filter(|value| !value.is_empty());
        if let (Some(directory), None) = (variable("PI_AGENT_DIR"), variable("PI_CODING_AGENT_DIR")) {
            reader.file(&Path::new(directory).join("settings.json"));
        }
        reader.layer(from_pi);
        reader.choose(model);
        for (name, key) in VARIABLES {
            let Some(text) = variable(name) else { continue };
            let value = text.parse::<f64>().map_or(Value::Null, Value::from);
            let outcome = reader.settings.set(key, &value);
            reader.check(name, outcome);
        }
        match variable("PI_TOKEN_BUDGET_DISABLED") {
            Some("1") => reader.settings.enabled = false,
            None | Some("0") => {}
            Some(_) => reader.check("PI_TOKEN_BUDGET_DISABLED", Err("must be 1 or 0".into())),
        }
        (reader.settings, reader.warnings)
    }

    /// A warning for each setting that looks like ours and has no effect.
    pub fn unread(&self, Surroundings { keys, models }: &Surroundings) -> Vec<String> {
        let mut warnings = Vec::new();
        for key in keys.iter().filter(|key| *key != "tokenBudget") {
            if OTHER_NAMES.contains(&letters(key).as_str()) {
                warnings.push(format!("The settings under {} are not read. Write \"tokenBudget\".", text::quoted(key)));
            // A key of one word, such as `tools`, may well be another extension's.
            } else if key.contains(char::is_uppercase) && known_key(key).as_ref() == Some(key) {
                warnings.push(format!("{key} is not read at the top of the settings. Put it under \"tokenBudget\"."));
            }
        }
        for pattern in self.patterns.iter().filter(|_| !models.is_empty()) {
            let matches = |pattern: &str| models.iter().any(|model| match_pattern(pattern, model).is_some());
            if !matches(pattern) {
                let guess = [format!("*/{pattern}"), format!("*{pattern}*")].into_iter().find(|guess| matches(guess));
                warnings.push(format!(
                    "tokenBudget.models[{}] matches no model that Pi knows. Write {}.",
                    text::quoted(pattern),
                    guess.map_or("provider/model, with * for any text".into(), |guess| text::quoted(&guess))
                ));
            }
        }
        warnings
    }

    /// A warning if the hard trigger lies within the `fixed` tokens of every request, so that no window stays under it.
    pub fn trigger_warning(&self, fixed: usize) -> Option<String> {
        let trigger = self.hard_rollover_used_tokens;
        (1..fixed + LEAST_TRIGGER_ROOM).contains(&trigger).then(|| {
            format!(
                "hardRolloverUsedTokens is {trigger}, which is too small to work: it counts all of a request, with the \
                 system prompt and the tools. Write a number such as 150000, or 0 for off."
            )
        })
    }

    fn set(&mut self, key: &str, value: &Value) -> Result<(), String> {
        match key {
            "enabled" => self.enabled = value.as_bool().ok_or("must be true or false")?,
            "tools" => self.tools = Some(ToolSet::deserialize(value).or(Err("must be \"simple\" or \"full\""))?),
            "reminderRemainingPercent" => {
                self.reminder_remaining_percent =
                    number(value, |share| share > 0.0 && share < 1.0, "between 0 and 1, such as 0.25")?;
            }
            "reminderRemainingFloorTokens" => self.reminder_remaining_floor_tokens = whole(value, 0)?,
            "reminderRemainingCeilingTokens" => self.reminder_remaining_ceiling_tokens = whole(value, 0)?,
            "hardRolloverUsedTokens" => {
                let range = "of tokens, such as 150000, or 0 for off";
                let tokens = number(value, |tokens| tokens == 0.0 || tokens >= 1.0, range)?;
                self.hard_rollover_used_tokens = tokens as u32 as usize;
            }
            "recentWork" => {
                self.recent_work =
                    RecentWork::deserialize(value).or(Err("must be \"auto\", \"always\" or \"never\""))?;
            }
            "costReminders" => self.cost_reminders = value.as_bool().ok_or("must be true or false")?,
            "maxToolOutputChars" => self.max_output_chars = whole(value, 1)?,
            "notesMaxFileBytes" => self.max_note_bytes = whole(value, 1)?,
            "historyItemPreviewChars" => self.preview_chars = whole(value, 1)?,
            "userAnswerTools" => {
                self.user_answer_tools = Vec::deserialize(value).or(Err("must be a list of tool names"))?;
            }
            _ => {
                let spelling = known_key(key).map(|known| format!(" (write {known})")).unwrap_or_default();
                return Err(format!("is not a known setting{spelling}"));
            }
        }
        Ok(())
    }
}

/// Lays one source of settings over another, and collects the warnings.
#[derive(Default)]
struct SettingsReader {
    settings: Settings,
    models: Map<String, Value>,
    warnings: Vec<String>,
}

impl SettingsReader {
    fn check(&mut self, name: &str, outcome: Result<(), String>) {
        if let Err(why) = outcome {
            self.warnings.push(format!("{} {why}, so it is ignored.", text::one_line(name)));
        }
    }

    fn object(&mut self, name: &str, value: &Value) -> Map<String, Value> {
        if !value.is_object() && !value.is_null() {
            self.check(name, Err("must be an object".into()));
        }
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
        self.settings.patterns = self.models.keys().cloned().collect();
        let defaults = self.settings.clone();
        let mut best_match = None;
        for (pattern, values) in std::mem::take(&mut self.models) {
            let name = format!("tokenBudget.models[{}]", text::quoted(&pattern));
            let mut for_pattern = defaults.clone();
            for (key, value) in self.object(&name, &values) {
                let outcome = if FOR_ALL_MODELS.contains(&key.as_str()) {
                    Err("is not a per-model setting".into())
                } else {
                    for_pattern.set(&key, &value)
                };
                self.check(&format!("{name}.{key}"), outcome);
            }
            let this_match = match_pattern(&pattern, model);
            if this_match > best_match {
                best_match = this_match;
                self.settings = for_pattern;
            }
        }
    }
}

/// How a pattern names a model, from the weakest way to the strongest.
#[derive(PartialEq, PartialOrd)]
enum PatternMatch {
    AnyModel,
    Provider,
    Wildcard { literal_chars: usize },
    Exact,
}

fn match_pattern(pattern: &str, model: &str) -> Option<PatternMatch> {
    let pattern = pattern.trim().to_lowercase();
    let model = model.to_lowercase();
    if pattern == model {
        return Some(PatternMatch::Exact);
    }
    if model.split('/').next() == Some(&pattern) {
        return Some(PatternMatch::Provider);
    }
    // NUL stands in for the single-character wildcard, which patterns do not have.
    if !WildMatchPattern::<'*', '\0'>::new(&pattern).matches(&model) {
        return None;
    }
    match pattern.chars().filter(|&c| c != '*').count() {
        0 => Some(PatternMatch::AnyModel),
        literal_chars => Some(PatternMatch::Wildcard { literal_chars }),
    }
}

#[cfg(test)]
mod tests;
