//! What the person is told.

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::Engine;
use crate::budget::Halt;
use crate::run::UserAlert;
use crate::text;

const ERROR_CHARS: usize = 300;
const WAY_OUT: &str = "If the error lasts, /rollover --now starts a fresh one with no model call and no images.";

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ShownNotice {
    level: Level,
    text: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Info,
    Warning,
    Error,
}

#[derive(Default)]
pub struct Notices {
    waiting: Vec<ShownNotice>,
    /// The occasions of what is told only once.
    told: FxHashSet<String>,
    /// The texts of [`Self::warn_once`], for the status tab.
    pub warnings: Vec<String>,
}

impl Notices {
    pub fn tell(&mut self, level: Level, text: &str) {
        self.waiting.push(ShownNotice { level, text: format!("pi-rollover: {}", text::printable(text)) });
    }

    pub fn tell_once(&mut self, occasion: String, level: Level, text: &str) {
        if self.told.insert(occasion) {
            self.tell(level, text);
        }
    }

    /// `text` must quote nothing of the conversation, since the status tab is pasted into bug reports.
    pub fn warn_once(&mut self, text: String) {
        if !self.warnings.contains(&text) {
            self.tell(Level::Warning, &text);
            self.warnings.push(text);
        }
    }

    pub fn take(&mut self) -> Vec<ShownNotice> {
        std::mem::take(&mut self.waiting)
    }
}

impl Engine {
    pub(super) fn tell(&mut self, notice: UserAlert) {
        let (level, text) = match notice {
            UserAlert::Halted(halt, error) => {
                // Pi may ask about one failure twice.
                let last_message = self.session.branch.user_messages.last().map(|message| message.position);
                let occasion = format!("{halt:?} {} {last_message:?}", self.session.generation);
                let text = format!("Stopped: {}.", self.why_halted(halt, error));
                return self.notices.tell_once(occasion, Level::Error, &text);
            }
            UserAlert::RolloverFailed(why) => {
                let window = self.session.branch.window();
                let text = format!("The rollover failed and window {window} stays, because {why}.");
                self.continuation.error = Some(why);
                return self.notices.tell_once(format!("failed in {window}"), Level::Error, &text);
            }
            UserAlert::CancelledByNeighbour => {
                return self.notices.warn_once(
                    "Another extension cancels Pi's compactions. The window rolls over all the same, but extensions are \
                     not told that it has. Remove one of the two to use only the other."
                        .into(),
                );
            }
            UserAlert::SaveWasBlocked => {
                return self.notices.warn_once(format!(
                    "Another extension, such as a permission rule, blocked the model from saving its notes. A new window gets \
                     the recent work instead. These tools touch no file of yours; allow them there: {}.",
                    self.tools.names().join(", ")
                ));
            }
            UserAlert::AlreadyRollingOver => (
                Level::Warning,
                "A rollover is already under way, so this command was not used. Send any instructions as a message."
                    .into(),
            ),
            UserAlert::NothingToRollOver => (Level::Info, "There is nothing to roll over yet.".into()),
            UserAlert::NothingSaved => (
                Level::Warning,
                "The model saved no checkpoint, so the window stays. It will be asked again with your next message."
                    .into(),
            ),
            UserAlert::CheckpointFailed(why) => {
                let why = text::shorten_line(&why, ERROR_CHARS);
                (Level::Warning, format!("The window stays, as the request for a checkpoint failed ({why}). {WAY_OUT}"))
            }
            UserAlert::RequestFailed => {
                let text = format!("The window stays as it is. {WAY_OUT}");
                return self.notices.tell_once(
                    format!("error in {}", self.session.branch.window()),
                    Level::Info,
                    &text,
                );
            }
            UserAlert::CheckpointWasCut => (
                Level::Warning,
                "The window rolls over without a checkpoint, because the output limit cut it off.".into(),
            ),
            UserAlert::InstructionsTooLong { most_chars } => (
                Level::Error,
                format!("Instructions have at most {most_chars} characters. Send longer ones as a message."),
            ),
            UserAlert::EngineIsOff => {
                (Level::Error, "It is off in this session. /compact has Pi write a summary.".into())
            }
        };
        self.notices.tell(level, &text);
    }

    fn why_halted(&self, halt: Halt, error: Option<String>) -> String {
        let model = &self.model.facts.key;
        let window = self.limits.window;
        match halt {
            Halt::Loop => "the model kept opening new windows without making progress. Send a message to go on".into(),
            Halt::Cramped => format!(
                "the system prompt and tools (about {} tokens) leave no room in the {window}-token window of {model}. \
                 Shorten them, or choose a larger model",
                self.limits.fixed
            ),
            Halt::PromptTooLarge => format!(
                "your last message can never fit the {window}-token window of {model}. Put it in a file and name the \
                 file, or choose a larger model"
            ),
            Halt::NeverFits => format!(
                "the request is too large for {model} even in a fresh window{}. Check the model's limits, or choose another",
                error.map(|error| format!(" ({})", text::shorten_line(&error, ERROR_CHARS))).unwrap_or_default()
            ),
        }
    }

    pub(super) fn warn_of_summariser(&mut self) {
        if self.session.window.has_neighbours_summary {
            self.notices.warn_once(
                "It stands aside, because another extension writes this session's summaries. Notes and history can still \
                 be read. Remove one of the two to use only the other."
                    .into(),
            );
        }
    }

    pub(super) fn warn_if_cramped(&mut self) {
        if self.limits.is_cramped() && self.limits.pi_compacts {
            self.notices.warn_once(format!(
                "The system prompt and tools (about {} tokens) leave too little of this {}-token window for a rollover \
                 to free anything, so there is no fence. Shorten them, or choose a larger model.",
                text::round_down_to_hundreds(self.limits.fixed),
                self.limits.window
            ));
        }
    }
}
