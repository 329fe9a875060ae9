//! What the machine hears.

use serde::Deserialize;

use crate::budget::Refusal;
use crate::ids::Tool;

/// Something that Pi or the person did. The adapter sends these in the order in which they happen.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "event", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Event {
    /// A prompt is about to start a run.
    RunStarting,
    TurnStarted {
        aborted: bool,
    },
    /// Any tool is about to run. `nested`: another tool called it.
    ToolCalled {
        name: String,
        path: Option<String>,
        nested: bool,
    },
    /// One of our own tools has run.
    #[serde(skip)]
    ToolFinished {
        tool: Tool,
        ok: bool,
    },
    TurnEnded {
        turn: TurnReport,
    },
    RunSettled {
        aborted: bool,
    },

    /// The person typed `/rollover`. `working`: a run is under way. `now`: no checkpoint is to be asked for.
    RolloverCommand {
        instructions: Option<String>,
        working: bool,
        now: bool,
    },
    /// The person typed `/compact`, or a program asked for the same. Pi aborts any run next.
    CompactCalled {
        working: bool,
        instructions: Option<String>,
    },
    /// That call is over, whether it compacted or not.
    CompactReturned,
    /// The run that a checkpoint request started is over, or Pi failed to start it.
    CheckpointRunEnded {
        aborted: bool,
        error: Option<String>,
    },

    /// Pi is about to start a compaction of its own accord.
    AutoCompactionWanted {
        reason: CompactionReason,
    },
    /// Pi has started a compaction, has asked the other extensions for its content, and now asks us.
    CompactionHook {
        reason: CompactionReason,
        instructions: Option<String>,
        neighbours: NeighboursAnswer,
    },
    /// The compaction that we asked Pi for is over, whether it stored anything or not.
    CompactionEnded {
        cancelled: bool,
    },
    /// The adapter has stored a rollover itself.
    RolloverStored,
    /// A rollover's opening could not be built.
    #[serde(skip)]
    OpeningFailed {
        why: String,
    },

    /// The core or the adapter failed while it handled an event.
    Fault,
}

/// How a turn ended.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct TurnReport {
    /// Pi takes the provider's error to mean that the request was too large.
    pub too_large: bool,
    pub error: Option<String>,
    /// The output limit cut the response off.
    pub cut: bool,
    /// That limit was lower than the model's own.
    pub cut_early: bool,
    pub aborted: bool,
    /// A message waits for the next turn.
    pub queued: bool,
}

impl TurnReport {
    pub fn refusal(&self) -> Option<Refusal> {
        Refusal::read(self.error.as_deref(), self.too_large)
    }
}

/// Pi's own names for why it compacts.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, serde::Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum CompactionReason {
    Threshold,
    Overflow,
    Manual,
}

/// What the other extensions answered to a compaction's hook.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum NeighboursAnswer {
    Nothing,
    Cancel,
    Summary,
}
