//! The machine's phases, and what each remembers.

use super::action::Action;
use crate::ids::WindowId;
use crate::opening::{Next, RolloverPlan};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Phase {
    #[default]
    Idle,
    Running,
    /// A run is under way, and the request of a `/rollover` is queued behind its current response.
    CheckpointQueued,
    /// A run is under way, and `/rollover --now` waits for the end of its turn.
    RolloverQueued {
        instructions: Option<String>,
    },
    /// A `/compact` has been called, and has no checkpoint run under way.
    CompactOpen {
        interrupted_work: bool,
        /// The instructions of a `/rollover --now` that was still waiting when `/compact` was called.
        earlier_instructions: Option<String>,
    },
    Checkpointing(CheckpointRun),
    RollingOver(RolloverInFlight),
}

impl Phase {
    /// Whether a run is under way that neither `/compact` nor a rollover has taken over.
    pub fn is_ordinary_run(&self) -> bool {
        matches!(self, Self::Running | Self::CheckpointQueued | Self::RolloverQueued { .. })
    }

    /// Whether a `/compact` has been called, and has not returned.
    pub fn is_in_compact(&self) -> bool {
        match self {
            Self::CompactOpen { .. } => true,
            Self::Checkpointing(run) => run.origin == Origin::Compact,
            Self::RollingOver(rollover) => rollover.origin == Origin::Compact,
            _ => false,
        }
    }
}

/// Where a rollover began, and so where the machine goes back to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Idle,
    Run,
    /// Inside a `/compact`.
    Compact,
}

/// A run of its own that answers the checkpoint request of `/compact` or `/rollover`.
#[derive(Clone, Debug, PartialEq)]
pub struct CheckpointRun {
    /// [`Origin::Compact`] or [`Origin::Idle`].
    pub origin: Origin,
    /// What follows the rollover.
    pub next: Next,
    pub user_messages_before: usize,
    pub turns: u8,
    /// How the window ends, once that is settled.
    pub outcome: Option<RolloverPlan>,
    /// The error of the last request, if that failed.
    pub error: Option<String>,
    pub aborted_by: Option<AbortedBy>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AbortedBy {
    Person,
    Ourselves,
}

/// A rollover on its way to Pi.
#[derive(Clone, Debug, PartialEq)]
pub struct RolloverInFlight {
    pub from: WindowId,
    pub origin: Origin,
    pub plan: RolloverPlan,
    /// It began under a claim, so a companion resumes the work.
    pub under_claim: bool,
    /// A compaction of Pi's is open for it, and we will hear when that is over.
    pub awaits_pi: bool,
    /// That compaction is being cancelled, but not by the person, so the rollover is stored without it.
    pub outlives_cancel: bool,
    pub afterwards: Afterwards,
}

/// What steers the run once the rollover has been handed to Pi, or could not be.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Afterwards {
    pub if_stored: Option<Action>,
    pub if_failed: Option<Action>,
}
