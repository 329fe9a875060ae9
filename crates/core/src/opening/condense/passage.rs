//! What the condenser is given, and what it gives back.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PassageKind {
    /// The model's text.
    Reply,
    /// One tool call, as `Block::write_call` writes it.
    Call,
    /// A tool's or a shell command's output. It answers the passage directly before it, if that is a call.
    Result,
}

#[derive(Clone, Copy, Debug)]
pub struct Passage<'a> {
    pub kind: PassageKind,
    pub text: &'a str,
    /// Only a result's is read.
    pub failed: bool,
    /// Rises with each step of the work.
    pub turn: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kept {
    Whole,
    /// Some of its lines, without terminal escapes, and with "…" at each gap.
    Condensed(String),
    LeftOut,
}
