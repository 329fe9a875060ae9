//! When to remind, fence and roll over: a state machine with no clock and no I/O.
//!
//! [`Budget::apply`] takes the facts of the branch in order, so the state is the same after a reopen.
//! [`Budget::decide`] changes nothing: a step takes effect when the entry that it led to comes back as a fact.
//! Asking twice is therefore harmless, and a step that another extension drops is asked for again.

mod limits;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use limits::Limits;

use crate::tools::Tool;

/// Fenced turns without a save after which the window rolls over anyway.
pub const FENCED_TURNS: u8 = 3;
/// The size of a checkpoint request.
pub const REQUEST_TOKENS: usize = 380;
const IDLE_WINDOWS: u32 = 5;
const INWARD_WINDOWS: u32 = 50;
/// The first refusal of `new_context`, and three more.
const REFUSALS: u8 = 4;
/// An opening that a provider refused is tried once more, smaller, only if it is larger than this.
const WORTH_SHRINKING: usize = 2000;

#[derive(Clone, Copy, Debug)]
pub enum Fact {
    Opened {
        carry: Carry,
        tokens: usize,
    },
    Refitted {
        tokens: usize,
    },
    Grew(isize),
    Spoke {
        tokens: usize,
    },
    Replied {
        calls: bool,
        reported: Option<usize>,
    },
    /// A response failed or was aborted.
    Broke,
    Result {
        used: Used,
        ok: bool,
    },
    /// `own` is false for a write by the person, another agent or the import.
    Noted {
        changed: bool,
        own: bool,
    },
    Reminded,
    Fenced(Request),
    Cancelled,
    Lifted,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Used {
    Write,
    NewContext,
    Read,
    /// A tool that is not ours.
    Other,
}

/// Why a checkpoint was asked for. It is stored with the message.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Request {
    /// The person asked.
    pub manual: bool,
    /// No work was in progress, so none follows the rollover.
    pub wait: bool,
    /// Where the fence lay.
    pub mark: usize,
    /// The hard trigger that fired.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hard: Option<usize>,
}

/// What outlives a window. It is stored with the rollover.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Carry {
    /// Windows in a row with no user message, no other tool and no changed note.
    idle: u32,
    /// Windows in a row with no user message and no other tool.
    inward: u32,
    /// Rollovers for overflow since a provider last accepted a request.
    pub overflows: u32,
    /// A hard trigger that has fired and is not armed again yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    spent: Option<usize>,
    /// Other tools have run since the model last wrote a note.
    pub unsaved: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fence {
    pub request: Request,
    pub turns: u8,
    pub saved: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Turn {
    #[default]
    Waiting,
    Working,
    Answered,
    Broken,
}

#[derive(Clone, Copy, Debug)]
pub enum Moment {
    /// A run is about to start. Its prompt has been applied.
    Prompt,
    /// `queued`: a user message follows even a final answer. `spare`: what excerpts of the batch would free.
    TurnEnd { queued: bool, spare: usize },
    /// The provider refused the request as too long, or cut the output for lack of room.
    Overflow,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Nothing,
    Remind,
    Checkpoint(Request),
    /// Take the fence down: it has moved out of reach, as after a switch to a larger model.
    Lift,
    Rollover(Cause),
    Stop(Halt),
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Asked,
    Checkpoint,
    Manual,
    NoCheckpoint,
    NoRoom,
    Overflow,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Halt {
    Loop,
    Cramped,
    PromptTooLarge,
    NeverFits,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Budget {
    /// Our estimate of the window's messages, and of the opening among them.
    estimate: isize,
    opening: usize,
    /// What the provider's last count had beyond `estimate`.
    beyond: Option<isize>,
    pub fence: Option<Fence>,
    pub turn: Turn,
    pub carry: Carry,
    reminded: bool,
    asked: bool,
    /// A note write failed in the last batch.
    write_failed: bool,
    refusals: u8,
    /// A provider has accepted a request in this window.
    accepted: bool,
    /// The user messages that no provider has accepted yet, and the size of the last.
    unsent: u32,
    unsent_tokens: usize,
    /// This window had a message or a command from the person, or another tool's result.
    outward: bool,
    noted: bool,
}

impl Used {
    pub fn of(tool: Option<Tool>) -> Self {
        match tool {
            None => Self::Other,
            Some(Tool::NewContext) => Self::NewContext,
            Some(tool) if tool.is_write() => Self::Write,
            Some(_) => Self::Read,
        }
    }
}

impl Carry {
    /// Notes a measured usage, which re-arms the hard trigger if it is below 90% of it.
    pub fn observe(&mut self, used: usize) {
        self.spent = self.spent.filter(|&hard| used as f64 >= hard as f64 * 0.9);
    }
}

impl Budget {
    pub fn apply(&mut self, fact: Fact) {
        match fact {
            Fact::Opened { carry, tokens } => {
                *self = Self { carry, estimate: tokens as isize, opening: tokens, ..Self::default() };
            }
            Fact::Refitted { tokens } => {
                self.estimate += tokens as isize - self.opening as isize;
                (self.opening, self.beyond) = (tokens, None);
            }
            Fact::Grew(tokens) => self.estimate += tokens,
            Fact::Spoke { tokens } => {
                (self.outward, self.turn, self.refusals, self.carry.overflows) = (true, Turn::Waiting, 0, 0);
                (self.unsent, self.unsent_tokens) = (self.unsent + 1, tokens);
                self.fence.take_if(|fence| fence.request.manual && fence.saved);
                self.fence.iter_mut().for_each(|fence| fence.request.wait = false);
            }
            Fact::Replied { calls, reported } => {
                self.asked &= calls && !self.write_failed;
                self.turn = if calls { Turn::Working } else { Turn::Answered };
                (self.accepted, self.write_failed, self.unsent, self.unsent_tokens) = (true, false, 0, 0);
                self.fence.iter_mut().for_each(|fence| fence.turns = fence.turns.saturating_add(1));
                // A count far below ours is not of the whole request: some servers leave out what they had cached.
                if let Some(reported) = reported.filter(|&reported| reported as isize >= self.estimate / 5) {
                    self.beyond = Some(reported as isize - self.estimate);
                    self.carry.observe(reported);
                }
            }
            Fact::Broke => self.turn = Turn::Broken,
            Fact::Result { used, ok } => {
                if ok {
                    self.carry.overflows = 0;
                }
                match (used, ok) {
                    (Used::Write, false) => self.write_failed = true,
                    (Used::NewContext, true) => self.asked = true,
                    (Used::NewContext, false) if self.is_looping() => self.refusals = self.refusals.saturating_add(1),
                    // Behind the fence, an error is most likely a call that was blocked and did nothing.
                    (Used::Other, _) if ok || self.fence.is_none() => (self.outward, self.carry.unsaved) = (true, true),
                    _ => {}
                }
            }
            Fact::Noted { changed, own } => {
                self.noted |= changed;
                self.carry.unsaved &= !own;
                self.fence.iter_mut().for_each(|fence| fence.saved |= own);
            }
            Fact::Reminded => self.reminded = true,
            Fact::Fenced(mut request) => {
                // `/rollover` may have been queued behind a response that turned out to be the final answer.
                request.wait |= request.manual && self.turn == Turn::Answered;
                // What the person asks for is no loop of the model's.
                self.outward |= request.manual;
                self.carry.spent = request.hard.or(self.carry.spent);
                if request.manual || self.fence.is_none() {
                    self.fence = Some(Fence { request, turns: 0, saved: false });
                }
            }
            Fact::Lifted => (self.fence, self.reminded) = (None, false),
            Fact::Cancelled => drop(self.fence.take_if(|fence| fence.request.manual)),
        }
    }

    pub fn decide(&self, moment: Moment, limits: &Limits) -> Step {
        let step = match moment {
            Moment::Overflow => self.at_overflow(limits),
            Moment::Prompt => self.at_boundary(limits, 0, true),
            Moment::TurnEnd { queued, spare } => match self.turn {
                Turn::Working | Turn::Waiting if self.is_exhausted() => Step::Stop(Halt::Loop),
                Turn::Working | Turn::Waiting => self.at_boundary(limits, spare, false),
                Turn::Answered if queued => Some(self.at_boundary(limits, 0, false))
                    .filter(|&step| step != Step::Remind)
                    .unwrap_or(Step::Nothing),
                Turn::Answered | Turn::Broken => Step::Nothing,
            },
        };
        match step {
            Step::Rollover(cause) if self.is_looping() && !matches!(cause, Cause::Asked | Cause::Manual) => {
                Step::Stop(Halt::Loop)
            }
            step => step,
        }
    }

    fn at_boundary(&self, limits: &Limits, spare: usize, prompt: bool) -> Step {
        let (mark, limits) = (limits.mark(), self.armed(limits));
        let used = self.used(&limits);
        let ceiling = if limits.is_guarded() { limits.room.saturating_sub(REQUEST_TOKENS) } else { usize::MAX };
        // A window that holds only its opening and one prompt has nothing to save or to free.
        let holds_work = self.accepted || self.unsent > 1;
        if let Some(cause) = self.due() {
            Step::Rollover(cause)
        } else if holds_work && used.saturating_sub(spare) > ceiling {
            Step::Rollover(Cause::NoRoom)
        } else if let Some(fence) = self.fence {
            // The system prompt has no part in the mark, so only a new model or setting moves it.
            if !fence.request.manual && mark > fence.request.mark && used < limits.reminder() {
                Step::Lift
            } else if prompt {
                Step::Checkpoint(Request { manual: false, ..fence.request })
            } else {
                Step::Nothing
            }
        } else if !self.accepted || limits.is_cramped() {
            Step::Nothing
        } else if limits.fence().is_some_and(|fence| used >= fence) {
            Step::Checkpoint(Request { mark, hard: limits.hard.filter(|&hard| used >= hard), ..Request::default() })
        } else if !self.reminded && used >= limits.reminder() {
            Step::Remind
        } else {
            Step::Nothing
        }
    }

    fn at_overflow(&self, limits: &Limits) -> Step {
        let attempts = if self.opening > WORTH_SHRINKING { 2 } else { 1 };
        if limits.is_cramped() {
            Step::Stop(Halt::Cramped)
        } else if limits.fixed + self.unsent_tokens > limits.window {
            Step::Stop(Halt::PromptTooLarge)
        } else if self.carry.overflows >= attempts {
            Step::Stop(Halt::NeverFits)
        } else {
            Step::Rollover(Cause::Overflow)
        }
    }

    /// The rollover that the branch has asked for and not had.
    pub fn due(&self) -> Option<Cause> {
        let asked = self.asked && !self.write_failed;
        match self.fence {
            Some(fence) if fence.request.manual && (fence.saved || asked) => Some(Cause::Manual),
            Some(fence) if fence.saved => Some(Cause::Checkpoint),
            _ if asked => Some(Cause::Asked),
            Some(fence) if fence.turns >= FENCED_TURNS => Some(Cause::NoCheckpoint),
            _ => None,
        }
    }

    /// `new_context` was accepted, and a write later in its batch failed.
    pub fn is_kept(&self) -> bool {
        self.asked && self.write_failed
    }

    pub fn write_failed(&self) -> bool {
        self.write_failed
    }

    pub fn is_looping(&self) -> bool {
        !self.outward && (self.carry.inward >= INWARD_WINDOWS || (self.carry.idle >= IDLE_WINDOWS && !self.noted))
    }

    fn is_exhausted(&self) -> bool {
        self.is_looping() && self.refusals >= REFUSALS
    }

    /// One more refusal of `new_context` ends the run.
    pub fn is_last_refusal(&self) -> bool {
        self.refusals + 1 >= REFUSALS
    }

    /// The limits without a hard trigger that has fired and is not armed again.
    pub fn armed(&self, limits: &Limits) -> Limits {
        let mut limits = *limits;
        limits.hard = limits.hard.filter(|&hard| self.carry.spent != Some(hard));
        limits
    }

    pub fn used(&self, limits: &Limits) -> usize {
        (self.estimate + self.beyond.unwrap_or(limits.fixed as isize)).max(0) as usize
    }

    /// What Pi takes the usage to be after a context edit, at four characters to a token; at most.
    pub fn pi_estimate(&self, limits: &Limits) -> usize {
        (self.estimate.max(0) as usize + limits.fixed) * 7 / 8
    }

    /// What the next window inherits.
    pub fn carry_over(&self, cause: Cause) -> Carry {
        let streak = |count: u32, broken: bool| if broken { 0 } else { count.saturating_add(1) };
        Carry {
            idle: streak(self.carry.idle, self.outward || self.noted),
            inward: streak(self.carry.inward, self.outward),
            overflows: streak(self.carry.overflows, cause != Cause::Overflow),
            ..self.carry
        }
    }
}
