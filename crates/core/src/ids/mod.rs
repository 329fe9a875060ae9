//! The names of things: entries, windows, agents, notes and tools. Each is checked once, where it is made.

mod agent;
mod note_path;
mod tool;

use std::fmt;

use anyhow::{Context, Result};
use compact_str::CompactString;

pub use agent::Agent;
pub use note_path::{NotePath, absolute_prefix};
pub use tool::{ActiveTools, Tool, ToolSet};

use crate::text::{quoted, shorten_line};

/// Pi's id of a session entry, which the model knows as an item id.
pub type EntryId = CompactString;

/// A window's number along the branch, from 1. It is shown as `w1`.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct WindowId(pub usize);

impl WindowId {
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    pub fn previous(self) -> Self {
        Self(self.0 - 1)
    }

    /// The window that `w3` or `3` means, among those up to `last`.
    pub fn parse(name: &str, last: Self) -> Result<Self> {
        let number = name.strip_prefix(['w', 'W']).unwrap_or(name).parse().ok();
        number.filter(|number| (1..=last.0).contains(number)).map(Self).with_context(|| {
            format!("There is no window {}. Use one of w1 to {last}.", quoted(&shorten_line(name, 40)))
        })
    }
}

impl fmt::Display for WindowId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "w{}", self.0)
    }
}
