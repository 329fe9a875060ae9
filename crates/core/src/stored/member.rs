//! A session's place in a task.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::ids::Agent;

/// A root session and its subagents.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, rename_all = "camelCase")]
pub struct Task {
    pub run_id: String,
    pub task_dir: PathBuf,
}

/// The data of a [`super::MEMBER`] entry. Its task directory is where the task was when the session joined.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub struct Member {
    /// The id of the session that joined. A fork copies the entry, but has another id.
    pub session: String,
    pub task: Task,
    pub agent: Agent,
}

impl Member {
    pub fn is_child(&self) -> bool {
        !self.agent.is_root()
    }
}
