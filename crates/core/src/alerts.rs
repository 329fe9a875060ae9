//! What the person is told without asking, and how often.

use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::budget::{Halt, Limits};
use crate::ids::ActiveTools;
use crate::session::Session;
use crate::text;

const ERROR_CHARS: usize = 300;
const WAY_OUT: &str = "If the error lasts, /rollover --now starts a fresh one with no model call and no images.";
const USE_ONE: &str = "Remove one of the two to use only the other.";

#[derive(Clone, Debug, PartialEq)]
pub enum UserAlert {
    /// The run cannot go on. It has the provider's error, if there was one.
    Halted(Halt, Option<String>),
    RolloverFailed(String),
    /// A run has ended with an error that costs no window.
    RequestFailed,
    CheckpointFailed(String),
    CheckpointWasCut,
    NothingSaved,
    /// A `/rollover` or `/compact` asked for something that the one under way will not do.
    AlreadyRollingOver,
    NothingToRollOver,
    /// It has their limit in characters.
    InstructionsTooLong(usize),
    EngineIsOff,

    // These last, so they are told once and stay on the status tab.
    SaveWasBlocked,
    CancelledByNeighbour,
    NeighbourSummarises,
    ToolsWereSwitchedOff,
    NoRoomForFence,
}

impl UserAlert {
    /// `model` is `provider/id`.
    fn text(&self, session: &Session, tools: &ActiveTools, limits: &Limits, model: &str) -> String {
        let Limits { window: size, fixed, .. } = limits;
        let brief = |error: &String| text::shorten_line(error, ERROR_CHARS);
        match self {
            Self::Halted(Halt::Loop, _) => {
                "Stopped: the model kept opening new windows without making progress. Send a message to go on.".into()
            }
            Self::Halted(Halt::Cramped, _) => format!(
                "Stopped: the system prompt and tools (about {fixed} tokens) leave no room in the {size}-token window of \
                 {model}. Shorten them, or choose a larger model."
            ),
            Self::Halted(Halt::PromptTooLarge, _) => format!(
                "Stopped: your last message can never fit the {size}-token window of {model}. Put it in a file and name \
                 the file, or choose a larger model."
            ),
            Self::Halted(Halt::NeverFits, error) => format!(
                "Stopped: the request is too large for {model} even in a fresh window{}. Check the model's limits, or \
                 choose another.",
                error.as_ref().map(|error| format!(" ({})", brief(error))).unwrap_or_default()
            ),
            Self::RolloverFailed(why) => {
                format!("The rollover failed and window {} stays, because {why}.", session.branch.window())
            }
            Self::RequestFailed => format!("The window stays as it is. {WAY_OUT}"),
            Self::CheckpointFailed(why) => {
                format!("The window stays, as the request for a checkpoint failed ({}). {WAY_OUT}", brief(why))
            }
            Self::CheckpointWasCut => "The window rolls over without a checkpoint: the output limit cut it off.".into(),
            Self::NothingSaved => {
                "The model saved no checkpoint, so the window stays. It will be asked again with your next message."
                    .into()
            }
            Self::AlreadyRollingOver => {
                "A rollover is already under way, so this command was not used. Send any instructions as a message."
                    .into()
            }
            Self::NothingToRollOver => "There is nothing to roll over yet.".into(),
            Self::InstructionsTooLong(most) => {
                format!("Instructions have at most {most} characters. Send longer ones as a message.")
            }
            Self::EngineIsOff => "It is off in this session. /compact has Pi write a summary.".into(),
            Self::SaveWasBlocked => format!(
                "Another extension, such as a permission rule, blocked the model from saving its notes. A new window gets \
                 the recent work instead. These tools touch no file of yours; allow them there: {}.",
                tools.names().join(", ")
            ),
            Self::CancelledByNeighbour => format!(
                "Another extension cancels Pi's compactions. The window rolls over all the same, but extensions are not \
                 told that it has. {USE_ONE}"
            ),
            Self::NeighbourSummarises => format!(
                "It stands aside, because another extension writes this session's summaries. Notes and history can still \
                 be read. {USE_ONE}"
            ),
            Self::ToolsWereSwitchedOff => format!(
                "It stands aside and Pi compacts as usual, because something, such as a tool preset, has switched off the \
                 tools that it needs. Add {} and {} to the active tools to bring it back.",
                tools.write(),
                tools.read()
            ),
            Self::NoRoomForFence => format!(
                "The system prompt and tools (about {} tokens) leave too little of this {size}-token window for a rollover \
                 to free anything, so there is no fence. Shorten them, or choose a larger model.",
                text::round_down_to_hundreds(*fixed)
            ),
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ShownAlert {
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
pub struct Alerts {
    /// What the host has yet to show.
    pub waiting: Vec<ShownAlert>,
    /// The texts of [`Self::warn_once`], for the status tab.
    pub warnings: Vec<String>,
    /// The occasions of what is told only once for each.
    told: FxHashSet<String>,
}

impl Alerts {
    pub fn raise(&mut self, alert: &UserAlert, session: &Session, tools: &ActiveTools, limits: &Limits, model: &str) {
        use UserAlert::*;
        let text = alert.text(session, tools, limits, model);
        let Session { branch, generation, .. } = session;
        // Pi may ask about one failure twice, and a failure may come back at every turn.
        let (level, occasion) = match alert {
            Halted(halt, _) => (Level::Error, Some(format!("{halt:?} {generation} {}", branch.user_messages.len()))),
            RolloverFailed(_) => (Level::Error, Some(format!("rollover of {}", branch.window()))),
            RequestFailed => (Level::Info, Some(format!("request in {}", branch.window()))),
            NothingToRollOver => (Level::Info, None),
            CheckpointFailed(_) | CheckpointWasCut | NothingSaved | AlreadyRollingOver => (Level::Warning, None),
            InstructionsTooLong(_) | EngineIsOff => (Level::Error, None),
            SaveWasBlocked | CancelledByNeighbour | NeighbourSummarises | ToolsWereSwitchedOff | NoRoomForFence => {
                return self.warn_once([text]);
            }
        };
        if occasion.is_none_or(|occasion| self.told.insert(occasion)) {
            self.tell(level, &text);
        }
    }

    pub fn tell(&mut self, level: Level, text: &str) {
        self.waiting.push(ShownAlert { level, text: format!("pi-rollover: {}", text::printable(text)) });
    }

    /// `warnings` must quote nothing of the conversation, since the status tab is pasted into bug reports.
    pub fn warn_once(&mut self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            if !self.warnings.contains(&warning) {
                self.tell(Level::Warning, &warning);
                self.warnings.push(warning);
            }
        }
    }

    /// Tells of a failure that the work goes on without.
    pub fn warn_of_error(&mut self, outcome: anyhow::Result<()>) {
        self.warn_once(outcome.err().map(|error| format!("{error:#}")));
    }
}
