//! The continuation protocol: who resumes the work after a rollover, and what companions are told.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::budget::Budget;
use crate::ids::WindowId;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum CoordinationPhase {
    Disabled,
    Ready,
    CheckpointRequired,
    RolloverPending,
    RollingOver,
}

impl CoordinationPhase {
    pub fn of(is_on: bool, is_rolling_over: bool, budget: &Budget) -> Self {
        match budget.fence {
            _ if !is_on => Self::Disabled,
            _ if is_rolling_over => Self::RollingOver,
            _ if budget.due_rollover().is_some() => Self::RolloverPending,
            Some(_) => Self::CheckpointRequired,
            None => Self::Ready,
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct CoordinationState {
    session_id: String,
    window_id: String,
    phase: CoordinationPhase,
    sequence: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    continuation_owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    previous_window_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct ClaimResult {
    session_id: String,
    owner_id: String,
    accepted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<ClaimRefusal>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum ClaimRefusal {
    Disabled,
    SessionMismatch,
    AlreadyClaimed,
}

#[derive(Default)]
pub struct Continuation {
    /// The session that was claimed, and by whom.
    claim: Option<(String, String)>,
    /// The window that has just rolled over, and why a rollover failed. Either makes the next state news.
    pub previous: Option<WindowId>,
    pub error: Option<String>,
    published: Option<(CoordinationPhase, WindowId, Option<String>)>,
    sequence: u32,
}

/// The session and the owner, if the payload has just these and the `extra` fields, each as text that is not blank.
fn parties(payload: &Value, extra: &[&str]) -> Option<(String, String)> {
    let field = |name: &str| String::deserialize(payload.get(name)?).ok().filter(|text| !text.trim().is_empty());
    let exact = payload.as_object()?.len() == 2 + extra.len() && extra.iter().all(|name| field(name).is_some());
    if exact { field("sessionId").zip(field("ownerId")) } else { None }
}

impl Continuation {
    pub fn owner(&self) -> Option<&String> {
        self.claim.as_ref().map(|(_, owner)| owner)
    }

    /// A claim that came before the session was known holds if it named this one.
    pub fn start(&mut self, session: &str) {
        *self = Self { claim: self.claim.take().filter(|(claimed, _)| claimed == session), ..Self::default() };
    }

    /// `payload` comes without its `respond`. One that is not well formed gets no answer.
    pub fn claim(&mut self, payload: &Value, session: Option<&str>, enabled: bool) -> Option<ClaimResult> {
        let (session_id, owner_id) = parties(payload, &["source"])?;
        let reason = if !enabled {
            Some(ClaimRefusal::Disabled)
        } else if session.is_some_and(|session| session != session_id) {
            Some(ClaimRefusal::SessionMismatch)
        } else if self.claim.as_ref().is_some_and(|(session, owner)| *session != session_id || *owner != owner_id) {
            Some(ClaimRefusal::AlreadyClaimed)
        } else {
            self.claim = Some((session_id.clone(), owner_id.clone()));
            None
        };
        Some(ClaimResult { session_id, owner_id, accepted: reason.is_none(), reason })
    }

    pub fn release(&mut self, payload: &Value) {
        if self.claim == parties(payload, &[]) {
            self.claim = None;
        }
    }

    /// The state, if it is news.
    pub fn publish(&mut self, session: &str, window: WindowId, phase: CoordinationPhase) -> Option<CoordinationState> {
        let now = Some((phase, window, self.owner().cloned()));
        if self.published == now && self.previous.is_none() && self.error.is_none() {
            return None;
        }
        self.published = now;
        self.sequence += 1;
        Some(CoordinationState {
            session_id: session.to_owned(),
            window_id: window.to_string(),
            phase,
            sequence: self.sequence - 1,
            continuation_owner: self.owner().cloned(),
            previous_window_id: self.previous.take().map(|window| window.to_string()),
            error: self.error.take(),
        })
    }
}
