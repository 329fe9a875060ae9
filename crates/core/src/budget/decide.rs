//! The budget's one question: at this moment, remind, fence, roll over, stop, or do nothing?

use super::{Budget, CHECKPOINT_REQUEST_TOKENS, Exchange, Fence, LastResponse, Limits, Work, cost};
use crate::stored::{Cause, CheckpointRequest};

/// An opening that a provider refused is tried once more, smaller, only if it is larger than this.
const WORTH_SHRINKING_TOKENS: usize = 1500;
/// The share of a window's usable size up to which a prompt is sure to come whole into an opening.
const WAITING_PROMPT_PERCENT: usize = 60;

#[derive(Clone, Copy, Debug)]
pub enum Moment {
    /// A run is about to start. Its prompt has been applied.
    Prompt,
    TurnEnd {
        /// A message follows even a final answer.
        queued: bool,
        /// What excerpts of the batch's results would free.
        spare: usize,
    },
    /// The provider refused the request as too large, or cut the output for lack of room.
    Overflow,
    /// No save can be had: another extension blocks it, or the output limit has cut it for the last time.
    CheckpointFailed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Nothing,
    Remind,
    /// Say that there is room left, but that a fresh window would be cheaper.
    RemindOfCost,
    Checkpoint(CheckpointRequest),
    /// Take the fence down: it has moved out of reach, as after a switch to a larger model.
    LiftFence,
    Rollover(Cause),
    Stop(Halt),
}

/// Why a run cannot go on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Halt {
    Loop,
    /// The system prompt alone fills the window.
    Cramped,
    PromptTooLarge,
    /// A fresh window is refused too.
    NeverFits,
}

impl Budget {
    pub fn decide(&self, moment: Moment, exchange: &Exchange, limits: &Limits) -> Step {
        let step = match moment {
            Moment::Prompt => self.before_prompt(limits),
            Moment::TurnEnd { queued, spare } => self.at_turn_end(exchange, limits, queued, spare),
            Moment::Overflow => self.at_overflow(limits),
            Moment::CheckpointFailed => Step::Rollover(Cause::NoCheckpoint),
        };
        let is_forced = matches!(step, Step::Rollover(cause) if !matches!(cause, Cause::Asked | Cause::Manual));
        if is_forced && self.is_looping() { Step::Stop(Halt::Loop) } else { step }
    }

    /// A prompt that meets a full window waits for the checkpoint. One that is too large for an opening to hold cannot,
    /// so the window rolls over first, and the prompt follows the opening.
    fn before_prompt(&self, limits: &Limits) -> Step {
        let usable = limits.usable(self.usage.scale_percent(limits));
        let can_wait = self.has_response && self.unsent_tokens * 100 <= usable * WAITING_PROMPT_PERCENT;
        let request = match (self.before_request(limits, if can_wait { self.unsent_tokens } else { 0 }), self.fence) {
            (Step::Checkpoint(request), _) => CheckpointRequest { prompt_waits: true, ..request },
            // A request that the model already has is repeated, so that it does not lie buried under the prompt.
            (Step::Nothing, Some(Fence { request, .. })) => {
                let has_room = self.usage.used(limits) + CHECKPOINT_REQUEST_TOKENS <= limits.largest_request;
                let prompt_waits = request.prompt_waits || !has_room;
                CheckpointRequest { manual: false, then_wait: false, prompt_waits, ..request }
            }
            (step, _) => return step,
        };
        if request.prompt_waits && !can_wait { Step::Rollover(Cause::NoRoom) } else { Step::Checkpoint(request) }
    }

    fn at_turn_end(&self, exchange: &Exchange, limits: &Limits, queued: bool, spare: usize) -> Step {
        match exchange.last_response {
            LastResponse::Broken => Step::Nothing,
            LastResponse::Calls | LastResponse::None if self.is_looping() && self.loop_guard.refusals_left() == 0 => {
                Step::Stop(Halt::Loop)
            }
            LastResponse::Calls | LastResponse::None => self.before_request(limits, spare),
            _ if self.may_have_given_status(exchange) => Step::Rollover(Cause::NoCheckpoint),
            _ if queued => match self.before_prompt(limits) {
                Step::Remind | Step::RemindOfCost => Step::Nothing,
                step => step,
            },
            _ => Step::Nothing,
        }
    }

    /// Whether the model has replied in text, instead of saving, while it had work to do.
    pub fn may_have_given_status(&self, exchange: &Exchange) -> bool {
        let has_work =
            |fence: Fence| fence.request.prompt_waits || (exchange.work != Work::Done && !fence.request.then_wait);
        exchange.last_response == LastResponse::Status
            && self.fence.is_some_and(|fence| !fence.saved && has_work(fence))
    }

    fn before_request(&self, all_limits: &Limits, spare: usize) -> Step {
        let limits = self.armed_limits(all_limits);
        let used = self.usage.used(&limits);
        // A window that holds only its opening and one prompt has nothing to save or to free.
        let holds_work = self.has_response || self.unsent_messages > 1;
        let least_request = used.saturating_sub(self.usage.to_counted(spare, &limits)) + CHECKPOINT_REQUEST_TOKENS;

        if let Some(cause) = self.due_rollover() {
            return Step::Rollover(cause);
        }
        if holds_work && limits.has_natural_fence() && least_request > limits.largest_request {
            return Step::Rollover(Cause::NoRoom);
        }
        if let Some(fence) = self.fence {
            let has_moved = !fence.request.manual && all_limits.fence_line() > fence.request.fence_line;
            return if has_moved && used < limits.reminder() { Step::LiftFence } else { Step::Nothing };
        }
        if !self.has_response || limits.is_cramped() {
            return Step::Nothing;
        }
        if limits.fence().is_some_and(|fence| used >= fence) {
            return Step::Checkpoint(CheckpointRequest {
                fence_line: all_limits.fence_line(),
                hard_trigger: limits.hard_trigger.filter(|&hard| used >= hard),
                ..CheckpointRequest::default()
            });
        }
        if self.inherited.needs_room {
            return Step::Nothing;
        }
        if used >= limits.reminder() {
            return if self.reminded { Step::Nothing } else { Step::Remind };
        }
        let is_due = self.cost_reminded_at.zip(limits.prices).is_none_or(|(then, prices)| {
            let growth = self.usage.to_counted(self.usage.estimate.saturating_sub(then), &limits);
            prices.is_time_to_repeat(used.saturating_sub(growth), used)
        });
        let has_room = used + cost::GAP_TO_REMINDER_TOKENS <= limits.reminder();
        if is_due && has_room && self.cost_reminder_point(&limits).is_some_and(|point| used >= point) {
            Step::RemindOfCost
        } else {
            Step::Nothing
        }
    }

    /// The usage from which a fresh window is clearly cheaper, if that comes well before the ordinary reminder.
    pub fn cost_reminder_point(&self, limits: &Limits) -> Option<usize> {
        let next_opening = self.usage.to_counted(limits.fixed + self.usage.opening + self.user_tokens, limits);
        Some(limits.prices?.reminder_point(next_opening))
            .filter(|&point| point + cost::GAP_TO_REMINDER_TOKENS <= limits.reminder())
    }

    fn at_overflow(&self, limits: &Limits) -> Step {
        let attempts = if self.usage.opening > WORTH_SHRINKING_TOKENS { 2 } else { 1 };
        if limits.is_cramped() {
            Step::Stop(Halt::Cramped)
        } else if limits.fixed + self.last_unsent_tokens > limits.window {
            Step::Stop(Halt::PromptTooLarge)
        } else if self.inherited.overflows >= attempts {
            Step::Stop(Halt::NeverFits)
        } else {
            Step::Rollover(Cause::Overflow)
        }
    }
}
