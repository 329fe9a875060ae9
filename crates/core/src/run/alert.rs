//! What the machine tells the person.

use crate::budget::Halt;

#[derive(Clone, Debug, PartialEq)]
pub enum UserAlert {
    /// With the provider's error, if there was one.
    Halted(Halt, Option<String>),
    RolloverFailed(String),
    CancelledByNeighbour,
    /// A `/rollover` or `/compact` asked for something that the one under way will not do.
    AlreadyRollingOver,
    NothingToRollOver,
    NothingSaved,
    SaveWasBlocked,
    CheckpointWasCut,
    CheckpointFailed(String),
    /// A run has ended with an error that costs no window.
    RequestFailed,
    InstructionsTooLong {
        most_chars: usize,
    },
    EngineIsOff,
}
