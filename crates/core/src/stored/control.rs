//! The details of control messages, and of the line that states a window's size.

use serde::{Deserialize, Serialize};

/// The data of an entry or a message that holds only the version.
#[derive(Serialize)]
pub struct NoDetails {}

/// Why a checkpoint was asked for.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct CheckpointRequest {
    /// The person asked, with `/compact` or `/rollover`.
    pub manual: bool,
    /// No work was in progress, so none follows the rollover.
    #[serde(rename = "wait")]
    pub then_wait: bool,
    /// It is asked without the messages that the model has not seen yet, which wait for the next window.
    #[serde(rename = "holds", skip_serializing_if = "std::ops::Not::not")]
    pub prompt_waits: bool,
    /// Where the fence lay.
    #[serde(rename = "mark")]
    pub fence_line: usize,
    /// The hard trigger that fired.
    #[serde(rename = "hard", skip_serializing_if = "Option::is_none")]
    pub hard_trigger: Option<usize>,
}

/// A checkpoint request that the person made, with their instructions.
#[derive(Deserialize, Serialize)]
pub struct ManualCheckpoint {
    #[serde(flatten)]
    pub request: CheckpointRequest,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
}

/// The data of a [`super::SIZE`] entry, which fixes the size that a window with no opening states in its requests.
/// Responses before this entry were given to requests of another shape.
#[derive(Deserialize, Serialize)]
pub struct StatedSize {
    pub tokens: usize,
}
