//! The state of one session, as a fold over its branch. Nothing here is stored anywhere but in Pi's entries.
//!
//! Old windows cost one outline row for each entry. Only the current window and our own entries are read.

mod branch;
mod fold;
mod items;
mod measure;
mod novelty;
mod opening;
#[cfg(test)]
mod tests;
mod window;
mod work_log;

use anyhow::{Context, Result};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

pub use branch::{Branch, RequestStatus};
pub use measure::{Measure, skill_block, without_skill};
use novelty::RecentCalls;
pub use opening::Opening;
pub use window::{CallSummary, Item, ItemState, MessageKind, Window, is_skill_file};
pub use work_log::{TOOL_NAME_CHARS, command_gist, gist, outcome};

use crate::budget::Budget;
use crate::ids::{ActiveTools, EntryId};
use crate::notes::Notes;
use crate::pi::{Entry, Host};
use crate::stored::{self, Member, Recall, Trim};

/// How many entries cross from the host at once, which bounds the memory that a rebuild takes.
pub const FETCH_BATCH: usize = 64;

#[derive(Default)]
pub struct Session {
    pub branch: Branch,
    pub window: Window,
    pub notes: Notes,
    pub budget: Budget,
    pub member: Option<Member>,
    /// The earlier sessions that the person has brought in, the latest last.
    pub recalls: Vec<Recall>,
    /// The notes that the session had under pi-token-budget have been taken over.
    pub has_imported: bool,
    /// The items that are known to be forgotten, on this branch or anywhere else. It outlasts a change of branch.
    pub forgotten: IndexSet<EntryId>,
    /// Rises whenever the fold starts again.
    pub generation: u32,
    /// What could not be read, until the person has been told.
    pub problems: Vec<String>,
    /// By the position of their target, our announcements of edits, each with its own position.
    trims: FxHashMap<usize, Vec<(usize, Trim)>>,
    recent_calls: RecentCalls,
    /// By the position of the entry that gives a message its text.
    measures: FxHashMap<usize, Option<Measure>>,
}

impl Session {
    pub fn reset(&mut self) {
        *self =
            Self { generation: self.generation + 1, forgotten: std::mem::take(&mut self.forgotten), ..Self::default() };
    }

    /// A value that changes whenever the state does.
    pub fn version(&self) -> (u32, usize, usize) {
        (self.generation, self.branch.len(), self.forgotten.len())
    }

    /// Whether the branch starts at an entry whose parent's line is damaged or missing.
    pub fn is_cut_off(&self, host: &dyn Host) -> bool {
        self.branch.len() > 0 && self.entry(host, 0).is_ok_and(|root| root.link.parent.is_some())
    }

    /// Catches up with the host. After a failure the next call starts from the root.
    pub fn sync(&mut self, host: &dyn Host) -> Result<()> {
        self.fold_new_entries(host).inspect_err(|_| self.reset())
    }

    /// Whether we manage this window. If not we stand aside, and Pi compacts as usual.
    pub fn is_managed_with(&self, tools: &ActiveTools) -> bool {
        tools.is_sufficient() && !self.window.has_neighbours_summary
    }

    /// Stores one of our custom entries, and takes it in.
    pub fn append(&mut self, host: &dyn Host, custom_type: &str, data: impl serde::Serialize) -> Result<()> {
        host.append(custom_type, stored::write(data))?;
        self.sync(host)
    }

    /// How prompts name the entry that holds the whole text of a note, if one does.
    pub fn cite_note(&self, path: &str) -> Option<String> {
        Some(self.branch.cite(self.notes.files.get(path)?.whole_at()?))
    }

    /// The recalled session that has this address.
    pub fn recalled(&self, address: &str) -> Option<&Recall> {
        let name = address.strip_prefix(Recall::ADDRESS_START)?;
        self.recalls.iter().find(|recall| recall.name == name)
    }

    /// One line of JSON for each of these entries.
    pub fn lines(&self, host: &dyn Host, positions: &[usize]) -> Result<String> {
        host.entry_lines(positions.iter().map(|&position| self.branch.id(position)).collect())
    }

    /// These entries with their positions. One that Pi no longer has is skipped.
    pub fn fetch(&self, host: &dyn Host, positions: &[usize]) -> Result<Vec<(usize, Entry)>> {
        let lines = self.lines(host, positions)?;
        Ok(positions.iter().zip(lines.lines()).filter_map(|(&at, line)| Some((at, Entry::parse(line)?))).collect())
    }

    pub fn entry(&self, host: &dyn Host, position: usize) -> Result<Entry> {
        let (_, entry) = self.fetch(host, &[position])?.pop().context("Pi no longer has this entry")?;
        Ok(entry)
    }
}
