//! Tells a model that is getting on with its task from one that only opens window after window.

use crate::stored::CrossWindowState;

const MAX_WINDOWS_WITHOUT_PROGRESS: u32 = 5;
const MAX_WINDOWS_WITHOUT_WORK: u32 = 50;
/// The first refusal of `new_context`, and three more.
const MAX_REFUSALS: u8 = 4;

/// What has happened in the current window. New work is a call, be it one that failed, that the windows just before
/// did not make with the same result.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LoopGuard {
    /// There was a message or a command from the person, or new work.
    pub(super) has_work: bool,
    /// A note was changed without the fence demanding it.
    has_changed_note: bool,
    /// How often `new_context` has been refused.
    refusals: u8,
}

impl LoopGuard {
    pub fn user_spoke(&mut self) {
        self.has_work = true;
        self.refusals = 0;
    }

    pub fn work_was_done(&mut self) {
        self.has_work = true;
    }

    pub fn note_changed(&mut self) {
        self.has_changed_note = true;
    }

    pub fn new_context_refused(&mut self) {
        self.refusals = self.refusals.saturating_add(1);
    }

    pub fn is_looping(&self, before: &CrossWindowState) -> bool {
        let nothing_changes = before.windows_without_progress >= MAX_WINDOWS_WITHOUT_PROGRESS && !self.has_changed_note;
        let only_notes_change = before.windows_without_work >= MAX_WINDOWS_WITHOUT_WORK;
        !self.has_work && (nothing_changes || only_notes_change)
    }

    /// Whether a window that inherits `state` will be stopped unless something new happens in it.
    pub fn is_last_chance(state: &CrossWindowState) -> bool {
        Self::default().is_looping(state)
    }

    /// How many more refusals of `new_context` it takes to end the run.
    pub fn refusals_left(&self) -> u8 {
        MAX_REFUSALS.saturating_sub(self.refusals)
    }

    /// Counts this window in the streaks that the next one inherits.
    pub fn close_window(&self, state: &mut CrossWindowState) {
        state.windows_without_work = if self.has_work { 0 } else { state.windows_without_work.saturating_add(1) };
        let made_progress = self.has_work || self.has_changed_note;
        state.windows_without_progress =
            if made_progress { 0 } else { state.windows_without_progress.saturating_add(1) };
    }
}
