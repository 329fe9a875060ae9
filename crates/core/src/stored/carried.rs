//! The work that an opening carries.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use crate::ids::EntryId;

/// How much of the earlier work comes along. Each level adds to those before it.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CarryLevel {
    #[default]
    Nothing,
    WorkLog,
    /// The last reply to the user, and the results that the model has not seen whole.
    LastReply,
    RecentWork,
}

/// What an opening was to carry, from which it can be fitted again.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Carried {
    pub level: CarryLevel,
    /// The first entry of the recent work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_from: Option<EntryId>,
    /// The results that the model has not seen whole, each with the response that called it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unseen: Vec<(EntryId, Option<EntryId>)>,
    pub images: ImageChoice,
}

/// Which of the user's images come along.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ImageChoice {
    /// Those of the request in progress, and the newest few.
    #[default]
    Newest,
    CurrentRequest,
    None,
}

/// What of an entry a part of the opening shows.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Shown {
    Text,
    /// One of a response's calls, by its index.
    Call(usize),
    /// The gist of such a call, and the id of its result.
    LogLine(usize, EntryId),
}

/// One call in the work log.
#[derive(Clone, Deserialize, Serialize)]
pub struct LogLine {
    pub tool: CompactString,
    pub gist: String,
    /// A hash of the whole call, if the gist is only its start. It tells calls that start alike apart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hash: Option<u32>,
    /// The response that made the call, and the call's index in it.
    pub response: EntryId,
    pub call: usize,
    pub result: EntryId,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    /// How many calls the line stands for. The rest of it is of the last.
    pub count: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub milestone: Option<Milestone>,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Milestone {
    /// It started something that runs on by itself.
    Background,
    Commit,
}
