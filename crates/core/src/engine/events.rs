//! Hands Pi's events to the run machine, with the facts of the session.

use anyhow::Result;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Engine;
use super::effects::Effect;
use crate::alerts::UserAlert;
use crate::excerpt::spare_tokens;
use crate::pi::{Host, Message, Role};
use crate::run::{Action, Batch, Event, Situation};
use crate::session::ItemState;
use crate::{json, prompts};

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Occurrence {
    event: Event,
    /// A message that Pi is about to store, and that counts as stored.
    #[cfg_attr(test, ts(type = "unknown", optional))]
    pending: Option<Box<RawValue>>,
}

impl Engine {
    pub(super) fn event(&mut self, host: &dyn Host, Occurrence { event, pending }: Occurrence) -> Result<Vec<Effect>> {
        let is_frequent = matches!(event, Event::TurnStarted { .. } | Event::ToolCalled { .. });
        if self.is_on() && !is_frequent {
            self.apply_external_changes(host);
        }
        // Companions hear of the phase that the branch has reached, before the event changes it.
        self.publish();
        let actions = self.decide(event, pending.as_deref())?;
        self.carry_out(host, actions)
    }

    /// A dry run of an event. Listening for `turn_end` on every turn would make Pi rebuild the branch each time.
    pub(super) fn would_act(&self, Occurrence { event, pending }: Occurrence) -> Result<bool> {
        Ok(self.machine.would_act(event, &self.situation(pending.as_deref())?))
    }

    pub(super) fn decide(&mut self, event: Event, pending: Option<&RawValue>) -> Result<Vec<Action>> {
        let mut machine = self.machine.clone();
        let actions = machine.handle(event, &self.situation(pending)?);
        self.machine = machine;
        Ok(actions)
    }

    fn situation(&self, pending: Option<&RawValue>) -> Result<Situation<'_>> {
        let session = &self.session;
        let window = &session.window;
        let mut budget = session.budget;
        let mut exchange = session.branch.exchange;
        if let Some(message) = pending {
            let message: Message = json::parse(message.get())?;
            budget = session.budget_after(&message);
            match message.role {
                Role::User => exchange.user_spoke(),
                Role::Assistant => exchange.responded(message.response_end()),
                _ => {}
            }
        }
        let last_response = window.items.values().rfind(|item| item.role == Role::Assistant);
        Ok(Situation {
            is_on: self.is_on(),
            has_full_set: self.tools.is_full(),
            is_claimed: self.continuation.owner().is_some(),
            agent: self.team.me(),
            budget,
            exchange,
            limits: self.limits,
            window: session.branch.window(),
            window_is_empty: window.items.values().all(|item| item.role == Role::System),
            user_messages: session.branch.user_messages.len(),
            has_open_request: session.branch.has_open_request(),
            is_mid_work: session.branch.is_mid_work(),
            last_request_got_error: window.last_request_got_error,
            response_is_omitted: last_response.is_none_or(|item| item.state == ItemState::Dropped),
            batch: Batch::of(session),
            spare_tokens: spare_tokens(&self.session, 0),
        })
    }

    /// Returns what the system prompt gets for the run that is starting, and notes the files of Pi's skills.
    pub(super) fn guidance(&mut self, skill_files: Vec<String>) -> Option<String> {
        if !self.is_on() {
            return None;
        }
        self.skill_files = skill_files;
        if self.limits.is_cramped() && self.limits.pi_compacts {
            self.alert(&UserAlert::NoRoomForFence);
        }
        Some(prompts::guidance(&self.tools))
    }
}
