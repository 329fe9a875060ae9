//! What the machine hears, and what it knows when it does.

use serde::Deserialize;

use crate::budget::{Budget, Limits, Refusal};
use crate::ids::{Agent, WindowId};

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
        is_new_context: bool,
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
    },
    /// That call is over, whether it compacted or not.
    CompactReturned {
        error: Option<String>,
    },
    /// The run that a checkpoint request started is over, or Pi failed to start it.
    CheckpointRunEnded {
        aborted: bool,
        error: Option<String>,
    },

    /// Pi is about to start a compaction of its own accord.
    AutoCompactionWanted {
        reason: CompactionReason,
    },
    /// Pi has started a compaction, and asks for its content.
    CompactionHook {
        reason: CompactionReason,
        instructions: Option<String>,
    },
    /// Another extension has cancelled a compaction that we had answered.
    NeighbourCancelled,
    /// The compaction that we asked Pi for is over, whether it stored anything or not.
    CompactionEnded {
        aborted: bool,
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
        match &self.error {
            Some(error) => Refusal::read(error, self.too_large),
            // Some servers cut the input, and leave no room for any output.
            None if self.too_large => Some(Refusal::Tokens { limit: None }),
            None => None,
        }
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

/// The facts of the session at the time of an event.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    /// False if the engine stands aside, and Pi compacts as usual.
    pub is_on: bool,
    pub has_full_set: bool,
    /// A companion resumes the work after a rollover.
    pub is_claimed: bool,
    pub agent: &'a Agent,
    pub budget: Budget,
    pub limits: Limits,
    pub window: WindowId,
    pub window_is_empty: bool,
    pub user_messages: usize,
    pub has_open_request: bool,
    /// The branch ends between the model's calls, as it does after a crash or a `/tree` to such a point.
    pub is_mid_work: bool,
    /// Why the window's last request was refused, if it was.
    pub last_refusal: Option<Refusal>,
    /// Pi has left the last response out of requests, as it does with one that it means to try again.
    pub response_is_omitted: bool,
    pub batch: Batch,
    /// What excerpts of all the window's results would free.
    pub spare_tokens: usize,
}

/// The calls of the last response.
#[derive(Clone, Copy, Default)]
pub struct Batch {
    pub calls: usize,
    /// The size of the response and its results.
    pub tokens: usize,
    pub has_write: bool,
    pub has_new_context: bool,
    /// What excerpts of their results would free.
    pub spare_tokens: usize,
}

impl Situation<'_> {
    pub fn used(&self) -> usize {
        self.budget.used(&self.limits)
    }

    /// What excerpts would free, in the provider's tokens.
    pub fn counted(&self, spare_tokens: usize) -> usize {
        self.budget.usage.to_counted(spare_tokens, &self.limits)
    }
}
