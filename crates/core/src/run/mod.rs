//! The one machine that owns a run, `/compact`, and a rollover on its way to Pi.
//!
//! It is pure: a phase, an event and the facts of the session go in, and actions come out. Its state only describes
//! work under way in this process. All that must last is on the branch, so an action that is lost is decided again.
//! Every phase has an exit when the run settles, when Pi fails and when we panic.

mod action;
mod event;
mod gate;
mod manual;
mod rollover;
#[cfg(test)]
mod tests;
mod turn;

pub use action::{Action, Control, ManualRequest, Notice};
pub use event::{Batch, CompactionReason, Event, Situation, TurnReport};
use manual::CheckpointRun;
pub use manual::MAX_INSTRUCTION_CHARS;
use rollover::Handover;

use crate::ids::WindowId;
use crate::opening::RolloverPlan;

#[derive(Clone, Debug, Default, PartialEq)]
enum Phase {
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
    },
    /// A run of its own answers the request of `/compact` or `/rollover`.
    Checkpointing(CheckpointRun),
    /// A second `/compact` waits for the first to be cancelled.
    CompactRestarting {
        interrupted_work: bool,
    },
    RollingOver(Handover),
}

impl Phase {
    /// Whether a run is under way that neither `/compact` nor a rollover has taken over.
    fn is_ordinary_run(&self) -> bool {
        matches!(self, Self::Running | Self::CheckpointQueued | Self::RolloverQueued { .. })
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Machine {
    phase: Phase,
    /// How many calls of this turn were told to end the run.
    terminating_calls: usize,
    /// The window in which a rollover failed. Its fence blocks nothing, so that the run goes on.
    failed_in: Option<WindowId>,
}

/// The handling of one event. Its methods are in the files beside this one.
struct Transition<'a> {
    machine: &'a mut Machine,
    now: &'a Situation<'a>,
    actions: Vec<Action>,
}

impl Machine {
    pub fn handle(&mut self, event: Event, now: &Situation) -> Vec<Action> {
        let mut transition = Transition { machine: self, now, actions: Vec::new() };
        if now.is_on {
            transition.handle(event);
        } else {
            transition.stand_aside(event);
        }
        transition.actions
    }

    /// Whether `event` would do or change anything.
    pub fn would_act(&self, event: Event, now: &Situation) -> bool {
        let mut copy = self.clone();
        !copy.handle(event, now).is_empty() || copy != *self
    }

    /// The window that is being rolled over, if one is.
    pub fn rolling_over_from(&self) -> Option<WindowId> {
        match &self.phase {
            Phase::RollingOver(handover) => Some(handover.from),
            _ => None,
        }
    }
}

impl Transition<'_> {
    fn handle(&mut self, event: Event) {
        match event {
            Event::RunStarting => self.run_starting(),
            Event::TurnStarted { aborted } => self.turn_started(aborted),
            Event::ToolCalled { name, path, nested } => self.tool_called(&name, path.as_deref(), nested),
            Event::ToolFinished { is_new_context, ok } => self.tool_finished(is_new_context, ok),
            Event::TurnEnded { turn } => self.turn_ended(&turn),
            Event::RunSettled { aborted } => self.run_settled(aborted),

            Event::RolloverCommand { instructions, working, now } => self.rollover_command(instructions, working, now),
            Event::CompactCalled { working } => self.compact_called(working),
            Event::CompactionHook { reason: CompactionReason::Manual, instructions } if !self.has_asked_pi() => {
                self.compact_hook(instructions);
            }
            Event::CheckpointRunEnded { aborted, error } => self.checkpoint_run_ended(aborted, error),
            Event::CompactReturned { error } => self.compact_returned(error),

            Event::AutoCompactionWanted { reason } => self.auto_compaction_wanted(reason),
            Event::CompactionHook { reason, .. } => self.compaction_hook(reason),
            Event::NeighbourCancelled => self.neighbour_cancelled(),
            Event::CompactionEnded { aborted } => self.compaction_ended(aborted),
            Event::RolloverStored => self.confirm_unless_run_is_ending(),
            Event::OpeningFailed { why } => self.opening_failed(why),

            Event::Fault => self.fault(),
        }
    }

    fn stand_aside(&mut self, event: Event) {
        *self.machine = Machine::default();
        match event {
            Event::AutoCompactionWanted { .. } | Event::CompactionHook { .. } => self.act(Action::LeaveToPi),
            Event::RolloverCommand { .. } => self.act(Action::Tell(Notice::EngineIsOff)),
            _ => {}
        }
    }

    /// Gives up whatever was under way, since its actions may not have been carried out. Nothing is blocked from here on.
    fn fault(&mut self) {
        if self.now.budget.fence.is_some() {
            self.machine.failed_in = Some(self.now.window);
        }
        if self.machine.phase != Phase::Idle {
            self.enter(Phase::Running);
        }
    }

    fn act(&mut self, action: Action) {
        self.actions.push(action);
    }

    fn enter(&mut self, phase: Phase) {
        self.machine.phase = phase;
    }
}
