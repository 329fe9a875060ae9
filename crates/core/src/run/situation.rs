//! What the machine knows when it hears of an event.

use crate::budget::{Budget, Exchange, LastResponse, Limits, Moment, Step};
use crate::excerpt::spare_tokens;
use crate::ids::{Agent, Tool, WindowId};
use crate::session::Session;

/// The facts of the session at the time of an event.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    /// False if the engine stands aside, and Pi compacts as usual.
    pub is_on: bool,
    pub has_full_set: bool,
    /// A companion resumes the work after a rollover.
    pub is_claimed: bool,
    pub agent: &'a Agent,
    pub budget: Budget,
    pub exchange: Exchange,
    pub limits: Limits,
    pub window: WindowId,
    pub window_is_empty: bool,
    pub user_messages: usize,
    pub has_open_request: bool,
    /// The branch ends between the model's calls, as it does after a crash or a `/tree` to such a point.
    pub is_mid_work: bool,
    pub last_request_got_error: bool,
    /// Pi has left the last response out of requests, as it does with one that it means to try again.
    pub response_is_omitted: bool,
    pub batch: Batch,
    /// What excerpts of all the window's results would free.
    pub spare_tokens: usize,
}

/// The calls of the last response.
#[derive(Clone, Copy, Default)]
pub struct Batch {
    pub calls: usize,
    /// The size of the response and its results.
    pub tokens: usize,
    pub has_write: bool,
    pub has_new_context: bool,
    /// What excerpts of their results would free.
    pub spare_tokens: usize,
}

impl Batch {
    pub fn of(session: &Session) -> Self {
        let window = &session.window;
        Self {
            calls: window.batch.len(),
            tokens: window.items[window.last_response..].values().map(|item| item.tokens).sum(),
            has_write: window.batch_has(Tool::is_write),
            has_new_context: window.batch_has(|tool| tool == Tool::NewContext),
            spare_tokens: spare_tokens(session, window.last_response),
        }
    }
}

impl Situation<'_> {
    pub fn decide(&self, moment: Moment) -> Step {
        self.budget.decide(moment, &self.exchange, &self.limits)
    }

    pub fn used(&self) -> usize {
        self.budget.used(&self.limits)
    }

    /// An estimate of ours, as the provider would count it.
    pub fn counted(&self, estimate: usize) -> usize {
        self.budget.usage.to_counted(estimate, &self.limits)
    }

    pub fn waits_for_user(&self) -> bool {
        self.budget.waits_for_user(&self.exchange)
    }

    pub fn has_made_calls(&self) -> bool {
        self.exchange.last_response == LastResponse::Calls
    }

    pub fn has_replied_in_text(&self) -> bool {
        matches!(self.exchange.last_response, LastResponse::Answer | LastResponse::Status | LastResponse::Cut)
    }

    pub fn request_failed(&self) -> bool {
        self.exchange.last_response == LastResponse::Broken
    }
}
