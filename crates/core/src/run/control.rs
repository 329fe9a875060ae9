//! The messages that the machine has for the model.

use crate::prompts::{self, ControlContext, ControlMessage};
use crate::stored::{self, CheckpointRequest, ManualCheckpoint, NoDetails};

/// `output_room` is what the response may take.
#[derive(Clone, Debug, PartialEq)]
pub enum Control {
    Reminder { tokens_left: usize },
    CostReminder { used: usize },
    Checkpoint { request: CheckpointRequest, output_room: usize },
    ManualCheckpoint { then_wait: bool, instructions: Option<String>, output_room: usize },
    SaveWasCut { output_room: usize },
    FenceLifted,
    RolloverVetoed,
    Resume,
}

impl Control {
    pub fn asks_for_checkpoint(&self) -> bool {
        matches!(self, Self::Checkpoint { .. } | Self::ManualCheckpoint { .. } | Self::SaveWasCut { .. })
    }

    pub fn message(self, context: &ControlContext) -> ControlMessage {
        let plain = |custom_type, text| ControlMessage::new(custom_type, text, NoDetails {});
        match self {
            Self::Reminder { tokens_left } => plain(stored::REMINDER, context.reminder(tokens_left)),
            Self::CostReminder { used } => plain(stored::COST_REMINDER, context.cost_reminder(used)),
            Self::Checkpoint { request, output_room } => {
                ControlMessage::new(stored::CHECKPOINT, context.at_fence(output_room, request.prompt_waits), request)
            }
            Self::ManualCheckpoint { then_wait, instructions, output_room } => {
                let text = context.by_hand(output_room, instructions.as_deref());
                let request = CheckpointRequest { manual: true, then_wait, ..CheckpointRequest::default() };
                ControlMessage::new(stored::COMPACT, text, ManualCheckpoint { request, instructions })
            }
            Self::SaveWasCut { output_room } => ControlMessage::notice(context.after_cut(output_room)),
            Self::FenceLifted => plain(stored::LIFTED, prompts::LIFTED.into()),
            Self::RolloverVetoed => ControlMessage::notice(prompts::VETOED),
            Self::Resume => ControlMessage::notice(prompts::RESUME),
        }
    }
}
