//! The one machine that owns a run, `/compact`, and a rollover on its way to Pi.
//!
//! It is pure: a phase, an event and the facts of the session go in, and actions come out. Its state only describes
//! work under way in this process. All that must last is on the branch, so an action that is lost is decided again.
//! Every phase has an exit when the run settles, when Pi fails and when we panic.

mod action;
mod control;
mod event;
mod gate;
mod manual;
mod phase;
mod rollover;
mod situation;
#[cfg(test)]
mod tests;
mod turn;

pub use action::{Action, Signal};
pub use control::Control;
pub use event::{CompactionReason, Event, NeighboursAnswer, TurnReport};
use phase::Phase;
pub use situation::{Batch, Situation};

use crate::alerts::UserAlert;
use crate::ids::WindowId;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Machine {
    phase: Phase,
    calls: CallsOfTurn,
    /// The window in which a rollover failed. Its fence blocks nothing, so that the run goes on.
    failed_in: Option<WindowId>,
}

/// What has become of the current turn's calls.
#[derive(Clone, Debug, Default, PartialEq)]
struct CallsOfTurn {
    /// How many were told to end the run.
    terminating: usize,
    /// How many well-formed note writes we have neither run nor blocked. When the turn ends, someone else blocked them.
    unrun_writes: usize,
}

/// The handling of one event. Its methods are in the files beside this one.
struct Transition<'a> {
    machine: &'a mut Machine,
    facts: &'a Situation<'a>,
    actions: Vec<Action>,
}

impl Machine {
    pub fn handle(&mut self, event: Event, facts: &Situation) -> Vec<Action> {
        // A rollover may be what brings in another extension's summary, and must still see the run on.
        let is_on = facts.is_on || self.rolling_over_from().is_some();
        let mut transition = Transition { machine: self, facts, actions: Vec::new() };
        if is_on {
            transition.handle(event);
        } else {
            transition.stand_aside(event);
        }
        transition.actions
    }

    /// Whether `event` would do or change anything.
    pub fn would_act(&self, event: Event, facts: &Situation) -> bool {
        let mut copy = self.clone();
        !copy.handle(event, facts).is_empty() || copy != *self
    }

    /// Notes that Pi is about to ask the extensions whether a well-formed note write may run.
    pub fn expect_write(&mut self) {
        self.calls.unrun_writes += 1;
    }

    /// The window that is being rolled over, if one is.
    pub fn rolling_over_from(&self) -> Option<WindowId> {
        match &self.phase {
            Phase::RollingOver(rollover) => Some(rollover.from),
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
            Event::ToolFinished { tool, ok } => self.tool_finished(tool, ok),
            Event::TurnEnded { turn } => self.turn_ended(&turn),
            Event::RunSettled { aborted } => self.run_settled(aborted),

            Event::RolloverCommand { instructions, working, now } => self.rollover_command(instructions, working, now),
            Event::CompactCalled { working, instructions } => self.compact_called(working, instructions),
            Event::CheckpointRunEnded { aborted, error } => self.checkpoint_run_ended(aborted, error),
            Event::CompactReturned => self.compact_returned(),

            Event::AutoCompactionWanted { reason } => self.auto_compaction_wanted(reason),
            Event::CompactionHook { reason, instructions, neighbours } => {
                self.compaction_hook(reason, instructions, neighbours);
            }
            Event::CompactionEnded { cancelled } => self.compaction_ended(cancelled),
            Event::RolloverStored => self.finish_if_stored(),
            Event::OpeningFailed { why } => self.opening_failed(why),

            Event::Fault => self.fault(),
        }
    }

    fn stand_aside(&mut self, event: Event) {
        *self.machine = Machine::default();
        match event {
            Event::AutoCompactionWanted { .. } | Event::CompactionHook { .. } => self.signal(Signal::LeaveToPi),
            Event::RolloverCommand { .. } => self.tell(UserAlert::EngineIsOff),
            _ => {}
        }
    }

    /// Gives up whatever was under way, since its actions may not have been carried out. Nothing is blocked from here on.
    fn fault(&mut self) {
        if self.facts.budget.fence.is_some() {
            self.machine.failed_in = Some(self.facts.window);
        }
        if self.machine.phase != Phase::Idle {
            self.enter(Phase::Running);
        }
    }

    fn act(&mut self, action: Action) {
        self.actions.push(action);
    }

    /// The window that the rollover under way has left, once its entry is on the branch.
    fn stored_rollover(&self) -> Option<WindowId> {
        self.machine.rolling_over_from().filter(|&from| self.facts.window > from)
    }

    fn signal(&mut self, signal: Signal) {
        self.act(Action::Signal(signal));
    }

    fn tell(&mut self, alert: UserAlert) {
        self.act(Action::Tell(alert));
    }

    fn enter(&mut self, phase: Phase) {
        self.machine.phase = phase;
    }
}
