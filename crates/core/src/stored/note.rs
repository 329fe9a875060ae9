//! A write to a note.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::pi::Body;

/// The last time that RFC 3339 can write, in milliseconds.
const END_OF_9999: u64 = 253_402_300_799_999;

/// The data of a [`super::NOTE`] entry. An append holds only what it adds.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct NoteWrite {
    /// Relative to the owner's notes.
    pub path: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub append: bool,
    /// Milliseconds since 1970.
    pub at: u64,
    /// Who wrote, if not the owner: an agent, `user`, `import` or `recall`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// Names a write that came through the task's queue, so that it lands once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticket: Option<String>,
}

/// A time as we store it: milliseconds since 1970.
pub fn millis(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

/// A stored time, within what can be written as a date.
pub fn time_at(millis: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_millis(millis.min(END_OF_9999))
}

impl NoteWrite {
    /// The write that an entry holds. `None` for any other entry, and for one that cannot be read.
    pub fn of(entry: &Body) -> Option<Self> {
        match entry {
            Body::Custom { kind, data } if kind == super::NOTE => super::read(data.as_deref()).ok(),
            _ => None,
        }
    }

    pub fn now(path: String, text: String, append: bool) -> Self {
        Self { path, text, append, at: millis(SystemTime::now()), ..Self::default() }
    }

    pub fn clears(&self) -> bool {
        !self.append && self.text.is_empty()
    }
}
