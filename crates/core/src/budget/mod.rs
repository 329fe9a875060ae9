//! When to remind, fence and roll over. It has no clock and does no I/O.
//!
//! [`Budget::apply`] takes the facts of the branch in order, so the state is the same after a reopen.
//! [`Budget::decide`] changes nothing: a step takes effect when the entry that it led to comes back as a fact.
//! Asking twice is therefore harmless, and a step that another extension drops is asked for again.

mod cost;
mod decide;
mod exchange;
mod fence;
mod lesson;
mod limits;
mod loop_guard;
mod refusal;
#[cfg(test)]
mod tests;
mod usage;

pub use cost::{ListedPrices, Prices};
pub use decide::{Halt, Moment, Step};
pub use exchange::{Exchange, LastResponse, Work};
pub use fence::{Blocked, FENCED_TURNS, Fence};
pub use lesson::{CutWatch, WindowLesson};
pub use limits::{Capacity, Limits};
pub use loop_guard::LoopGuard;
pub use refusal::Refusal;
use usage::Usage;

use crate::ids::Tool;
use crate::pi::ReportedTokens;
use crate::stored::{Cause, CheckpointRequest, CrossWindowState};

/// The most that a checkpoint request takes.
pub const CHECKPOINT_REQUEST_TOKENS: usize = 380;
/// A hard trigger that has fired is armed again once usage is below this share of it.
const REARM_PERCENT: usize = 90;

/// Something that an entry of the branch tells the budget.
#[derive(Clone, Copy, Debug)]
pub enum Fact {
    WindowOpened {
        inherited: CrossWindowState,
        tokens: usize,
    },
    OpeningRefitted {
        tokens: usize,
    },
    /// The window's messages grew, or shrank, by this many tokens.
    Grew(isize),
    /// So many of the tokens that it grew by are thinking or images.
    Uncertain(usize),
    UserSpoke {
        tokens: usize,
    },
    Responded {
        has_calls: bool,
        was_cut: bool,
        reported_tokens: Option<ReportedTokens>,
    },
    /// A response failed or was aborted.
    ResponseBroke,
    /// `tool` is `None` for a tool that is not ours. `is_new`: the windows just before had no such call and result.
    CallFinished {
        tool: Option<Tool>,
        ok: bool,
        is_new: bool,
    },
    /// `is_save` is false for a write by the person, another agent or the import, and for one with no text.
    NoteWritten {
        changed: bool,
        is_save: bool,
    },
    Reminded,
    RemindedOfCost,
    CheckpointRequested(CheckpointRequest),
    CheckpointCancelled,
    FenceLifted,
}

/// The state of the current window.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Budget {
    pub usage: Usage,
    pub fence: Option<Fence>,
    pub inherited: CrossWindowState,
    pub loop_guard: LoopGuard,
    /// A note write failed in the last batch.
    pub write_failed: bool,
    /// How many responses in a row have failed.
    pub broken_responses: u32,
    new_context_accepted: bool,
    reminded: bool,
    /// Our estimate of the window's messages at the last cost reminder.
    cost_reminded_at: Option<usize>,
    /// The size of the user's messages in this window.
    user_tokens: usize,
    /// A provider has accepted a request in this window.
    pub has_response: bool,
    /// How many user messages no provider has accepted yet, their size, and that of the last.
    unsent_messages: u32,
    pub unsent_tokens: usize,
    pub last_unsent_tokens: usize,
}

impl Budget {
    pub fn apply(&mut self, fact: Fact) {
        match fact {
            Fact::WindowOpened { inherited, tokens } => {
                *self = Self { inherited, usage: Usage::opened_with(tokens, &inherited), ..Self::default() };
            }
            Fact::Uncertain(tokens) => self.usage.uncertain += tokens,
            Fact::OpeningRefitted { tokens } => self.usage.replace_opening(tokens),
            Fact::Grew(tokens) => self.usage.grow(tokens),
            Fact::UserSpoke { tokens } => self.user_spoke(tokens),
            Fact::Responded { has_calls, was_cut, reported_tokens } => {
                self.responded(has_calls, was_cut, reported_tokens)
            }
            Fact::ResponseBroke => self.broken_responses += 1,
            Fact::CallFinished { tool, ok, is_new } => self.call_finished(tool, ok, is_new),
            Fact::RemindedOfCost => self.cost_reminded_at = Some(self.usage.estimate),
            Fact::NoteWritten { changed, is_save } => self.note_written(changed, is_save),
            Fact::Reminded => self.reminded = true,
            Fact::CheckpointRequested(request) => self.checkpoint_requested(request),
            Fact::CheckpointCancelled => {
                if self.manual_fence().is_some() {
                    self.fence = None;
                }
            }
            Fact::FenceLifted => {
                self.fence = None;
                self.reminded = false;
            }
        }
    }

    fn user_spoke(&mut self, tokens: usize) {
        self.broken_responses = 0;
        self.user_tokens += tokens;
        self.loop_guard.user_spoke();
        self.inherited.overflows = 0;
        self.unsent_messages += 1;
        self.unsent_tokens += tokens;
        self.last_unsent_tokens = tokens;
        // A checkpoint that was saved for a `/compact` that then failed does not cover this message.
        if self.manual_fence().is_some_and(|fence| fence.saved) {
            self.fence = None;
        }
        if let Some(fence) = &mut self.fence {
            fence.request.then_wait = false;
        }
    }

    fn responded(&mut self, has_calls: bool, was_cut: bool, reported_tokens: Option<ReportedTokens>) {
        if !has_calls || self.write_failed {
            self.new_context_accepted = false;
        }
        // The count of a request that left out the prompt says nothing of the window.
        let reported_tokens = if self.prompt_waits() { None } else { reported_tokens };
        self.has_response = true;
        self.broken_responses = 0;
        self.write_failed = false;
        self.unsent_messages = 0;
        self.unsent_tokens = 0;
        self.last_unsent_tokens = 0;
        if let Some(fence) = &mut self.fence {
            fence.turns = fence.turns.saturating_add(1);
            fence.cut_responses = fence.cut_responses.saturating_add(u8::from(was_cut));
        }
        if let Some(reported) = reported_tokens
            && self.usage.count(reported)
        {
            rearm_hard_trigger(&mut self.inherited, reported.total);
        }
    }

    fn call_finished(&mut self, tool: Option<Tool>, ok: bool, is_new: bool) {
        // Behind the fence, an error is most likely a call that was blocked and did nothing.
        let has_run = ok || self.fence.is_none();
        if has_run && is_new {
            self.loop_guard.work_was_done();
        }
        if ok {
            self.inherited.overflows = 0;
        }
        match tool {
            Some(tool) if tool.is_write() && !ok => self.write_failed = true,
            Some(Tool::NewContext) if ok => self.new_context_accepted = true,
            Some(Tool::NewContext) if self.is_looping() => self.loop_guard.new_context_refused(),
            None if has_run => self.inherited.has_unsaved_work = true,
            _ => {}
        }
    }

    fn note_written(&mut self, changed: bool, is_save: bool) {
        if changed && self.fence.is_none() {
            self.loop_guard.note_changed();
        }
        if is_save {
            self.inherited.has_unsaved_work = false;
            if let Some(fence) = &mut self.fence {
                fence.saved = true;
            }
        }
    }

    fn checkpoint_requested(&mut self, request: CheckpointRequest) {
        if request.hard_trigger.is_some() {
            self.inherited.disarmed_hard_trigger = request.hard_trigger;
        }
        if request.manual {
            // What the person asks for is no loop of the model's.
            self.loop_guard.work_was_done();
        }
        // A request that is repeated with a new prompt is still the person's, if it was.
        let manual = request.manual || self.manual_fence().is_some();
        self.fence = Some(Fence::new(CheckpointRequest { manual, ..request }));
    }

    /// The fence, if the person put it up.
    pub fn manual_fence(&self) -> Option<Fence> {
        self.fence.filter(|fence| fence.request.manual)
    }

    /// Whether the person has asked for a checkpoint that the model has not saved yet.
    pub fn awaits_manual_save(&self) -> bool {
        self.manual_fence().is_some_and(|fence| !fence.saved)
    }

    /// Whether the person asked for the rollover while no work was in progress.
    /// A `/rollover` may also have been queued behind a response that turned out to be the final answer.
    pub fn waits_for_user(&self, exchange: &Exchange) -> bool {
        self.manual_fence().is_some_and(|fence| fence.request.then_wait || exchange.work == Work::Done)
    }

    pub fn has_checkpoint(&self) -> bool {
        self.fence.is_some_and(|fence| fence.saved)
    }

    /// Whether the model has called `new_context`, and nothing stands against it.
    pub fn model_asked(&self) -> bool {
        self.new_context_accepted && !self.write_failed
    }

    /// The rollover that the branch has asked for and not had.
    pub fn due_rollover(&self) -> Option<Cause> {
        let asked = self.model_asked();
        match self.fence {
            Some(fence) if fence.request.manual && (fence.saved || asked) => Some(Cause::Manual),
            Some(fence) if fence.saved => Some(Cause::Checkpoint),
            _ if asked => Some(Cause::Asked),
            Some(fence) if fence.has_run_out() => Some(Cause::NoCheckpoint),
            _ => None,
        }
    }

    /// Whether `new_context` was accepted, and a write later in its batch failed.
    pub fn rollover_vetoed(&self) -> bool {
        self.new_context_accepted && self.write_failed
    }

    pub fn is_looping(&self) -> bool {
        self.loop_guard.is_looping(&self.inherited)
    }

    /// Whether the window filled up with no new work, which may only mean that the model needs more in view at once.
    pub fn needs_more_room(&self, cause: Cause) -> bool {
        let was_full = self.reminded || !matches!(cause, Cause::Asked | Cause::Manual);
        was_full && self.has_response && !self.loop_guard.has_work
    }

    /// The limits as they hold in this window: without a hard trigger that has fired and is not armed again, and with
    /// the latest fence that Pi allows if the window before needed more room.
    pub fn armed_limits(&self, limits: &Limits) -> Limits {
        let mut armed = if self.inherited.needs_room { limits.with_latest_fence() } else { *limits };
        if limits.hard_trigger == self.inherited.disarmed_hard_trigger {
            armed.hard_trigger = None;
        }
        armed
    }

    /// Whether the next request asks for a checkpoint, and leaves out the messages that wait for the next window.
    pub fn prompt_waits(&self) -> bool {
        self.fence.is_some_and(|fence| fence.request.prompt_waits && fence.turns == 0)
    }

    /// The size of the next request.
    pub fn used(&self, limits: &Limits) -> usize {
        if self.prompt_waits() { self.used_without_prompt(limits) } else { self.usage.used(limits) }
    }

    pub fn used_without_prompt(&self, limits: &Limits) -> usize {
        self.usage.used(limits).saturating_sub(self.usage.to_counted(self.unsent_tokens, limits))
    }

    /// What the next window inherits, if it opens with `tokens_after` in use.
    pub fn state_for_next_window(&self, cause: Cause, tokens_after: usize, limits: &Limits) -> CrossWindowState {
        let mut state = self.inherited;
        self.usage.close_window(limits, &mut state);
        self.loop_guard.close_window(&mut state);
        state.needs_room = self.needs_more_room(cause);
        state.overflows = if cause == Cause::Overflow { state.overflows.saturating_add(1) } else { 0 };
        rearm_hard_trigger(&mut state, tokens_after);
        state
    }
}

fn rearm_hard_trigger(state: &mut CrossWindowState, used: usize) {
    if state.disarmed_hard_trigger.is_some_and(|hard| used * 100 < hard * REARM_PERCENT) {
        state.disarmed_hard_trigger = None;
    }
}
