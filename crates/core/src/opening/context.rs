//! What every section of an opening is built from, beside the session.

use super::plan::Next;
use crate::budget::Limits;
use crate::ids::{ActiveTools, Agent};
use crate::session::Session;
use crate::settings::Settings;
use crate::stored::Carried;

/// The share of the room that is counted on, since the provider's next count may differ a little from its last.
const SURE_PERCENT: usize = 96;

/// Whom an opening is for, and what limits it.
#[derive(Clone, Copy)]
pub struct OpeningContext<'a> {
    pub agent: &'a Agent,
    pub tools: &'a ActiveTools,
    pub limits: Limits,
    pub image_limits: ImageLimits,
    pub settings: &'a Settings,
    /// The files of Pi's skills.
    pub skill_files: &'a [String],
}

/// What the model declares that one request may hold.
#[derive(Clone, Copy, Default)]
pub struct ImageLimits {
    pub count: Option<usize>,
    pub request_bytes: Option<usize>,
}

/// What one opening is to hold.
pub struct Recipe<'a> {
    pub carried: Carried,
    pub next: Next,
    /// The position of the first entry that is in the window itself.
    pub boundary: usize,
    /// The size of a prompt that must fit behind the opening.
    pub waiting_tokens: usize,
    /// Why what other agents wrote to the notes could not be brought in.
    pub listing_error: Option<&'a str>,
}

impl OpeningContext<'_> {
    /// What lies between the system prompt and the fence, as we estimate tokens.
    pub(super) fn usable(&self, session: &Session) -> usize {
        self.limits.usable(session.budget.usage.scale_percent(&self.limits)) * SURE_PERCENT / 100
    }
}

impl Recipe<'_> {
    /// For a window that may already have messages.
    pub fn new(carried: Carried, boundary: usize) -> Self {
        Self { carried, next: Next::Prompt, boundary, waiting_tokens: 0, listing_error: None }
    }

    /// Whether the opening is for the current window, and not for the next.
    pub fn is_refit(&self, session: &Session) -> bool {
        self.boundary < session.branch.len()
    }

    /// The position of the model's last reply to the user, if it lies before the window.
    pub fn last_reply(&self, session: &Session) -> Option<usize> {
        session.branch.last_answer.filter(|position| (session.branch.forked_at..self.boundary).contains(position))
    }
}
