//! Turns the machine's actions into effects for the adapter, with their texts. What needs no adapter is done here.

use anyhow::Result;
use serde::Serialize;

use super::Engine;
use super::rollover::CompactionEntry;
use crate::budget::Blocked;
use crate::excerpt::{ContextEdit, Trimmer};
use crate::opening;
use crate::pi::Host;
use crate::prompts::{self, CheckpointFacts, ControlMessage};
use crate::run::{Action, CompactionReason, Control, Event, ManualRequest};
use crate::stored::{self, CheckpointRequest, ManualCheckpoint, NoDetails};
use crate::tools::results::{ToolResult, to_json};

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
    Terminate,
    Continue,
    Retry,
    Abort,
    JoinCompact,
    LeaveToPi,
    AskPiToCompact {
        reason: CompactionReason,
    },
    AnswerHook {
        rollover: CompactionEntry,
    },
    StoreRollover {
        rollover: CompactionEntry,
    },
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
            has_filters: self.has_filters,
        }
    }

    fn effects_of(&mut self, host: &dyn Host, action: Action) -> Result<Vec<Effect>> {
        let edits = |edits: Vec<ContextEdit>| edits.into_iter().map(|edit| Effect::Edit { edit }).collect();
        let effect = match action {
            Action::Say(control) => Effect::Message { message: self.control_message(host, control)? },
            Action::ShortenBatch(tokens) => return Ok(edits(self.trimmer(host).shorten_batch(tokens)?)),
            Action::ShortenWindow(tokens) => return Ok(edits(self.trimmer(host).shorten_window(tokens)?)),
            Action::OmitLastTurn => return Ok(edits(self.trimmer(host).omit_last_turn()?)),
            Action::BlockCall(blocked) => Effect::BlockCall { reason: self.blocked_result(blocked) },
            Action::Terminate => Effect::Terminate,
            Action::Continue => Effect::Continue,
            Action::Retry => Effect::Retry,
            Action::Abort => Effect::Abort,
            Action::Resume => Effect::Send { message: ControlMessage::notice(prompts::RESUME) },
            Action::RunCheckpoint(request) => Effect::RunCheckpoint { message: self.manual_checkpoint(host, request)? },
            Action::SteerCheckpoint(request) => Effect::Send { message: self.manual_checkpoint(host, request)? },
            Action::JoinCompact => Effect::JoinCompact,
            Action::LeaveToPi => Effect::LeaveToPi,
            Action::AskPiToCompact(reason) => Effect::AskPiToCompact { reason },
            Action::AnswerHook(plan) => Effect::AnswerHook { rollover: self.build_rollover(host, &plan)? },
            Action::StoreRollover(plan) => Effect::StoreRollover { rollover: self.build_rollover(host, &plan)? },

            Action::MarkCancelled => return self.mark(host, stored::CANCEL),
            Action::MarkNewRun => return self.mark(host, stored::NEW_RUN),
            Action::MarkHandover => return self.mark(host, stored::HANDOVER),
            Action::Announce { from, under_claim } => {
                self.announce_rollover(host, from, under_claim)?;
                return Ok(Vec::new());
            }
            Action::Tell(notice) => {
                self.tell(notice);
                return Ok(Vec::new());
            }
        };
        Ok(vec![effect])
    }

    /// Stores an entry that has no data, which leaves nothing for the adapter to do.
    fn mark(&mut self, host: &dyn Host, custom_type: &str) -> Result<Vec<Effect>> {
        self.session.append(host, custom_type, NoDetails {})?;
        Ok(Vec::new())
    }

    fn control_message(&mut self, host: &dyn Host, control: Control) -> Result<ControlMessage> {
        Ok(match control {
            Control::Reminder { tokens_left } => {
                let bloat = self.session.notes.bloat_warning(self.settings.max_note_bytes);
                let text = prompts::reminder(&self.session, &self.tools, tokens_left, bloat);
                ControlMessage::new(stored::REMINDER, text, NoDetails {})
            }
            Control::CostReminder { used } => ControlMessage::new(
                stored::COST_REMINDER,
                prompts::cost_reminder(&self.session, &self.tools, used),
                NoDetails {},
            ),
            Control::Checkpoint { request, output_room } => ControlMessage::new(
                stored::CHECKPOINT,
                self.checkpoint_facts(host, output_room)?.at_fence(request.prompt_waits),
                request,
            ),
            Control::SaveWasCut { output_room } => {
                ControlMessage::notice(self.checkpoint_facts(host, output_room)?.after_cut())
            }
            Control::FenceLifted => ControlMessage::new(stored::LIFTED, prompts::LIFTED.into(), NoDetails {}),
            Control::RolloverVetoed => ControlMessage::notice(prompts::VETOED),
        })
    }

    fn manual_checkpoint(&mut self, host: &dyn Host, asked: ManualRequest) -> Result<ControlMessage> {
        let text = self.checkpoint_facts(host, asked.output_room)?.by_hand(asked.instructions.as_deref());
        let request = CheckpointRequest { manual: true, then_wait: asked.then_wait, ..CheckpointRequest::default() };
        Ok(ControlMessage::new(stored::COMPACT, text, ManualCheckpoint { request, instructions: asked.instructions }))
    }

    fn checkpoint_facts(&mut self, host: &dyn Host, output_room: usize) -> Result<CheckpointFacts<'_>> {
        let mut context = self.view_context(host);
        let (session, opening_context) = context.for_opening();
        let leaving = opening::about_to_be_left_out(session, host, &opening_context)?;
        Ok(CheckpointFacts { session: &self.session, tools: &self.tools, output_room, leaving })
    }

    fn blocked_result(&self, blocked: Blocked) -> String {
        to_json(&ToolResult::failure(match blocked {
            Blocked::SaveFirst => prompts::save_first(&self.session, &self.tools),
            Blocked::CheckpointIsOver => prompts::checkpoint_is_over(),
        }))
    }
}
