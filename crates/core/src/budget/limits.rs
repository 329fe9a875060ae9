//! The settings for one model, in tokens used.

use super::Prices;
use crate::pi::{self, CompactionSettings};
use crate::settings::Settings;

/// The output that a checkpoint needs, and what its whole turn may add to the window. A small window gives each a share.
const CHECKPOINT_OUTPUT_TOKENS: usize = 2048;
const CHECKPOINT_TURN_TOKENS: usize = 4096;
const SMALL_WINDOW_DIVISOR: usize = 16;
/// A reminder that would fall this near the fence comes at `EARLY_REMINDER_PERCENT` of the way there instead.
const NEAR_FENCE_TOKENS: usize = 4000;
const EARLY_REMINDER_PERCENT: usize = 85;
/// A window must hold this much beyond the system prompt for a rollover to be of use.
const LEAST_USABLE_TOKENS: usize = 1000;
/// However low the hard trigger is, the opening is sized as if this much were usable.
const LEAST_OPENING_SPACE: usize = 4000;

/// What a model and its provider take.
#[derive(Clone, Copy, Debug, Default)]
pub struct Capacity {
    /// The window that the model declares to Pi, and the one that its provider has been seen to take.
    pub declared_window: usize,
    pub window: usize,
    pub max_output: Option<usize>,
    pub prices: Option<Prices>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub window: usize,
    pub declared_window: usize,
    /// How much of the newest work Pi's own compaction would keep.
    pub keep_recent: usize,
    /// `None` if no cost reminder is to be given.
    pub prices: Option<Prices>,
    max_output: Option<usize>,
    /// The system prompt and the tool declarations.
    pub fixed: usize,
    /// The largest request that leaves a response the room to write a checkpoint.
    pub largest_request: usize,
    /// Whether Pi's compaction is on, and with it the fence that lies under Pi's limits.
    pub pi_compacts: bool,
    pub hard_trigger: Option<usize>,
    /// The fence that lies under Pi's limits, whether or not it is enforced.
    pub(super) natural_fence: usize,
    checkpoint_turn: usize,
    /// The reminder comes when this much of the window is left.
    left_at_reminder: usize,
}

impl Limits {
    pub fn new(capacity: Capacity, fixed: usize, settings: &Settings, pi: &CompactionSettings) -> Self {
        let Capacity { window, declared_window, max_output, prices } = capacity;
        let small_share = window / SMALL_WINDOW_DIVISOR;
        let largest_request =
            window.saturating_sub(pi::OUTPUT_SAFETY_TOKENS + CHECKPOINT_OUTPUT_TOKENS.min(small_share));
        let checkpoint_turn = CHECKPOINT_TURN_TOKENS.min(small_share);
        let pi_compacts_at = window.saturating_sub(pi.reserve).max(pi.keep_recent);
        let reminder_share = (settings.reminder_remaining_percent * window as f64) as usize;
        let left_at_reminder = reminder_share
            .min(settings.reminder_remaining_ceiling_tokens)
            .max(settings.reminder_remaining_floor_tokens);
        Self {
            window,
            declared_window,
            keep_recent: pi.keep_recent,
            prices: if settings.cost_reminders { prices } else { None },
            max_output,
            fixed,
            largest_request,
            pi_compacts: pi.enabled,
            hard_trigger: Some(settings.hard_rollover_used_tokens).filter(|&tokens| tokens > 0),
            natural_fence: pi_compacts_at.min(largest_request).saturating_sub(checkpoint_turn),
            checkpoint_turn,
            left_at_reminder: left_at_reminder.min(window / 2),
        }
    }

    /// These limits with the fence as late as Pi alone can have things in view: its threshold, and the work that it keeps.
    pub(super) fn with_latest_fence(&self) -> Self {
        let natural_fence = (self.natural_fence + self.checkpoint_turn + self.keep_recent).min(self.largest_request);
        Self { natural_fence, checkpoint_turn: 0, ..*self }
    }

    /// Whether the system prompt alone fills the window, so that no rollover can free anything.
    pub fn is_cramped(&self) -> bool {
        self.fixed + LEAST_USABLE_TOKENS > self.natural_fence
    }

    /// Whether the fence under Pi's limits is in force.
    pub fn has_natural_fence(&self) -> bool {
        self.pi_compacts && !self.is_cramped()
    }

    /// Where the fence lies, whether or not it is enforced. The system prompt has no part in it.
    pub fn fence_line(&self) -> usize {
        self.hard_trigger.map_or(self.natural_fence, |hard| hard.min(self.natural_fence))
    }

    /// The fence that is in force, if one is.
    pub fn fence(&self) -> Option<usize> {
        if self.is_cramped() {
            None
        } else if self.pi_compacts {
            Some(self.fence_line())
        } else {
            self.hard_trigger
        }
    }

    pub fn reminder(&self) -> usize {
        let reminder = self.window - self.left_at_reminder;
        if reminder + NEAR_FENCE_TOKENS >= self.fence_line() {
            self.fence_line() * EARLY_REMINDER_PERCENT / 100
        } else {
            reminder
        }
    }

    /// The line that results are held to. It leaves the checkpoint's turn half of its allowance.
    pub fn result_line(&self) -> usize {
        if self.has_natural_fence() { self.natural_fence + self.checkpoint_turn / 2 } else { self.largest_request }
    }

    /// The size that the model is told its window has: how far it can go, in round thousands.
    pub fn stated_size(&self) -> usize {
        (self.fence().unwrap_or(self.window) / 1000).max(1) * 1000
    }

    /// How much the model may write in answer to a request of `used` tokens.
    pub fn output_room(&self, used: usize) -> usize {
        let room = pi::output_room(self.window, used);
        self.max_output.map_or(room, |most| room.min(most))
    }

    /// What lies between the system prompt and the fence, as we estimate tokens. The provider counts `scale_percent`
    /// for a hundred of those.
    pub fn usable(&self, scale_percent: usize) -> usize {
        let as_estimated = |counted: usize| counted * 100 / scale_percent;
        let least_fence = as_estimated(self.natural_fence).min(self.fixed + LEAST_OPENING_SPACE);
        as_estimated(self.fence_line()).max(least_fence).saturating_sub(self.fixed).max(LEAST_USABLE_TOKENS)
    }
}
