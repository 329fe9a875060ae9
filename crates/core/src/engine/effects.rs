//! Turns the machine's actions into effects for the adapter, with their texts. What needs no adapter is done here.

use anyhow::Result;
use serde::Serialize;

use super::Engine;
use super::rollover::CompactionEntry;
use crate::alerts::UserAlert;
use crate::excerpt::{ContextEdit, Trimmer};
use crate::opening;
use crate::pi::Host;
use crate::prompts::{self, ControlContext, ControlMessage};
use crate::run::{Action, Control, Event, Signal};
use crate::stored::NoDetails;
use crate::tools::failure;

/// Something for the adapter to do. `run/action.rs` says more of each.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "effect", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Effect {
    /// Store a message before the next request.
    Message {
        message: ControlMessage,
    },
    /// Send a message that starts a run, or is steered into the one under way.
    Send {
        message: ControlMessage,
    },
    RunCheckpoint {
        message: ControlMessage,
    },
    Edit {
        edit: ContextEdit,
    },
    BlockCall {
        reason: String,
    },
    AnswerHook {
        rollover: CompactionEntry,
    },
    StoreRollover {
        rollover: CompactionEntry,
    },
    #[serde(untagged)]
    Signal(Signal),
}

impl Engine {
    pub(super) fn carry_out(&mut self, host: &dyn Host, actions: Vec<Action>) -> Result<Vec<Effect>> {
        let mut effects = Vec::new();
        for action in actions {
            let builds_opening = matches!(action, Action::AnswerHook(_) | Action::StoreRollover(_));
            match self.effects_of(host, action) {
                Ok(more) => effects.extend(more),
                // The actions that follow were meant for a new window.
                Err(error) if builds_opening => {
                    let instead = self.decide(Event::OpeningFailed { why: format!("{error:#}") }, None)?;
                    effects.extend(self.carry_out(host, instead)?);
                    break;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(effects)
    }

    fn trimmer<'a>(&'a mut self, host: &'a dyn Host) -> Trimmer<'a> {
        Trimmer {
            session: &mut self.session,
            host,
            tools: &self.tools,
            limits: &self.limits,
            has_filters: !self.is_unfiltered,
        }
    }

    fn effects_of(&mut self, host: &dyn Host, action: Action) -> Result<Vec<Effect>> {
        let mut effects = Vec::new();
        let edits = |edits: Vec<ContextEdit>| edits.into_iter().map(|edit| Effect::Edit { edit });
        match action {
            Action::Say(control) => effects.push(Effect::Message { message: self.worded(host, control)? }),
            Action::Send(control) => effects.push(Effect::Send { message: self.worded(host, control)? }),
            Action::RunCheckpoint(control) => {
                effects.push(Effect::RunCheckpoint { message: self.worded(host, control)? })
            }
            Action::ShortenBatch(tokens) => effects.extend(edits(self.trimmer(host).shorten_batch(tokens)?)),
            Action::ShortenWindow(tokens) => effects.extend(edits(self.trimmer(host).shorten_window(tokens)?)),
            Action::OmitLastTurn => effects.extend(edits(self.trimmer(host).omit_last_turn()?)),
            Action::Mark(custom_type) => self.session.append(host, custom_type, NoDetails {})?,
            Action::BlockCall(why) => {
                let reason = failure(&prompts::blocked(why, &self.session, &self.tools));
                effects.push(Effect::BlockCall { reason });
            }
            Action::Signal(signal) => effects.push(Effect::Signal(signal)),
            Action::AnswerHook(plan) => {
                effects.push(Effect::AnswerHook { rollover: self.build_rollover(host, &plan)? })
            }
            Action::StoreRollover(plan) => {
                effects.push(Effect::StoreRollover { rollover: self.build_rollover(host, &plan)? });
            }
            Action::Announce { from, under_claim } => self.announce_rollover(host, from, under_claim)?,
            Action::Tell(alert) => {
                self.alert(&alert);
                if let UserAlert::RolloverFailed(why) = alert {
                    self.continuation.error = Some(why);
                }
            }
        }
        Ok(effects)
    }

    fn worded(&mut self, host: &dyn Host, control: Control) -> Result<ControlMessage> {
        let mut leaving = Vec::new();
        if control.asks_for_checkpoint() {
            let mut context = self.view_context(host);
            let (session, opening_context) = context.for_opening();
            leaving = opening::about_to_be_left_out(session, host, &opening_context)?;
        }
        let max_note_bytes = self.settings.max_note_bytes;
        Ok(control.message(&ControlContext { session: &self.session, tools: &self.tools, max_note_bytes, leaving }))
    }
}
