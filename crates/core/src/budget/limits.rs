//! The thresholds for one model, in tokens used.

use crate::settings::{Compaction, Thresholds};

/// Pi keeps this much of the window out of reach of the output.
const PI_SAFETY: usize = 4096;
/// A window must hold this much beyond the system prompt for a rollover to be of use.
const LEAST_USABLE: usize = 1000;
/// However low the hard trigger is, the opening is sized as if this much were usable.
const LEAST_OPENING_SPACE: usize = 4000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub window: usize,
    /// The system prompt and the tool declarations.
    pub fixed: usize,
    /// Past this, Pi leaves a response too little room to write a checkpoint.
    pub room: usize,
    /// Past this, Pi starts a compaction.
    pub pi_threshold: usize,
    /// Whether Pi's compaction is on, and with it the fence that lies under Pi's limits.
    pub enforced: bool,
    pub hard: Option<usize>,
    natural_fence: usize,
    checkpoint: usize,
    /// The reminder comes when this much of the window is left.
    reminder_left: usize,
}

impl Limits {
    /// `window` is what the provider takes, which may be less than the model has `declared` to Pi.
    pub fn new(declared: usize, window: usize, fixed: usize, thresholds: &Thresholds, pi: &Compaction) -> Self {
        let room = window.saturating_sub(PI_SAFETY + (window / 16).min(2048));
        let checkpoint = (window / 16).min(4096);
        let share = (thresholds.reminder_percent * window as f64) as usize;
        Self {
            window,
            fixed,
            room,
            pi_threshold: declared.saturating_sub(pi.reserve),
            enforced: pi.enabled,
            hard: Some(thresholds.hard).filter(|&hard| hard > 0),
            natural_fence: window.saturating_sub(pi.reserve).max(pi.keep_recent).min(room).saturating_sub(checkpoint),
            checkpoint,
            reminder_left: share.min(thresholds.reminder_ceiling).max(thresholds.reminder_floor).min(window / 2),
        }
    }

    /// The system prompt alone fills the window, so no rollover can free anything.
    pub fn is_cramped(&self) -> bool {
        self.fixed + LEAST_USABLE > self.natural_fence
    }

    /// Whether the fence under Pi's limits is in force.
    pub fn is_guarded(&self) -> bool {
        self.enforced && !self.is_cramped()
    }

    /// Where the fence lies, whether or not it is enforced.
    pub fn mark(&self) -> usize {
        self.hard.map_or(self.natural_fence, |hard| hard.min(self.natural_fence))
    }

    pub fn fence(&self) -> Option<usize> {
        if self.is_guarded() { Some(self.mark()) } else { self.hard.filter(|_| !self.is_cramped()) }
    }

    pub fn reminder(&self) -> usize {
        let reminder = self.window - self.reminder_left;
        if reminder + 4000 >= self.mark() { self.mark() * 85 / 100 } else { reminder }
    }

    /// Results are held to this, which leaves the checkpoint half of its allowance under Pi's limits.
    pub fn result_line(&self) -> usize {
        if self.is_guarded() { self.natural_fence + self.checkpoint / 2 } else { self.room }
    }

    /// What lies between the system prompt and the fence.
    pub fn usable(&self) -> usize {
        let fence = self.mark().max(self.natural_fence.min(self.fixed + LEAST_OPENING_SPACE));
        fence.saturating_sub(self.fixed).max(LEAST_USABLE)
    }
}
