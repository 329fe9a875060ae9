//! The lines of the work log, which each rollover hands on.

use compact_str::CompactString;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use crate::ids::EntryId;

/// One call in the work log.
#[derive(Clone, Deserialize, Serialize)]
pub struct LogLine {
    pub tool: CompactString,
    pub gist: String,
    /// A hash of the whole call. It has 32 bits, since Pi reads our entries with JavaScript.
    pub hash: Option<u32>,
    #[serde(flatten)]
    pub source: LogSource,
    #[serde(default, alias = "failed", deserialize_with = "outcome_or_failed")]
    pub outcome: Outcome,
    /// How often the same call had the same outcome before.
    #[serde(default)]
    pub repeats: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub milestone: Option<Milestone>,
}

/// Where a logged call lies in the session.
#[derive(Clone, Deserialize, Serialize)]
pub struct LogSource {
    #[serde(default)]
    pub by: Caller,
    /// The response that made the call or ran the script, and the index among its calls. A `!` command is its own response.
    pub response: EntryId,
    pub call: usize,
    /// The entry that tells how it ended, which is the response if it has no result.
    pub result: EntryId,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Caller {
    #[default]
    Model,
    /// A tool that the model called, such as a script in code mode.
    Script,
    User,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    #[default]
    Ran,
    Failed,
    /// It never started: it was blocked, or Pi did not accept it.
    Refused,
    NoResult,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Milestone {
    /// It started something that runs on by itself.
    Background,
    Commit,
}

/// Format 1 has `"failed": true` in place of an outcome.
fn outcome_or_failed<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Outcome, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Bool(true) => Ok(Outcome::Failed),
        outcome => Outcome::deserialize(outcome).map_err(de::Error::custom),
    }
}
