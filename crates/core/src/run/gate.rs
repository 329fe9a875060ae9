//! The gate before each tool call, and the results that tell Pi to end the run. `budget/fence.rs` says what is blocked.

use super::phase::Phase;
use super::{Action, Signal, Transition};
use crate::budget::Blocked;
use crate::ids::{NotePath, Tool};

impl Transition<'_> {
    pub(super) fn tool_called(&mut self, name: &str, path: Option<&str>, nested: bool) {
        let Some((blocked, is_last_turn)) = self.gate(name, path) else { return };
        self.account_for(Tool::named(name));
        self.act(Action::BlockCall(blocked));
        if is_last_turn && self.rollover_ends_run() && !nested {
            self.terminate();
        }
    }

    /// Why a call is blocked, if it is, and whether the window rolls over after its batch.
    fn gate(&self, name: &str, path: Option<&str>) -> Option<(Blocked, bool)> {
        match &self.machine.phase {
            // `/compact` cannot finish while its run goes on, whatever the tool set, and even for a queued message.
            Phase::Checkpointing(run) if run.outcome.is_some() => return Some((Blocked::CheckpointIsOver, true)),
            Phase::Checkpointing(_) => {}
            _ if self.machine.failed_in == Some(self.facts.window) => return None,
            _ => {}
        }
        let fence = self.facts.budget.fence?;
        // A bad path is admitted, so that the write itself says what is wrong with it.
        let note = path.and_then(|path| NotePath::parse(path, self.facts.agent).ok());
        let is_own_note = note.is_none_or(|note| note.agent == *self.facts.agent);
        let blocked =
            fence.blocks(Tool::named(name).is_some_and(Tool::is_write) && is_own_note, self.facts.has_full_set)?;
        Some((blocked, fence.saved || fence.has_run_out() || self.facts.batch.has_write))
    }

    pub(super) fn tool_finished(&mut self, tool: Tool, ok: bool) {
        self.account_for(Some(tool));
        let budget = &self.facts.budget;
        let ends_run = if ok {
            (budget.due_rollover().is_some() || self.facts.batch.has_new_context) && self.rollover_ends_run()
        } else {
            tool == Tool::NewContext && budget.is_looping() && budget.loop_guard.refusals_left() <= 1
        };
        if ends_run {
            self.terminate();
        }
    }

    /// Notes that we have run or blocked a call of this tool ourselves.
    fn account_for(&mut self, tool: Option<Tool>) {
        if tool.is_some_and(Tool::is_write) {
            self.machine.calls.unrun_writes = self.machine.calls.unrun_writes.saturating_sub(1);
        }
    }

    /// Whether someone other than the running loop takes over after this window's rollover.
    fn rollover_ends_run(&self) -> bool {
        matches!(self.machine.phase, Phase::Checkpointing(_)) || self.facts.is_claimed || self.facts.waits_for_user()
    }

    fn terminate(&mut self) {
        self.machine.calls.terminating += 1;
        self.signal(Signal::Terminate);
    }
}
