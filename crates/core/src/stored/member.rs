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

/// The data of a [`super::MEMBER`] entry. A fork copies it, but has another session id.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub struct Member {
    pub session: String,
    pub task: Task,
    pub agent: Agent,
}

impl Member {
    pub fn is_child(&self) -> bool {
        !self.agent.is_root()
    }

    /// Whether the task is named after this session, so that no launcher chose its directory.
    pub fn has_own_task(&self) -> bool {
        self.task.run_id == self.session
    }
}
