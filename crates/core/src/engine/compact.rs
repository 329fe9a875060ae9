//! Pi's own compaction, which never writes a summary while the engine is on; and `/compact` and `/rollover`,
//! which mean: save, then roll over.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::boundary::{Boundary, Run, Settled};
use super::excerpt::Edit;
use super::rollover::Compaction;
use super::{Control, Engine, Level};
use crate::budget::{Cause, FENCED_TURNS, Moment, REQUEST_TOKENS, Request, Step, Turn};
use crate::opening::Next;
use crate::session::{Host, Instructed, Role, State, stored};
use crate::{prompts, text};

const MAX_INSTRUCTION_CHARS: usize = 4000;

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct CompactRequest {
    trigger: Trigger,
    instructions: Option<String>,
    /// A run is under way, or `/compact` has just aborted one.
    working: bool,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
enum Trigger {
    Threshold,
    Overflow,
    /// `/compact`. Pi's compaction stays open while the checkpoint turn runs.
    Manual,
    /// `/rollover`, which needs no compaction of Pi's.
    Command,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "plan", rename_all = "lowercase")]
pub enum CompactPlan {
    /// The engine is off.
    Pi,
    Cancel,
    Now {
        rollover: Compaction,
    },
    /// Store the edits, and run a turn with the message.
    Turn {
        edits: Vec<Edit>,
        message: Control,
    },
}

pub struct Compacting {
    next: Next,
    /// How many user messages there were before it, and how many responses it has had.
    said: usize,
    turns: u8,
    /// Why the turn is over, once it is.
    pub outcome: Option<Cause>,
}

impl Engine {
    fn roll_now(&mut self, host: &dyn Host, cause: Cause, next: Next, instructions: Option<&str>) -> CompactPlan {
        self.roll(host, cause, next, instructions).map_or(CompactPlan::Cancel, |rollover| CompactPlan::Now { rollover })
    }

    pub(super) fn compact(&mut self, host: &dyn Host, request: CompactRequest) -> Result<CompactPlan> {
        if !self.is_on() {
            return Ok(CompactPlan::Pi);
        }
        if self.compacting.is_some()
            || self
                .rolling
                .as_ref()
                .is_some_and(|rolling| rolling.from < self.session.branch.window() && rolling.claimed)
        {
            return Ok(CompactPlan::Cancel);
        }
        self.confirm(None);
        self.upkeep(host);
        let budget = self.session.budget;
        let moment = match request.trigger {
            Trigger::Manual | Trigger::Command => return self.compact_by_hand(host, request),
            // Pi also calls it an overflow when a final answer only ended past the window.
            Trigger::Overflow if budget.turn != Turn::Answered || !self.is_answer_in_view() => Moment::Overflow,
            _ if request.working => Moment::TurnEnd { queued: false, spare: 0 },
            _ => Moment::Prompt,
        };
        let next = if request.working { Next::Continue } else { Next::Prompt };
        Ok(match budget.decide(moment, &self.limits) {
            Step::Rollover(cause) if cause != Cause::Manual || request.working => {
                self.roll_now(host, cause, next, None)
            }
            Step::Stop(halt) if request.working => {
                self.halt(halt);
                CompactPlan::Cancel
            }
            _ => CompactPlan::Cancel,
        })
    }

    /// Pi omits a response that it means to try again.
    fn is_answer_in_view(&self) -> bool {
        let last = self.session.window.items.values().rfind(|item| item.role == Role::Assistant);
        last.is_some_and(|item| item.state != State::Dropped)
    }

    fn compact_by_hand(&mut self, host: &dyn Host, request: CompactRequest) -> Result<CompactPlan> {
        let instructions = request.instructions.filter(|text| !text.trim().is_empty());
        if instructions.as_deref().is_some_and(|text| text::chars(text) > MAX_INSTRUCTION_CHARS) {
            self.tell(
                Level::Error,
                format!("Instructions have at most {MAX_INSTRUCTION_CHARS} characters. Send longer ones as a message."),
            );
            return Ok(CompactPlan::Cancel);
        }
        let (budget, hooked) = (self.session.budget, request.trigger == Trigger::Manual);
        // A running `/rollover` is delivered at the next boundary, which sees to the room itself.
        let steers = request.working && !hooked;
        // A checkpoint that is already being asked for serves, unless there is something new to tell the model.
        if steers && budget.fence.is_some_and(|fence| fence.request.manual || instructions.is_none()) {
            return Ok(CompactPlan::Cancel);
        }
        let resumes = request.working && (budget.turn != Turn::Answered || self.session.branch.has_open_request());
        let next = if resumes { Next::Continue } else { Next::Wait };
        if resumes && !steers {
            self.hand_over(host)?;
        }
        let checkpoint = Request { manual: true, wait: !resumes, ..Request::default() };
        let message = Control::new(
            stored::COMPACT,
            prompts::compact(&self.session, &self.kit, instructions.as_deref()),
            Instructed { request: checkpoint, instructions: instructions.clone() },
        );
        let needed = self.used() + text::tokens(&message.content);

        let mut edits = Vec::new();
        if !steers {
            let has_nothing = self.session.window.items.values().all(|item| item.role == Role::System);
            if has_nothing {
                self.tell(Level::Info, "There is nothing to roll over yet.");
                return Ok(CompactPlan::Cancel);
            }
            let saved = budget.fence.is_some_and(|fence| fence.saved);
            let excess = needed.saturating_sub(self.limits.room);
            let crowded = hooked && self.limits.enforced && needed > self.limits.pi_threshold;
            if saved
                || ((excess > 0 || crowded)
                    && !self.make_room(host, self.session.window.items.len(), excess, &mut edits)?)
            {
                return Ok(self.roll_now(host, Cause::Manual, next, instructions.as_deref()));
            }
        }
        let said = self.session.branch.said.len();
        self.compacting = hooked.then_some(Compacting { next, said, turns: 0, outcome: None });
        Ok(CompactPlan::Turn { edits, message })
    }

    /// Gets Pi's count under its threshold, since an automatic compaction inside `/compact` breaks Esc in the TUI.
    /// After any edit Pi counts characters instead of usage. Only the first `end` items stay in view, and at least
    /// `excess` tokens must go. Returns whether that worked.
    fn make_room(&self, host: &dyn Host, end: usize, excess: usize, edits: &mut Vec<Edit>) -> Result<bool> {
        let omitted: usize = self.session.window.items[end..].values().map(|item| item.tokens).sum();
        let estimate = self.session.budget.pi_estimate(&self.limits).saturating_sub(omitted * 7 / 8);
        let over = (estimate + 2 * REQUEST_TOKENS).saturating_sub(self.limits.pi_threshold) * 8 / 7;
        let results = self.results(..end);
        let missing = self.excerpt(host, &results, excess.max(if self.limits.enforced { over } else { 0 }), edits)?;
        if let (true, Some(newest)) = (edits.is_empty(), results.first()) {
            edits.push(self.rewrite(host, newest)?);
        }
        Ok(missing == 0 && !edits.is_empty())
    }

    /// The end of a turn inside `/compact`. The rollover is left to Pi's compaction, which is still open.
    pub(super) fn checkpoint_turn_end(&mut self, host: &dyn Host, step: Step, queued: bool) -> Result<Boundary> {
        let (budget, mut boundary) = (self.session.budget, Boundary::default());
        let outcome = match step {
            Step::Rollover(cause) => Some(cause),
            Step::Stop(_) => Some(Cause::NoRoom),
            _ => None,
        };
        let items = &self.session.window.items;
        if outcome == Some(Cause::Overflow) || (self.limits.enforced && self.used() > self.limits.pi_threshold) {
            // A turn that is over has no more use for its own messages.
            let last = items.values().rposition(|item| item.role == Role::Assistant).unwrap_or(items.len());
            let end = if outcome.is_some() || budget.turn != Turn::Working { last } else { items.len() };
            let turn = items[end..].values().filter(|item| item.role == Role::Assistant || item.call.is_some());
            boundary.edits.extend(turn.map(|item| self.omit(item)));
            // Pi sends the request again for as long as a message is queued, so the next one has to fit.
            let excess = if queued && outcome == Some(Cause::Overflow) { self.used() } else { 0 };
            self.make_room(host, end, excess, &mut boundary.edits)?;
        }
        if let Some(compacting) = &mut self.compacting {
            (compacting.outcome, compacting.turns) =
                (compacting.outcome.or(outcome), compacting.turns.saturating_add(1));
            // Neither a failing request nor a call to an unknown tool can be told to end the turn.
            // An abort is the last resort, because it cancels the compaction too.
            boundary.run = match budget.turn {
                _ if compacting.turns <= FENCED_TURNS + 1 => Run::Finish,
                Turn::Broken if queued => Run::Abort,
                _ => Run::End,
            };
        }
        Ok(boundary)
    }

    /// The checkpoint turn of a `/compact` has settled.
    pub(super) fn checkpointed(&mut self, host: &dyn Host, Settled { aborted }: Settled) -> Result<CompactPlan> {
        let Some(Compacting { next, said, outcome, .. }) = self.compacting.take().filter(|_| !aborted) else {
            return Ok(CompactPlan::Cancel);
        };
        let Some(cause) = self.session.budget.due().or(outcome) else {
            self.tell(
                Level::Warning,
                "The model saved no checkpoint, so the window stays. It will be asked again with your next message.",
            );
            return Ok(CompactPlan::Cancel);
        };
        // A message that was steered into the turn is work in progress.
        let steered = self.session.branch.said.len() > said && self.session.branch.has_open_request();
        Ok(self.roll_now(host, cause, if steered { Next::Continue } else { next }, None))
    }

    /// Pi has stored a rollover outside a turn, or says why not. Returns the message that resumes the work.
    pub(super) fn compacted(&mut self, _: &dyn Host, why_not: Option<String>) -> Result<Option<Control>> {
        let rolling = self.confirm(why_not);
        Ok(rolling.filter(|rolling| rolling.resumes && !rolling.claimed).map(|_| Control::notice(prompts::RESUME)))
    }
}
