//! The names of things: entries, windows, agents, notes and tools. Each is checked once, where it is made.

mod agent;
mod note_path;
mod tool;

use std::fmt;

use compact_str::CompactString;

pub use agent::Agent;
pub use note_path::{NotePath, absolute_prefix};
pub use tool::{ActiveTools, Tool, ToolSet};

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

    /// The window that `name` means, among those up to `last`.
    pub fn parse(name: &str, last: Self) -> anyhow::Result<Self> {
        match name.strip_prefix('w').and_then(|number| number.parse().ok()) {
            Some(number) if (1..=last.0).contains(&number) => Ok(Self(number)),
            _ => {
                let name = crate::text::quoted(crate::text::head(name, 40));
                anyhow::bail!("There is no window {name}. Use one of w1 to {last}.")
            }
        }
    }
}

impl fmt::Display for WindowId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "w{}", self.0)
    }
}
